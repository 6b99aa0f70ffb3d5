package journal

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

var seeds = flag.Uint64("seeds", 40, "how many crash simulations to run")

// A simulation drives a store at random, fails some file operations, and before
// every one checks what a kill and a loss of power would leave.
type simulation struct {
	random  *rand.Rand
	disk    *vfs.Memory
	store   *store
	pretend func(vfs.Call) bool
	logged  bool
	always  bool
	// The first heard records must survive a kill, and the first safe ones anything.
	heard, safe int
	failure     error
}

func (m *simulation) hook(call vfs.Call) error {
	if m.failure == nil && !slices.Contains([]string{"read", "size", "open", "list", "lock"}, call.Op) {
		m.verify(m.disk.AfterKill(), m.heard, "a kill", call)
		m.verify(m.disk.AfterPowerLoss(m.random), m.safe, "power loss", call)
	}
	switch {
	case m.pretend(call):
		return vfs.ErrPretend
	case m.random.IntN(40) == 0:
		return syscall.EIO
	}
	return nil
}

func (m *simulation) verify(disk *vfs.Memory, least int, event string, call vfs.Call) {
	got, err := load(disk)
	if want := m.store.records; err != nil || len(got.records) < least || len(got.records) > len(want) || !slices.Equal(got.records, want[:len(got.records)]) {
		m.failure = fmt.Errorf("%s before %v: recovered %d of %d records, at least %d promised: %v", event, call, len(got.records), len(want), least, err) //nolint:errorlint // err may be nil
	}
}

func (m *simulation) restart(disk *vfs.Memory) {
	m.disk = disk
	m.store = must(load(disk.AfterKill()))
	disk.SetHook(m.hook)
	for {
		s, err := load(disk)
		if err != nil {
			continue
		}
		m.store, m.logged = s, m.random.IntN(4) > 0
		m.heard = m.safe
		if s.log.SetSyncAlways(m.always); !m.logged {
			return
		}
		if s.Resume() == nil {
			if !s.log.Status().NeedsSnapshot {
				m.promise(len(s.records), true)
			}
			return
		}
		s.Close()
	}
}

func (m *simulation) promise(records int, safe bool) {
	if m.heard = max(m.heard, records); safe {
		m.safe = max(m.safe, records)
	}
}

// write adds a record. It counts for nothing while the log is being turned on.
func (m *simulation) write(counts bool) {
	s, record := m.store, fmt.Sprint(m.random.Uint32(), strings.Repeat("x", m.random.IntN(150)))
	if !m.logged {
		s.records = append(s.records, record)
	} else if s.add(record) == nil && m.random.IntN(4) > 0 && s.log.Await(s.position, impatient) == nil && counts {
		m.promise(len(s.records), m.always)
	}
}

func (m *simulation) step() {
	s := m.store
	switch n, choice := len(s.records), m.random.IntN(24); {
	case choice < 12:
		m.write(true)
	case choice < 14:
		_ = s.log.Flush()
	case choice < 16 && m.logged:
		if s.log.Sync() == nil {
			m.promise(n, true)
		}
	case choice < 19:
		if s.save(m.logged, func() { m.write(true); m.write(true) }) == nil {
			m.promise(n, true)
		}
	case choice == 19 && m.logged:
		if m.logged = false; s.Suspend() == nil {
			m.promise(n, true)
		}
	case choice == 19:
		if s.save(true, func() { m.logged = true; m.write(false) }) == nil {
			m.promise(len(s.records), true)
		} else {
			m.logged, _ = false, s.Suspend()
		}
	case choice == 20:
		if s.Close() == nil && m.logged {
			m.promise(n, true)
		}
		m.restart(m.disk)
	case choice == 21:
		m.restart(m.disk.AfterKill())
	case choice == 22:
		m.restart(m.disk.AfterPowerLoss(m.random))
	}
}

func simulate(seed uint64, pretend func(vfs.Call) bool) (err error) {
	m := &simulation{random: rand.New(rand.NewPCG(seed, 0)), pretend: pretend, always: seed%2 == 0}
	m.restart(vfs.NewMemory())
	for i := 0; i < 40 && m.failure == nil; i++ {
		m.step()
	}
	return m.failure
}

func TestCrashAtEveryFileOperation(t *testing.T) {
	for seed := range *seeds {
		if err := simulate(seed, func(vfs.Call) bool { return false }); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

// calledFrom reports whether the file operation under way was made directly by the named function.
func calledFrom(function string) bool {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	for {
		frame, more := frames.Next()
		if !more || strings.Contains(frame.Function, "/journal.") && !strings.HasSuffix(frame.File, "_test.go") {
			return strings.HasSuffix(frame.Function, "."+function)
		}
	}
}

func TestSimulationNoticesEachMissingSync(t *testing.T) {
	for _, missing := range []struct {
		op, function string
		firstSeed    uint64 // shortens the search where few runs depend on the sync
	}{
		{"sync", "sync", 0}, {"sync", "finish", 0}, {"sync", "publish", 0}, {"syncdir", "publish", 0}, {"syncdir", "mend", 75},
	} {
		pretend := func(call vfs.Call) bool { return call.Op == missing.op && calledFrom(missing.function) }
		seed := missing.firstSeed
		for simulate(seed, pretend) == nil {
			if seed++; seed == 500 {
				t.Fatalf("nothing is lost without %v", missing)
			}
		}
		t.Logf("seed %d fails without %v", seed, missing)
	}
}
