package cmdgen

func keyTemplates() []Template {
	// Deadlines are long past or far off, so that they act alike whenever a test runs.
	deadline := func(r *Rand) string {
		return r.Pick("1", "4000000000", "4000000001", "4100000000", "x", "9223372036854775807")
	}
	return []Template{
		{Weight: 2, Make: func(r *Rand) []string { return Words(r.Pick("DEL", "UNLINK"), r.Many(2, r.AnyKey)) }},
		{Make: func(r *Rand) []string { return Words(r.Pick("EXISTS", "TOUCH"), r.Many(3, r.AnyKey)) }},
		{Make: func(r *Rand) []string {
			return Words(r.Pick("TYPE", "PERSIST", "EXPIRETIME", "PEXPIRETIME"), r.AnyKey())
		}},
		{Make: func(r *Rand) []string {
			family := r.Pick(KeyFamilies...)
			return Words(r.Pick("RENAME", "RENAMENX"), r.Key(family), r.Key(family))
		}},
		{Make: func(r *Rand) []string {
			family := r.Pick(KeyFamilies...)
			return Words("COPY", r.Key(family), r.Key(family), r.Maybe("DB", r.Pick("0", "1", "16")), r.Maybe("REPLACE"))
		}},
		{Make: func(r *Rand) []string {
			return Words("EXPIREAT", r.AnyKey(), deadline(r), r.Maybe(r.Pick("NX", "XX", "GT", "LT")), r.Maybe(r.Pick("XX", "gt", "no")))
		}},
		{Traits: Unpredictable, Make: func(r *Rand) []string { return Words("PEXPIRE", r.AnyKey(), r.Between(1, 2000)) }},
		{Traits: Unordered, Make: func(r *Rand) []string { return Words("KEYS", r.Pick("*", "s*", "[lh]*[01]", "?et[^2]")) }},
		{Make: func(r *Rand) []string {
			switch r.IntN(40) {
			case 0:
				return Words(r.Pick("FLUSHDB", "FLUSHALL"))
			case 1, 2:
				return Words("SWAPDB", "0", r.Integer(0, 1))
			case 3, 4, 5, 6, 7, 8:
				return Words("MOVE", r.AnyKey(), r.Integer(0, 1))
			}
			return Words("DBSIZE")
		}},
	}
}
