package persist_test

import (
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// These commands learn only as they run how much they will log, and ask for room then.
func TestFullDiskRefusesNothingInTheMiddleOfATransactionOrAScript(t *testing.T) {
	ways := map[string]func(c *peertest.Client, command []string){
		"transaction": func(c *peertest.Client, command []string) {
			c.Do("MULTI")
			c.Do(command...)
			c.Do("INCR", "done")
			c.Send("EXEC")
		},
		"script": func(c *peertest.Client, command []string) {
			c.Send(append([]string{"EVAL", "redis.call('INCR', 'done') return {redis.call(unpack(ARGV))}", "0"}, command...)...)
		},
		"two scripts in a transaction": func(c *peertest.Client, command []string) {
			c.Do("MULTI")
			c.Do("EVAL", "return redis.call('INCR', 'done')", "0")
			c.Do(append([]string{"EVAL", "return redis.call(unpack(ARGV))", "0"}, command...)...)
			c.Send("EXEC")
		},
	}
	huge := strings.Repeat("x", 2<<20)
	for way, send := range ways {
		for _, line := range []string{"LNACK q 0 RECEIPT", "SPOP s 1", "ZUNIONSTORE to 1 s"} {
			t.Run(way+"/"+line, func(t *testing.T) {
				disk := vfs.NewMemory()
				s := serve(t, disk, "auto-aof-rewrite-percentage", "0")
				client := s.Client()
				client.Do("SADD", "s", huge+"a", huge+"b")
				client.Do("RPUSH", "q", huge)
				receipt := client.Do("LLEASE", "1", "q", "LEFT", "1000000000", "DEAD", "dead", "1").Items[1].Items[0].Items[0].Text
				command := strings.Fields(strings.Replace(line, "RECEIPT", receipt, 1))
				disk.SetRoom(0)
				before := s.Keyspace.Stats().Changes
				send(client, command)
				peertest.Eventually(t, "the first write", func() bool { return s.Keyspace.Stats().Changes > before })
				must(0, s.Keyspace.NewRunner().Do(keyspace.All, func(*keyspace.Tx) error { return nil })) // waits for the last
				disk.SetRoom(1 << 30)
				awaitInfo(t, s, "aof_last_write_status:ok")
				reply := client.Receive()
				for _, part := range append([]resp.Reply{reply}, reply.Items...) {
					if part.Type == '-' {
						t.Errorf("half of it was refused: %s", part.Text)
					}
				}

				client.Expect("SAVE", "+OK") // gives back the room that was reserved
				disk.SetRoom(0)
				defer disk.SetRoom(1 << 30)
				client.Expect("ZUNIONSTORE alone 1 s", "-MISCONF...")
				client.Expect(`EVAL "return redis.call('ZUNIONSTORE', 'first', 1, 's')" 0`, "-MISCONF...")
			})
		}
	}
}
