package keyspace_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

type fixture struct {
	*testing.T
	clock  *clock.Fake
	ks     *keyspace.Keyspace
	runner *keyspace.Runner
	tx     *keyspace.Tx
}

func newFixture(t *testing.T) fixture {
	fake := clock.NewFake(time.UnixMilli(1000))
	ks := keyspace.New(config.NewLive(config.Defaults()), fake, nil)
	t.Cleanup(ks.Close)
	runner := ks.NewRunner()
	return fixture{t, fake, ks, runner, runner.Tx()}
}

// locked runs do as one command on every shard.
func (f fixture) locked(do func()) {
	f.Helper()
	if err := f.runner.Do(keyspace.All, func(*keyspace.Tx) error { do(); return nil }); err != nil {
		f.Fatal(err)
	}
}

func (f fixture) check() {
	f.Helper()
	if err := f.runner.Do(keyspace.All, (*keyspace.Tx).Check); err != nil {
		f.Fatal(err)
	}
}

func set(tx *keyspace.Tx, name, content string, deadline int64) {
	k, _ := tx.Create([]byte(name), value.String)
	str.Of(&k.Value).Set([]byte(content))
	tx.Changed(k, "set")
	tx.SetDeadline(k, deadline)
	tx.Release(k)
}

func remove(tx *keyspace.Tx, name string) {
	if k, _ := tx.Write([]byte(name), value.None); k != nil {
		tx.Remove(k, "del")
		tx.Release(k)
	}
}

type stored struct {
	content  string
	deadline int64
}

// mutate makes one random change to the keyspace and the model. The names share a
// hash tag, so that one table grows deep.
func (f fixture) mutate(r *rand.Rand, model map[string]stored, deleteShare int) {
	name := fmt.Sprint("{t}", r.IntN(6000))
	if r.IntN(200) == 0 {
		name += strings.Repeat("long", 400)
	}
	if r.IntN(100) < deleteShare {
		remove(f.tx, name)
		delete(model, name)
		return
	}
	next := stored{content: strings.Repeat("x", r.IntN(80))}
	if r.IntN(100) == 0 {
		next.content = strings.Repeat("y", value.MaxPackedBytes+r.IntN(3)-1)
	}
	if r.IntN(3) == 0 {
		next.deadline = f.tx.Now() + 1 + r.Int64N(50)
	}
	set(f.tx, name, next.content, next.deadline)
	model[name] = next
}

func (f fixture) live(model map[string]stored) map[string]stored {
	live := maps.Clone(model)
	maps.DeleteFunc(live, func(_ string, s stored) bool { return s.deadline != 0 && s.deadline <= f.clock.Now().UnixMilli() })
	return live
}

func TestKeysAgreeWithAMap(t *testing.T) {
	f, r, model := newFixture(t), rand.New(rand.NewPCG(1, 1)), map[string]stored{}
	for round := range 60 {
		deleteShare := []int{10, 100, 50}[round/20]
		f.locked(func() {
			for range 1500 {
				f.mutate(r, model, deleteShare)
			}
		})
		if round%4 == 0 {
			f.ks.Compact()
		}
		f.check()
		f.clock.Advance(7 * time.Millisecond)
		got := map[string]stored{}
		for cursor, started := uint64(0), false; cursor != 0 || !started; started = true {
			f.locked(func() {
				cursor = f.tx.Global().Scan(cursor, 1+r.IntN(300), func(k *keyspace.Key) {
					got[string(k.Name())] = stored{string(str.Of(&k.Value).Bytes()), k.Deadline()}
				})
			})
		}
		if want := f.live(model); !maps.Equal(got, want) {
			t.Fatalf("round %d: %d keys differ from the model's %d", round, len(got), len(want))
		}
	}
}

func TestWalkSeesOneInstant(t *testing.T) {
	for seed := range uint64(6) {
		f, r, model := newFixture(t), rand.New(rand.NewPCG(seed, 2)), map[string]stored{}
		var walk *keyspace.Walk
		f.locked(func() {
			for range 8000 {
				f.mutate(r, model, 10)
			}
			walk = f.tx.Global().Walk()
		})
		want, got := maps.Clone(model), map[string]stored{}
		for item := range walk.Items(f.ks.NewRunner()) {
			if _, twice := got[string(item.Name)]; twice || item.DB != 0 {
				t.Fatalf("seed %d: %q came twice, or from database %d", seed, item.Name, item.DB)
			}
			got[string(item.Name)] = stored{string(str.Of(&item.Value).Bytes()), item.Deadline}
			f.clock.Advance(10 * time.Microsecond)
			f.locked(func() {
				if f.mutate(r, model, 20*int(seed)); seed == 1 && len(got) == 2000 {
					f.tx.Global().Flush(0)
				} else if seed == 2 && len(got)%500 == 0 {
					f.tx.Global().Swap(0, 1)
				}
			})
		}
		walk.Close(f.runner)
		if f.check(); !maps.Equal(got, want) {
			t.Fatalf("seed %d: walked %d keys, which differ from the %d at the start", seed, len(got), len(want))
		}
	}
}

func TestScanReturnsWhatStaysWhileTheTableChanges(t *testing.T) {
	f := newFixture(t)
	f.locked(func() {
		for i := range 500 {
			set(f.tx, fmt.Sprint("{t}stay", i), "", 0)
		}
	})
	seen := map[string]int{}
	for cursor, page := uint64(0), 0; cursor != 0 || page == 0; page++ {
		f.locked(func() {
			cursor = f.tx.Global().Scan(cursor, 40, func(k *keyspace.Key) { seen[string(k.Name())]++ })
			for i := range 3000 {
				if name := fmt.Sprint("{t}churn", i); page%2 == 0 {
					set(f.tx, name, "", 0)
				} else {
					remove(f.tx, name)
				}
			}
		})
	}
	for i := range 500 {
		if n := seen[fmt.Sprint("{t}stay", i)]; n != 1 {
			t.Fatalf("key %d was seen %d times", i, n)
		}
	}
}

func TestUnreadKeysExpireAndFreeTheirMemory(t *testing.T) {
	f := newFixture(t)
	empty := f.ks.UsedBytes()
	f.ks.Start()
	const keys = 100_000
	f.locked(func() {
		for i := range keys {
			f.tx.DB = i % 2
			set(f.tx, fmt.Sprint("key", i), "value", 2000+int64(i%4/2)*1000)
		}
	})
	full := f.ks.UsedBytes()
	for _, want := range []int64{keys / 2, keys} {
		f.clock.Advance(time.Second)
		peertest.Eventually(t, "keys to expire", func() bool { return f.ks.Stats().Expired == want })
	}
	if f.check(); f.ks.UsedBytes()-empty > (full-empty)/20 {
		t.Errorf("memory went from %d to %d, and came back only to %d", empty, full, f.ks.UsedBytes())
	}
}

func TestOverlappingLockSetsStayAtomic(t *testing.T) {
	f := newFixture(t)
	names := make([][]byte, 12)
	f.locked(func() {
		for i := range names {
			names[i] = fmt.Append(nil, "account", i)
			set(f.tx, string(names[i]), strings.Repeat("$", 100), 0)
		}
	})
	balance := func(tx *keyspace.Tx, name []byte) int { return int(str.Of(&tx.Peek(name).Value).Len()) }
	var workers sync.WaitGroup
	for worker := range uint64(6) {
		workers.Go(func() {
			runner, r := f.ks.NewRunner(), rand.New(rand.NewPCG(worker, 3))
			tx := runner.Tx()
			defer runner.Unlock()
			for range 3000 {
				from, to, audit := names[r.IntN(len(names))], names[r.IntN(len(names))], r.IntN(20) == 0
				begin := func() error { return runner.Begin(f.ks.ShardsOf(from, to)) }
				if audit {
					begin = func() error { _, err := runner.BeginScript(); return err }
				}
				if err := begin(); err != nil {
					t.Error(err)
					return
				}
				if had := balance(tx, from); had > 0 {
					set(tx, string(from), strings.Repeat("$", had-1), 0)
					set(tx, string(to), strings.Repeat("$", balance(tx, to)+1), 0)
				}
				total := 0
				for i := 0; audit && i < len(names); i++ {
					total += balance(tx, names[i])
				}
				if runner.Finish(); audit && total != 100*len(names) {
					t.Errorf("the total is %d", total)
				}
			}
		})
	}
	workers.Wait()
}

func TestOnlyImpatientCallersGiveUpBehindABusyScript(t *testing.T) {
	f := newFixture(t)
	script, err := f.runner.BeginScript()
	if err != nil {
		t.Fatal(err)
	}
	try := func(impatient bool) <-chan error {
		result, runner := make(chan error, 1), f.ks.NewRunner()
		runner.Impatient = impatient
		go func() { result <- runner.Do(1, func(*keyspace.Tx) error { return nil }) }()
		return result
	}
	impatient, patient := try(true), try(false)
	script.SetBusy(true)
	if err := <-impatient; !errors.Is(err, keyspace.ErrBusy) {
		t.Errorf("the impatient caller got %v", err)
	}
	f.runner.Finish()
	f.runner.Unlock()
	if err := errors.Join(<-patient, <-try(true)); err != nil || f.ks.Busy() {
		t.Errorf("after the script: %v, and busy is %v", err, f.ks.Busy())
	}
}
