package persist_test

import (
	"fmt"
	"testing"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// Each command here stores over its own source, so a write that it missed is lost.
func TestLongDerivationsLoseNoWriteAndReplayAlike(t *testing.T) {
	const size, rounds = 6000, 8
	disk := vfs.NewMemory()
	s := serve(t, disk)
	client := s.Client()
	fill(client, "%d", size, "RPUSH", "list")
	fill(client, "%d", size, "SADD", "set")
	client.Expect("ZUNIONSTORE z 1 set", fmt.Sprint(":", size))
	repeat := func(lines ...string) func(*peertest.Client, int) {
		return func(c *peertest.Client, _ int) {
			for _, line := range lines {
				c.Expect(line, ":...")
			}
		}
	}
	added := race(s.Client, rounds, repeat("ZUNIONSTORE z 2 z set", "ZINTERSTORE z 2 z z", "ZDIFFSTORE z 2 z none", "ZRANGESTORE z z 0 -1"), "ZADD", "z", "1")
	pushed := race(s.Client, rounds, repeat("SORT list ALPHA STORE list"), "RPUSH", "list")
	client.Expect("ZADD z 1 word", ":1")
	client.Expect("SORT z STORE list", "-ERR One or more scores can't be converted into double")
	for _, c := range []*peertest.Client{client, serve(t, disk.AfterKill()).Client()} {
		c.Expect("ZCARD z", fmt.Sprint(":", size+added+1))
		c.Expect("LLEN list", fmt.Sprint(":", size+pushed))
	}
}
