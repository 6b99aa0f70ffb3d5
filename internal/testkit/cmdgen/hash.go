package cmdgen

func init() {
	key := func(r *Rand) string { return r.Key("hash") }
	pairs := func(r *Rand) (words []string) {
		for range 1 + r.IntN(4) {
			words = append(words, r.Element(), r.Element())
		}
		return words
	}
	register(
		Template{Weight: 3, Make: func(r *Rand) []string { return Words(r.Pick("HSET", "HMSET"), key(r), pairs(r)) }},
		Template{Make: func(r *Rand) []string {
			return Words(r.Pick("HSETNX", "HSET"), key(r), r.Element(), r.Many(2, r.Element))
		}},
		Template{Weight: 2, Make: func(r *Rand) []string { return Words(r.Pick("HDEL", "HMGET"), key(r), r.Many(6, r.Element)) }},
		Template{Make: func(r *Rand) []string { return Words(r.Pick("HGET", "HEXISTS", "HSTRLEN"), key(r), r.Element()) }},
		Template{Make: func(r *Rand) []string { return Words("HINCRBY", key(r), r.Element(), r.Integer(-100, 100)) }},
		Template{Make: func(r *Rand) []string {
			return Words("HINCRBYFLOAT", key(r), r.Element(), r.Pick("0.1", "-0.25", "1e3", "3", "inf", "nan", "x"))
		}},
		Template{Traits: Unordered, Make: func(r *Rand) []string { return Words(r.Pick("HKEYS", "HVALS", "HLEN"), key(r)) }},
		Template{Traits: UnorderedPairs, Make: func(r *Rand) []string { return Words("HGETALL", key(r)) }},
		Template{Traits: Unordered, Make: func(r *Rand) []string {
			return Words("HRANDFIELD", key(r), r.Pick("0", "1000", "x", "9223372036854775807"), r.Maybe(r.Pick("WITHVALUES", "x")))
		}},
	)
}
