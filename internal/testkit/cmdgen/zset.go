package cmdgen

import "strconv"

// zsetKey names a sorted set with any scores.
func (r *Rand) zsetKey() string { return r.Key("zset") }

func (r *Rand) score() string {
	if r.IntN(6) == 0 {
		return r.Pick("inf", "-inf", "+Infinity", "0.1", "-2.5", "1e100", "1e-7", "9007199254740993", "1e21", "0x10", "nan", "", "1e999", " 1")
	}
	return r.Between(-5, 12)
}

func (r *Rand) scoreBound() string { return r.Pick("", "", "(") + r.score() }

func (r *Rand) lexBound() string {
	if r.IntN(4) == 0 {
		return r.Pick("-", "+", "-", "+", "x", "")
	}
	return r.Pick("[", "(") + r.Element()
}

func (r *Rand) limit() []string { return r.Maybe("LIMIT", r.Integer(-1, 4), r.Integer(-1, 6)) }

// counted returns keys after their number, and that number.
func (r *Rand) counted(key func() string) (words []string, n int) {
	keys := r.Many(3, key)
	return Words(strconv.Itoa(len(keys)), keys), len(keys)
}

func zsetTemplates() []Template {
	// Ranges of names have a meaning only where all scores are equal, so they get a
	// key that no other template names.
	const names = "zset-names"
	rank := func(r *Rand) string { return r.Integer(-12, 12) }
	operand := func(r *Rand) string { return r.Key(r.Pick("zset", "zset", "set")) }
	weighed := func(r *Rand) []string {
		words, n := r.counted(func() string { return operand(r) })
		weights := []string{"WEIGHTS"}
		for range n {
			weights = append(weights, r.Pick("1", "2", "0.5", "3", "inf", "-4"))
		}
		return Words(words, r.Maybe(weights...), r.Maybe("AGGREGATE", r.Pick("SUM", "min", "MAX", "COUNT", "x")))
	}
	return []Template{
		{Weight: 5, Make: func(r *Rand) []string {
			words := Words("ZADD", r.zsetKey(), r.Maybe("CH"))
			for range 1 + r.IntN(4) {
				words = append(words, r.score(), r.Element())
			}
			return words
		}},
		{Weight: 2, Make: func(r *Rand) []string {
			return Words("ZADD", r.zsetKey(), r.Maybe(r.Pick("NX", "XX", "GT")), r.Maybe(r.Pick("GT", "lt", "XX")), r.Maybe("INCR"), r.score(), r.Element())
		}},
		{Make: func(r *Rand) []string { return Words("ZINCRBY", r.zsetKey(), r.score(), r.Element()) }},
		{Make: func(r *Rand) []string {
			return Words(r.Pick("ZREM", "ZMSCORE", "ZSCORE"), r.zsetKey(), r.Many(3, r.Element))
		}},
		{Make: func(r *Rand) []string {
			return Words(r.Pick("ZRANK", "ZREVRANK"), r.zsetKey(), r.Element(), r.Maybe("WITHSCORE"))
		}},
		{Make: func(r *Rand) []string {
			return Words(r.Pick("ZRANGE", "ZREVRANGE"), r.zsetKey(), rank(r), rank(r), r.Maybe(r.Pick("WITHSCORES", "REV")))
		}},
		{Make: func(r *Rand) []string {
			return Words(r.Pick("ZRANGEBYSCORE", "ZREVRANGEBYSCORE"), r.zsetKey(), r.scoreBound(), r.scoreBound(), r.Maybe("WITHSCORES"), r.limit())
		}},
		{Make: func(r *Rand) []string {
			return Words("ZRANGESTORE", r.zsetKey(), r.zsetKey(), r.scoreBound(), r.scoreBound(), r.Maybe("BYSCORE"), r.Maybe("REV"), r.limit())
		}},
		{Make: func(r *Rand) []string {
			return Words(r.Pick("ZCOUNT", "ZREMRANGEBYSCORE", "ZREMRANGEBYRANK"), r.zsetKey(), r.scoreBound(), r.scoreBound())
		}},
		{Make: func(r *Rand) []string { return Words("ZADD", names, "0", r.Element(), "0", r.Element()) }},
		{Make: func(r *Rand) []string {
			if r.IntN(3) == 0 {
				return Words(r.Pick("ZLEXCOUNT", "ZLEXCOUNT", "ZREMRANGEBYLEX"), names, r.lexBound(), r.lexBound())
			}
			return Words(r.Pick("ZRANGEBYLEX", "ZREVRANGEBYLEX"), names, r.lexBound(), r.lexBound(), r.limit())
		}},
		{Make: func(r *Rand) []string {
			return Words(r.Pick("ZPOPMIN", "ZPOPMAX", "ZCARD"), r.zsetKey(), r.Maybe(r.Integer(0, 3)))
		}},
		{Make: func(r *Rand) []string {
			keys, _ := r.counted(r.zsetKey)
			return Words("ZMPOP", keys, r.Pick("MIN", "max", "x"), r.Maybe("COUNT", r.Integer(0, 3)))
		}},
		{Make: func(r *Rand) []string {
			return Words(r.Pick("ZUNION", "ZINTER", "ZDIFF"), weighed(r), r.Maybe("WITHSCORES"))
		}},
		{Make: func(r *Rand) []string {
			return Words(r.Pick("ZUNIONSTORE", "ZINTERSTORE", "ZDIFFSTORE"), r.zsetKey(), weighed(r))
		}},
		{Make: func(r *Rand) []string {
			keys, _ := r.counted(func() string { return operand(r) })
			return Words("ZINTERCARD", keys, r.Maybe("LIMIT", r.Integer(0, 3)))
		}},
		{Traits: Unordered, Make: func(r *Rand) []string {
			return Words("ZRANDMEMBER", r.zsetKey(), r.Pick("0", "1000", "x"), r.Maybe("WITHSCORES"))
		}},
	}
}
