package main

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

var migrationSeeds = flag.Uint64("migration.seeds", 1, "how many seeds the random test of moving in and out runs")

// sendRandomCommands sends those on the types that recent servers have added to.
func sendRandomCommands(c *peertest.Client, r *cmdgen.Rand, count int) {
	for count > 0 {
		args, _ := r.Next(cmdgen.Unpredictable)
		if len(args) > 1 && strings.Contains("HXG", args[0][:1]) || slices.Contains([]string{"SET", "MSETEX", "INCREX", "DELEX", "DELIFEQ"}, args[0]) {
			c.Do(args...)
			count--
		}
	}
}

// A server logs some commands in forms that it would refuse from a client, and writes
// others only when it rewrites its log.
func TestRandomDataMovesInByTheLogAndOutByTheNewestRDB(t *testing.T) {
	for seed := range *migrationSeeds {
		for _, p := range []struct {
			peer       peertest.Peer
			rdbVersion string
			fields     []string
		}{
			{peertest.Redis, "14", slices.Collect(maps.Keys(unusedStreamFields))},
			{peertest.Valkey, "80", nil},
		} {
			t.Run(fmt.Sprint("seed ", seed, ", version ", p.rdbVersion), func(t *testing.T) {
				t.Parallel()
				origin := p.peer.Start(t, "--appendonly", "yes", "--appendfsync", "no", "--aof-use-rdb-preamble", []string{"no", "yes"}[seed%2])
				c, r := peertest.Dial(t, origin.Addr), cmdgen.New(seed)
				for i := range 30 {
					c.Do("HSETEX", fmt.Sprint("cart", i), "PXAT", fmt.Sprint(9_000_000_000_000+i), "FIELDS", "1", "item", strings.Repeat("x", 5*i))
				}
				sendRandomCommands(c, r, 1500)
				c.Expect("BGREWRITEAOF", "+Background...")
				peertest.Eventually(t, "the rewrite", func() bool {
					return strings.Contains(c.Do("INFO", "persistence").Text, "aof_rewrite_in_progress:0")
				})
				sendRandomCommands(c, r, 1500)
				for range 250 {
					c.Do("XADD", "capped", "MAXLEN", "~", "120", "LIMIT", "100", "*", "a", "1")
				}
				c.Expect("XTRIM capped MAXLEN ~ 10 LIMIT 100", ":100")
				c.Send("SHUTDOWN", "NOSAVE")
				<-origin.Exited()

				imported, exported := t.TempDir(), t.TempDir()
				mustRunTool(t, "import", filepath.Join(origin.Dir, "appendonlydir"), "--dir", imported)
				mustRunTool(t, "export", filepath.Join(exported, "dump.rdb"), "--dir", imported, "--rdb-version", p.rdbVersion)
				again := peertest.Dial(t, p.peer.Start(t, "--dir", origin.Dir, "--appendonly", "yes").Addr)
				back := peertest.Dial(t, p.peer.Start(t, "--dir", exported, "--sanitize-dump-payload", "yes").Addr)
				awaitLoaded(t, again)
				awaitLoaded(t, back)
				want := contentOf(again, p.fields...)
				wantSameContent(t, "export", contentOf(back, p.fields...), want)
				inSheaf(t, func(sheaf *peertest.Client) {
					wantSameContent(t, "import", contentOf(sheaf, p.fields...), want)
					passEveryKey(t, again, sheaf)
					wantSameContent(t, "RESTORE in Sheaf", contentOf(sheaf, p.fields...), want)
					if p.peer == peertest.Redis {
						passEveryKey(t, sheaf, back)
						wantSameContent(t, "RESTORE in Redis", contentOf(back, p.fields...), want)
					}
				}, "--dir", imported)
			})
		}
	}
}
