package command_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestKeys(t *testing.T) {
	storetest.New(t).Play(`
		SET a 1 PX 5000 => +OK
		RENAME a b => +OK
		COPY b c DB 1 => :1
		MOVE b 1 => :1
		DBSIZE => :0
		RANDOMKEY => nil
		SWAPDB 0 1 => +OK
		PTTL b => :5000
		PERSIST c => :1
		EXPIRE c 10 GT => :0
		EXPIRE c 9223372036854775807 => -ERR invalid expire time in 'expire' command
		sleep 5s
		KEYS * => ["c"]
		SCAN 0 TYPE string => ["0" ["c"]]
		SCAN 18446744073709551616 => -ERR invalid cursor
		RANDOMKEY => "c"
		RENAME missing x => -ERR no such key
		SELECT 16 => -ERR DB index is out of range
		OBJECT LAYOUT c => ["type" "string" "representation" "packed" "elements" :1 "bytes" ...
		FLUSHALL => +OK
		EXISTS c => :0
	`)
}

func TestEveryTypeNamesItsRepresentation(t *testing.T) {
	c := storetest.New(t).Client()
	for kind, command := range map[string]string{
		"string": "SET k v", "list": "RPUSH k v", "set": "SADD k v", "hash": "HSET k f v", "zset": "ZADD k 1 v", "stream": "XADD k * f v",
	} {
		c.Do("DEL", "k")
		c.Do(strings.Fields(command)...)
		c.Expect("OBJECT LAYOUT k", `["type" "`+kind+`" "representation" ...`)
	}
}

func TestNoEvictionRefusesOnlyWhatNeedsMemory(t *testing.T) {
	storetest.New(t).Play(`
		SET kept 1 => +OK
		CONFIG SET maxmemory 1 => +OK
		SET more 1 => -OOM command not allowed when used memory > 'maxmemory'.
		GET kept => "1"
		DEL kept => :1
	`)
}

func TestEvictionKeepsWhatThePolicyFavours(t *testing.T) {
	const limit, favoured = 2 << 20, 100
	content := strings.Repeat("x", 1000)
	for policy, leastKept := range map[string]int{
		"allkeys-lru": 90, "allkeys-lfu": 90, "allkeys-random": 0, "allkeys-lrm": 90, "volatile-lrm": favoured,
		"volatile-lru": favoured, "volatile-lfu": favoured, "volatile-random": favoured, "volatile-ttl": 90,
	} {
		t.Run(policy, func(t *testing.T) {
			s := storetest.New(t, "maxmemory", fmt.Sprint(limit), "maxmemory-policy", policy)
			c := s.Client()
			names := []string{"TOUCH"}
			for i := range favoured {
				names = append(names, fmt.Sprint("favoured", i))
				if c.Do("SET", names[i+1], content); policy == "volatile-ttl" {
					c.Do("EXPIRE", names[i+1], "1000000")
				}
			}
			for i := range 5000 {
				if reply := c.Do("SET", fmt.Sprint("filler", i), content, "EX", "10000"); reply.Text != "OK" {
					t.Fatal(reply)
				}
				if i%100 == 0 {
					s.Clock.Advance(time.Second)
					c.Do(names...)
					for j := 0; policy == "allkeys-lrm" && j < favoured; j++ {
						c.Do("SET", names[j+1], content, "XX")
					}
				}
			}
			var kept int
			if _, err := fmt.Sscan(c.Do(names...).Text, &kept); err != nil || kept < leastKept {
				t.Errorf("%d of the favoured keys are left", kept)
			}
			if used := s.Keyspace.UsedBytes(); used > limit+16<<10 || used < limit*9/10 {
				t.Errorf("%d bytes are in use", used)
			}
		})
	}
}

// The idle times are Redis 8.8's.
func TestUnderLRMOnlyAChangeCountsAsUse(t *testing.T) {
	s := storetest.New(t, "maxmemory-policy", "allkeys-lrm")
	c := s.Client()
	c.Do("MSET", "read", "1", "touched", "1", "kept", "1", "grown", "1", "moved", "1", "timed", "1", "copied", "1")
	c.Do("SADD", "set", "a")
	s.Clock.Advance(3 * time.Second)
	peertest.Eventually(t, "keys to age", func() bool { return c.Do("OBJECT", "IDLETIME", "read").Text == "3" })
	for _, line := range []string{
		"GET read", "TOUCH touched", "SET kept 2 NX", "SADD set a", "APPEND grown 2", "RENAME moved arrived", "EXPIRE timed 99", "COPY copied copy",
	} {
		c.Do(strings.Fields(line)...)
	}
	for want, keys := range map[string]string{":3": "read touched kept set copied", ":0": "grown arrived timed copy"} {
		for key := range strings.FieldsSeq(keys) {
			c.Expect("OBJECT IDLETIME "+key, want)
		}
	}
}
