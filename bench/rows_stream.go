//go:build linux

package main

import (
	"io"
	"strconv"
)

func streamRows() []workload {
	return []workload{
		{"stream/add", "XADD to a stream capped near 100,000", "cpu ns/op", 1, nil, load{16, 64, 12_800, addEvent, positive}.cpu},
		{"stream/group", "XADD and XREADGROUP in turn", "cpu ns/op", 1, nil, streamGroup},
		{"stream/range", "XRANGE of 20 anywhere in a million entries", "cpu ns/op", 1, nil, streamRange},
		{"mem/stream", "a stream of a million entries, all pending", "MiB", 1, nil, streamMemory},
		{"pubsub/fanout", "PUBLISH to 10 subscribers", "cpu ns/op", 1, nil, publishToMany},
		{"hll/add", "PFADD to one of 100 HyperLogLogs", "cpu ns/op", 1, nil, load{16, 64, 400_000, addVisitor, zeroOrOne}.cpu},
		{"bitmap/set", "SETBIT anywhere in 8 million bits", "cpu ns/op", 1, nil, load{16, 64, 400_000, markVisitor, zeroOrOne}.cpu},
	}
}

func zeroOrOne(reply int) bool { return reply == 0 || reply == 1 }

func event(i int) []string {
	return []string{"event", "completed", "job", data.number(i), "by", data.id(i)}
}

func addEvent(i int) []string {
	return append([]string{"XADD", "events", "MAXLEN", "~", "100000", "*"}, event(i)...)
}

func addVisitor(i int) []string {
	return []string{"PFADD", "visitors:" + strconv.Itoa(i%100), data.id(i)}
}

func markVisitor(i int) []string {
	return []string{"SETBIT", "seen", strconv.Itoa(data.pick(i, 8_000_000)), "1"}
}

func streamGroup(s *server) float64 {
	s.connect().do("XGROUP", "CREATE", "events", "g", "$", "MKSTREAM")
	return load{16, 64, 12_800, func(i int) []string {
		if i%2 == 0 {
			return addEvent(i)
		}
		return []string{"XREADGROUP", "GROUP", "g", "worker", "COUNT", "1", "NOACK", "STREAMS", "events", ">"}
	}, positive}.cpu(s)
}

func fillEvents(c *client) (size int) {
	size = scaled(1_000_000)
	c.pipeline(size, func(i int) []string { return append([]string{"XADD", "events", strconv.Itoa(i + 1)}, event(i)...) })
	return size
}

func streamRange(s *server) float64 {
	size := fillEvents(s.connect())
	return load{4, 32, 100_000, func(i int) []string {
		return []string{"XRANGE", "events", strconv.Itoa(data.pick(i, size-20)), "+", "COUNT", "20"}
	}, func(reply int) bool { return reply == 20 }}.cpu(s)
}

func streamMemory(s *server) float64 {
	c := s.connect()
	size := fillEvents(c)
	c.do("XGROUP", "CREATE", "events", "g", "0")
	for range size / 100 {
		c.expect(1, "XREADGROUP", "GROUP", "g", "worker", "COUNT", "100", "STREAMS", "events", ">")
	}
	return s.residentMiB()
}

func publishToMany(s *server) float64 {
	const subscribers = 10
	for range subscribers {
		c := s.connect()
		c.expect(3, "SUBSCRIBE", "news")
		go io.Copy(io.Discard, c.in) //nolint:errcheck // it ends when the server does
	}
	return load{4, 16, 12_800, func(i int) []string { return []string{"PUBLISH", "news", data.job(i)} },
		func(reply int) bool { return reply == subscribers }}.cpu(s)
}
