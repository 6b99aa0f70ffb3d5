package cmdgen

func streamTemplates() []Template {
	key := func(r *Rand) string { return r.Key("stream") }
	group := func(r *Rand) string { return r.Pick("g", "g", "g", "streams") }
	consumer := func(r *Rand) string { return r.Pick("ann", "bob", "") }
	// With few milliseconds to choose from, additions keep succeeding and other
	// commands often name entries that exist.
	id := func(r *Rand) string {
		if r.IntN(25) == 0 {
			return r.Pick("0", "0-0", "3", "-", "+", "$", ">", "x", "3-", "3-*")
		}
		return r.Pick("1", "2", "3", "3", "3") + "-" + r.Between(0, 1+r.IntN(30))
	}
	ids := func(r *Rand) []string { return r.Many(4, func() string { return id(r) }) }
	bound := func(r *Rand, open string) string { return r.Pick(open, open, id(r), "("+id(r), r.Between(0, 4)) }
	count := func(r *Rand) []string { return r.Maybe("COUNT", r.Integer(0, 5)) }
	fields := func(r *Rand) []string { return Words("job", r.Element(), r.Maybe(r.Element(), r.Element())) }
	references := func(r *Rand) []string { return r.Maybe(r.Pick("KEEPREF", "DELREF", "ACKED")) }
	bounds := func(r *Rand) []string {
		strategy, threshold := "MAXLEN", r.Integer(0, 30)
		if r.IntN(3) == 0 {
			strategy, threshold = "MINID", id(r)
		}
		if r.IntN(2) == 0 {
			return Words(strategy, "~", threshold, r.Maybe("LIMIT", r.Integer(0, 9)))
		}
		return Words(strategy, r.Maybe("="), threshold)
	}
	trim := func(r *Rand) []string { return Words(bounds(r), references(r)) }
	// The IDs of this stream lie ahead of the clock, so * is predictable and no token expires.
	const future, futureMS = "stream-future", "9000000000000-"
	token := func(r *Rand) []string {
		return []string{r.Pick("p", "p", "q", ""), r.Pick(r.Between(0, 5), r.Between(0, 5), "")}
	}
	place := func(r *Rand) []string {
		return Words(key(r), group(r), r.Pick("0", "0", "$", id(r)), r.Maybe("ENTRIESREAD", r.Between(-2, 9)))
	}
	sources := func(r *Rand, from func() string) []string {
		if r.IntN(3) == 0 {
			return Words("STREAMS", key(r), key(r), from(), from())
		}
		return Words("STREAMS", key(r), from())
	}
	return []Template{
		{Make: func(r *Rand) []string {
			words := [][]string{Words("XDELEX", key(r)), Words("XACKDEL", key(r), group(r))}[r.IntN(2)]
			return Words(words, r.Mangle(Words(references(r), r.Counted("IDS", 1, ids(r)))))
		}},
		{Weight: 2, Make: func(r *Rand) []string {
			options := Words(r.Pick("SILENT", "FAIL", "FATAL"), r.Counted("IDS", 1, ids(r)), r.Maybe(r.Maybe("RETRYCOUNT", r.Integer(-1, 5))...), r.Maybe("FORCE"))
			return Words("XNACK", key(r), group(r), r.Mangle(options))
		}},
		// No entry waits this long, so it claims those that were released.
		{Traits: Timed, Make: func(r *Rand) []string {
			return Words("XREADGROUP", "GROUP", group(r), consumer(r), count(r), "CLAIM", r.Pick("90000000", "90000000", "90000000", "-1", "x"),
				r.Maybe("NOACK"), "STREAMS", key(r), r.Pick(">", ">", ">", "0"))
		}},
		{Traits: Unpredictable, Make: func(r *Rand) []string {
			return [][]string{
				Words("XREADGROUP", "GROUP", group(r), consumer(r), count(r), "CLAIM", r.Between(0, 50), "STREAMS", key(r), ">"),
				Words("XADD", "stream0", "IDMP", token(r), "*", fields(r)),
				Words("XCFGSET", "stream0", "IDMP-DURATION", "1"),
			}[r.IntN(3)]
		}},
		{Weight: 2, Make: func(r *Rand) []string {
			return [][]string{
				Words("XADD", future, r.Maybe("MAXLEN", "9"), futureMS+"*", fields(r)),
				Words("XADD", future, "NOMKSTREAM", "IDMP", token(r), r.Pick("*", "*", "*", "1-1"), fields(r)),
				Words("XADD", future, "NOMKSTREAM", "IDMPAUTO", token(r)[0], "*", "job", r.Between(0, 3), r.Maybe("a", "b")),
				Words("XIDMPRECORD", future, token(r), futureMS+r.Between(0, 20)),
				Words("XCFGSET", future, r.Mangle(Words(r.Maybe("IDMP-DURATION", r.Pick("100", "100", "86400", "0")), r.Maybe("IDMP-MAXSIZE", r.Pick("3", "3", "100", "10001"))))),
			}[r.IntN(5)]
		}},
		{Weight: 8, Make: func(r *Rand) []string {
			return Words("XADD", key(r), r.Pick("1-*", "2-*", "3-*", "3-*", "3-*"), fields(r))
		}},
		{Make: func(r *Rand) []string {
			return Words("XADD", key(r), r.Maybe("NOMKSTREAM"), trim(r), r.Pick("3-*", id(r)), fields(r))
		}},
		{Traits: Unpredictable, Make: func(r *Rand) []string { return Words("XADD", "stream0", r.Maybe(trim(r)...), "*", fields(r)) }},
		{Make: func(r *Rand) []string { return Words("XTRIM", key(r), trim(r)) }},
		{Make: func(r *Rand) []string { return Words("XDEL", key(r), ids(r)) }},
		{Make: func(r *Rand) []string { return Words("XLEN", key(r)) }},
		{Make: func(r *Rand) []string { return Words("XRANGE", key(r), bound(r, "-"), bound(r, "+"), count(r)) }},
		{Make: func(r *Rand) []string { return Words("XREVRANGE", key(r), bound(r, "+"), bound(r, "-"), count(r)) }},
		{Make: func(r *Rand) []string {
			return Words("XSETID", key(r), id(r), r.Maybe("ENTRIESADDED", r.Between(-1, 40)), r.Maybe("MAXDELETEDID", id(r)))
		}},
		{Make: func(r *Rand) []string {
			return Words("XREAD", count(r), sources(r, func() string { return r.Pick("+", id(r), id(r)) }))
		}},
		{Weight: 2, Make: func(r *Rand) []string { return Words("XGROUP", "CREATE", place(r), r.Maybe("MKSTREAM")) }},
		{Make: func(r *Rand) []string {
			return [][]string{
				Words("XGROUP", "SETID", place(r)),
				Words("XGROUP", "DESTROY", key(r), group(r)),
				Words("XGROUP", "CREATECONSUMER", key(r), group(r), consumer(r)),
				Words("XGROUP", "DELCONSUMER", key(r), group(r), consumer(r)),
			}[r.IntN(4)]
		}},
		{Weight: 4, Make: func(r *Rand) []string {
			from := func() string { return r.Pick(">", ">", ">", "0", id(r)) }
			return Words("XREADGROUP", "GROUP", group(r), consumer(r), count(r), r.Maybe(r.Maybe("NOACK")...), sources(r, from))
		}},
		{Make: func(r *Rand) []string { return Words("XACK", key(r), group(r), ids(r)) }},
		{Weight: 2, Make: func(r *Rand) []string {
			return Words("XCLAIM", key(r), group(r), consumer(r), r.Pick("0", "-1", "9000000"), ids(r),
				r.Maybe("IDLE", r.Pick("10000000", "-5")), r.Maybe("RETRYCOUNT", r.Between(-1, 5)),
				r.Maybe("FORCE"), r.Maybe("JUSTID"), r.Maybe(r.Maybe("LASTID", id(r))...))
		}},
		{Make: func(r *Rand) []string {
			return Words("XAUTOCLAIM", key(r), group(r), consumer(r), r.Pick("0", "9000000"), bound(r, "-"), count(r), r.Maybe("JUSTID"))
		}},
		{Make: func(r *Rand) []string { return Words("XPENDING", key(r), group(r)) }},
		{Make: func(r *Rand) []string { return Words("XINFO", "GROUPS", key(r)) }},
	}
}
