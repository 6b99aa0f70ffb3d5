package command_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// BenchmarkPipelines times common commands from the parser to the reply, without
// the kernel. In a command, # stands for a number below size, and @ for a token made
// from it. Its profile also guides the compiler: see docs/performance.md.
func BenchmarkPipelines(b *testing.B) {
	const job = `{"id":"@","template":"welcome","to":"user:#"}`
	for _, w := range []struct {
		name      string
		size      int
		fill, run []string
	}{
		{"queue", 1000, nil, []string{"LPUSH jobs " + job, "RPOP jobs"}},
		{"backlog", 10_000, []string{"LPUSH jobs " + job}, []string{"LPUSH jobs " + job, "RPOP jobs"}},
		{"fanout", 50_000, []string{"LPUSH feed:#" + strings.Repeat(" post:1000#", 100)}, []string{"LPUSH feed:# post:2000#", "LTRIM feed:# 0 99"}},
		{"feed", 50_000, []string{"LPUSH feed:#" + strings.Repeat(" post:1000#", 100)}, []string{"LRANGE feed:# 0 19"}},
		{"index", 2_000_000, []string{"RPUSH log " + job}, []string{"LINDEX log #"}},
		{"ids", 1_000_000, []string{"SADD seen user:#17"}, []string{"SISMEMBER seen user:#17"}},
		{"tokens", 1_000_000, []string{"SADD seen @"}, []string{"SISMEMBER seen @"}},
		{"tags", 100_000, []string{"SADD tags:# go cache queue"}, []string{"SADD tags:# @", "SREM tags:# @"}},
		{"shared", 100_000, []string{"SADD tags:# go cache queue @ tag-#"}, []string{"SINTER tags:# tags:1"}},
		{"pool", 1_000_000, []string{"SADD pool user:#17"}, []string{"SADD pool user:#29", "SPOP pool"}},
		{"algebra", 2000, []string{"SADD a user:#17", "SADD b user:#1"}, []string{"SINTERSTORE out a b", "SUNIONSTORE out a b"}},
		{"strings", 100_000, nil, []string{"SET name:# @", "GET name:#"}},
		{"hashes", 100_000, nil, []string{"HSET job:# state @", "HGET job:# state"}},
		{"script", 50_000, nil, []string{"EVAL redis.call('LPUSH',KEYS[1],ARGV[1])redis.call('LTRIM',KEYS[1],0,99) 1 feed:# post:#"}},
		{"scores", 100_000, nil, []string{"ZADD board # @", "ZSCORE board @"}},
	} {
		b.Run(w.name, func(b *testing.B) {
			client := storetest.Open(b, store.Options{Settings: storetest.Settings(b)}).Client()
			const depth, end = 64, "$3\r\nend\r\n"
			replies := make([]byte, 1<<20)
			batch := func(commands []string, first, step int) []byte {
				var out resp.Writer
				for i := range depth {
					n := (first + i/len(commands)) * step % w.size
					blanks := strings.NewReplacer("#", strconv.Itoa(n), "@", fmt.Sprintf("%016x", uint64(n)*0x9e3779b97f4a7c15))
					out.Strings(strings.Fields(blanks.Replace(commands[i%len(commands)]))...)
				}
				out.Strings("ECHO", "end")
				return out.Buf
			}
			send := func(batch []byte) {
				client.Write(batch)
				for n := 0; n < len(end) || string(replies[n-len(end):n]) != end; {
					more, err := client.Conn.Read(replies[n:])
					if n += more; err != nil || replies[0] == '-' {
						b.Fatalf("%v, after %q", err, replies[:n])
					}
				}
			}
			for i := 0; w.fill != nil && i < w.size; i += depth {
				send(batch(w.fill, i, 1))
			}
			batches := make([][]byte, min(w.size, 100_000)/depth)
			for i := range batches {
				batches[i] = batch(w.run, i*depth, 7919)
			}
			for i := 0; b.Loop(); i++ {
				if i%depth == 0 {
					send(batches[i/depth%len(batches)])
				}
			}
		})
	}
}
