package persist_test

import (
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

var writeFixture = flag.Bool("write-fixture", false, "write the fixture of the current format version, if there is none")

// Each directory under testdata holds files as a version of the format first had
// them, and a description of their data. They are never written again: a failure
// here means that somebody's stored data would no longer load.
func TestStoredFormatsStillLoad(t *testing.T) {
	if *writeFixture {
		makeFixture(fmt.Sprint("testdata/format-", journal.FormatVersion))
	}
	for version := 1; version <= journal.FormatVersion; version++ {
		fixture, settings := fmt.Sprint("testdata/format-", version), settingsOf()
		settings.Dir = t.TempDir()
		must(0, os.CopyFS(settings.Dir, os.DirFS(fixture)))
		want := string(must(os.ReadFile(filepath.Join(fixture, "contents.txt"))))
		for _, stage := range []string{"as stored", "saved again"} {
			r, err := load(vfs.Disk{}, settings, storetest.Epoch)
			if err != nil {
				t.Fatalf("%s, %s: %v", fixture, stage, err)
			}
			if got := abridged(r.describe()); got != want {
				t.Fatalf("%s, %s:%s", fixture, stage, difference(got, want))
			}
			r.checkValues(t)
			must(0, r.Save())
			must(0, r.Abandon())
		}
	}
}

// An older Sheaf would take a newer record in one of its own segments for damage. So what
// is written after an upgrade goes to files that say what they are.
func TestAnUpgradedDirectoryGoesOnInFilesOfTheCurrentVersion(t *testing.T) {
	settings := settingsOf()
	settings.Dir = t.TempDir()
	must(0, os.CopyFS(settings.Dir, os.DirFS("testdata/format-1")))
	r, random := must(load(vfs.Disk{}, settings, storetest.Epoch)), cmdgen.New(2)
	for round, wantVersions := range []string{"log 1, snapshot 1, log 2", "log 1, snapshot 1, log 2", "log 2, snapshot 2"} {
		must(0, r.Resume(false))
		if round == 2 {
			must(0, r.Save())
		}
		for range 100 {
			if request := r.randomRequest(random); !strings.Contains(fmt.Sprint(request), "FLUSH") {
				r.run(request...)
			}
		}
		want := r.describe()
		must(0, r.Abandon())
		r = must(load(vfs.Disk{}, settings, r.clock.Now()))
		if got := r.describe(); got != want {
			t.Fatalf("round %d:%s", round, difference(got, want))
		}
		var versions []string
		for _, path := range must(filepath.Glob(filepath.Join(settings.Dir, "sheaf-*"))) {
			versions = append(versions, fmt.Sprint(filepath.Ext(path)[1:], " ", must(os.ReadFile(path))[8]))
		}
		if got := strings.Join(versions, ", "); got != wantVersions {
			t.Errorf("round %d: the files are %s", round, got)
		}
	}
	must(0, r.Abandon())
}

// abridged replaces the end of each long line with its checksum.
func abridged(description string) (short string) {
	for line := range strings.Lines(description) {
		if len(line) > 300 {
			line = fmt.Sprintf("%.200s... %08x\n", line, crc32.ChecksumIEEE([]byte(line)))
		}
		short += line
	}
	return short
}

// makeFixture puts every layout of every type in both a snapshot and a log, and
// enough random commands in the log to use every effect but FLUSHALL's.
func makeFixture(path string) {
	must(0, os.MkdirAll(filepath.Dir(path), 0o755))
	must(0, os.Mkdir(path, 0o755))
	settings := settingsOf()
	settings.Dir = path
	r, random := must(load(vfs.Disk{}, settings, storetest.Epoch)), cmdgen.New(1)
	must(0, r.Resume(false))
	for _, stage := range []string{"saved", "logged"} {
		for _, command := range everyLayout(stage) {
			if reply := r.run(command)[0]; reply.Type == '-' {
				panic(fmt.Sprintf("%.40q: %v", command, reply))
			}
		}
		if stage == "saved" {
			must(0, r.Save())
		}
	}
	for range 4000 {
		request := r.randomRequest(random)
		if text := fmt.Sprint(request); !strings.Contains(text, "FLUSH") && !strings.Contains(text, "SWAPDB") && len(text) < 1000 {
			r.run(request...)
			r.clock.Advance(time.Duration(random.IntN(20)) * time.Millisecond)
		}
	}
	for _, command := range muchFallsDue() {
		r.run(command)
	}
	r.clock.Advance(time.Second)
	r.run([]string{"HLEN", "backlog:hash"})
	r.run([]string{"SCARD", "backlog:set"})
	r.run([]string{"XLEN", "backlog:stream"})
	r.run([]string{"SELECT", "1"}, []string{"FLUSHDB"}, []string{"SET", "after the flush", "1"}, []string{"SWAPDB", "0", "1"})
	must(0, os.WriteFile(filepath.Join(path, "contents.txt"), []byte(abridged(r.describe())), 0o644))
	must(0, r.Close())
}

// muchFallsDue makes keys whose parts expire within a second, too many for one step.
func muchFallsDue() [][]string {
	hash, set := strings.Fields("HSETEX backlog:hash PX 9 FIELDS 600"), strings.Fields("SADDEX backlog:set PX 9 MEMBERS 600")
	for i := range 600 {
		hash, set = append(hash, fmt.Sprint(i, "x"), "v"), append(set, fmt.Sprint(i, "x"))
	}
	return [][]string{
		hash, set, strings.Fields("HSET backlog:hash stays v"), strings.Fields("SADD backlog:set stays"),
		strings.Fields("XADD backlog:stream * n 1"), strings.Fields("XCFGSET backlog:stream IDMP-DURATION 1"),
		strings.Fields("XADD backlog:stream IDMP shop one * n 2"),
	}
}

func everyLayout(stage string) (commands [][]string) {
	add := func(line string, more ...string) {
		commands = append(commands, append(strings.Fields(strings.ReplaceAll(line, "@", stage+":")), more...))
	}
	series := func(count int, format string, step int) (words []string) {
		for i := range count {
			words = append(words, strings.Fields(strings.ReplaceAll(format, "#", fmt.Sprint(1000+i*step)))...)
		}
		return words
	}
	add("SET @text", "two\r\nlines \x00\xff")
	add("SET @number -42 PXAT 4000000000000")
	add("SETRANGE @long 40000 end")
	add("SETBIT @bits 100 1")
	add("PFADD @sparse a b c")
	add("PFADD @dense", series(2000, "#", 1)...)
	add("SADD @slotted", series(20, "user:#", 7)...)
	add("RPUSH @list a 7", "")
	add("LINSERT @list BEFORE 7 inserted")
	add("RPUSH @queue", series(1500, "job-number-#", 1)...)
	add("CONFIG SET list-compress-depth 1")
	add("RPUSH @compressed", series(1200, `{"level":"info","at":#}`, 1)...)
	add("CONFIG SET list-compress-depth 0")
	add("RPUSH @leases a b c d e")
	add("LLEASE 1 @leases LEFT 3600000 COUNT 2 DEAD @dead 3")
	add("LLEASE 1 @leases RIGHT 7200000")
	add("LSCHEDULE @leases RIGHT PXAT 4000000000000 later")
	add("RPUSHONCE @once @seen first 3600000 a")
	add("LLEASE 1 @once LEFT 3600000 DEADLOG @dead-log 2")
	add("SADD @integers 1 -5 9223372036854775807")
	add("SADD @words a b user:1")
	add("SADD @ids", append(series(1000, "user:#", 977), series(300, "post:00#", 3)...)...)
	add("SADD @dense-ids", series(3000, "#", 1)...)
	add("SADD @tokens", series(300, "#x", 7)...)
	add("SADD @ids stray")
	add("SPEXPIREAT @ids 4000000000000 MEMBERS 2 user:1000 stray")
	add("SADDEX @viewers PXAT 4000000000001 MEMBERS 2 ann bob")
	add("HSET @hash a 1 b two")
	add("HSET @big-hash", series(600, "f# v#", 1)...)
	add("HSET @cart kept 1 timed 2 counter 3")
	add("HPEXPIREAT @cart 4000000000000 FIELDS 2 timed counter")
	add("HINCRBY @cart counter 1")
	add("HSETEX @sessions PXAT 4000000000001 FIELDS 600", series(600, "f# v#", 1)...)
	add("HPERSIST @sessions FIELDS 1 f1000")
	add("GEOADD @places 13.405 52.52 berlin -0.1276 51.5072 london")
	add("ZADD @zset 1.5 a -inf b 3 c")
	add("ZADD @big-zset", series(600, "#.25 m#", 1)...)
	for i := range 150 {
		add(fmt.Sprintf("XADD @stream %d-0 field %d", i+1, i))
	}
	add("XDEL @stream 5-0")
	add("XGROUP CREATE @stream workers 0")
	add("XREADGROUP GROUP workers ann COUNT 3 STREAMS @stream >")
	add("XACK @stream workers 2-0")
	for i := range 6 { // ahead of the clock, so that no token is forgotten
		add(fmt.Sprintf("XADD @orders 4000000000000-%d n %[1]d", i+1))
	}
	add("XCFGSET @orders IDMP-DURATION 600 IDMP-MAXSIZE 5")
	add("XADD @orders IDMP shop one * n 7")
	add("XADD @orders IDMP shop one * n 7")
	add("XADD @orders IDMPAUTO till * n 8")
	add("XGROUP CREATE @orders packers 0")
	add("XREADGROUP GROUP packers ann COUNT 6 STREAMS @orders >")
	add("XNACK @orders packers FAIL IDS 2 4000000000000-6 4000000000000-5")
	add("XACKDEL @orders packers ACKED IDS 1 4000000000000-4")
	add("XDELEX @orders DELREF IDS 1 4000000000000-3")
	add("XTRIM @orders MAXLEN 5 DELREF")
	add("FUNCTION LOAD", fmt.Sprintf("#!lua name=%s\nredis.register_function('%[1]s', function() return 1 end)", stage))
	return commands
}
