package persist_test

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/command"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

const dir = "data"

var quiet = slog.New(slog.DiscardHandler)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A rig is a store in which nothing happens unless the test makes it: no timer
// runs, and a client that would have to wait gives up.
type rig struct {
	*persist.Keeper
	ks     *keyspace.Keyspace
	engine *session.Engine
	clock  *clock.Fake
	sink   *impatientSink
	leases [][2]string // keys and receipts, from the replies to LLEASE
}

// settingsOf returns the defaults with two databases in dir, changed by pairs of a name and a value.
func settingsOf(pairs ...string) config.Settings {
	settings := config.Defaults()
	settings.Dir, settings.Databases, settings.Save = dir, 2, nil
	for pair := range slices.Chunk(pairs, 2) {
		must(0, config.Lookup(pair[0]).Set(&settings, pair[1]))
	}
	return settings
}

// load recovers a store, which writes nothing until Resume.
func load(fsys vfs.FS, settings config.Settings, now time.Time) (*rig, error) {
	r := &rig{clock: clock.NewFake(now)}
	r.ks = keyspace.New(config.NewLive(settings), r.clock, ops.Due)
	var err error
	if r.Keeper, err = persist.Open(r.ks, fsys, quiet); err != nil {
		return nil, err
	}
	r.sink = &impatientSink{Log: r.Log()}
	r.ks.SetSink(r.sink)
	r.engine = session.NewEngine(r.ks, command.Table, quiet)
	r.engine.Close()
	r.engine.Disk = r.Keeper
	return r, nil
}

// An impatientSink notes how far clients have been told, and holds nobody up.
type impatientSink struct {
	*journal.Log
	appended, told uint64
	gaveUp         bool
}

func (s *impatientSink) Append(record []byte) uint64 {
	s.appended = s.Log.Append(record)
	return s.appended
}

func (s *impatientSink) Await(position uint64, _ <-chan struct{}) error {
	now := make(chan struct{})
	close(now)
	if s.Log.Await(position, now) == nil {
		s.told = max(s.told, position)
	} else {
		s.gaveUp = true
	}
	return nil
}

// A wire gathers a session's replies, and hangs up when the session blocks.
type wire struct{ bytes.Buffer }

func (w *wire) Send(p []byte)               { w.Write(p) }
func (*wire) Backlog() int64                { return 0 }
func (*wire) Drain() bool                   { return true }
func (*wire) WaitForWake() bool             { return false }
func (*wire) Wake()                         {}
func (*wire) Alive() bool                   { return true }
func (*wire) Close()                        {}
func (*wire) Addrs() (remote, local string) { return "", "" }

// run sends commands as one pipeline on a new connection.
func (r *rig) run(commands ...[]string) (replies []resp.Reply) {
	var w wire
	session := must(r.engine.Connect(&w))
	defer session.Close()
	session.Start(0)
	for _, words := range commands {
		args := make([][]byte, len(words))
		for i, word := range words {
			args[i] = []byte(word)
		}
		session.Run(args)
	}
	session.Flush()
	for in := bufio.NewReader(&w); ; {
		reply, err := resp.ReadReply(in)
		if err == io.EOF { //nolint:errorlint // a wrapped one would be a cut reply
			return replies
		}
		if replies = append(replies, must(reply, err)); commands[0][0] == "LLEASE" && len(reply.Items) == 2 {
			for _, lease := range reply.Items[1].Items {
				r.leases = append(r.leases, [2]string{reply.Items[0].Text, lease.Items[0].Text})
			}
		}
	}
}

// describe returns all the data as text, a line for each key, as commands show
// it. It turns the clock back meanwhile, so that looking makes nothing fall due.
func (r *rig) describe() string {
	elapsed := r.clock.Now().Sub(beforeEverything)
	r.clock.Advance(-elapsed)
	defer r.clock.Advance(elapsed)
	r.ks.SetSink(deafSink{r.sink})
	defer r.ks.SetSink(r.sink)

	var lines []string
	for name, data := range r.ks.Extras().ByName {
		lines = append(lines, fmt.Sprintf("extra %q %q", name, data))
	}
	for db := range r.ks.Databases() {
		ask := func(words ...string) resp.Reply {
			reply := r.run([]string{"SELECT", strconv.Itoa(db)}, words)[1]
			if reply.Type == '-' {
				panic(fmt.Sprint(words, reply))
			}
			return reply
		}
		for _, key := range ask("KEYS", "*").Items {
			lines = append(lines, fmt.Sprintf("%d %q %s", db, key.Text, describeKey(key.Text, ask)))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n") + "\n"
}

var beforeEverything = storetest.Epoch.Add(-time.Hour)

type deafSink struct{ keyspace.Sink }

func (deafSink) Await(uint64, <-chan struct{}) error { return nil }

func describeKey(key string, ask func(...string) resp.Reply) string {
	kind := ask("TYPE", key).Text
	parts := []any{kind, ask("PEXPIRETIME", key).Text}
	switch kind {
	case "string":
		if text := ask("GET", key).Text; len(text) > 200 {
			parts = append(parts, len(text), crc32.ChecksumIEEE([]byte(text)))
		} else {
			parts = append(parts, strconv.Quote(text))
		}
	case "list":
		parts = append(parts, ask("LRANGE", key, "0", "-1"),
			ask("LLEASES", key, "COUNT", "100000"), ask("LLEASES", key, "SCHEDULED", "COUNT", "100000"))
	case "set":
		var members []string
		for _, member := range ask("SMEMBERS", key).Items {
			members = append(members, member.Text)
		}
		slices.Sort(members)
		deadlines := ask(slices.Concat([]string{"SPEXPIRETIME", key, "MEMBERS", strconv.Itoa(len(members))}, members)...)
		parts = append(parts, fmt.Sprintf("%q", members), deadlines)
	case "hash":
		var pairs []string
		all := ask("HGETALL", key).Items
		question := []string{"HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(all) / 2)}
		for pair := range slices.Chunk(all, 2) {
			question = append(question, pair[0].Text)
		}
		for i, deadline := range ask(question...).Items {
			if pairs = append(pairs, fmt.Sprint(all[2*i:2*i+2])); deadline.Text != "-1" {
				pairs[i] += " until " + deadline.Text
			}
		}
		parts = append(parts, slices.Sorted(slices.Values(pairs)))
	case "zset":
		parts = append(parts, ask("ZRANGE", key, "0", "-1", "WITHSCORES"))
	case "stream":
		for pair := range slices.Chunk(ask("XINFO", "STREAM", key, "FULL", "COUNT", "0").Items, 2) {
			if !strings.HasPrefix(pair[0].Text, "radix-tree-") { // these tell of the layout
				parts = append(parts, pair)
			}
		}
	default:
		panic("describeKey does not know the type " + kind)
	}
	return strings.TrimSpace(fmt.Sprintln(parts...))
}

// difference shows the lines that only one of two descriptions has.
func difference(got, want string) string {
	var report strings.Builder
	for _, side := range [][3]string{{"got", got, want}, {"want", want, got}} {
		for line := range strings.Lines(side[1]) {
			if !strings.Contains("\n"+side[2], "\n"+line) {
				fmt.Fprintf(&report, "\n%4s %.2000s", side[0], strings.TrimSpace(line))
			}
		}
	}
	return report.String()
}
