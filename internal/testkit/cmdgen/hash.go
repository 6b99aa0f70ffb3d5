package cmdgen

func hashTemplates() []Template {
	key := func(r *Rand) string { return r.Key("hash") }
	pairs := func(r *Rand) (words []string) {
		for range 1 + r.IntN(4) {
			words = append(words, r.Element(), r.Element())
		}
		return words
	}
	field := func(r *Rand) string { return r.Pick(r.Between(0, 6), r.Element()) }
	fields := func(r *Rand) []string { return r.Counted("FIELDS", 1, r.Many(4, func() string { return field(r) })) }
	// A time that has passed, or that is far ahead, in seconds or in milliseconds.
	moment := func(r *Rand) string {
		return r.Pick("40000000000", "40000000001", "9000000000000", "9000000000001", "5", "0", "-1", "x")
	}
	lifetime := func(r *Rand, other string) []string {
		return [][]string{nil, {other}, {"EXAT", moment(r)}, {"PXAT", moment(r)}}[r.IntN(4)]
	}
	return []Template{
		{Weight: 2, Make: func(r *Rand) []string {
			return Words(r.Pick("HEXPIREAT", "HPEXPIREAT"), key(r), moment(r), r.Mangle(Words(r.Maybe(r.Pick("NX", "XX", "GT", "LT")), fields(r))))
		}},
		{Make: func(r *Rand) []string {
			return Words(r.Pick("HEXPIRE", "HPEXPIRE"), key(r), r.Pick("0", "-1", "x"), fields(r))
		}},
		{Traits: Unpredictable, Make: func(r *Rand) []string {
			return Words(r.Pick("HEXPIRE", "HPEXPIRE"), key(r), r.Between(1, 90), fields(r))
		}},
		{Traits: Unpredictable, Make: func(r *Rand) []string { return Words(r.Pick("HTTL", "HPTTL"), key(r), fields(r)) }},
		{Make: func(r *Rand) []string {
			return Words(r.Pick("HTTL", "HPTTL"), key(r), r.Mangle([]string{"FIELDS", "1", "absent"}))
		}},
		{Weight: 2, Make: func(r *Rand) []string {
			return Words(r.Pick("HEXPIRETIME", "HPEXPIRETIME", "HPERSIST", "HGETDEL"), key(r), r.Mangle(fields(r)))
		}},
		{Make: func(r *Rand) []string {
			return Words("HGETEX", key(r), r.Mangle(Words(lifetime(r, "PERSIST"), fields(r))))
		}},
		{Weight: 2, Make: func(r *Rand) []string {
			set := Words(field(r), r.Element(), r.Maybe(field(r), r.Element()))
			return Words("HSETEX", key(r), r.Mangle(Words(r.Maybe(r.Pick("FNX", "FXX")), lifetime(r, "KEEPTTL"), r.Counted("FIELDS", 2, set))))
		}},
		{Weight: 3, Make: func(r *Rand) []string { return Words(r.Pick("HSET", "HMSET"), key(r), pairs(r)) }},
		{Make: func(r *Rand) []string {
			return Words(r.Pick("HSETNX", "HSET"), key(r), r.Element(), r.Many(2, r.Element))
		}},
		{Weight: 2, Make: func(r *Rand) []string { return Words(r.Pick("HDEL", "HMGET"), key(r), r.Many(6, r.Element)) }},
		{Make: func(r *Rand) []string { return Words(r.Pick("HGET", "HEXISTS", "HSTRLEN"), key(r), r.Element()) }},
		{Make: func(r *Rand) []string { return Words("HINCRBY", key(r), r.Element(), r.Integer(-100, 100)) }},
		{Make: func(r *Rand) []string {
			return Words("HINCRBYFLOAT", key(r), r.Element(), r.Pick("0.1", "-0.25", "1e3", "3", "inf", "nan", "x"))
		}},
		{Traits: Unordered, Make: func(r *Rand) []string { return Words(r.Pick("HKEYS", "HVALS", "HLEN"), key(r)) }},
		{Traits: UnorderedPairs, Make: func(r *Rand) []string { return Words("HGETALL", key(r)) }},
		{Traits: Unordered, Make: func(r *Rand) []string {
			return Words("HRANDFIELD", key(r), r.Pick("0", "1000", "x", "9223372036854775807"), r.Maybe(r.Pick("WITHVALUES", "x")))
		}},
	}
}
