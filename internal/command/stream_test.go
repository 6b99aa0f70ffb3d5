package command_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestStreamIDs(t *testing.T) {
	storetest.New(t).Play(`
		XADD s NOMKSTREAM * a 1 => nil
		EXISTS s => :0
		XADD s * a 1 => "2000000000000-0"
		XADD s * a 2 => "2000000000000-1"
		sleep 5ms
		XADD s * a 3 => "2000000000005-0"
		XADD s 2000000000005 a 4 => -ERR The ID specified in XADD is equal or smaller than the target stream top item
		XADD s 3000000000000-18446744073709551615 a 4 => "3000000000000-18446744073709551615"
		XADD s 3000000000000-* a 5 => -ERR The ID specified in XADD is equal...
		XADD s * a 5 => "3000000000001-0"
		XADD s 18446744073709551615-18446744073709551615 a 6 => "18446744073709551615-18446744073709551615"
		XADD s * a 7 => -ERR The stream has exhausted the last possible ID, unable to add more items
		XREVRANGE s + (3000000000001-0 => [["18446744073709551615-18446744073709551615" ["a" "6"]]]
		XTRIM s MAXLEN 0 => :6
		TYPE s => +stream
	`)
}

func TestApproximateTrimmingRemovesWholeNodes(t *testing.T) {
	s := storetest.New(t, "stream-node-max-entries", "10")
	client := s.Client()
	for range 55 {
		client.Do("XADD", "s", "1-*", "a", "1")
	}
	s.Play(`
		XTRIM s MAXLEN ~ 46 => :0
		XTRIM s MAXLEN ~ 0 LIMIT 19 => :10
		XDEL s 1-19 => :1
		XTRIM s MINID ~ 1-19 => :0
		XTRIM s MINID ~ 1-25 => :9
		XTRIM s MINID 1-25 => :5
		XLEN s => :30
	`)
}

func TestAGroupHandsOverAbandonedWork(t *testing.T) {
	storetest.New(t).Play(`
		XGROUP CREATE jobs g $ MKSTREAM => +OK
		XADD jobs 1 n one => "1-0"
		XADD jobs 2 n two => "2-0"
		XADD jobs 3 n three => "3-0"
		XADD jobs 4 n four => "4-0"
		XREADGROUP GROUP g ann COUNT 3 STREAMS jobs > => [["jobs" [["1-0" ["n" "one"]] ["2-0" ["n" "two"]] ["3-0" ["n" "three"]]]]]
		XINFO GROUPS jobs => [["name" "g" "consumers" :1 "pending" :3 "last-delivered-id" "3-0" "entries-read" :3 "lag" :1]]
		XACK jobs g 1 1 9 => :1
		XDEL jobs 2 => :1
		sleep 1s
		XREADGROUP GROUP g ann STREAMS jobs 0 => [["jobs" [["2-0" nil] ["3-0" ["n" "three"]]]]]
		sleep 999ms
		XPENDING jobs g - + 9 => [["2-0" "ann" :1999 :1] ["3-0" "ann" :999 :2]]
		XPENDING jobs g IDLE 1000 - + 9 ann => [["2-0" "ann" :1999 :1]]
		XAUTOCLAIM jobs g bob 1000 - => ["0-0" [] ["2-0"]]
		sleep 1ms
		XINFO CONSUMERS jobs g => [["name" "ann" "pending" :1 "idle" :1000 "inactive" :2000] ["name" "bob" "pending" :0 "idle" :1 "inactive" :-1]]
		XCLAIM jobs g bob 1000 3 => [["3-0" ["n" "three"]]]
		XPENDING jobs g - + 9 => [["3-0" "bob" :0 :3]]
		XGROUP DELCONSUMER jobs g bob => :1
		XPENDING jobs g => [:0 nil nil nil]
	`)
}

func TestBlockedStreamReaders(t *testing.T) {
	s := storetest.New(t)
	writer, far, plain, first, second := s.Client(), s.Client(), s.Client(), s.Client(), s.Client()
	writer.Expect("XGROUP CREATE a g $ MKSTREAM", "+OK")
	far.Send("XREAD", "BLOCK", "1000", "STREAMS", "a", "100")
	s.AwaitBlocked(1)
	first.Send("XREADGROUP", "GROUP", "g", "first", "BLOCK", "0", "STREAMS", "a", ">")
	s.AwaitBlocked(2)
	second.Send("XREADGROUP", "GROUP", "g", "second", "BLOCK", "0", "STREAMS", "a", ">")
	s.AwaitBlocked(3)
	plain.Do("HELLO", "3")
	plain.Send("XREAD", "BLOCK", "0", "STREAMS", "a", "b", "$", "$")
	s.AwaitBlocked(4)

	s.Play(`
		MULTI => +OK
		XADD b 2 n 2 => +QUEUED
		XADD a 1 n 1 => +QUEUED
		XREAD BLOCK 0 STREAMS a $ => +QUEUED
		EXEC => ["2-0" "1-0" nil]
	`)
	first.Want(`[["a" [["1-0" ["n" "1"]]]]]`)
	plain.Want(`%["a" [["1-0" ["n" "1"]]] "b" [["2-0" ["n" "2"]]]]`)
	s.AwaitBlocked(2)

	if info := writer.Do("INFO", "clients").Text; !strings.Contains(info, "total_blocking_keys_on_nokey:1\r") {
		t.Errorf("INFO does not count the group's key:\n%s", info)
	}
	writer.Expect("DEL a", ":1")
	second.Want("-NOGROUP No such key 'a' or consumer group 'g' in XREADGROUP with GROUP option")
	writer.Expect("SET a text", "+OK")
	s.AwaitBlocked(1)
	s.Clock.Advance(time.Second)
	far.Want("nil")
}

func TestLongStreamRepliesShowOneMoment(t *testing.T) {
	const entries = 3000
	s := storetest.New(t)
	client, payload := s.Client(), strings.Repeat("x", 100)
	for i := range entries {
		client.Do("XADD", "s", strconv.Itoa(i+1), "n", payload)
	}
	client.Do("XGROUP", "CREATE", "s", "g", "0")
	for _, line := range []string{"MULTI", "XREADGROUP GROUP g c STREAMS s s > 0", "XPENDING s g - + 9999", "XREVRANGE s + -", "XGROUP DESTROY s g", "XTRIM s MAXLEN 0"} {
		client.Do(strings.Fields(line)...)
	}
	replies := client.Do("EXEC").Items
	for i, list := range append(replies[1:3:3], replies[0].Items[0].Items[1], replies[0].Items[1].Items[1]) {
		if len(list.Items) != entries || list.Items[entries/2].Items[1].Type == '_' {
			t.Errorf("list %d has %d items, or has lost one", i, len(list.Items))
		}
	}
}
