package replica_test

import (
	"flag"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

var (
	followSeeds    = flag.Uint64("follow.seeds", 1, "how many seeds each real server is followed under")
	followCommands = flag.Int("follow.commands", 1500, "how many random commands each phase has")
)

const library = "#!lua name=l\nredis.register_function{function_name='seven', callback=function() return 7 end, flags={'no-writes'}}"

func TestFollowsARealServerAndTakesOver(t *testing.T) {
	for name, peer := range map[string]peertest.Peer{"Redis": peertest.Redis, "Valkey": peertest.Valkey} {
		for seed := range 2 * *followSeeds {
			diskless := []string{"yes", "no"}[seed%2]
			t.Run(fmt.Sprint(name, " seed ", seed, " diskless ", diskless), func(t *testing.T) {
				followAndTakeOver(t, peer.Start(t, "--repl-diskless-sync", diskless, "--repl-diskless-sync-delay", "0", "--repl-backlog-size", "64mb"), seed)
			})
		}
	}
}

func followAndTakeOver(t *testing.T, server *peertest.Server, seed uint64) {
	source, r := peertest.Dial(t, server.Addr), cmdgen.New(seed)
	source.Expect("ACL SETUSER sheaf on >secret +psync +replconf", "+OK")
	source.Expect("CONFIG SET requirepass other", "+OK")
	source.Do("FUNCTION", "LOAD", library)
	scramble := func() {
		for i := range *followCommands {
			if i%300 == 0 {
				source.Do("SELECT", strconv.Itoa(r.IntN(2)))
			}
			args, _ := r.Next(cmdgen.SheafOnly)
			source.Do(args...)
		}
	}
	disk, settings := vfs.NewMemory(), []string{"masteruser", "sheaf", "masterauth", "secret"}
	s := open(t, disk, settings...)
	c := s.Client()
	catchUp := func() {
		t.Helper()
		source.Do("INCR", "marker")
		peertest.Eventually(t, "the source to count its replica", func() bool {
			if infoField(c, "master_link_stopped") == "1" {
				t.Fatal(infoField(c, "master_link_error"))
			}
			return source.Do("WAIT", "1", "100").Text == "1"
		})
		expectSameData(t, c, source)
	}

	c.Expect("SET older 1", "+OK")
	scramble()
	host, port, _ := net.SplitHostPort(server.Addr)
	c.Expect("REPLICAOF "+host+" "+port, "+OK")
	scramble()
	catchUp()
	c.Expect("SET k 1", "-READONLY...")
	scramble()
	source.Expect("CLIENT KILL TYPE replica", ":1")
	scramble()
	catchUp()

	// A killed process goes on from the offset in its log.
	killed := disk.AfterKill()
	must(t, s.Close())
	scramble()
	s = open(t, killed, settings...)
	c = s.Client()
	catchUp()
	if stats := source.Do("INFO", "stats").Text; !strings.Contains(stats, "sync_full:1\r\n") || !strings.Contains(stats, "sync_partial_ok:2\r\n") {
		t.Errorf("wanted one full and two partial syncs:\n%s", stats)
	}

	c.Expect("REPLICAOF NO ONE", "+OK")
	c = open(t, killed.AfterKill(), "replicaof", host+" "+port).Client()
	expectSameData(t, c, source)
	c.Expect("SET k 1", "+OK")
}

// expectSameData allows a few tries, as a key may expire between the two looks.
func expectSameData(t *testing.T, sheaf, source *peertest.Client) {
	t.Helper()
	var got, want map[string]string
	for range 5 {
		if want, got = describe(source), describe(sheaf); maps.Equal(got, want) {
			return
		}
	}
	for key := range maps.Keys(got) {
		want[key] += ""
	}
	for key := range want {
		if got[key] != want[key] {
			t.Fatalf("%s\n Sheaf: %.1500s\nsource: %.1500s", key, got[key], want[key])
		}
	}
}

func describe(c *peertest.Client) map[string]string {
	texts := func(reply resp.Reply, width int) (all []string) {
		for group := range slices.Chunk(reply.Items, width) {
			all = append(all, fmt.Sprint(group))
		}
		slices.Sort(all)
		return all
	}
	data := map[string]string{"functions": c.Do("FCALL_RO", "seven", "0").String()}
	for db := range 16 {
		c.Do("SELECT", strconv.Itoa(db))
		for _, name := range c.Do("KEYS", "*").Items {
			key := name.Text
			content := []any{c.Do("PEXPIRETIME", key)}
			switch kind := c.Do("TYPE", key).Text; kind {
			case "string":
				content = append(content, c.Do("GET", key))
			case "list":
				content = append(content, c.Do("LRANGE", key, "0", "-1"))
			case "set":
				content = append(content, texts(c.Do("SMEMBERS", key), 1))
			case "zset":
				for pair := range slices.Chunk(c.Do("ZRANGE", key, "0", "-1", "WITHSCORES").Items, 2) {
					score, _ := strconv.ParseFloat(pair[1].Text, 64)
					content = append(content, pair[0], score)
				}
			case "hash":
				fields := c.Do("HGETALL", key)
				for pair := range slices.Chunk(fields.Items, 2) {
					pair[1].Text += c.Do("HPEXPIRETIME", key, "FIELDS", "1", pair[0].Text).String()
				}
				content = append(content, texts(fields, 2))
			case "stream":
				content = append(content, c.Do("XRANGE", key, "-", "+"))
				for _, group := range c.Do("XINFO", "GROUPS", key).Items {
					content = append(content, group.Items[:8]) // up to its last ID
					for _, pending := range c.Do("XPENDING", key, group.Items[1].Text, "-", "+", "1000").Items {
						content = append(content, pending.Items[0], pending.Items[1], pending.Items[3])
					}
				}
			}
			data[fmt.Sprintf("key %q in database %d", key, db)] = fmt.Sprint(content)
		}
	}
	return data
}
