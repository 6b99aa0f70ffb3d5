package persist_test

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

func TestWhatComesDueOnAFullDiskHoldsUpNoReader(t *testing.T) {
	disk := vfs.NewMemory()
	s := serve(t, disk)
	client := s.Client()
	// Each of these takes more room to log than is reserved.
	client.Do("RPUSH", "poisoned", strings.Repeat("x", 100_000))
	client.Do("LLEASE", "1", "poisoned", "LEFT", "1000", "DEAD", "dead", "1")
	client.Do(append([]string{"LSCHEDULE", "later", "LEFT", "PX", "1000"}, slices.Repeat([]string{"job"}, 10_000)...)...)
	client.Expect("SADD online a b", ":2")
	client.Expect("SPEXPIRE online 1000 MEMBERS 1 a", "[:1]")
	disk.SetRoom(0)
	for client.Do("APPEND", "filler", strings.Repeat("f", 1000)).Type != '-' {
		continue
	}
	const reads = `sleep 1s
		LLEN dead => :1
		EXISTS poisoned => :0
		LLEN later => :10000
		SMEMBERS online => ["b"]`
	s.Play(reads)
	serve(t, disk.AfterKill()).Play(reads)

	disk.SetRoom(1 << 20)
	awaitInfo(t, s, "aof_last_write_status:ok")
	client.Expect("LPOP later", `"job"`)
	serve(t, disk.AfterKill()).Play("LLEN dead => :1\nLLEN later => :9999")
}

// The serials of later receipts follow a payload's, and recovery bounds them.
func TestRestoreLeavesRoomForMoreReceipts(t *testing.T) {
	for serial, want := range map[uint64]string{1 << 63: "+OK", 3 << 62: "-ERR Bad data format", math.MaxUint64: "-ERR Bad data format"} {
		var w codec.Writer
		w.Bool(false).Uint(0).Uint(1).Uint(serial).Uint(7).Uint(0).Int(1 << 50).Uint(0).Byte(0).Bytes([]byte("job"))
		disk := vfs.NewMemory()
		client := serve(t, disk).Client()
		restored := client.Do("RESTORE", "q", "0", string(rdb.NativePayload(value.List, w.Buffered())))
		client.Do("LSCHEDULE", "q", "LEFT", "PX", "1000", "next")
		serve(t, disk.AfterKill()).Play("EXISTS q => :1")
		if restored.String() != want {
			t.Errorf("serial %d: got %s, want %s", serial, restored, want)
		}
	}
}

func TestNackIsRefusedIfItsDeadLetterCannotBeLogged(t *testing.T) {
	disk := vfs.NewMemory()
	client := serve(t, disk).Client()
	client.Do("RPUSH", "q", strings.Repeat("x", 8<<20))
	receipt := client.Do("LLEASE", "1", "q", "LEFT", "1000", "DEAD", "dead", "1").Items[1].Items[0].Items[0].Text
	disk.SetRoom(0)
	if reply := client.Do("LNACK", "q", "0", receipt); !strings.HasPrefix(reply.Text, "MISCONF") {
		t.Errorf("got %s", reply)
	}
	client.Expect("EXISTS q dead", ":1")
}

func TestMuchThatFallsDueTogetherIsAnnouncedOnceAndReplaysAlike(t *testing.T) {
	const count = 3000
	disk := vfs.NewMemory()
	s := serve(t, disk)
	client, listener := s.Client(), s.Client()
	fill(client, "leased %d", count, "RPUSH", "q")
	client.Do("LLEASE", "1", "q", "LEFT", "1000", "COUNT", strconv.Itoa(count))
	fill(client, "scheduled %d", count, "LSCHEDULE", "q", "RIGHT", "PX", "1000")
	fill(client, "%d", count, "SADDEX", "online", "PX", "1000", "MEMBERS", strconv.Itoa(count))
	client.Expect("SADD online stays", ":1")
	client.Expect("CONFIG SET notify-keyspace-events Els", "+OK")
	listener.Do("SUBSCRIBE", "__keyevent@0__:lreturn")
	listener.Do("SUBSCRIBE", "__keyevent@0__:sexpired")
	s.Clock.Advance(time.Second)
	if first, second := listener.Receive().Items[2].Text, listener.Receive().Items[2].Text; first == second {
		t.Errorf("%s was announced twice", first)
	}
	client.Expect("SET logged 1", "+OK")
	var want []string
	for i := range 2 * count {
		want = append(want, fmt.Sprint([]string{"leased ", "scheduled "}[i/count], i%count))
	}
	for _, c := range []*peertest.Client{client, serve(t, disk.AfterKill()).Client()} {
		c.Expect("LRANGE q 0 -1", fmt.Sprintf("%q", want))
		c.Expect("SMEMBERS online", `["stays"]`)
	}
}
