package cmdgen

func hllTemplates() []Template {
	keys := func(r *Rand) []string { return r.Many(3, func() string { return r.Key("hll") }) }
	visitors := func(r *Rand) []string {
		return r.Many([]int{3, 3, 40, 900}[r.IntN(4)], func() string { return r.Between(0, 5000) })
	}
	return []Template{
		{Weight: 2, Make: func(r *Rand) []string { return Words("PFADD", r.Key("hll"), r.Maybe(visitors(r)...)) }},
		{Make: func(r *Rand) []string { return Words("PFCOUNT", keys(r)) }},
		{Make: func(r *Rand) []string { return Words("PFMERGE", keys(r)) }},
		{Make: func(r *Rand) []string { return Words("GET", r.Key("hll")) }},
	}
}
