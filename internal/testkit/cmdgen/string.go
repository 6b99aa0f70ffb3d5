package cmdgen

func init() {
	key := func(r *Rand) string { return r.Key("string") }
	lifetime := func(r *Rand, other string) []string {
		if r.IntN(3) == 0 {
			return r.Maybe(other)
		}
		return r.Maybe(r.Pick("EXAT", "PXAT"), r.Pick("4000000000000", "5", "0", "x"))
	}
	register(
		Template{Weight: 2, Make: func(r *Rand) []string {
			return Words("SET", key(r), r.Element(), r.Maybe(r.Pick("NX", "XX")), r.Maybe("GET"), lifetime(r, "KEEPTTL"))
		}},
		Template{Make: func(r *Rand) []string { return Words("GETEX", key(r), lifetime(r, "PERSIST")) }},
		Template{Weight: 2, Make: func(r *Rand) []string { return Words(r.Pick("GET", "STRLEN", "GETDEL", "INCR", "DECR"), key(r)) }},
		Template{Make: func(r *Rand) []string { return Words(r.Pick("GETSET", "SETNX", "APPEND"), key(r), r.Element()) }},
		Template{Make: func(r *Rand) []string { return Words("MGET", r.Many(3, r.AnyKey)) }},
		Template{Make: func(r *Rand) []string {
			return Words(r.Pick("MSET", "MSETNX"), key(r), r.Element(), r.Maybe(key(r), r.Element()))
		}},
		Template{Make: func(r *Rand) []string { return Words("GETRANGE", key(r), r.Integer(-8, 8), r.Integer(-8, 8)) }},
		Template{Make: func(r *Rand) []string {
			return Words("SETRANGE", key(r), r.Pick("-1", "0", "3", "17000", "600000000"), r.Element())
		}},
		Template{Make: func(r *Rand) []string { return Words(r.Pick("INCRBY", "DECRBY"), key(r), r.Integer(-100, 100)) }},
		Template{Make: func(r *Rand) []string {
			return Words("INCRBYFLOAT", key(r), r.Pick("0.1", "-0.25", "1e3", "3", "1e-20", "5.0e17", "inf", "nan", " 1", "x"))
		}},
	)
}
