package cmdgen

import "slices"

func scriptTemplates() []Template {
	// Tests allow by name for the notifications of the first four. XINFO's maps lose
	// their order in Lua, and so does a read of two streams.
	unsuited := []string{"RENAME", "RENAMENX", "MOVE", "COPY", "XINFO"}
	return []Template{{Weight: 8, Make: func(r *Rand) []string {
		for {
			inner, _ := r.Next(Unordered | UnorderedPairs | Unpredictable | SheafOnly | Timed)
			if at := slices.Index(inner, "STREAMS"); slices.Contains(unsuited, inner[0]) || at > 0 && len(inner) > at+3 {
				continue
			}
			script := r.Pick("", "redis.setresp(3) ") + r.Pick(
				"return redis.pcall(unpack(ARGV))",
				"return {redis.call(unpack(ARGV)), 'end'}",
				"redis.pcall(unpack(ARGV)) redis.call('INCR', 'string0') error('midway')",
			)
			return Words(r.Pick("EVAL", "EVAL", "EVAL", "EVAL_RO"), script, "0", inner)
		}
	}}}
}
