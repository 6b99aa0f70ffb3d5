package command_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestPushOnce(t *testing.T) {
	storetest.New(t).Play(`
		RPUSHONCE q ids 1 100 a => :1
		RPUSHONCE q ids 1 100 again => :0
		LPUSHONCE q ids 2 200 b => :1
		RPUSHONCE q ids 3 100 PX 50 later => :1
		RPUSHONCE q ids 4 100 PXAT 1 past => :1
		LRANGE q 0 -1 => ["b" "a" "past"]
		SPTTL ids MEMBERS 2 1 2 => [:100 :200]
		sleep 100ms
		RPUSHONCE q ids 1 100 PX => :1
		RPUSHONCE q ids 2 100 again => :0
		LRANGE q 0 -1 => ["b" "a" "past" "later" "PX"]
		RPUSHONCE other ids 2 100 again => :0
		RPUSHONCE ids fresh 9 100 a => ` + wrongTypeReply + `
		RPUSHONCE other q 9 100 a => ` + wrongTypeReply + `
		RPUSHONCE other other 9 100 a => -ERR idset must differ from the list's key
		RPUSHONCE other fresh 9 0 a => -ERR window-ms must be an integer from 1 to ...
		RPUSHONCE other fresh 9 1 a b => -ERR syntax error: after window-ms, expected ...
		RPUSHONCE other fresh 9 1 EX 5 a => -ERR syntax error: the time must follow PX or PXAT
		EXISTS other fresh => :0
		RPUSHONCE q ids 9 4503599627370496 a => :1
		SPEXPIRETIME ids MEMBERS 1 9 => [:70368744177663]`)
}

// BenchmarkPushOnce sets pushes with fresh ids beside plain ones, in pipelines and without the kernel.
func BenchmarkPushOnce(b *testing.B) {
	const depth, job = 64, `{"id":"0123456789abcdef","template":"welcome","to":"user:1234567"}`
	for _, command := range []string{"LPUSH jobs", "LPUSHONCE jobs ids ################ 3600000", "LPUSHONCE jobs ids ################ 100"} {
		b.Run(strings.ReplaceAll(command, "#", ""), func(b *testing.B) {
			client := storetest.Open(b, store.Options{Settings: storetest.Settings(b), Clock: clock.System{}}).Client()
			var out resp.Writer
			out.Strings(append(strings.Fields(command), job)...)
			batch, idAt := bytes.Repeat(out.Buf, depth), bytes.IndexByte(out.Buf, '#')
			replies := make([]byte, 32*depth)
			for i := 0; b.Loop(); i++ {
				if idAt >= 0 {
					hex.Encode(batch[i%depth*len(out.Buf)+idAt:], binary.BigEndian.AppendUint64(replies[:0], uint64(i)*0x9e3779b97f4a7c15))
				}
				if i%depth < depth-1 {
					continue
				}
				client.Write(batch)
				for lines := 0; lines < depth; {
					n, err := client.Conn.Read(replies)
					if lines += bytes.Count(replies[:n], []byte("\n")); err != nil || bytes.Contains(replies[:n], []byte(":0")) || replies[0] == '-' {
						b.Fatalf("%v, after %q", err, replies[:n])
					}
				}
			}
		})
	}
}
