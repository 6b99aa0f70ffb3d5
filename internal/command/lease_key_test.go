package command_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestADeadLetterOutlivesTheDeadlineOfTheListItLeft(t *testing.T) {
	playLeases(t, storetest.New(t), `
		RPUSH q a => :1
		LLEASE 1 q LEFT 10 DEAD dead 1 => ["q" [[#1 "a" :1]]]
		RENAME q dead => +OK
		PEXPIRE dead 20 => :1
		sleep 1s
		LRANGE dead 0 -1 => ["a"]
		PTTL dead => :-1
	`)
}

func TestRestoredLeasesRunOutAndSchedulesWakeWaiters(t *testing.T) {
	s := storetest.New(t)
	c := s.Client()
	c.Expect("RPUSH q a b c", ":3")
	receipt := c.Do("LLEASE", "1", "q", "LEFT", "50", "DEAD", "dead", "1").Items[1].Items[0].Items[0].Text
	c.Do("LLEASE", "1", "q", "RIGHT", "50")
	c.Do("LSCHEDULE", "q", "RIGHT", "PX", "100", "later")
	c.Send("RESTORE", "copy", "0", c.Do("DUMP", "q").Text)
	c.Want("+OK")
	c.Expect("LACK copy "+receipt, "[:0]")
	c.Expect("LACK q "+receipt, "[:1]")
	c.Expect("LPOP copy 9", `["a" "b" "c"]`)

	waiter := blockOn(s, "BLLEASE 0 1 copy LEFT 50")[0]
	s.Clock.Advance(100 * time.Millisecond)
	if got := waiter.Receive().String(); !strings.HasSuffix(got, `"later" :1]]]`) {
		t.Fatalf("the waiter got %s", got)
	}
	waiter = blockOn(s, "BLMOVE copy done LEFT LEFT 0")[0]
	s.Clock.Advance(50 * time.Millisecond)
	waiter.Want(`"later"`)
	c.Expect("EXISTS copy dead", ":0")
}

func TestLeasesInTransactionsAndScripts(t *testing.T) {
	playLeases(t, storetest.New(t), `
		MULTI => +OK
		BLLEASE 0 1 q LEFT 10 => +QUEUED
		LSCHEDULE q LEFT PX 0 a => +QUEUED
		BLLEASE 0 1 q LEFT 10 DEAD dead 1 => +QUEUED
		EXEC => [nil [#1] ["q" [[#2 "a" :1]]]]
		EVAL "return redis.call('BLLEASE', 0, 1, 'q', 'LEFT', 10)" 0 => nil
		EVAL "return redis.call('LNACK', 'q', 500, ARGV[1])" 0 #2 => [:1]
		LRANGE dead 0 -1 => ["a"]
	`)
}

func TestDeadLettersOfManyListsArriveInTheOrderOfTheirDeadlines(t *testing.T) {
	s := storetest.New(t)
	c, random := s.Client(), rand.New(rand.NewPCG(1, 2))
	const lists = 200
	var dying [lists + 1]bool
	for _, i := range random.Perm(lists) {
		ms := strconv.Itoa(i + 1)
		c.Do("RPUSH", "{t}"+ms, ms)
		receipt := c.Do("LLEASE", "1", "{t}"+ms, "LEFT", "100", "DEAD", "dead", "1").Items[1].Items[0].Items[0].Text
		c.Expect("LRENEW {t}"+ms+" "+ms+" "+receipt, "[:1]")
		switch random.IntN(4) {
		case 0:
			c.Expect("LACK {t}"+ms+" "+receipt, "[:1]")
		case 1:
			c.Expect("DEL {t}"+ms, ":1")
		default:
			dying[i+1] = true
		}
	}
	var want []string
	for ms := 1; ms <= lists; ms++ {
		if dying[ms] {
			want = append(want, strconv.Itoa(ms))
		}
		if ms%20 == 0 {
			s.Clock.Advance(20 * time.Millisecond)
			c.Expect("LRANGE dead 0 -1", fmt.Sprintf("%q", want))
		}
	}
}

func TestNackReachesItsDeadKeyFromATransaction(t *testing.T) {
	playLeases(t, storetest.New(t), `
		RPUSH q a => :1
		LLEASE 1 q LEFT 10 DEAD dead 1 => ["q" [[#1 "a" :1]]]
		MULTI => +OK
		LNACK q 0 #1 => +QUEUED
		EXEC => [[:1]]
		LRANGE dead 0 -1 => ["a"]
	`)
}
