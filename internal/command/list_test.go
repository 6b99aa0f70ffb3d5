package command_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestLists(t *testing.T) {
	storetest.New(t, "list-max-listpack-size", "4").Play(`
		RPUSHX l a => :0
		RPUSH l a b c a => :4
		OBJECT ENCODING l => "listpack"
		LINSERT l AFTER b x => :5
		OBJECT ENCODING l => "quicklist"
		LRANGE l -9223372036854775808 9223372036854775807 => ["a" "b" "x" "c" "a"]
		LINDEX l -9223372036854775808 => nil
		LPOS l a RANK -1 COUNT 0 => [:4 :0]
		LSET l 5 y => -ERR index out of range
		LREM l -1 a => :1
		LMOVE l l LEFT RIGHT => "a"
		RPOP l 2 => ["a" "c"]
		OBJECT ENCODING l => "listpack"
		LMPOP 2 none l LEFT COUNT 9223372036854775807 => ["l" ["b" "x"]]
		EXISTS l => :0
	`)
}

func TestBoundedPushes(t *testing.T) {
	storetest.New(t).Play(`
		LPUSHBOUND l 3 EVICT a b c EVICT => :3
		LRANGE l 0 -1 => ["EVICT" "c" "b"]
		RPUSHBOUND l 4 REJECT x y z => :-2
		RPUSHBOUND l 4 reject x => :4
		RPUSHBOUND l 1 EVICT y => :1
		LSCHEDULE l LEFT PX 5 later => [...
		RPUSHBOUND l 2 REJECT z => :-1
		RPUSHBOUND l 2 EVICT z => :2
		RPUSHBOUND new 1 REJECT a b => :-1
		EXISTS new => :0
		RPUSHBOUND l 0 EVICT z => -ERR maxlen must be a positive integer
		RPUSHBOUND l 5 a b => -ERR syntax error: the policy must be EVICT or REJECT
	`)
}

func TestMovingSeveral(t *testing.T) {
	storetest.New(t).Play(`
		RPUSH l 1 2 3 4 5 6 7 8 => :8
		LMOVEM l m LEFT LEFT COUNT 2 OBO => ["2" "1"]
		LMOVEM l m LEFT LEFT COUNT 2 BULK => ["3" "4"]
		LMOVEM l m RIGHT RIGHT EXACTLY 2 BULK => ["7" "8"]
		LMOVEM l m LEFT RIGHT EXACTLY 3 OBO => nil
		LMOVEM l m RIGHT LEFT COUNT 3 OBO => ["5" "6"]
		LMOVEM l m LEFT LEFT => nil
		LMOVEM m m LEFT LEFT EXACTLY 2 OBO => ["6" "5"]
		LMOVEM m m LEFT RIGHT => ["6"]
		LRANGE m 0 -1 => ["5" "3" "4" "2" "1" "7" "8" "6"]
		LMOVEM m l LEFT LEFT COUNT 2 => -ERR syntax error
		LMOVEM m l LEFT LEFT COUNT 0 OBO => -ERR count should be greater than 0
	`)
}

// blockOn starts each command on a connection of its own, in order.
func blockOn(s *storetest.Store, commands ...string) (clients []*peertest.Client) {
	for i, command := range commands {
		clients = append(clients, s.Client())
		clients[i].Write([]byte(command + "\r\n"))
		s.AwaitBlocked(int64(i + 1))
	}
	return clients
}

func TestAWaitForExactlyReservesNothing(t *testing.T) {
	s := storetest.New(t)
	waiters := blockOn(s, "BLMOVEM l m LEFT RIGHT 0 EXACTLY 2 BULK", "BLPOP l 0")
	s.Play(`
		SET l text => +OK
		DEL l => :1
		RPUSH l a => :1
		RPUSH l b => :1
		RPUSH l c d => :3
		LRANGE l 0 -1 => ["d"]
	`)
	waiters[0].Want(`["b" "c"]`)
	waiters[1].Want(`["l" "a"]`)
}

func TestAPushRunsDownAChainOfMoves(t *testing.T) {
	s := storetest.New(t)
	var commands []string
	for i := range 20 {
		commands = append(commands, fmt.Sprintf("BLMOVE k%d k%d LEFT LEFT 0", i, (i+1)%20))
	}
	waiters := blockOn(s, commands...)
	s.Play(`
		LPUSH k7 x => :1
		LRANGE k7 0 -1 => ["x"]
		DBSIZE => :1
	`)
	for _, waiter := range waiters {
		waiter.Want(`"x"`)
	}
}

func TestLongRepliesComeFromAView(t *testing.T) {
	c := storetest.New(t, "list-compress-depth", "1").Client()
	push := []string{"RPUSH", "l"}
	for i := range 30_000 {
		push = append(push, "element "+strconv.Itoa(i))
	}
	c.Do(push...)
	c.Write([]byte("MULTI\r\nLRANGE l 5 -1\r\nLPOS l \"element 29999\"\r\nRPOP l 20000\r\nDEL l\r\n"))
	for range 5 {
		c.Receive()
	}
	replies := c.Do("EXEC").Items
	for i, element := range replies[0].Items {
		if element.Text != push[2+5+i] || i < 20_000 && replies[2].Items[i].Text != push[len(push)-1-i] {
			t.Fatalf("element %d is wrong", i)
		}
	}
	if len(replies[0].Items) != 29_995 || replies[1].Text != "29999" {
		t.Errorf("got %d elements, and index %v", len(replies[0].Items), replies[1])
	}
}
