package keyspace_test

import (
	"errors"
	"regexp"
	"runtime"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

var huge = [][]byte{[]byte("{t}huge")}

// stepAside runs work while a command is aside with the key huge, and then sets that
// key to "result" if it is unchanged.
func (f fixture) stepAside(runner *keyspace.Runner, work func()) (unchanged bool) {
	f.Helper()
	begin := func(*keyspace.Runner) error { return runner.Begin(f.ks.ShardsOf(huge...)) }
	err := runner.Do(f.ks.ShardsOf(huge...), func(tx *keyspace.Tx) (err error) {
		if runner.Crowded() {
			if err := runner.GiveWay(huge, begin); err != nil {
				return err
			}
		}
		if unchanged, err = tx.StepAside(huge, begin, work); unchanged {
			set(tx, "{t}huge", "result", 0)
		}
		return err
	})
	if err != nil {
		f.Fatal(err)
	}
	return unchanged
}

func TestSteppingAsideFreesTheShardAndNoticesEveryChange(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(f fixture)
		unchanged bool
	}{
		"neighbour": {func(f fixture) { set(f.tx, "{t}other", "x", 0) }, true},
		"read":      {func(f fixture) { f.tx.Peek(huge[0]) }, true},
		"write":     {func(f fixture) { set(f.tx, "{t}huge", "x", 0) }, false},
		"delete":    {func(f fixture) { remove(f.tx, "{t}huge") }, false},
		"flush":     {func(f fixture) { f.tx.Global().Flush(0) }, false},
		"swap":      {func(f fixture) { f.tx.Global().Swap(0, 1) }, false},
		"expiry":    {func(f fixture) { f.clock.Advance(time.Second) }, false},
	} {
		f := newFixture(t)
		f.locked(func() { set(f.tx, "{t}huge", "old", 1500) })
		if got := f.stepAside(f.ks.NewRunner(), func() { f.locked(func() { c.meanwhile(f) }) }); got != c.unchanged {
			t.Errorf("%s: unchanged is %v", name, got)
		}
		f.locked(func() {
			if watched := f.tx.Global().Census(0).Watched; watched != 0 || f.runner.Crowded() {
				t.Errorf("%s: %d keys are still watched, and crowded is %v", name, watched, f.runner.Crowded())
			}
		})
	}
}

// isGivingWay reports whether some goroutine is parked in the queue for a turn.
func isGivingWay() bool {
	stacks := make([]byte, 1<<20)
	return parkedInGiveWay.Match(stacks[:runtime.Stack(stacks, true)])
}

var parkedInGiveWay = regexp.MustCompile(`\[select.*\n(.+\n)*.*\.GiveWay\(`)

func TestAWriterThatGivesWayComesBeforeTheNextLongCommand(t *testing.T) {
	f := newFixture(t)
	long, saw := f.ks.NewRunner(), make(chan string, 1)
	write := func(*keyspace.Tx) error {
		err := f.runner.GiveWay(huge, func(*keyspace.Runner) error { return f.runner.Begin(keyspace.All) })
		saw <- string(str.Of(&f.tx.Peek(huge[0]).Value).Bytes())
		set(f.tx, "{t}huge", "written", 0)
		return err
	}
	first := f.stepAside(long, func() {
		go f.runner.Do(keyspace.All, write) //nolint:errcheck // it reports through saw
		peertest.Eventually(t, "the writer to queue", isGivingWay)
	})
	second := f.stepAside(long, func() {
		if got := <-saw; got != "result" {
			t.Errorf("the writer saw %q", got)
		}
	})
	if !first || !second {
		t.Errorf("the key was unchanged: first %v, then %v", first, second)
	}
}

func TestACommandThatIsAsideFailsIfTheStoreCloses(t *testing.T) {
	f := newFixture(t)
	err := f.runner.Do(keyspace.All, func(tx *keyspace.Tx) error {
		_, err := tx.StepAside(huge, func(*keyspace.Runner) error { return f.runner.Begin(keyspace.All) }, f.ks.Close)
		return err
	})
	if !errors.Is(err, keyspace.ErrClosed) || f.runner.Locked() {
		t.Fatalf("got %v, and locked is %v", err, f.runner.Locked())
	}
}

func TestOneWhoGivesWayHearsOfABusyScript(t *testing.T) {
	f := newFixture(t)
	writer, script, outcome := f.ks.NewRunner(), f.ks.NewRunner(), make(chan error, 1)
	writer.Impatient = true
	begin := func(*keyspace.Runner) error { return writer.Begin(f.ks.ShardsOf(huge...)) }
	f.stepAside(f.ks.NewRunner(), func() {
		if err := begin(writer); err != nil {
			t.Fatal(err)
		}
		go func() {
			err := writer.GiveWay(huge, begin)
			writer.Unlock()
			outcome <- err
		}()
		running, err := script.BeginScript()
		if err != nil {
			t.Fatal(err)
		}
		defer script.Unlock()
		running.SetBusy(true)
		peertest.Eventually(t, "the writer to give up", func() bool { return len(outcome) > 0 })
	})
	if err := <-outcome; !errors.Is(err, keyspace.ErrBusy) || f.runner.Crowded() {
		t.Errorf("got %v, and crowded is %v", err, f.runner.Crowded())
	}
}
