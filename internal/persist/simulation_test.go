package persist_test

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

var seeds = flag.Uint64("seeds", 3, "how many seeds each simulation runs")

// smallClasses make values change their representation all the time.
var smallClasses = []string{
	"list-max-listpack-size", "3", "set-max-intset-entries", "4", "set-max-listpack-entries", "6",
	"hash-max-listpack-entries", "4", "zset-max-listpack-entries", "4", "stream-node-max-entries", "4",
}

// randomRequest returns a command or a transaction, in one of the databases.
func (r *rig) randomRequest(random *cmdgen.Rand) [][]string {
	// A generator cannot guess a receipt, so the rig settles leases itself.
	if n := len(r.leases); n > 0 && random.IntN(4) == 0 {
		key, receipt := r.leases[n-1][0], r.leases[n-1][1]
		r.leases = r.leases[:n-1]
		ms := random.Between(0, 900)
		return [][]string{[][]string{
			{"LACK", key, receipt}, {"LRELEASE", key, receipt}, {"LNACK", key, ms, receipt}, {"LRENEW", key, ms, receipt},
		}[random.IntN(4)]}
	} else if random.IntN(20) == 0 {
		return [][]string{cmdgen.Words("LLEASE", "1", random.Key("list"), "LEFT", "900", "COUNT", "2", random.Maybe("DEAD", "dead", "2"))}
	}
	next := func() []string {
		words, _ := random.Next(0)
		return words
	}
	selectAny := func() []string { return []string{"SELECT", random.Pick("0", "0", "0", "1")} }
	if random.IntN(6) > 0 {
		return [][]string{selectAny(), next()}
	}
	return [][]string{{"MULTI"}, next(), next(), selectAny(), next(), {"EXEC"}}
}

// A simulation sends a store random commands of every type, and fails some of its
// file operations. Before each of those it sets aside what a kill and a loss of
// power would leave, and checks that each recovers to a state that the store was
// really in, and no older than its clients were promised.
type simulation struct {
	random   *cmdgen.Rand
	settings config.Settings
	pretend  func(vfs.Call) bool
	disk     *vfs.Memory
	rig      *rig

	// states is the model: the data after each request. A kill must leave
	// states[heard] or a later one, and a loss of power states[safe].
	states      []string
	heard, safe int
	crashes     []crash
	busy        bool // within a request
	turningOn   bool
	failure     error
}

type crash struct {
	disk  *vfs.Memory
	least int
	what  string
}

func (m *simulation) hook(call vfs.Call) error {
	if !slices.Contains([]string{"read", "size", "open", "list", "lock"}, call.Op) {
		m.crashes = append(m.crashes,
			crash{m.disk.AfterKill(), m.heard, fmt.Sprint("a kill before ", call)},
			crash{m.disk.AfterPowerLoss(m.random.Rand), m.safe, fmt.Sprint("power loss before ", call)})
	}
	if call.Op == "write" && strings.HasSuffix(call.Path, ".snapshot.tmp") && !m.busy {
		m.request() // other clients go on during a snapshot
	}
	switch {
	case m.pretend(call):
		return vfs.ErrPretend
	case m.random.IntN(60) == 0:
		return syscall.EIO
	}
	return nil
}

func (m *simulation) promise(state int, safe bool) {
	if m.heard = max(m.heard, state); safe {
		m.safe = max(m.safe, state)
	}
}

// A dueObserver notes whether time changed a key, for which nobody need wait.
type dueObserver struct{ seen bool }

func (o *dueObserver) KeyChanged(_ *keyspace.Tx, _ int, _ []byte, _ value.Kind, event string) {
	o.seen = o.seen || slices.Contains([]string{"expired", "sexpired", "lreturn"}, event)
}
func (*dueObserver) KeyRead(*keyspace.Tx, []byte, bool) {}
func (*dueObserver) Flushed(*keyspace.Tx)               {}

func (m *simulation) request() {
	r, sink := m.rig, m.rig.sink
	appended, due := sink.appended, new(dueObserver)
	r.ks.Observe(due, true)
	defer r.ks.Observe(due, false)
	request := r.randomRequest(m.random)
	m.busy, sink.gaveUp = true, false
	r.run(request...)
	m.busy = false
	m.states = append(m.states, r.describe())
	switch {
	case sink.appended == appended || sink.gaveUp || m.turningOn:
	case sink.told == sink.appended:
		m.promise(len(m.states)-1, m.settings.AppendFsync == "always")
	case !due.seen:
		m.failure = fmt.Errorf("%q was answered without waiting for the log", request)
	}
}

// verify checks one crash, and returns the state that it recovered to.
func (m *simulation) verify(c crash) int {
	r, err := load(c.disk, m.settings, storetest.Epoch)
	if err != nil {
		m.failure = fmt.Errorf("%s: %w", c.what, err)
		return c.least
	}
	got := r.describe()
	for i := len(m.states) - 1; i >= c.least; i-- {
		if m.states[i] == got {
			return i
		}
	}
	m.failure = fmt.Errorf("%s: recovered none of states %d to %d; against the first:%s",
		c.what, c.least, len(m.states)-1, difference(got, m.states[c.least]))
	return c.least
}

func (m *simulation) verifyCrashes() {
	for _, c := range m.crashes {
		if m.failure == nil {
			m.verify(c)
		}
	}
	m.crashes = nil
}

func (m *simulation) restart(c crash, now time.Time) {
	m.verifyCrashes()
	state := m.verify(crash{c.disk.AfterKill(), c.least, c.what})
	m.states, m.heard, m.disk = m.states[:state+1], m.safe, c.disk
	m.settings.AppendOnly = m.random.IntN(5) > 0
	m.disk.SetHook(m.hook)
	for m.failure == nil {
		r, err := load(m.disk, m.settings, now)
		if err != nil {
			continue
		}
		if m.rig = r; r.Resume(false) == nil {
			return
		}
		_ = r.Abandon() // it may fail as any call may
	}
}

func (m *simulation) step() {
	r, latest := m.rig, len(m.states)-1
	status := r.Status()
	switch choice := m.random.IntN(60); {
	case choice < 4 || choice < 30 && status.Log.Fault != nil:
		r.clock.Advance(time.Duration(m.random.IntN(1500)) * time.Millisecond)
		r.Tick()
		r.Maintain()
	case choice == 4 && status.Logging:
		if r.Sync() == nil {
			m.promise(latest, true)
		}
	case choice == 5 || choice == 6:
		if r.Save() == nil {
			m.promise(latest, true)
		}
	case choice == 7 || choice < 14 && !status.Logging:
		m.turningOn = !status.Logging
		reply := r.run([]string{"CONFIG", "SET", "appendonly", map[bool]string{true: "yes", false: "no"}[m.turningOn]})[0]
		if m.turningOn && reply.Text == "OK" {
			m.promise(len(m.states)-1, true)
		}
		m.turningOn = false
	case choice == 8:
		m.busy = true // the last snapshot keeps every lock
		if r.Close() == nil && status.Logging {
			m.promise(latest, true)
		}
		m.busy = false
		m.restart(crash{m.disk, m.heard, "a shutdown"}, r.clock.Now())
	case choice == 9:
		m.restart(crash{m.disk.AfterKill(), m.heard, "a kill"}, r.clock.Now())
	case choice == 10:
		m.restart(crash{m.disk.AfterPowerLoss(m.random.Rand), m.safe, "power loss"}, r.clock.Now())
	default:
		m.request()
	}
	m.verifyCrashes()
}

func simulate(seed uint64, steps int, pretend func(vfs.Call) bool) error {
	m := &simulation{
		random: cmdgen.New(seed), pretend: pretend, states: []string{"\n"},
		settings: settingsOf(append(smallClasses, "appendfsync", []string{"always", "everysec", "no"}[seed%3])...),
	}
	m.restart(crash{vfs.NewMemory(), 0, "the first start"}, storetest.Epoch)
	if seed%2 == 1 { // each of these ends a frame, which lets requests in while the keys are being walked
		m.busy = true
		for _, key := range []string{"ballast1", "ballast2"} {
			m.rig.run([]string{"SETRANGE", key, "33000", "x"})
			m.states = append(m.states, m.rig.describe())
		}
		m.busy = false
	}
	for step := 0; step < steps && m.failure == nil; step++ {
		m.step()
	}
	return m.failure
}

func TestCrashAtEveryFileOperation(t *testing.T) {
	for seed := range *seeds {
		if err := simulate(seed, 120, func(vfs.Call) bool { return false }); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestSimulationFailsWithoutAnFsync(t *testing.T) {
	for _, missing := range []vfs.Call{{Op: "sync", Path: ".log"}, {Op: "sync", Path: ".snapshot.tmp"}, {Op: "syncdir"}} {
		pretend := func(call vfs.Call) bool { return call.Op == missing.Op && strings.HasSuffix(call.Path, missing.Path) }
		for seed := uint64(0); simulate(6*seed, 150, pretend) == nil; seed++ {
			if seed == 20 {
				t.Fatalf("nothing is lost without %v", missing)
			}
		}
	}
}

// The simulation spends its time on crashes. This spends it on commands, so that
// every effect is replayed, and every layout saved, many times.
func TestEveryCommandIsRecovered(t *testing.T) {
	for seed := range *seeds {
		disk, random, settings := vfs.NewMemory(), cmdgen.New(seed), settingsOf(smallClasses[:seed%2*uint64(len(smallClasses))]...)
		r := must(load(disk, settings, storetest.Epoch))
		must(0, r.Resume(false))
		for round := range 40 {
			var sent []string
			for range 40 {
				request := r.randomRequest(random)
				r.run(request...)
				r.clock.Advance(time.Duration(random.IntN(20)) * time.Millisecond)
				sent = append(sent, fmt.Sprintf("%.60q", request))
			}
			if r.Tick(); round%3 == 0 {
				must(0, r.Save())
			}
			// What is recovered may not depend on the time or the size classes.
			after, err := load(disk.AfterKill(), settingsOf("list-max-listpack-size", strconv.Itoa(1+round%7)), storetest.Epoch.AddDate(100, 0, 0))
			if err != nil {
				t.Fatalf("seed %d, round %d: %v\nafter %s", seed, round, err, strings.Join(sent, "\n"))
			}
			after.checkValues(t)
			if got, want := after.describe(), r.describe(); got != want {
				t.Fatalf("seed %d, round %d:%s\nafter %s", seed, round, difference(got, want), strings.Join(sent, "\n"))
			}
		}
	}
}
