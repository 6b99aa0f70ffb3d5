package command_test

import (
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestNamingAKeyManyTimesDoesNotMultiplyItsMemory(t *testing.T) {
	const times, valueBytes = 10_000, 15_000
	s := storetest.New(t)
	c, long := s.Client(), strings.Repeat("v", valueBytes)
	c.Do("SET", "string", long)
	c.Do("SADD", "set", long)
	c.Do("ZADD", "zset", "1", long[:4000])
	c.Do("XADD", "stream", "1", "field", long)
	count, repeat := strconv.Itoa(times), func(word string) []string { return slices.Repeat([]string{word}, times) }
	for _, args := range [][]string{
		cmdgen.Words("MGET", repeat("string")),
		cmdgen.Words("SQUERY", count, repeat("set"), "$1 & $2", "CARD"),
		cmdgen.Words("ZINTERCARD", count, repeat("zset")),
		cmdgen.Words("XREAD", "STREAMS", repeat("stream"), repeat("0")),
	} {
		var before, after runtime.MemStats
		c := s.Client()
		runtime.ReadMemStats(&before)
		c.Send(args...)
		first := make([]byte, 1)
		if _, err := io.ReadFull(c.Conn, first); err != nil || first[0] == '-' {
			t.Fatalf("%s: read %q, %v", args[0], first, err)
		}
		runtime.ReadMemStats(&after)
		c.Conn.Close()
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 30<<20 {
			t.Errorf("%s allocated %d MiB before it began to reply", args[0], allocated>>20)
		}
	}
}
