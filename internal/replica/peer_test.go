package replica_test

import (
	"flag"
	"fmt"
	"maps"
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
			t.Run(fmt.Sprint(name, " seed ", seed), func(t *testing.T) {
				t.Parallel()
				followAndTakeOver(t, newOrigin(t, peer, seed))
			})
		}
	}
}

// An origin is a real server under random commands, with a replica of its own kind. That twin is
// the measure, since a server does not tell its replicas everything: a stream entry's second
// delivery, say, or the zeros that a failed BITFIELD adds.
type origin struct {
	t            *testing.T
	hostPort     string
	source, twin *peertest.Client
	random       *cmdgen.Rand
}

// newOrigin's server sends its snapshots without a disk if the seed is even.
func newOrigin(t *testing.T, peer peertest.Peer, seed uint64) *origin {
	server := peer.Start(t, "--repl-diskless-sync", []string{"yes", "no"}[seed%2], "--repl-diskless-sync-delay", "0", "--repl-backlog-size", "64mb")
	o := &origin{t, strings.Replace(server.Addr, ":", " ", 1), peertest.Dial(t, server.Addr), peertest.Dial(t, peer.Start(t, "--masterauth", "other").Addr), cmdgen.New(seed)}
	o.source.Expect("ACL SETUSER sheaf on >secret +psync +replconf", "+OK")
	o.source.Expect("CONFIG SET requirepass other", "+OK")
	o.source.Do("FUNCTION", "LOAD", library)
	o.scramble()
	o.twin.Expect("REPLICAOF "+o.hostPort, "+OK")
	return o
}

var login = []string{"masteruser", "sheaf", "masterauth", "secret"}

func (o *origin) scramble() {
	for i := range *followCommands {
		if i%300 == 0 {
			o.source.Do("SELECT", strconv.Itoa(o.random.IntN(2)))
		}
		args, _ := o.random.Next(cmdgen.SheafOnly)
		if limit := slices.Index(args, "LIMIT"); args[0] == "ZRANGESTORE" && limit > 0 && strings.HasPrefix(args[limit+1], "-") {
			continue // what Valkey makes of a negative offset depends on the encoding
		}
		o.source.Do(args...)
	}
}

// catchUp waits until the source's WAIT counts both replicas, and then compares the data.
func (o *origin) catchUp(sheaf *peertest.Client) {
	o.t.Helper()
	peertest.Eventually(o.t, "the source to count its replicas", func() bool {
		if infoField(sheaf, "master_link_stopped") == "1" {
			o.t.Fatal(infoField(sheaf, "master_link_error"))
		}
		if infoField(sheaf, "master_link_status") != "up" || infoField(o.twin, "master_link_status") != "up" {
			return false // before a source has replicas its offset is 0, which they all have
		}
		o.source.Do("INCR", "marker")
		return o.source.Do("WAIT", "2", "100").Text == "2"
	})
	o.expectSameData(sheaf)
}

// expectSameData allows a few tries, as a key may expire between the looks.
func (o *origin) expectSameData(sheaf *peertest.Client) {
	o.t.Helper()
	var got, want map[string]string
	for range 10 {
		if want, got = describe(o.twin), describe(sheaf); maps.Equal(got, want) {
			for key, content := range describe(o.source) {
				if got[key] != content {
					o.t.Log("the source has not sent all of", key)
				}
			}
			return
		}
	}
	for key := range maps.Keys(got) {
		want[key] += ""
	}
	for key := range want {
		if got[key] != want[key] {
			o.t.Fatalf("%s\nSheaf: %.1500s\n real: %.1500s", key, got[key], want[key])
		}
	}
}

func (o *origin) expectSyncs(whole, partial int) {
	o.t.Helper()
	if stats := o.source.Do("INFO", "stats").Text; !strings.Contains(stats, fmt.Sprintf("sync_full:%d\r\nsync_partial_ok:%d\r\n", whole, partial)) {
		o.t.Errorf("wanted %d full and %d partial syncs:\n%s", whole, partial, stats)
	}
}

func followAndTakeOver(t *testing.T, o *origin) {
	disk := vfs.NewMemory()
	s := open(t, disk, login...)
	c := s.Client()
	c.Expect("SET older 1", "+OK")
	c.Expect("REPLICAOF "+o.hostPort, "+OK")
	o.catchUp(c)
	c.Expect("SET k 1", "-READONLY...")
	o.scramble()
	o.catchUp(c)
	o.scramble()
	o.source.Expect("CLIENT KILL USER sheaf", ":1")
	o.scramble()
	o.catchUp(c)

	// A killed process goes on from the offset in its log.
	killed := disk.AfterKill()
	must(t, s.Close())
	o.scramble()
	c = open(t, killed, login...).Client()
	o.catchUp(c)
	o.expectSyncs(2, 2)

	c.Expect("REPLICAOF NO ONE", "+OK")
	c = open(t, killed.AfterKill(), "replicaof", o.hostPort).Client()
	o.expectSameData(c)
	c.Expect("SET k 1", "+OK")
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
			kind := c.Do("TYPE", key).Text
			switch kind {
			case "string":
				content = append(content, c.Do("GET", key))
			case "list":
				content = append(content, c.Do("LRANGE", key, "0", "-1"))
			case "set":
				content = append(content, texts(c.Do("SMEMBERS", key), 1))
			case "zset":
				for pair := range slices.Chunk(c.Do("ZRANGE", key, "0", "-1", "WITHSCORES").Items, 2) {
					score, _ := strconv.ParseFloat(pair[1].Text, 64)
					if key == "zset-found" { // distances, whose last digits depend on the maths library
						score = float64(float32(score))
					}
					content = append(content, pair[0], score)
				}
			case "hash":
				fields := c.Do("HGETALL", key)
				for pair := range slices.Chunk(fields.Items, 2) {
					for _, reply := range c.Do("HPEXPIRETIME", key, "FIELDS", "1", pair[0].Text).Items {
						deadline, _ := strconv.ParseInt(reply.Text, 10, 64)
						pair[1].Text += fmt.Sprint(" until ", min(deadline, 1<<46-1)) // Valkey's may be later
					}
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
			data[fmt.Sprintf("%s %q in database %d", kind, key, db)] = fmt.Sprint(content)
		}
	}
	return data
}
