//go:build linux

package main

import "strconv"

func bigRows() []workload {
	return []workload{
		{"big/lindex", "LINDEX anywhere in 2 million jobs", "cpu ns/op", 15, nil, middle("LINDEX")},
		{"big/lrange", "LRANGE of 20 anywhere in 2 million jobs", "cpu ns/op", 6, nil, middle("LRANGE")},
		{"big/inter-id", "SINTERSTORE of 100,000 × 100,000 ids", "us", 25, nil, algebra(data.id, 50_000, "SINTERSTORE", "out", "a", "b")},
		{"big/union-id", "SUNIONSTORE of the same", "us", 25, nil, algebra(data.id, 150_000, "SUNIONSTORE", "out", "a", "b")},
		{"big/diff-id", "SDIFFSTORE of the same", "us", 25, nil, algebra(data.id, 50_000, "SDIFFSTORE", "out", "a", "b")},
		{"big/inter-flake", "SINTERSTORE of 64-bit snowflakes", "us", 30, nil, algebra(data.snowflake, 50_000, "SINTERSTORE", "out", "a", "b")},
		{"big/inter-token", "SINTERSTORE of opaque tokens", "us", 5, nil, algebra(data.token, 50_000, "SINTERSTORE", "out", "a", "b")},

		{"disk/inter-id", "SINTERSTORE of ids, fsync every second", "us", 25, everySecond, algebra(data.id, 50_000, "SINTERSTORE", "out", "a", "b")},
	}
}

// middle reads at random offsets of a list of two million jobs.
func middle(verb string) func(*server) float64 {
	return func(s *server) float64 {
		size := scaled(2_000_000)
		jobs := make([]string, 1000)
		for i := range jobs {
			jobs[i] = data.job(i)
		}
		s.connect().fill("RPUSH", "log", size, func(i int) string { return jobs[i%len(jobs)] })
		return load{4, 32, 100_000, func(i int) []string {
			at := data.pick(i, size-20)
			if verb == "LINDEX" {
				return []string{verb, "log", strconv.Itoa(at)}
			}
			return []string{verb, "log", strconv.Itoa(at), strconv.Itoa(at + 19)}
		}, positive}.cpu(s)
	}
}

// algebra times one command on sets a and b, of 100,000 members each, half of them shared.
// want is its reply at -scale 1, a multiple of 50,000.
func algebra(member func(int) string, want int, args ...string) func(*server) float64 {
	return func(s *server) float64 {
		c, half := s.connect(), scaled(50_000)
		c.fill("SADD", "a", 2*half, member)
		c.fill("SADD", "b", 2*half, func(i int) string { return member(i + half) })
		data.spare = member(3 * half)
		return latency(c, "a", want/50_000*half, args...)
	}
}
