package cmdgen

import "strconv"

func geoTemplates() []Template {
	// Places get keys of their own, since scores that are no place tie in their distance.
	key := func(r *Rand) string { return r.Pick("zset-geo0", "zset-geo1") }
	source := func(r *Rand) string {
		if r.IntN(20) == 0 {
			return r.Pick("zset-none", "hll0")
		}
		return key(r)
	}
	const result = "zset-found"
	place := func(r *Rand) string { return "p" + r.Between(0, 40) }
	// Points gather around a few spots, one of them across the date line.
	point := func(r *Rand) []string {
		if r.IntN(40) == 0 {
			return []string{r.Pick("181", "x", "-inf", "0"), r.Pick("86", "-85.06", "nan")}
		}
		spot := [][2]float64{{13.4, 52.5}, {13.4, 52.5}, {180, -17}, {0, 0}, {-45, 72}}[r.IntN(5)]
		longitude := spot[0] + r.Float64() - 0.5
		if longitude > 180 {
			longitude -= 360
		}
		return []string{strconv.FormatFloat(longitude, 'f', 6, 64), strconv.FormatFloat(spot[1]+r.Float64()-0.5, 'f', 6, 64)}
	}
	unit := func(r *Rand) string { return r.Pick("km", "km", "km", "km", "KM", "mi", "mi", "m", "ft", "x") }
	length := func(r *Rand) string {
		return r.Pick(r.Between(1, 150), r.Between(1, 150), r.Between(1, 150), r.Between(1, 900), r.Pick("0", "2.5", "-1", "x"))
	}
	// Each of these sorts, and none leaves it to ANY which places are found.
	order := func(r *Rand) []string {
		direction, count := r.Pick("ASC", "DESC"), r.Between(0, 6)
		return [][]string{{direction}, {"COUNT", count}, {direction, "COUNT", count}, Words(direction, r.Maybe("COUNT", "99"), "ANY")}[r.IntN(4)]
	}
	details := func(r *Rand) []string { return Words(r.Maybe("WITHDIST"), r.Maybe("WITHHASH"), r.Maybe("WITHCOORD")) }
	shape := func(r *Rand) []string {
		from := [][]string{{"FROMMEMBER", place(r)}, Words("FROMLONLAT", point(r))}[r.IntN(2)]
		by := [][]string{{"BYRADIUS", length(r), unit(r)}, {"BYBOX", length(r), length(r), unit(r)}}[r.IntN(2)]
		return r.Mangle(Words(from, by))
	}
	return []Template{
		{Weight: 2, Make: func(r *Rand) []string {
			return Words("GEOADD", key(r), r.Maybe(r.Pick("NX", "XX", "CH")), r.Maybe(r.Pick("NX", "CH")), point(r), place(r), r.Maybe(Words(point(r), place(r))...))
		}},
		{Make: func(r *Rand) []string {
			if r.IntN(2) == 0 {
				return Words("GEODIST", source(r), place(r), place(r), r.Maybe(unit(r)))
			}
			return Words(r.Pick("GEOPOS", "GEOHASH"), source(r), r.Many(3, func() string { return place(r) }))
		}},
		{Make: func(r *Rand) []string { return Words("GEOSEARCH", source(r), shape(r), order(r), details(r)) }},
		{Traits: Unordered, Make: func(r *Rand) []string { return Words("GEOSEARCH", source(r), shape(r), details(r)) }},
		{Make: func(r *Rand) []string {
			if r.IntN(3) == 0 {
				return Words("ZRANGE", result, "0", "-1")
			}
			return Words("GEOSEARCHSTORE", result, source(r), shape(r), order(r), r.Maybe(r.Pick("STOREDIST", "STOREDIST", "WITHDIST")))
		}},
		{Make: func(r *Rand) []string {
			words := Words("GEORADIUS"+r.Pick("", "", "_RO"), source(r), point(r))
			if r.IntN(2) == 0 {
				words = Words("GEORADIUSBYMEMBER"+r.Pick("", "", "_RO"), source(r), place(r))
			}
			if words = Words(words, length(r), unit(r), order(r)); r.IntN(2) == 0 {
				return Words(words, r.Pick("STORE", "STOREDIST"), result, r.Maybe(r.Maybe("WITHHASH")...))
			}
			return Words(words, details(r))
		}},
	}
}
