package command_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestTransactions(t *testing.T) {
	storetest.New(t).Play(`
		MULTI => +OK
		SET a x => +QUEUED
		INCR a => +QUEUED
		SELECT 1 => +QUEUED
		SET b 1 => +QUEUED
		KEYS * => +QUEUED
		BLPOP nothing 0 => +QUEUED
		EXEC => [+OK -ERR value is not an integer or out of range +OK +OK ["b"] nil]
		MULTI => +OK
		DEL b => +QUEUED
		GET => -ERR wrong number of arguments for 'get' command
		EXEC => -EXECABORT Transaction discarded because of previous errors.
		EXISTS b => :1
		EXEC => -ERR EXEC without MULTI
	`)
}

func TestStreamedRepliesKeepTheirPlaceAndTheirInstant(t *testing.T) {
	c, big := storetest.New(t).Client(), strings.Repeat("a", 200_000)
	c.Do("SET", "big", big)
	for _, line := range []string{"MULTI", "GET big", "SETRANGE big 0 b", "GET big", "DEL big"} {
		c.Expect(line, "+...")
	}
	got := c.Do("EXEC").Items
	if len(got) != 4 || got[0].Text != big || got[1].Text != "200000" || got[2].Text != "b"+big[1:] || got[3].Text != "1" {
		t.Errorf("got %.40s", got)
	}
}

func TestWatch(t *testing.T) {
	for change, trips := range map[string]bool{
		"SET key 2": true, "DEL key": true, "FLUSHALL": true, "SWAPDB 0 1": true, "PERSIST key": true, "": true,
		"SET other 1": false, "SETNX key 2": false, "SWAPDB 1 2": false,
	} {
		s := storetest.New(t)
		watcher := s.Client()
		watcher.Expect("SET key 1 EX 10", "+OK")
		watcher.Expect("WATCH key", "+OK")
		if change == "" {
			s.Clock.Advance(10 * time.Second)
		} else {
			s.Client().Do(strings.Fields(change)...)
		}
		watcher.Expect("MULTI", "+OK")
		if tripped := watcher.Do("EXEC").Type == '_'; tripped != trips {
			t.Errorf("after %q, tripped is %v", change, tripped)
		}
	}
}
