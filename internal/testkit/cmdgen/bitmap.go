package cmdgen

func bitmapTemplates() []Template {
	key := func(r *Rand) string { return r.Key("string") }
	offset := func(r *Rand) string { return r.Pick(r.Between(0, 70), r.Integer(-1, 300), "140000") }
	span := func(r *Rand) []string {
		return Words(r.Integer(-20, 20), r.Maybe(Words(r.Integer(-20, 40), r.Maybe(r.Pick("BIT", "BYTE")))...))
	}
	field := func(r *Rand) []string {
		return Words(r.Pick("i", "u")+r.Pick(r.Between(0, 9), r.Between(10, 65), "63", "64"), r.Pick(offset(r), "#"+r.Between(0, 4)))
	}
	step := func(r *Rand) []string {
		if r.IntN(3) == 0 {
			return Words("GET", field(r))
		}
		operand := r.Pick(r.Between(-300, 300), r.Between(-3, 3), "4611686018427387904", "-4611686018427387904")
		return Words(r.Maybe("OVERFLOW", r.Pick("WRAP", "SAT", "FAIL")), r.Pick("SET", "INCRBY"), field(r), operand)
	}
	return []Template{
		{Make: func(r *Rand) []string { return Words("SETBIT", key(r), offset(r), r.Pick("0", "1", "1", "2")) }},
		{Make: func(r *Rand) []string { return Words("GETBIT", key(r), offset(r)) }},
		{Make: func(r *Rand) []string { return Words("BITCOUNT", key(r), r.Maybe(span(r)...)) }},
		{Make: func(r *Rand) []string { return Words("BITPOS", key(r), r.Pick("0", "1"), r.Maybe(span(r)...)) }},
		{Make: func(r *Rand) []string {
			operator := r.Pick("AND", "OR", "XOR", "NOT", "DIFF", "DIFF1", "ANDOR", "ONE")
			return Words("BITOP", operator, key(r), r.Many(3, func() string { return key(r) }))
		}},
		{Weight: 2, Make: func(r *Rand) []string { return Words("BITFIELD", key(r), step(r), r.Maybe(step(r)...)) }},
		{Make: func(r *Rand) []string { return Words("BITFIELD_RO", key(r), step(r)) }},
	}
}
