package command_test

import (
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

const wrongTypeReply = "-WRONGTYPE Operation against a key holding the wrong kind of value"

func TestDeadLogSaysWhy(t *testing.T) {
	playLeases(t, storetest.New(t), `
		RPUSH q a b c d => :4
		LLEASE 1 q LEFT 10 DEADLOG log 2 => ["q" [[#1 "a" :1]]]
		LNACK q 0 REASON early #1 => [:1]
		EXISTS log => :0
		LLEASE 1 q LEFT 10 DEADLOG log 2 => ["q" [[#2 "a" :2]]]
		LNACK q 0 REASON "no route" #2 #2 => [:1 :0]
		LLEASE 1 q LEFT 10 DEADLOG log 1 => ["q" [[#3 "b" :1]]]
		sleep 1s
		LLEASE 1 q LEFT 10 COUNT 2 DEADLOG log 9 => ["q" [[#4 "c" :1] [#5 "d" :1]]]
		LBURY q #4 nonsense => [:1 :0]
		LBURY q REASON bad #5 => [:1]
		EXISTS q => :0
		XRANGE log - + COUNT 2 => [["2000000000000-0" ["element" "a" "source" "q" "tries" "2" "reason" "no route"]] ["2000000000010-0" ["element" "b" "source" "q" "tries" "1" "reason" "lease ran out"]]]
		XRANGE log 2000000001000 + => [["2000000001000-0" ["element" "c" "source" "q" "tries" "1" "reason" ""]] ["2000000001000-1" ["element" "d" "source" "q" "tries" "1" "reason" "bad"]]]

		XADD log * other entry => "2000000001000-2"
		LREVIVE log q RIGHT 2000000001000-1 2000000000000-0 2000000000000-0 5-5 2000000001000-2 => [:1 :1 :0 :0 :0]
		XLEN log => :3
		LLEASE 1 q LEFT 10 COUNT 9 => ["q" [[#6 "d" :1] [#7 "a" :1]]]
		LREVIVE none other LEFT 1-1 => [:0]
		EXISTS none other => :0`)
}

func TestFailuresThatAreRefusedChangeNothing(t *testing.T) {
	playLeases(t, storetest.New(t), `
		RPUSH q a b c => :3
		LLEASE 1 q LEFT 10 DEAD dead 5 => ["q" [[#1 "a" :1]]]
		LLEASE 1 q LEFT 10 => ["q" [[#2 "b" :1]]]
		LBURY q #1 #2 => -ERR a lease has no dead key: it was taken without DEAD or DEADLOG
		LBURY q REASON #1 => -ERR syntax error: REASON must be followed by its text and a receipt
		SET dead text => +OK
		LBURY q #1 => `+wrongTypeReply+`
		LREVIVE dead q LEFT 1-1 => `+wrongTypeReply+`
		XADD log 1-1 element e => "1-1"
		LREVIVE log dead LEFT 1-1 => `+wrongTypeReply+`
		LREVIVE log q LEFT 1-1 x => -ERR Invalid stream ID specified as stream command argument
		LREVIVE log q UP 1-1 => -ERR syntax error: the end must be LEFT or RIGHT
		XLEN log => :1
		DEL dead => :1
		MULTI => +OK
		LBURY q #1 => +QUEUED
		EXEC => [[:1]]
		LRANGE dead 0 -1 => ["a"]
		LLEASE 1 q LEFT 10 DEADLOG dead 1 => `+wrongTypeReply+`
		LLEASE 1 q LEFT 10 DEAD log 1 => `+wrongTypeReply+`
		LLEASE 1 q LEFT 10 DEAD dead 1 DEADLOG log 1 => -ERR syntax error: option 'DEADLOG' is unknown, repeated or incomplete
		COMMAND GETKEYS LLEASE 1 q LEFT 10 DEADLOG log 1 => ["q" "log"]
		LLEASE 1 q LEFT 10 DEADLOG log 1 => ["q" [[#3 "c" :1]]]
		XSETID log 18446744073709551615-18446744073709551615 => +OK
		LACK q #2 => [:1]
		sleep 1s
		LRANGE q 0 -1 => ["c"]`)
}

func TestALongReasonIsCutAndWakesTheLogsReader(t *testing.T) {
	s := storetest.New(t)
	c, reader := s.Client(), blockOn(s, "XREAD BLOCK 0 STREAMS log $")[0]
	c.Do("RPUSH", "q", "a")
	receipt := c.Do("LLEASE", "1", "q", "LEFT", "10", "DEADLOG", "log", "5").Items[1].Items[0].Items[0].Text
	c.Do("LBURY", "q", "REASON", strings.Repeat("r", 5000), receipt)
	entry := reader.Receive().Items[0].Items[1].Items[0]
	if reason := entry.Items[1].Items[7].Text; len(reason) != 4096 {
		t.Errorf("the reason has %d bytes", len(reason))
	}
	worker := blockOn(s, "BLPOP q 0")[0]
	c.Expect("LREVIVE log q LEFT "+entry.Items[0].Text, "[:1]")
	worker.Want(`["q" "a"]`)
}

func TestQueueWritesTripWatchAndWakeWaitersFromAnywhere(t *testing.T) {
	const script = "return redis.call(unpack(ARGV))"
	for _, write := range []struct{ command, key, watched string }{
		{"RPUSHONCE out ids 1 100 job", "out", "ids"},
		{"LBURY q RECEIPT", "dead", "q"},
		{"LREVIVE log out LEFT 1-1", "out", "log"},
	} {
		for _, way := range []string{"alone", "multi", "script"} {
			s := storetest.New(t)
			c, watcher := s.Client(), s.Client()
			s.Play(`RPUSH q job => :1
				XADD log 1-1 element job => "1-1"`)
			receipt := c.Do("LLEASE", "1", "q", "LEFT", "10", "DEAD", "dead", "5").Items[1].Items[0].Items[0].Text
			args := strings.Fields(strings.Replace(write.command, "RECEIPT", receipt, 1))
			waiter := blockOn(s, "BLPOP "+write.key+" 0")[0]
			watcher.Do("WATCH", write.watched)
			switch way {
			case "multi":
				c.Do("MULTI")
				c.Do(args...)
				args = []string{"EXEC"}
			case "script":
				args = append([]string{"EVAL", script, "0"}, args...)
			}
			if reply := c.Do(args...).String(); strings.Trim(reply, "[]") != ":1" {
				t.Fatalf("%s, %s: %s", write.command, way, reply)
			}
			waiter.Want(`["` + write.key + `" "job"]`)
			watcher.Do("MULTI")
			watcher.Expect("EXEC", "nil")
		}
	}
}

func TestQueryScanArguments(t *testing.T) {
	storetest.New(t).Play(`
		SADD a 1 2 3 => :3
		SADD b 2 3 4 5 => :4
		SQUERY 2 a b $1&$2 SCAN 0 => ["0" ["2" "3"]]
		SQUERY 2 a none $1&$2 SCAN 0 COUNT 5 => ["0" []]
		SQUERY 2 a b $1-$2 SCAN 9007199254740991 => ["0" ["1"]]
		SQUERY 2 a b $1&$2 SCAN x => -ERR invalid cursor
		SQUERY 2 a b $1&$2 SCAN 0 COUNT 0 => -ERR syntax error
		SQUERY 2 a b $1&$2 SCAN => -ERR syntax error: after the expression, ...`)
}
