package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// shapeOf lists the types in a reply. Within a description, each has the name of its field.
func shapeOf(reply resp.Reply) []string {
	shape := []string{string(reply.Type)}
	if reply.Type == '-' {
		return []string{reply.Text}
	}
	if len(reply.Items) > 0 && reply.Items[0].Text == "name" {
		for name, value := range fieldsOf(reply) {
			shape = append(shape, name+string(value.Type))
		}
		return shape
	}
	for _, item := range reply.Items {
		for _, part := range shapeOf(item) {
			shape = append(shape, string(reply.Type)+part)
		}
	}
	return shape
}

// A real Sentinel has more fields, which tell of its own workings.
func TestAGroupAnswersAsARealSentinelDoes(t *testing.T) {
	primary, other := peertest.Redis.Start(t).Addr, peertest.Redis.Start(t).Addr
	conf := strings.ReplaceAll(fmt.Sprintf("sentinel monitor mymaster %s 1\nsentinel known-replica mymaster %s\nsentinel known-sentinel mymaster %[2]s %040d\n", primary, other, 1), ":", " ")
	dir := dirWith(t, map[string]string{"sentinel.conf": conf})
	sentinel := startThrough(t, fmt.Sprintf(`exec '%s' '%s' --sentinel "$@"`, peertest.Redis.Path(t), filepath.Join(dir, "sentinel.conf")))
	members := onLoopback(t, 2)
	foundGroup(members)
	node := awaitWhole(t, members)
	for _, protocol := range []string{"2", "3"} {
		redis := peertest.Dial(t, sentinel.Addr)
		redis.Do("HELLO", protocol)
		for _, question := range []string{
			"GET-MASTER-ADDR-BY-NAME mymaster", "MASTER mymaster", "MASTERS", "REPLICAS mymaster", "SLAVES mymaster", "SENTINELS mymaster", "MYID",
			"GET-MASTER-ADDR-BY-NAME x", "MASTER x", "REPLICAS x", "SENTINELS x", "CKQUORUM x", "MASTER", "NOSUCH",
		} {
			args := strings.Fields("SENTINEL " + question)
			want := shapeOf(redis.Do(args...))
			var got []string
			peertest.Eventually(t, question, func() bool { // an election closes connections, and leaves no followers
				c := peertest.Dial(t, node.addr)
				defer c.Conn.Close()
				_, _ = c.Conn.Write([]byte("HELLO " + protocol + "\r\nSENTINEL " + question + "\r\n")) // reading fails too
				_, _ = c.TryReceive()
				reply, err := c.TryReceive()
				got = shapeOf(reply)
				return err == nil && (len(got) > 1 || len(want) == 1)
			})
			if slices.ContainsFunc(got, func(part string) bool { return !slices.Contains(want, part) }) {
				t.Errorf("RESP%s, SENTINEL %s\nSheaf: %q\nRedis: %q", protocol, question, got, want)
			}
		}
	}
}
