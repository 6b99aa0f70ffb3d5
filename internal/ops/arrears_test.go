package ops_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/container/hash"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

const arrearsParts = 5000

// An arrearsRig has no timer, so commands do all that is due.
type arrearsRig struct {
	*dueRig
	steps, wholeLookups int // calls of the DueFunc with a limit, and those without that found work
}

func newArrearsRig(t *testing.T) *arrearsRig {
	r := &arrearsRig{dueRig: newDueRig(t)}
	r.ks = keyspace.New(config.NewLive(config.Defaults()), r.clock, func(tx *keyspace.Tx, k *keyspace.Key, due keyspace.Due) {
		if due.Limit < arrearsParts {
			r.steps++
		} else if !tx.Passive() {
			r.wholeLookups++
		}
		ops.Due(tx, k, due)
	})
	r.runner = r.ks.NewRunner()
	t.Cleanup(r.ks.Close)
	r.do(func(tx *keyspace.Tx) error {
		var pairs [][]byte
		for i := range arrearsParts {
			pairs = append(pairs, fmt.Append(nil, i), nil)
		}
		_, _ = ops.HashSet(tx, []byte("h"), [][]byte{[]byte("stays"), nil})
		_, err := ops.HashSetExpiring(tx, []byte("h"), pairs, ops.SetAddOptions{Deadline: tx.Now() + 10})
		return err
	}, "h")
	return r
}

func (r *arrearsRig) wantOneField() {
	r.Helper()
	r.do(func(tx *keyspace.Tx) error {
		k, err := tx.Read([]byte("h"), value.Hash)
		if fields := hash.Of(&k.Value).Len(); fields != 1 {
			r.Errorf("a reader sees %d fields", fields)
		}
		return err
	}, "h")
}

func TestACommandWorksOffItsKeysArrearsInSteps(t *testing.T) {
	r := newArrearsRig(t)
	r.lease("q", arrearsParts, 10, "")
	r.pass()
	r.do(func(tx *keyspace.Tx) error {
		fields, jobs := hash.Of(&tx.Peek([]byte("h")).Value).Len(), list.Of(&tx.Peek([]byte("q")).Value).Len()
		if fields != 1 || jobs != arrearsParts {
			t.Errorf("it sees %d fields and %d jobs", fields, jobs)
		}
		return nil
	}, "h", "q")
	if r.wholeLookups != 0 || r.steps != 20 || r.events["hexpired"] != 1 || r.events["lreturn"] != 1 {
		t.Errorf("%d steps, %d lookups that did the rest, and the events %v", r.steps, r.wholeLookups, r.events)
	}
}

func TestAPassiveKeyspaceHidesEachPartOnce(t *testing.T) {
	r := newArrearsRig(t)
	r.ks.SetPassive(keyspace.Following, true)
	r.clock.Advance(time.Minute)
	if r.wantOneField(); r.steps != 10 {
		t.Errorf("the first read took %d steps", r.steps)
	}
	err := r.ks.NewReplayRunner().Do(keyspace.All, func(tx *keyspace.Tx) error {
		k, err := tx.Write([]byte("h"), value.Hash)
		if ops.Due(tx, k, keyspace.Due{Limit: 100}); expiry.Of(&k.Value).Len() != arrearsParts-100 {
			t.Errorf("a step of the log left %d deadlines", expiry.Of(&k.Value).Len())
		}
		return err
	})
	if r.wantOneField(); err != nil || r.steps != 11 {
		t.Errorf("both reads took %d steps: %v", r.steps, err)
	}
}
