//go:build linux

package main

import (
	"fmt"
	"strconv"
	"time"
)

func setsRows() (all []workload) {
	for _, shape := range []struct {
		name, about string
		member      func(int) string
		memoryLead  float64
	}{
		{"stray", "ids with 5% strays", idOrStray, 1},
		{"uuid", "UUIDs", uuid, 1.8},
		{"dense", "sequential ids", sequentialID, 1},
	} {
		of := " of 100,000 × 100,000 " + shape.about
		all = append(all, []workload{
			{"hot/member-" + shape.name, "SISMEMBER in a million " + shape.about, "cpu ns/op", 1, nil, membership(shape.member)},
			{"big/inter-" + shape.name, "SINTERSTORE" + of, "us", 1, nil, algebra(shape.member, 50_000, "SINTERSTORE", "out", "a", "b")},
			{"big/union-" + shape.name, "SUNIONSTORE" + of, "us", 1, nil, algebra(shape.member, 150_000, "SUNIONSTORE", "out", "a", "b")},
			{"big/diff-" + shape.name, "SDIFFSTORE" + of, "us", 1, nil, algebra(shape.member, 50_000, "SDIFFSTORE", "out", "a", "b")},
			{"mem/set-" + shape.name, "a set of 4 million " + shape.about, "MiB", shape.memoryLead, nil, bigSet(shape.member)},
		}...)
	}
	all = append(all, []workload{
		{"big/inter-skew", "SINTERSTORE of 1,000 × 1,000,000 ids", "us", 1, nil, lopsided(data.id, "SINTERSTORE")},
		{"big/diff-skew", "SDIFFSTORE of the same", "us", 1, nil, lopsided(data.id, "SDIFFSTORE")},
		{"big/inter-skew-tok", "SINTERSTORE of 1,000 × 1,000,000 tokens", "us", 1, nil, lopsided(data.token, "SINTERSTORE")},
		{"big/squery", "5 at random from ($1 | $2) - $3 on 100,000 ids; three commands on a peer", "us", 20, nil, suggestion},
		{"hot/add-pop-id", "SADD and SPOP on a million ids", "cpu ns/op", 1, nil, addAndPop(data.id)},
		{"hot/add-pop-token", "the same on tokens", "cpu ns/op", 1, nil, addAndPop(data.token)},
		{"hot/tag-inter", "SINTER of two sets of five tags", "cpu ns/op", 1, nil, sharedTags},
	}...)
	return all
}

func idOrStray(i int) string {
	if i%20 == 7 {
		return data.token(i)
	}
	return data.id(i)
}

func uuid(i int) string {
	high, low := data.mix(2*i), data.mix(2*i+1)
	return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x", high>>32, high>>16&0xffff, high&0xfff, 0x8000|low>>50, low&(1<<48-1))
}

func sequentialID(i int) string { return data.prefix + strconv.Itoa(10_000_000+i) }

// lopsided times a STORE of a set of 1,000 and one of a million that holds half of them.
func lopsided(member func(int) string, verb string) func(*server) float64 {
	return func(s *server) float64 {
		c, size := s.connect(), scaled(1_000_000)
		c.fill("SADD", "big", size, member)
		c.fill("SADD", "small", 1000, func(i int) string { return member(size - 500 + i) })
		data.spare = member(size + 500)
		return latency(c, "small", 500, verb, "out", "small", "big")
	}
}

// suggestion picks five accounts that a or b follows and me does not.
func suggestion(s *server) float64 {
	c, half := s.connect(), scaled(50_000)
	for n, key := range []string{"a", "b", "me"} {
		c.fill("SADD", key, 2*half, func(i int) string { return data.id(n*half + i) })
	}
	data.spare = data.id(4 * half)
	if s.knows("SQUERY") {
		return latency(c, "a", 5, "SQUERY", "3", "a", "b", "me", "($1 | $2) - $3", "RANDOM", "5")
	}
	var samples []float64
	for range 21 {
		began := time.Now()
		c.expect(3*half, "SUNIONSTORE", "out", "a", "b")
		c.expect(2*half, "SDIFFSTORE", "out", "out", "me")
		c.expect(5, "SRANDMEMBER", "out", "5")
		samples = append(samples, float64(time.Since(began))/1e3)
	}
	return median(samples)
}

// addAndPop uses a set as a queue without duplicates. Members come round again, so
// some additions find theirs still there and the set shrinks slowly.
func addAndPop(member func(int) string) func(*server) float64 {
	return func(s *server) float64 {
		size := scaled(1_000_000)
		s.connect().fill("SADD", "todo", size, member)
		return load{16, 64, 2_000_000, func(i int) []string {
			if i%2 == 0 {
				return []string{"SADD", "todo", member(size + i)}
			}
			return []string{"SPOP", "todo"}
		}, func(reply int) bool { return reply >= 0 }}.cpu(s)
	}
}

func sharedTags(s *server) float64 {
	posts := scaled(100_000)
	s.connect().pipeline(posts, addTags)
	return load{16, 64, 200_000, func(i int) []string {
		return []string{"SINTER", tagSetKey(data.pick(2*i, posts)), tagSetKey(data.pick(2*i+1, posts))}
	}, func(reply int) bool { return reply >= 0 && reply <= 5 }}.cpu(s)
}
