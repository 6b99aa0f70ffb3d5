package keyspace_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/clock"
)

func newCache(t *testing.T, policy string, limitBytes int64) fixture {
	settings := config.Defaults()
	settings.MaxMemoryPolicy, settings.MaxMemoryBytes = policy, limitBytes
	fake := clock.NewFake(time.UnixMilli(1000))
	ks := keyspace.New(config.NewLive(settings), fake, nil)
	t.Cleanup(ks.Close)
	runner := ks.NewRunner()
	return fixture{t, fake, ks, runner, runner.Tx()}
}

// admit makes room and then stores a key, as a command does.
func (f fixture) admit(name, content []byte, idle time.Duration) {
	if err := f.runner.MakeRoom(len(content)); err != nil {
		f.Fatal(err)
	}
	_ = f.runner.Do(f.runner.Route(name), func(tx *keyspace.Tx) error {
		k, _ := tx.Create(name, value.String)
		str.Of(&k.Value).Set(content)
		tx.Changed(k, "set")
		tx.SetIdle(k, idle)
		return nil
	})
}

func TestEvictionWeighsKeysAndNotTheirShards(t *testing.T) {
	f, content := newCache(t, "allkeys-lru", 1<<20), make([]byte, 100)
	const hot = 300
	for i := range hot {
		f.admit(fmt.Append(nil, "hot", i), content, 0)
	}
	for i := range 30_000 {
		f.admit(fmt.Append(nil, "{cold}", i), content, time.Hour)
	}
	f.locked(func() {
		for i := range hot {
			if f.tx.Peek(fmt.Append(nil, "hot", i)) == nil {
				t.Fatalf("hot key %d went, of %d that were evicted", i, f.ks.Stats().Evicted)
			}
		}
	})
	f.check()
}

func TestAFullCacheReusesBlocksAndKeepsEveryByte(t *testing.T) {
	f, next := newCache(t, "allkeys-random", 1<<20), 0
	var name, content []byte
	contentOf := func(name []byte) []byte {
		content = content[:0]
		for range name[len(name)-1] % 10 * 3 {
			content = append(content, name...)
		}
		return content
	}
	churn := func() {
		for range 10_000 {
			next++
			name = strconv.AppendInt(append(name[:0], "{t}:"...), int64(next), 10) // in one table: a small class has a page for each block
			f.admit(name, contentOf(name), 0)
		}
	}
	churn()
	if allocations := testing.AllocsPerRun(2, churn); allocations > 1000 {
		t.Errorf("10,000 new keys took %.0f allocations", allocations)
	}
	f.locked(func() {
		f.tx.Global().Scan(0, next, func(k *keyspace.Key) {
			if got := str.Of(&k.Value).Bytes(); string(got) != string(contentOf(k.Name())) {
				t.Fatalf("%s holds %q", k.Name(), got)
			}
		})
	})
	f.check()
}
