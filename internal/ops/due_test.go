package ops_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/sys/clock"
)

// A dueRig measures what is done under one taking of locks.
type dueRig struct {
	*testing.T
	clock  *clock.Fake
	ks     *keyspace.Keyspace
	runner *keyspace.Runner

	mu                     sync.Mutex
	events                 map[string]int
	mostShards, mostFrames int
	returned               chan struct{} // gets a value with each lreturn
}

func newDueRig(t *testing.T) *dueRig {
	r := &dueRig{T: t, clock: clock.NewFake(time.UnixMilli(1e12)), events: map[string]int{}, returned: make(chan struct{}, 1)}
	r.ks = keyspace.New(config.NewLive(config.Defaults()), r.clock, ops.Due)
	r.runner = r.ks.NewRunner()
	t.Cleanup(r.ks.Close)
	return r
}

func (r *dueRig) KeyRead(*keyspace.Tx, []byte, bool) {}
func (r *dueRig) Flushed(*keyspace.Tx)               {}

func (r *dueRig) KeyChanged(tx *keyspace.Tx, _ int, _ []byte, _ value.Kind, event string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	shards := 0
	for i := range 64 {
		if tx.Holds(1 << i) {
			shards++
		}
	}
	r.events[event]++
	r.mostShards, r.mostFrames = max(r.mostShards, shards), max(r.mostFrames, runtime.Callers(0, make([]uintptr, 200)))
	if event == "lreturn" {
		select {
		case r.returned <- struct{}{}:
		default:
		}
	}
}

// do runs f as a command on the keys.
func (r *dueRig) do(f func(tx *keyspace.Tx) error, keys ...string) {
	r.Helper()
	var shards keyspace.Shards
	for _, key := range keys {
		shards |= r.runner.Route([]byte(key))
	}
	if err := r.runner.Do(shards, f); err != nil {
		r.Fatal(err)
	}
}

// lease pushes count elements on the right of a list and leases them, on their last try if dead is named.
func (r *dueRig) lease(key string, count int, leaseMS int64, dead string) (receipts []list.Receipt) {
	r.do(func(tx *keyspace.Tx) error {
		request := ops.LeaseRequest{End: list.Right, Count: int64(count), LeaseMS: leaseMS, DeadKey: []byte(dead), MaxTries: int64(min(len(dead), 1))}
		for i := range count {
			_, _ = ops.ListPush(tx, []byte(key), list.Right, [][]byte{fmt.Append(nil, key, ":", i)})
		}
		batch, err := ops.ListLease(tx, nil, []byte(key), &request)
		for _, h := range batch {
			receipts = append(receipts, h.Receipt)
		}
		return err
	}, key)
	return receipts
}

func (r *dueRig) ready(key string) (elements []string) {
	r.do(func(tx *keyspace.Tx) error {
		k, err := tx.Read([]byte(key), value.List)
		if k != nil {
			for element := range list.Of(&k.Value).All() {
				elements = append(elements, string(element))
			}
		}
		return err
	}, key)
	return elements
}

// pass lets every lease of the tests run out, and starts to measure.
func (r *dueRig) pass() {
	r.ks.Observe(r, true)
	r.clock.Advance(time.Minute)
}

func TestARingOfDeadKeysNeedsNoRecursion(t *testing.T) {
	const queues = 2000
	r := newDueRig(t)
	for i := range queues {
		r.lease(fmt.Sprint("q", i), 1, 10, fmt.Sprint("q", (i+1)%queues))
	}
	r.pass()
	for i := range queues {
		if got, want := r.ready(fmt.Sprint("q", (i+1)%queues)), fmt.Sprint("q", i, ":0"); !slices.Equal(got, []string{want}) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	if r.mostFrames > 40 || r.mostShards > 2 {
		t.Errorf("the work went %d calls deep, and held %d shards", r.mostFrames, r.mostShards)
	}
}

func TestOnlyCommandsOnTheirKeysWaitForDeadLetters(t *testing.T) {
	const queues = 2000
	r := newDueRig(t)
	var want []string
	for i := range queues {
		r.lease(fmt.Sprint("q", i), 1, int64(queues-i), "dead")
		want = append(want, fmt.Sprint("q", queues-1-i, ":0"))
	}
	r.pass()
	for i := range 10 { // a name is mistaken for a dead key's about once in a million times
		r.ready(fmt.Sprint("other", i))
	}
	if len(r.events) > 0 {
		t.Errorf("commands on other keys did %v", r.events)
	}
	if got := r.ready("dead"); !slices.Equal(got, want) || r.mostShards > 2 {
		t.Errorf("%d letters came, under up to %d shards", len(got), r.mostShards)
	}
}

func TestADeadLetterLeavesOtherReturnsAlone(t *testing.T) {
	r := newDueRig(t)
	r.lease("q", 1000, 10, "")
	r.lease("q", 1, 20, "dead")
	r.pass()
	if got := r.ready("dead"); len(got) != 1 {
		t.Fatalf("the dead key holds %q", got)
	}
	replay := r.ks.NewReplayRunner()
	_ = replay.Do(keyspace.All, func(tx *keyspace.Tx) error {
		if leased, _ := list.Of(&tx.Peek([]byte("q")).Value).Pending(); leased != 1000 {
			t.Errorf("sending one letter left %d of 1000 other leases", leased)
		}
		return nil
	})
	if got := r.ready("q"); len(got) != 1000 {
		t.Errorf("%d came back", len(got))
	}
}

func TestTheTimerSendsDeadLettersWhileAnotherShardIsHeld(t *testing.T) {
	r := newDueRig(t)
	r.lease("q", 1, 10, "dead")
	_ = r.runner.Do(keyspace.All&^r.ks.ShardsOf([]byte("q"), []byte("dead")), func(*keyspace.Tx) error {
		r.pass()
		r.ks.Start()
		<-r.returned
		return nil
	})
}

func TestNackLocksOnlyItsDeadKey(t *testing.T) {
	r := newDueRig(t)
	receipts := r.lease("q", 1, 10, "dead")
	r.ks.Observe(r, true)
	r.do(func(tx *keyspace.Tx) error {
		relock := func(runner *keyspace.Runner) error { return runner.Begin(runner.Route([]byte("q"))) }
		return ops.ListFail(tx, []byte("q"), ops.Failure{}, receipts, relock)
	}, "q")
	if got := r.ready("dead"); len(got) != 1 || r.mostShards > 2 {
		t.Errorf("the dead key got %q, under %d shards", got, r.mostShards)
	}
}

func TestElementsWithOneDelayComeBackInSteps(t *testing.T) {
	const count = 5000
	r := newDueRig(t)
	receipts := r.lease("q", count, 10, "")
	r.do(func(tx *keyspace.Tx) error {
		return ops.ListFail(tx, []byte("q"), ops.Failure{DelayMS: 10}, receipts, nil)
	}, "q")
	r.pass()
	_ = r.ks.NewReplayRunner().Do(keyspace.All, func(tx *keyspace.Tx) error {
		k := tx.Peek([]byte("q"))
		if ops.Due(tx, k, keyspace.Due{Limit: 100}); list.Of(&k.Value).Len() != 100 {
			t.Errorf("a step of 100 brought back %d", list.Of(&k.Value).Len())
		}
		return nil
	})
	for i, element := range r.ready("q") {
		if !strings.HasSuffix(element, fmt.Sprint(":", i)) {
			t.Fatalf("element %d is %s", i, element)
		}
	}
}
