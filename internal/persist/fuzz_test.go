package persist_test

import (
	"errors"
	"testing"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// A contents is a journal.Loader that keeps the bytes inside the frames.
type contents struct{ entries, records []byte }

func (c *contents) LoadEntries(r *codec.Reader) error {
	for r.More() {
		c.entries = append(c.entries, r.Byte())
	}
	return r.Err()
}

func (c *contents) Replay(record []byte) error {
	c.records = append(append(c.records, keyspace.EffectSelect, 0, 0), record...)
	return nil
}

// FuzzContents gives recovery files whose checksums are right and whose contents
// are arbitrary. Whatever it accepts must be sound enough to save and load again.
func FuzzContents(f *testing.F) {
	for seed := range uint64(12) {
		disk, random := vfs.NewMemory(), cmdgen.New(seed)
		r := must(load(disk, settingsOf(smallClasses...), storetest.Epoch))
		must(0, r.Resume(false))
		for i := range 200 {
			if r.run(r.randomRequest(random)...); i == 140 {
				must(0, r.Save())
			}
		}
		var c contents
		if _, _, err := journal.Open(disk.AfterKill(), dir, &c, quiet); err != nil {
			f.Fatal(err)
		}
		if len(c.entries) < 8<<10 {
			f.Add(c.entries, c.records)
		}
	}
	f.Fuzz(func(t *testing.T, entries, record []byte) {
		disk := framed(entries, record)
		r, err := load(disk, settingsOf(append(smallClasses, "appendonly", "no")...), storetest.Epoch)
		if errors.Is(err, journal.ErrDamaged) || errors.Is(err, journal.ErrUnsuited) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		if r.ks.UsedBytes() > 1<<20 {
			return // a few bytes can ask for a long string
		}
		r.checkValues(t)
		must(0, r.Save())
		must(load(disk.AfterKill(), settingsOf(), storetest.Epoch)).checkValues(t)
	})
}

// framed returns a disk with the given snapshot content and one log record.
func framed(entries, record []byte) *vfs.Memory {
	disk := vfs.NewMemory()
	j, _, err := journal.Open(disk, dir, nil, quiet)
	snapshot := must(must(j, err).BeginSnapshot(true))
	snapshot.Cut()
	w := snapshot.Entry()
	for _, b := range entries {
		w.Byte(b)
	}
	must(snapshot.Publish())
	j.Log().Append(record)
	must(0, j.Close())
	return disk
}

// checkValues verifies the invariants of every container.
func (r *rig) checkValues(t *testing.T) {
	t.Helper()
	runner := r.ks.NewReplayRunner()
	must(0, runner.Do(keyspace.All, func(tx *keyspace.Tx) error {
		walk := tx.Global().Walk()
		defer walk.Close(runner)
		for item := range walk.Items(runner) {
			if err := ops.TypeOf(item.Kind).Check(&item.Value); err != nil {
				t.Errorf("%v %q: %v", item.Kind, item.Name, err)
			}
		}
		return nil
	}))
}
