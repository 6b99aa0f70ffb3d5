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
func (f fixture) stepAside(tx *keyspace.Tx, work func()) (unchanged bool) {
	f.Helper()
	begin := func() error { return tx.Begin(f.ks.ShardsOf(huge...)) }
	err := tx.Do(f.ks.ShardsOf(huge...), func() (err error) {
		if tx.Crowded() {
			if err := tx.GiveWay(huge, begin); err != nil {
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
		"flush":     {func(f fixture) { f.tx.Flush(0) }, false},
		"swap":      {func(f fixture) { f.tx.Swap(0, 1) }, false},
		"expiry":    {func(f fixture) { f.clock.Advance(time.Second) }, false},
	} {
		f := newFixture(t)
		f.locked(func() { set(f.tx, "{t}huge", "old", 1500) })
		if got := f.stepAside(f.ks.NewTx(), func() { f.locked(func() { c.meanwhile(f) }) }); got != c.unchanged {
			t.Errorf("%s: unchanged is %v", name, got)
		}
		f.locked(func() {
			if watched := f.tx.Census(0).Watched; watched != 0 || f.tx.Crowded() {
				t.Errorf("%s: %d keys are still watched, and crowded is %v", name, watched, f.tx.Crowded())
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
	long, saw := f.ks.NewTx(), make(chan string, 1)
	write := func() error {
		err := f.tx.GiveWay(huge, func() error { return f.tx.Begin(keyspace.All) })
		saw <- string(str.Of(&f.tx.Peek(huge[0]).Value).Bytes())
		set(f.tx, "{t}huge", "written", 0)
		return err
	}
	first := f.stepAside(long, func() {
		go f.tx.Do(keyspace.All, write) //nolint:errcheck // it reports through saw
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
	err := f.tx.Do(keyspace.All, func() error {
		_, err := f.tx.StepAside(huge, func() error { return f.tx.Begin(keyspace.All) }, f.ks.Close)
		return err
	})
	if !errors.Is(err, keyspace.ErrClosed) || f.tx.Locked() {
		t.Fatalf("got %v, and locked is %v", err, f.tx.Locked())
	}
}

func TestOneWhoGivesWayHearsOfABusyScript(t *testing.T) {
	f := newFixture(t)
	writer, script, outcome := f.ks.NewTx(), f.ks.NewTx(), make(chan error, 1)
	writer.Impatient = true
	begin := func() error { return writer.Begin(f.ks.ShardsOf(huge...)) }
	f.stepAside(f.ks.NewTx(), func() {
		if err := begin(); err != nil {
			t.Fatal(err)
		}
		go func() {
			err := writer.GiveWay(huge, begin)
			writer.Unlock()
			outcome <- err
		}()
		if err := script.BeginScript(); err != nil {
			t.Fatal(err)
		}
		defer script.Unlock()
		script.SetBusy(true)
		peertest.Eventually(t, "the writer to give up", func() bool { return len(outcome) > 0 })
	})
	if err := <-outcome; !errors.Is(err, keyspace.ErrBusy) || f.tx.Crowded() {
		t.Errorf("got %v, and crowded is %v", err, f.tx.Crowded())
	}
}
