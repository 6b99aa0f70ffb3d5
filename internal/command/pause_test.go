package command_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/command"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestKeysThatNobodyReadsOutliveAPause(t *testing.T) {
	s := storetest.New(t)
	c := s.Client()
	c.Expect("SET idle 1", "+OK")
	await := func(want string, words ...string) {
		peertest.Eventually(t, want, func() bool { return c.Do(words...).String() == want })
	}
	for _, end := range []func(){func() { s.Clock.Advance(time.Second) }, func() { c.Expect("CLIENT UNPAUSE", "+OK") }} {
		c.Expect("SET brief 1 PX 10", "+OK")
		c.Expect("CLIENT PAUSE 3000 WRITE", "+OK")
		for range 2 { // the second round of the timer shows that the first is over
			s.Clock.Advance(time.Second)
			await(fmt.Sprint(":", int(s.Clock.Now().Sub(storetest.Epoch).Seconds())), "OBJECT", "IDLETIME", "idle")
		}
		c.Expect("DBSIZE", ":2")
		end()
		await(":1", "DBSIZE")
	}
}

// A passive keyspace panics at a change, so one row that hides a write would stop every follower.
func TestNoCommandThatAPauseLetsThroughChangesAKey(t *testing.T) {
	s := storetest.New(t)
	c, calls := s.Client(), callsOfEveryRow()
	c.Do("EVAL", plantKeys, "0")
	converse := func(lines ...string) {
		for _, line := range lines {
			if reply := c.Do(strings.Fields(line)...); reply.Type == '-' {
				t.Fatalf("%s: %s", line, reply)
			}
		}
	}
	for _, n := range []string{"0", "2"} {
		converse("PEXPIRE string"+n+" 10", "PFADD hll"+n+" more", "LLEASE 1 list"+n+" LEFT 10", "LSCHEDULE list"+n+" LEFT PX 10 late",
			"SPEXPIRE set"+n+" 10 MEMBERS 1 1", "HPEXPIRE hash"+n+" 10 FIELDS 1 1", "XREADGROUP GROUP 1 1 STREAMS stream"+n+" >")
	}
	converse("LLEASE 1 list1 LEFT 10 DEAD list3 1", "PEXPIRE zset1 10", "CLIENT PAUSE 60000 WRITE")
	s.Clock.Advance(time.Second)
	before, answered := s.Keyspace.Stats().Changes, 0
	for _, row := range command.Table.Rows() {
		if row.Flags&(command.Write|command.Spreads|command.Script) != 0 || len(row.Keys) == 0 && row.Flags&command.ReadOnly == 0 {
			continue
		}
		for _, call := range calls[row.ID] {
			c.Expect("MULTI", "+OK") // so that none waits
			c.Do(call...)
			if reply := c.Do("EXEC"); len(reply.Items) == 1 && reply.Items[0].Type != '-' {
				answered++
			}
			if changes := s.Keyspace.Stats().Changes - before; changes != 0 {
				t.Fatalf("%q made %d changes", call, changes)
			}
		}
	}
	if answered < 1000 {
		t.Errorf("only %d calls got an answer", answered)
	}
}
