package cmdgen

func listTemplates() []Template {
	key := func(r *Rand) string { return r.Key("list") }
	keys := func(r *Rand) []string { return Words("2", key(r), key(r)) }
	end := func(r *Rand) string { return r.Pick("LEFT", "RIGHT", "left", "right", "LEFT", "RIGHT", "UP") }
	index := func(r *Rand) string { return r.Integer(-8, 8) }
	elements := func(r *Rand) []string { return r.Many(5, r.Element) }
	return []Template{
		{Weight: 6, Make: func(r *Rand) []string {
			return Words(r.Pick("LPUSH", "RPUSH", "LPUSH", "RPUSH", "LPUSHX", "RPUSHX"), key(r), elements(r))
		}},
		{Weight: 2, Make: func(r *Rand) []string { return Words(r.Pick("LPOP", "RPOP"), key(r), r.Maybe(r.Integer(-1, 4))) }},
		{Make: func(r *Rand) []string { return Words("LLEN", key(r)) }},
		{Make: func(r *Rand) []string { return Words("LINDEX", key(r), index(r)) }},
		{Weight: 2, Make: func(r *Rand) []string { return Words("LRANGE", key(r), index(r), index(r)) }},
		{Make: func(r *Rand) []string { return Words("LTRIM", key(r), r.Integer(-30, 2), r.Integer(-3, 30)) }},
		{Make: func(r *Rand) []string { // Redis cuts a larger index to 32 bits
			return Words("LSET", key(r), r.Pick(r.Between(-8, 8), r.Between(-1, 1), "x", "2147483647"), r.Element())
		}},
		{Make: func(r *Rand) []string { return Words("LREM", key(r), r.Integer(-2, 2), r.Element()) }},
		{Make: func(r *Rand) []string {
			return Words("LINSERT", key(r), r.Pick("BEFORE", "after", "near"), r.Element(), r.Element())
		}},
		{Weight: 2, Make: func(r *Rand) []string {
			return Words("LPOS", key(r), r.Element(),
				r.Maybe("RANK", r.Integer(-2, 2)), r.Maybe("COUNT", r.Integer(-1, 3)), r.Maybe("MAXLEN", r.Integer(-1, 20)))
		}},
		{Make: func(r *Rand) []string { return Words("LMOVE", key(r), key(r), end(r), end(r)) }},
		{Make: func(r *Rand) []string { return Words("RPOPLPUSH", key(r), key(r)) }},
		{Make: func(r *Rand) []string {
			return Words("LMPOP", r.Integer(1, 3), key(r), key(r), end(r), r.Maybe("COUNT", r.Integer(0, 4)))
		}},
		{Traits: SheafOnly, Make: func(r *Rand) []string {
			return Words(r.Pick("LPUSHBOUND", "RPUSHBOUND"), key(r), r.Integer(0, 12), r.Pick("EVICT", "REJECT"), elements(r))
		}},
		{Traits: SheafOnly, Make: func(r *Rand) []string {
			return Words("LMOVEM", key(r), key(r), end(r), end(r), r.Maybe(r.Pick("COUNT", "EXACTLY"), r.Integer(0, 5), r.Pick("OBO", "BULK")))
		}},
		{Weight: 2, Traits: SheafOnly | Unpredictable, Make: func(r *Rand) []string {
			return Words("LLEASE", keys(r), end(r), r.Integer(0, 5000), r.Maybe("COUNT", r.Integer(0, 3)), r.Maybe(r.Pick("DEAD", "DEADLOG"), r.Pick(key(r), "deadlog"), r.Integer(1, 2)))
		}},
		{Traits: SheafOnly | Unpredictable, Make: func(r *Rand) []string {
			return Words(r.Pick("LPUSHONCE", "RPUSHONCE"), key(r), r.Pick("ids", key(r)), r.Element(), r.Integer(0, 5000), r.Maybe("PX", r.Integer(0, 5000)), r.Element())
		}},
		{Traits: SheafOnly | Unpredictable, Make: func(r *Rand) []string {
			return Words("LSCHEDULE", key(r), end(r), "PX", r.Integer(0, 5000), elements(r))
		}},
	}
}
