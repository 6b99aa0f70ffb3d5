package command_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

var (
	receiptText = regexp.MustCompile(`"[0-9a-f]{32}"`)
	receiptName = regexp.MustCompile(`#\d+`)
)

// playLeases is Store.Play with receipts written #1, #2, ... in the order in which
// replies first show them.
func playLeases(t *testing.T, s *storetest.Store, script string) {
	t.Helper()
	client, names, receipts := s.Client(), map[string]string{}, map[string]string{}
	for line := range strings.Lines(strings.TrimSpace(script)) {
		command, want, ok := strings.Cut(strings.TrimSpace(line), " => ")
		if !ok {
			s.Play(line)
			continue
		}
		client.Write([]byte(receiptName.ReplaceAllStringFunc(command, func(name string) string { return receipts[name] }) + "\r\n"))
		got := receiptText.ReplaceAllStringFunc(client.Receive().String(), func(receipt string) string {
			if names[receipt] == "" {
				names[receipt] = "#" + strconv.Itoa(len(names)+1)
				receipts[names[receipt]] = receipt
			}
			return names[receipt]
		})
		if got != want {
			t.Fatalf("%s:\n got %s\nwant %s", command, got, want)
		}
	}
}

func TestSettlingLeases(t *testing.T) {
	playLeases(t, storetest.New(t), `
		RPUSH q a b c d => :4
		LLEASE 2 none q LEFT 1000 COUNT 4 => ["q" [[#1 "a" :1] [#2 "b" :1] [#3 "c" :1] [#4 "d" :1]]]
		LLEASE 1 q LEFT 1000 => nil
		LPOP q 1 => nil
		LTRIM q 1 0 => +OK
		LINFO q => ["ready" :0 "leased" :4 "scheduled" :0 "next-due" :2000000001000]
		LACK q #1 #1 junk => [:1 :0 :0]
		LRELEASE q #2 #3 => [:1 :1]
		LLEASE 1 q LEFT 1000 COUNT 2 => ["q" [[#5 "b" :1] [#6 "c" :1]]]
		LNACK q 500 #6 #5 #2 => [:1 :1 :0]
		LLEASES q SCHEDULED => [[#7 "c" :1 :500] [#8 "b" :1 :500]]
		LRENEW q 2000 #4 #7 => [:1 :0]
		LPUSHX q x => :1
		sleep 1999ms
		LRANGE q 0 -1 => ["b" "c" "x"]
		LLEASES q => [[#4 "d" :1 :1]]
		sleep 1ms
		LACK q #4 => [:0]
		LMOVE q q LEFT RIGHT => "d"
		LLEASE 1 q RIGHT 10 COUNT 9 => ["q" [[#9 "d" :2] [#10 "x" :1] [#11 "c" :2] [#12 "b" :2]]]
		LACK q #9 #10 #11 #12 => [:1 :1 :1 :1]
		EXISTS q => :0
		LINFO q => ["ready" :0 "leased" :0 "scheduled" :0 "next-due" :-1]
		LLEASES q => []
	`)
}

func TestSchedules(t *testing.T) {
	playLeases(t, storetest.New(t), `
		LSCHEDULE q LEFT PX 100 a b => [#1 #2]
		LSCHEDULE q LEFT PXAT 2000000000100 c d => [#3 #4]
		LSCHEDULE q RIGHT PXAT 1 now => [#5]
		LRELEASE q #1 => [:0]
		LACK q #3 #5 => [:1 :0]
		LLEASES q COUNT 1 SCHEDULED => [[#1 "a" :0 :100]]
		sleep 100ms
		LRANGE q 0 -1 => ["d" "b" "a" "now"]
	`)
}

func TestDeadLetters(t *testing.T) {
	playLeases(t, storetest.New(t), `
		RPUSH q a b c => :3
		LLEASE 1 q LEFT 10 => ["q" [[#1 "a" :1]]]
		LNACK q 0 #1 => [:1]
		LPUSH q new => :4
		LLEASE 1 q LEFT 50 COUNT 9 DEAD dead 2 => ["q" [[#2 "new" :1]]]
		LLEASE 1 q LEFT 10 COUNT 9 DEAD dead 2 => ["q" [[#3 "a" :2]]]
		sleep 10ms
		LLEASE 1 dead LEFT 10 DEAD q 1 => ["dead" [[#4 "a" :1]]]
		LLEASE 1 q LEFT 10 DEAD dead 1 => ["q" [[#5 "b" :1]]]
		sleep 10ms
		LRANGE dead 0 -1 => ["b"]
		LRANGE q 0 -1 => ["c" "a"]
		LLEASE 1 q LEFT 10 DEAD dead 1 => ["q" [[#6 "c" :1]]]
		SET dead text => +OK
		LNACK q 0 #6 => [:1]
		LRANGE q 0 -1 => ["c" "a"]
		LLEASE 1 q LEFT 10 DEAD dead 1 => -WRONGTYPE Operation against a key holding the wrong kind of value
		LLEASE 1 q LEFT 10 DEAD later 1 => ["q" [[#7 "c" :2]]]
		PEXPIRE q 20 => :1
		sleep 1s
		LRANGE later 0 -1 => ["c"]
		EXISTS q => :0
	`)
}

func TestLeasesAndTheirKey(t *testing.T) {
	playLeases(t, storetest.New(t), `
		RPUSH q a b => :2
		LLEASE 1 q LEFT 100 DEAD dead 1 => ["q" [[#1 "a" :1]]]
		LSCHEDULE q LEFT PX 500 s => [#2]
		COPY q copy => :1
		LLEASES copy SCHEDULED => [[#3 "s" :0 :500]]
		LLEASE 1 copy LEFT 100 => ["copy" [[#4 "a" :2]]]
		RENAME q dead => +OK
		LRENEW dead 10 #1 => [:1]
		sleep 10ms
		LRANGE dead 0 -1 => ["b" "a"]
		DEL dead => :1
		LSCHEDULE dead LEFT PX 500 s => [#5]
		LACK dead #2 => [:0]
	`)
}

func TestBadLeaseArguments(t *testing.T) {
	storetest.New(t).Play(`
		RPUSH q a => :1
		LLEASE 1 q LEFT 0 => -ERR lease-ms must be an integer from 1 to ...
		LLEASE 1 q LEFT 9223372036854775807 => -ERR lease-ms must be an integer from 1 to ...
		LLEASE 2 q r LEFT => -ERR syntax error: numkeys keys must be followed by LEFT or RIGHT, and lease-ms
		LLEASE 1 q LEFT 5 COUNT 0 => -ERR COUNT must be a positive integer
		LLEASE 1 q LEFT 5 DEAD d 0 => -ERR tries must be a positive integer
		LLEASE 1 q LEFT 5 DEAD d => -ERR syntax error: option 'DEAD' is unknown, repeated or incomplete
		LLEASE 1 q LEFT 5 DEAD q 1 => -ERR deadkey must differ from the source keys
		LNACK q -1 r => -ERR delay-ms must be an integer from 0 to ...
		LSCHEDULE q LEFT EX 5 a => -ERR syntax error: the time must follow PX or PXAT
		LINFO q => ["ready" :1 "leased" :0 "scheduled" :0 "next-due" :-1]
		COMMAND GETKEYS BLLEASE 0 2 a b LEFT 5 COUNT 1 DEAD d 3 => ["a" "b" "d"]
	`)
}

func TestWhatComesDueWakesAndTrips(t *testing.T) {
	s := storetest.New(t)
	watcher := s.Client()
	watcher.Do("LSCHEDULE", "q", "RIGHT", "PX", "100", "a")
	watcher.Expect("WATCH q", "+OK")
	waiters := blockOn(s, "BLLEASE 0 1 q LEFT 50 DEAD dead 2", "BLLEASE 0 1 q LEFT 50 DEAD dead 2", "BLPOP dead 0")
	for try, wait := range []time.Duration{100, 50} {
		s.Clock.Advance(wait * time.Millisecond)
		if got := waiters[try].Receive().String(); !strings.HasSuffix(got, fmt.Sprintf(`"a" :%d]]]`, try+1)) {
			t.Fatalf("waiter %d got %s", try, got)
		}
	}
	s.Clock.Advance(50 * time.Millisecond)
	waiters[2].Want(`["dead" "a"]`)
	watcher.Expect("MULTI", "+OK")
	watcher.Expect("EXEC", "nil")
}
