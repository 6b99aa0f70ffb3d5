package command_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestHashes(t *testing.T) {
	storetest.New(t, "hash-max-listpack-entries", "3").Play(`
		HSET job queue mail tries 007 => :2
		HSETNX job queue other => :0
		HINCRBY job tries 1 => -ERR hash value is not an integer
		HINCRBY job runs -9223372036854775808 => :-9223372036854775808
		HINCRBY job runs -1 => -ERR increment or decrement would overflow
		HGETALL job => ["queue" "mail" "tries" "007" "runs" "-9223372036854775808"]
		HSCAN job 0 MATCH *s NOVALUES => ["0" ["tries" "runs"]]
		OBJECT ENCODING job => "listpack"
		HINCRBYFLOAT job cost 0.1 => "0.1"
		HINCRBYFLOAT job cost 0.2 => "0.3"
		HMGET job cost missing => ["0.3" nil]
		HDEL job cost runs tries missing => :3
		OBJECT ENCODING job => "hashtable"
		HRANDFIELD job -2 WITHVALUES => ["queue" "mail" "queue" "mail"]
		HRANDFIELD job -9223372036854775807 => -ERR value is out of range...
		HDEL job queue => :1
		HINCRBYFLOAT job cost inf => -ERR value is NaN or Infinity
		EXISTS job => :0
	`)
}

// addNumbered sends verb with the pairs "0 0", "1 1" and so on, which suit HSET and ZADD.
func addNumbered(c *peertest.Client, verb, key string, count int) {
	args := []string{verb, key}
	for i := range count {
		args = append(args, strconv.Itoa(i), strconv.Itoa(i))
	}
	c.Do(args...)
}

func TestStreamedPairsAreAsOfTheirCommand(t *testing.T) {
	const size = 5000
	c := storetest.New(t).Client()
	addNumbered(c, "HSET", "h", size)
	addNumbered(c, "ZADD", "z", size)
	huge := strings.Repeat("v", 1<<20)
	c.Do("HSET", "wide", "a", "1", "b", huge)
	for _, line := range []string{
		"MULTI", "HGETALL h", "ZRANGE z 0 -1 WITHSCORES", "ZUNION 2 z z AGGREGATE MAX WITHSCORES", "SORT z GET # GET #",
		"HMGET wide a b a", "HSET h 1 changed", "ZINCRBY z 1 1", "HSET wide a 2",
	} {
		c.Do(strings.Fields(line)...)
	}
	replies := c.Do("EXEC").Items
	for i, reply := range replies[:4] {
		if len(reply.Items) != 2*size {
			t.Fatalf("reply %d has %d items", i, len(reply.Items))
		}
		for j := 0; j < len(reply.Items); j += 2 {
			if a, b := reply.Items[j].Text, reply.Items[j+1].Text; a != b {
				t.Fatalf("reply %d pairs %q with %q", i, a, b)
			}
		}
	}
	if wide := replies[4].Items; wide[0].Text != "1" || wide[1].Text != huge || wide[2].Text != "1" {
		t.Errorf("HMGET gave %.40v", replies[4])
	}
}

func TestDrawsAreDistinctAndReachEverything(t *testing.T) {
	const size = 600
	c := storetest.New(t).Client()
	addNumbered(c, "HSET", "HRANDFIELD", size)
	addNumbered(c, "ZADD", "ZRANDMEMBER", size)
	for _, verb := range []string{"HRANDFIELD", "ZRANDMEMBER"} {
		for _, count := range []int{30, 400} { // drawn one by one, and picked in a walk
			ever := map[string]bool{}
			for range 30 * size / count {
				now := map[string]bool{}
				for _, item := range c.Do(verb, verb, strconv.Itoa(count)).Items {
					now[item.Text], ever[item.Text] = true, true
				}
				if len(now) != count {
					t.Fatalf("%s %d gave %d distinct", verb, count, len(now))
				}
			}
			if len(ever) != size {
				t.Errorf("%s %d reached only %d", verb, count, len(ever))
			}
		}
	}
}
