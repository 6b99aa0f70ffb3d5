package main

import (
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// fillEveryType gives a server every type in each of its encodings.
func fillEveryType(t *testing.T, c *peertest.Client) {
	do := func(line string, more ...string) {
		t.Helper()
		if reply := c.Do(append(strings.Fields(line), more...)...); reply.Type == '-' {
			t.Fatalf("%s: %s", line, reply)
		}
	}
	// 16,378 bytes make the listpack cell whose size old and new servers spell apart.
	odd := []string{
		"", "0", "-1", "127", "-4097", "40000", "-9000000", "3000000000", "-9223372036854775808", "9223372036854775808", "007",
		"a\x00\r\n\xff", strings.Repeat("é", 70), strings.Repeat("x", 16378), strings.Repeat("abc", 40_000),
	}
	for i, text := range odd {
		do("SET string:"+strconv.Itoa(i), text)
		do("RPUSH list:odd", text)
		do("SADD set:odd", text)
		do("HSET hash:odd", text, text)
		do("ZADD zset:odd", []string{"-inf", "0.1", "1e300", "3", "inf"}[i%5], text)
		do("XADD stream:odd *", "f", text)
	}
	for _, size := range []int{3, 2500} {
		var numbers, words, fields, scored []string
		for i := range size {
			word := "user:" + strconv.Itoa(i*7919)
			numbers, words = append(numbers, strconv.Itoa(i*i*i-9)), append(words, word)
			fields, scored = append(fields, word, numbers[i]), append(scored, fmt.Sprint(float64(i%50)/4), word)
		}
		suffix := ":" + strconv.Itoa(size)
		do("RPUSH list"+suffix, fields...)
		do("SADD ints"+suffix, numbers...)
		do("SADD set"+suffix, words...)
		do("HSET hash"+suffix, fields...)
		do("ZADD zset"+suffix, scored...)
		do("PFADD hll"+suffix, words...)
		stream := "stream" + suffix
		for i := range min(size, 250) {
			do("XADD "+stream+" "+fmt.Sprintf("%d-%d", 1+i/2, i%2), fields[:2+i%3/2*2]...)
		}
		do("XGROUP CREATE " + stream + " workers 0")
		do("XGROUP CREATE " + stream + " late $")
		do("XGROUP CREATECONSUMER " + stream + " workers idle")
		do("XREADGROUP GROUP workers a COUNT 2 STREAMS " + stream + " >")
		do("XREADGROUP GROUP workers b COUNT 120 STREAMS " + stream + " >")
		do("XCLAIM " + stream + " workers a 0 1-0")
		do("XDEL " + stream + " 1-1")
		do("XACK " + stream + " workers 2-0")
	}
	do("XGROUP CREATE stream:empty g $ MKSTREAM")
	do("SETBIT bits 99999 1")
	do("PEXPIREAT set:2500 4000000000123")
	do("FUNCTION LOAD", "#!lua name=greet\nredis.register_function('hi', function() return 'hi' end)")
	do("SELECT 15")
	do("MULTI")
	do("SET string:0 elsewhere EX 100000")
	do("LPUSH", "", "under the empty name")
	do("EXEC")
	do("EVAL", "redis.call('incrbyfloat', 'sum', '0.5') return redis.call('sadd', 'scripted', 'x')", "0")
	do("SELECT 0")
}

// streamFields are those of XINFO STREAM FULL that every server has, and that say
// what a stream holds rather than how.
var streamFields = strings.Fields(`length last-generated-id max-deleted-entry-id entries-added recorded-first-entry-id entries
	groups name last-delivered-id entries-read pel-count pending consumers`)

// unusedStreamFields are what Redis 8.8 shows, and Sheaf does not, of a stream that
// has no idempotence and no released entry.
var unusedStreamFields = map[string]string{
	"idmp-duration": "100", "idmp-maxsize": "100", "pids-tracked": "0", "iids-tracked": "0", "iids-added": "0", "iids-duplicates": "0", "nacked-count": "0",
}

func describeStream(info resp.Reply, fields []string) (text string) {
	for pair := range slices.Chunk(info.Items, 2) {
		switch name := pair[0].Text; {
		case name == "groups" || name == "consumers":
			for _, part := range pair[1].Items {
				text += "{" + describeStream(part, fields) + "}"
			}
		case pair[1].Text == unusedStreamFields[name] && pair[1].Type == ':':
		case slices.Contains(fields, name):
			text += fmt.Sprint(pair)
		}
	}
	return text
}

// fieldDeadlines describes the fields that expire, of which an old server has none.
func fieldDeadlines(c *peertest.Client, key string) (parts []string) {
	fields := c.Do("HKEYS", key).Items
	args := []string{"HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(fields))}
	for _, field := range fields {
		args = append(args, field.Text)
	}
	for i, deadline := range c.Do(args...).Items {
		if at, _ := strconv.ParseInt(deadline.Text, 10, 64); at != -1 { // Valkey's may be later than Sheaf's limit
			parts = append(parts, fmt.Sprint(fields[i], " until ", min(at, expiry.MaxDeadline)))
		}
	}
	return parts
}

// contentOf describes all that a server holds, with some more fields of streams.
func contentOf(c *peertest.Client, moreFields ...string) map[string]string {
	content := map[string]string{"functions": c.Do("FCALL", "hi", "0").String()}
	for db := 15; db >= 0; db-- {
		c.Do("SELECT", strconv.Itoa(db))
		for _, name := range c.Do("KEYS", "*").Items {
			key, kind := name.Text, c.Do("TYPE", name.Text).Text
			var parts []string
			switch kind {
			case "string":
				parts = append(parts, c.Do("GET", key).String())
			case "list":
				parts = append(parts, c.Do("LRANGE", key, "0", "-1").String())
			case "set":
				for _, member := range c.Do("SMEMBERS", key).Items {
					parts = append(parts, member.String())
				}
			case "hash":
				for pair := range slices.Chunk(c.Do("HGETALL", key).Items, 2) {
					parts = append(parts, fmt.Sprint(pair))
				}
				parts = append(parts, fieldDeadlines(c, key)...)
			case "zset":
				for pair := range slices.Chunk(c.Do("ZRANGE", key, "0", "-1", "WITHSCORES").Items, 2) {
					score, _ := strconv.ParseFloat(pair[1].Text, 64) // servers spell it differently
					parts = append(parts, fmt.Sprint(pair[0], score))
				}
			case "stream":
				parts = append(parts, describeStream(c.Do("XINFO", "STREAM", key, "FULL", "COUNT", "0"), append(moreFields, streamFields...)))
			}
			slices.Sort(parts)
			content[fmt.Sprint(db, " ", key)] = fmt.Sprint(kind, c.Do("PEXPIRETIME", key), parts)
		}
	}
	return content
}

func wantSameContent(t *testing.T, where string, got, want map[string]string) {
	t.Helper()
	if len(got) != len(want) || len(want) < 30 {
		t.Errorf("%s: %d keys, want %d", where, len(got), len(want))
	}
	for key, text := range want {
		if got[key] != text {
			same := 0
			for same < min(len(text), len(got[key])) && text[same] == got[key][same] {
				same++
			}
			from := max(0, same-100)
			t.Errorf("%s: %s\n got %.300s\nwant %.300s", where, key, got[key][from:], text[from:])
		}
	}
}

func mustRunTool(t *testing.T, args ...string) {
	t.Helper()
	if err := run(args); err != nil {
		t.Fatal(err)
	}
}

// tryFirstStart opens a store as the server would with these arguments.
func tryFirstStart(args ...string) (*store.Store, error) {
	startup, err := readSettings(args)
	if err != nil {
		return nil, err
	}
	return store.Open(store.Options{Settings: startup.Settings, Fill: firstStart(startup, slog.New(slog.DiscardHandler))})
}

// inSheaf starts Sheaf as the server would, runs use on a client, and stops it.
func inSheaf(t *testing.T, use func(c *peertest.Client), args ...string) {
	t.Helper()
	startup, err := readSettings(args)
	if err != nil {
		t.Fatal(err)
	}
	s := storetest.Open(t, store.Options{Settings: startup.Settings, Fill: firstStart(startup, slog.New(slog.DiscardHandler))})
	use(s.Client())
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
}

// filesUnder returns the content of each file under dir.
func filesUnder(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(path)
			files[path] = string(content)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

var migrationPeers = []struct {
	name       string
	peer       peertest.Peer
	rdbVersion string
	times      []string // what it keeps of a consumer
}{
	{"redis", peertest.Redis, "11", []string{"seen-time", "active-time"}},
	{"valkey", peertest.Valkey, "11", []string{"seen-time", "active-time"}},
	{"redis-7.0", peertest.OldRedis, "10", []string{"seen-time"}},
}

func TestMoveInAndOut(t *testing.T) {
	for _, p := range migrationPeers {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			origin := p.peer.Start(t)
			c := peertest.Dial(t, origin.Addr)
			fillEveryType(t, c)
			want := contentOf(c, p.times...)
			c.Expect("SAVE", "+OK")
			c.Expect("CONFIG SET requirepass p@ss", "+OK")

			fromFile, fromServer := t.TempDir(), t.TempDir()
			mustRunTool(t, "import", filepath.Join(origin.Dir, "dump.rdb"), "--dir", fromFile)
			mustRunTool(t, "import", "--dir", fromServer, "redis://:p%40ss@"+origin.Addr)
			for where, dir := range map[string]string{"import of the file": fromFile, "live copy": fromServer, "first start": origin.Dir} {
				inSheaf(t, func(c *peertest.Client) { wantSameContent(t, where, contentOf(c, p.times...), want) }, "--dir", dir)
			}

			exported := t.TempDir()
			mustRunTool(t, "export", filepath.Join(exported, "dump.rdb"), "--dir", fromFile, "--rdb-version", p.rdbVersion)
			back := peertest.Dial(t, p.peer.Start(t, "--dir", exported, "--sanitize-dump-payload", "yes").Addr)
			awaitLoaded(t, back)
			wantSameContent(t, "export", contentOf(back, p.times...), want)
			if p.rdbVersion == "11" {
				inSheaf(t, func(sheaf *peertest.Client) {
					passEveryKey(t, back, sheaf)
					passEveryKey(t, sheaf, back)
				}, "--dir", fromFile)
				wantSameContent(t, "DUMP and RESTORE", contentOf(back, p.times...), want)
			}
		})
	}
}

func awaitLoaded(t *testing.T, c *peertest.Client) {
	peertest.Eventually(t, "the data to load", func() bool { return c.Do("DBSIZE").Type == ':' })
}

func passEveryKey(t *testing.T, from, to *peertest.Client) {
	for _, key := range from.Do("KEYS", "*").Items {
		deadline := strings.Replace(from.Do("PEXPIRETIME", key.Text).Text, "-1", "0", 1)
		if reply := to.Do("RESTORE", key.Text, deadline, from.Do("DUMP", key.Text).Text, "REPLACE", "ABSTTL"); reply.Text != "OK" {
			t.Errorf("RESTORE %s: %s", key.Text, reply)
		}
	}
}

func TestFirstStartFromAppendOnlyFiles(t *testing.T) {
	for _, p := range migrationPeers {
		for _, base := range []string{"none", "yes", "no"} {
			t.Run(p.name+"/rdb-base-"+base, func(t *testing.T) {
				t.Parallel()
				origin := p.peer.Start(t, "--appendonly", "yes", "--appendfsync", "no")
				c := peertest.Dial(t, origin.Addr)
				c.Expect("SAVE", "+OK") // an older dump.rdb, which must lose
				fillEveryType(t, c)
				if base != "none" {
					c.Expect("CONFIG SET aof-use-rdb-preamble "+base, "+OK")
					c.Expect("BGREWRITEAOF", "+Background...")
					peertest.Eventually(t, "the rewrite", func() bool {
						return strings.Contains(c.Do("INFO", "persistence").Text, "aof_rewrite_in_progress:0")
					})
				}
				for _, line := range []string{"SPOP set:2500 9", "BLMOVE list:3 moved LEFT RIGHT 0", "XTRIM stream:2500 MAXLEN ~ 120", "SHUTDOWN NOSAVE"} {
					c.Send(strings.Fields(line)...)
				}
				<-origin.Exited()
				before := filesUnder(t, origin.Dir)

				var got map[string]string
				inSheaf(t, func(c *peertest.Client) { got = contentOf(c) }, "--dir", origin.Dir, "--appendonly", "yes")
				after := filesUnder(t, origin.Dir)
				maps.DeleteFunc(after, func(path, _ string) bool { return strings.HasPrefix(filepath.Base(path), "sheaf") })
				if !maps.Equal(before, after) {
					t.Error("Redis's files have changed")
				}
				again := peertest.Dial(t, p.peer.Start(t, "--dir", origin.Dir, "--appendonly", "yes").Addr)
				awaitLoaded(t, again)
				wantSameContent(t, "first start", got, contentOf(again))
			})
		}
	}
}
