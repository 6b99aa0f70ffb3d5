package cmdgen

import "strings"

func sortTemplates() (all []Template) {
	// The keys that SORT's patterns lead to.
	all = append(all, Template{Make: func(r *Rand) []string {
		if r.IntN(2) == 0 {
			return Words("SET", "sort-weight:"+r.Element(), r.Pick("1", "-2.5", "7", "+3", "1e3"))
		}
		return Words("HSET", "sort-record:"+r.Element(), "rank", r.Between(0, 5))
	}})
	pattern := func(r *Rand) string {
		return r.Pick("sort-weight:*", "sort-record:*->rank", "sort-record:*", "sort-record:*->")
	}
	all = append(all, Template{Weight: 2, Make: func(r *Rand) []string {
		// The sources are SORT's own: Redis changes the size class of a sorted set that
		// it sorts, and the order of an unsorted set is each server's choice.
		source := r.Pick("sort-list", "sort-set", "sort-zset", "sort-none")
		element := func() string { return strings.ReplaceAll(r.Element(), "\x00", "") } // Redis stops comparing there
		switch r.IntN(6) {
		case 0:
			return Words("RPUSH", "sort-list", r.Many(3, element))
		case 1:
			return Words("SADD", "sort-set", r.Between(-9, 30))
		case 2:
			return Words("ZADD", "sort-zset", r.Between(0, 5), element())
		}
		order := [][]string{nil, {"ALPHA"}, {"BY", pattern(r)}, {"BY", "nosort", "STORE", r.Key("list")}}[r.IntN(4)]
		return Words(r.Pick("SORT", "SORT", "SORT_RO"), source, order, r.Maybe("DESC"), r.limit(),
			r.Maybe("GET", pattern(r)), r.Maybe("GET", r.Pick("#", "plain")), r.Maybe(r.Maybe("STORE", r.Key("list"))...))
	}})
	return all
}
