package keyspace_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/sheafdb/sheaf/internal/keyspace"
)

func TestACensusIsOfOneInstantWhileKeysMoveBetweenShards(t *testing.T) {
	const movers, keysEach = 3, 20
	f := newFixture(t)
	var working sync.WaitGroup
	defer working.Wait()
	stop := make(chan struct{})
	defer close(stop)
	for mover := range uint64(movers) {
		names := make([]string, keysEach)
		f.locked(func() {
			for i := range names {
				names[i] = fmt.Sprint(mover, " first ", i)
				set(f.tx, names[i], "", 0)
			}
		})
		working.Go(func() {
			runner, r := f.ks.NewRunner(), rand.New(rand.NewPCG(mover, 4))
			for step := 0; ; step++ {
				select {
				case <-stop:
					return
				default:
				}
				old, next := &names[r.IntN(keysEach)], fmt.Sprint(mover, " ", step)
				_ = runner.Do(f.ks.ShardsOf([]byte(*old), []byte(next)), func(tx *keyspace.Tx) error {
					remove(tx, *old)
					runtime.Gosched()
					set(tx, next, "", 0)
					return nil
				})
				*old = next
				runtime.Gosched()
			}
		})
	}
	var counts [1]keyspace.Census
	for range 200 {
		if err := f.runner.Census(0, counts[:]); err != nil || counts[0].Keys != movers*keysEach {
			t.Fatalf("it counted %d keys: %v", counts[0].Keys, err)
		}
	}
}

func TestAScanNeedsOnlyTheShardsOfItsPage(t *testing.T) {
	f := newFixture(t)
	f.locked(func() {
		for i := range 2000 {
			set(f.tx, fmt.Sprint(i), "", 0)
		}
	})
	_ = f.ks.NewRunner().Do(keyspace.All>>32<<32, func(*keyspace.Tx) error {
		seen := 0
		if next, err := f.runner.Scan(0, 100, func(*keyspace.Key) { seen++ }); next == 0 || err != nil || seen < 100 || seen > 102 {
			t.Errorf("it saw %d keys, and gave the cursor %d: %v", seen, next, err)
		}
		return nil
	})
}
