package main

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// particulars are what two clusters need not share: ids, and numbers such as ports, epochs and offsets.
var particulars = regexp.MustCompile(`[0-9a-f]{40}|\d+`)

func TestAClusterAnswersAsRedisDoes(t *testing.T) {
	redisAddr := peertest.Redis.Start(t, "--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1", "--cluster-port", strconv.Itoa(peertest.FreePort(t))).Addr
	redis, node := peertest.Dial(t, redisAddr), onLoopback(t, 1)[0]
	foundGroup([]*member{node}, "--cluster-enabled", "yes")
	redis.Expect("CLUSTER ADDSLOTSRANGE 0 16383", "+OK")
	peertest.Eventually(t, "two clusters", func() bool {
		node.ask("CLUSTER CREATE")
		return strings.Contains(node.ask("CLUSTER INFO"), "cluster_state:ok") && strings.Contains(redis.Do("CLUSTER", "INFO").Text, "cluster_state:ok")
	})
	sheaf := peertest.Dial(t, node.addr)
	ask := func(c *peertest.Client, line string) string {
		reply := c.Do(strings.Fields(strings.ReplaceAll(line, "$ID", c.Do("CLUSTER", "MYID").Text))...)
		return string(reply.Type) + reply.String()
	}
	for _, protocol := range []string{"2", "3"} {
		sheaf.Do("HELLO", protocol)
		redis.Do("HELLO", protocol)
		// With ~, the particulars may differ.
		for line := range strings.Lines(`~CLUSTER SLOTS
			~CLUSTER SHARDS
			~CLUSTER NODES
			~CLUSTER MYID
			~CLUSTER MYSHARDID
			CLUSTER REPLICAS $ID
			CLUSTER SLAVES $ID
			CLUSTER REPLICAS x
			CLUSTER KEYSLOT 123456789
			CLUSTER KEYSLOT a{b}{c}
			CLUSTER KEYSLOT {}{b}
			SET b 1
			CLUSTER COUNTKEYSINSLOT 3300
			CLUSTER COUNTKEYSINSLOT 16384
			CLUSTER COUNTKEYSINSLOT -1
			CLUSTER COUNTKEYSINSLOT x
			CLUSTER GETKEYSINSLOT 3300 5
			CLUSTER GETKEYSINSLOT 3300 0
			CLUSTER GETKEYSINSLOT 3300 -1
			CLUSTER GETKEYSINSLOT 16384 1
			CLUSTER GETKEYSINSLOT x 1
			CLUSTER NOSUCH
			ASKING
			READONLY
			READWRITE
			MGET a b
			SELECT 1
			SELECT 0
			MOVE b 1
			SWAPDB 0 1
			COPY b {b}2 DB 1
			SORT {b}l BY w*
			SORT {b}l GET w*
			SORT {b}l BY {b}*`) {
			line, loosely := strings.CutPrefix(strings.TrimSpace(line), "~")
			got, want := ask(sheaf, line), ask(redis, line)
			if loosely {
				got, want = particulars.ReplaceAllString(got, "0"), particulars.ReplaceAllString(want, "0")
			}
			if got != want {
				t.Errorf("RESP%s, %s\nSheaf: %s\nRedis: %s", protocol, line, got, want)
			}
		}
	}
	theirs := "\n" + particulars.ReplaceAllString(redis.Do("CLUSTER", "INFO").Text, "0")
	for field := range strings.Lines(particulars.ReplaceAllString(sheaf.Do("CLUSTER", "INFO").Text, "0")) {
		if !strings.Contains(theirs, "\n"+field) {
			t.Errorf("Redis's CLUSTER INFO lacks %q", field)
		}
	}
}
