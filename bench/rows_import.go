//go:build linux

package main

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// An importShape is one type of key, and how to give it its ith element.
type importShape struct {
	add, count string
	element    func(i int) []string
}

var (
	importList = importShape{"RPUSH", "LLEN", func(i int) []string { return []string{data.job(i)} }}
	importSet  = importShape{"SADD", "SCARD", func(i int) []string { return []string{data.id(i)} }}
	importHash = importShape{"HSET", "HLEN", func(i int) []string { return []string{data.id(i), data.token(i)} }}
	importZSet = importShape{"ZADD", "ZCARD", func(i int) []string { return []string{strconv.Itoa(data.pick(i, 1e9)), data.id(i)} }}
)

func importRows() []workload {
	return []workload{
		{"disk/import-mixed", "sheaf import of Redis's file of 10 million elements in a list, a set, a hash and a sorted set; a peer loads its own",
			"ms", 1.2, nil, importTime(1, importList, importSet, importHash, importZSet)},
		{"disk/import-small", "the same, in 100,000 keys of those types", "ms", 1.2, nil, importTime(25_000, importList, importSet, importHash, importZSet)},
		{"disk/import-set", "the same, in one set", "ms", 1.2, nil, importTime(1, importSet)},
		{"disk/import-list", "the same, in one list", "ms", 1.2, nil, importTime(1, importList)},
	}
}

// importTime times a peer's start from its own RDB file. For Sheaf it times the
// import of the first peer's file, which includes writing and syncing a snapshot.
func importTime(keysPerShape int, shapes ...importShape) func(*server) float64 {
	const perCommand = 100
	return func(s *server) float64 {
		origin, keys := s, scaled(keysPerShape)
		if keysPerShape == 1 {
			keys = 1
		}
		if s.knows("LLEASE") {
			origin = newServer(flag.Arg(1), nil)
			defer origin.discard()
			origin.start()
		}
		commands := max(scaled(10_000_000)/len(shapes)/keys/perCommand, 1)
		c := origin.connect()
		for _, shape := range shapes {
			c.pipeline(keys*commands, func(n int) []string {
				args := []string{shape.add, shape.add + strconv.Itoa(n/commands)}
				for i := range perCommand {
					args = append(args, shape.element(n*perCommand+i)...)
				}
				return args
			})
		}
		c.expect(0, "SAVE")
		origin.kill()

		var took time.Duration
		if origin == s {
			took = s.start()
		} else {
			s.kill()
			began := time.Now()
			cmd := exec.Command("taskset", "-c", "0", s.binary, "import", filepath.Join(origin.dir, "dump.rdb"), "--dir", s.dir)
			if output, err := cmd.CombinedOutput(); err != nil {
				panic(fmt.Sprintf("%v: %s", err, output))
			}
			took = time.Since(began)
			s.start()
		}
		c = s.connect()
		c.expect(keys*len(shapes), "DBSIZE")
		for _, shape := range shapes {
			c.expect(commands*perCommand, shape.count, shape.add+strconv.Itoa(keys-1))
		}
		return float64(took) / 1e6
	}
}
