package cmdgen

func stringTemplates() []Template {
	key := func(r *Rand) string { return r.Key("string") }
	lifetime := func(r *Rand, other string) []string {
		if r.IntN(3) == 0 {
			return r.Maybe(other)
		}
		return r.Maybe(r.Pick("EXAT", "PXAT"), r.Pick("4000000000000", "5", "0", "x"))
	}
	comparison := func(r *Rand) []string {
		if r.IntN(3) == 0 { // the digests are those of "" and "1"
			return []string{r.Pick("IFDEQ", "IFDNE"), r.Pick("2d06800538d394c2", "65CD25028F98F158")}
		}
		return []string{r.Pick("IFEQ", "IFNE"), r.Pick("", "1", r.Element())}
	}
	return []Template{
		{Make: func(r *Rand) []string {
			return Words("SET", key(r), r.Pick("", "1", r.Element()), comparison(r), r.Mangle(Words(r.Maybe(r.Pick("GET", "GET", "NX", "XX", "IFEQ")), lifetime(r, "KEEPTTL"))))
		}},
		{Make: func(r *Rand) []string {
			return [][]string{
				{"DIGEST", key(r)},
				Words("DELEX", key(r), r.Mangle(r.Maybe(comparison(r)...))),
				Words([][]string{{"DELEX", key(r)}, {"SET", key(r), "1"}}[r.IntN(2)], r.Pick("IFDEQ", "IFDNE"), "short"),
			}[r.IntN(3)]
		}},
		{Traits: SheafOnly, Make: func(r *Rand) []string { return Words("DELIFEQ", key(r), r.Pick("", "1", r.Element())) }},
		{Make: func(r *Rand) []string {
			// Redis would keep a key whose deadline has passed until its timer finds it.
			ahead := [][]string{nil, {"KEEPTTL"}, {"PXAT", r.Pick("4000000000000", "4000000000000", "0", "x")}}[r.IntN(3)]
			pairs := r.Counted("MSETEX", 2, Words(key(r), r.Element(), r.Maybe(key(r), r.Element())))
			return Words(pairs, r.Mangle(Words(r.Maybe(r.Pick("NX", "XX")), ahead)))
		}},
		{Weight: 2, Make: func(r *Rand) []string {
			step := [][]string{nil, {"BYINT", r.Integer(-20, 20)}, {"BYFLOAT", r.Pick("0.5", "-2.25", "1e3", "inf", "x")}}[r.IntN(3)]
			return Words("INCREX", key(r), r.Mangle(Words(step, r.Maybe("SATURATE"), r.Maybe("LBOUND", r.Integer(-9, 9)),
				r.Maybe("UBOUND", r.Integer(0, 30)), lifetime(r, "PERSIST"), r.Maybe(r.Maybe("ENX")...))))
		}},
		{Weight: 2, Make: func(r *Rand) []string {
			return Words("SET", key(r), r.Element(), r.Maybe(r.Pick("NX", "XX")), r.Maybe("GET"), lifetime(r, "KEEPTTL"))
		}},
		{Make: func(r *Rand) []string { return Words("GETEX", key(r), lifetime(r, "PERSIST")) }},
		{Weight: 2, Make: func(r *Rand) []string { return Words(r.Pick("GET", "STRLEN", "GETDEL", "INCR", "DECR"), key(r)) }},
		{Make: func(r *Rand) []string { return Words(r.Pick("GETSET", "SETNX", "APPEND"), key(r), r.Element()) }},
		{Make: func(r *Rand) []string { return Words("MGET", r.Many(3, r.AnyKey)) }},
		{Make: func(r *Rand) []string {
			return Words(r.Pick("MSET", "MSETNX"), key(r), r.Element(), r.Maybe(key(r), r.Element()))
		}},
		{Make: func(r *Rand) []string { return Words("GETRANGE", key(r), r.Integer(-8, 8), r.Integer(-8, 8)) }},
		{Make: func(r *Rand) []string {
			return Words("SETRANGE", key(r), r.Pick("-1", "0", "3", "17000", "600000000"), r.Element())
		}},
		{Make: func(r *Rand) []string { return Words(r.Pick("INCRBY", "DECRBY"), key(r), r.Integer(-100, 100)) }},
		{Make: func(r *Rand) []string {
			return Words("INCRBYFLOAT", key(r), r.Pick("0.1", "-0.25", "1e3", "3", "1e-20", "5.0e17", "inf", "nan", " 1", "x"))
		}},
	}
}
