package cmdgen

import "strconv"

func setTemplates() []Template {
	key := func(r *Rand) string { return r.Key("set") }
	keys := func(r *Rand) []string { return r.Many(3, func() string { return key(r) }) }
	counted := func(words []string) []string { return Words(strconv.Itoa(len(words)), words) }
	// many are enough members of one shape to outgrow a size class and earn a run.
	many := func(r *Rand) []string {
		prefix := r.Pick("", "", "-", "user:", "user:0")
		return r.Many(400, func() string { return prefix + r.Between(1, 900) })
	}
	members := func(r *Rand) []string { return Words("MEMBERS", counted(r.Many(3, r.Element))) }
	deadline := func(r *Rand) string { return r.Pick("0", "4000000000000", "4000000000001", "-1", "99999999999999") }
	expression := func(r *Rand) []string {
		return Words("SQUERY", "3", key(r), key(r), key(r), r.Pick("$1", "($1|$2)-$3", "$1 & ($2 - $3)", "$3|($1&$2)", "$1&$2|$3"))
	}
	return []Template{
		{Weight: 5, Make: func(r *Rand) []string { return Words("SADD", key(r), r.Many(5, r.Element)) }},
		{Make: func(r *Rand) []string { return Words(r.Pick("SADD", "SREM"), key(r), many(r)) }},
		{Weight: 2, Make: func(r *Rand) []string { return Words(r.Pick("SREM", "SMISMEMBER"), key(r), r.Many(4, r.Element)) }},
		{Make: func(r *Rand) []string { return Words("SISMEMBER", key(r), r.Element()) }},
		{Make: func(r *Rand) []string { return Words("SCARD", key(r)) }},
		{Make: func(r *Rand) []string { return Words("SMOVE", key(r), key(r), r.Element()) }},
		{Traits: Unordered, Make: func(r *Rand) []string { return Words("SMEMBERS", key(r)) }},
		{Weight: 2, Traits: Unordered, Make: func(r *Rand) []string { return Words(r.Pick("SINTER", "SUNION", "SDIFF"), keys(r)) }},
		{Weight: 2, Make: func(r *Rand) []string {
			return Words(r.Pick("SINTERSTORE", "SUNIONSTORE", "SDIFFSTORE"), key(r), keys(r))
		}},
		{Make: func(r *Rand) []string {
			return Words("SINTERCARD", counted(keys(r)), r.Maybe("LIMIT", r.Integer(-1, 5)))
		}},
		{Traits: Unordered, Make: func(r *Rand) []string {
			return Words(r.Pick("SPOP", "SRANDMEMBER"), key(r), r.Pick("0", "100000", "x", "-9223372036854775808"))
		}},
		{Weight: 2, Traits: Unpredictable, Make: func(r *Rand) []string {
			return Words(r.Pick("SPOP", "SRANDMEMBER"), key(r), r.Maybe(r.Between(-3, 30)))
		}},
		{Traits: Unpredictable, Make: func(r *Rand) []string {
			return Words("SSCAN", key(r), r.Integer(0, 5000), r.Maybe("MATCH", "*1"), r.Maybe("COUNT", r.Integer(0, 20)))
		}},

		{Traits: SheafOnly, Make: func(r *Rand) []string {
			return Words(r.Pick("SUNIONCARD", "SDIFFCARD"), counted(keys(r)), r.Maybe("LIMIT", r.Integer(0, 5)))
		}},
		{Traits: SheafOnly, Make: func(r *Rand) []string { return Words(expression(r), "STORE", key(r)) }},
		{Traits: SheafOnly | Unpredictable, Make: func(r *Rand) []string {
			return Words(expression(r), r.Maybe(r.Pick("LIMIT", "RANDOM", "HAS"), r.Integer(0, 9)))
		}},
		{Traits: SheafOnly, Make: func(r *Rand) []string {
			return Words("SPEXPIREAT", key(r), deadline(r), r.Maybe(r.Pick("NX", "XX", "GT", "LT")), members(r))
		}},
		{Traits: SheafOnly, Make: func(r *Rand) []string {
			return Words("SADDEX", key(r), r.Maybe(r.Pick("MNX", "MXX", "KEEPTTL")), r.Maybe("PXAT", deadline(r)), members(r))
		}},
		{Traits: SheafOnly | Unpredictable, Make: func(r *Rand) []string {
			return Words("SADDEX", key(r), "PX", r.Between(1, 2000), members(r))
		}},
		{Traits: SheafOnly, Make: func(r *Rand) []string { return Words(r.Pick("SPERSIST", "SPEXPIRETIME"), key(r), members(r)) }},
	}
}
