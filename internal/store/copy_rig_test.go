package store_test

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/snapshot"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// A member is a store with a replicated keyspace, whose records and events stay in
// memory for the test to take.
type member struct {
	*storetest.Store
	t       *testing.T
	applier *keyspace.Applier

	mu       sync.Mutex
	records  [][]byte // not yet taken
	position uint64
	awaited  []uint64
	flushes  int
	events   map[string][]string // by key, since those on different keys have no order
}

func newMember(t *testing.T, settings ...string) *member {
	m, fake := &member{t: t, events: map[string][]string{}}, clock.NewFake(storetest.Epoch)
	m.Store = storetest.Open(t, store.Options{
		Settings: storetest.Settings(t, settings...), Clock: fake,
		Fill: func(s *store.Store) (bool, error) {
			s.Keyspace.Replicate()
			s.Keyspace.SetSink(m)
			s.Keyspace.Observe(m, true)
			return false, s.Keyspace.NewRunner().Do(keyspace.All, func(tx *keyspace.Tx) error {
				tx.Global().SetLogging(true)
				return nil
			})
		},
	})
	m.Clock, m.applier = fake, ops.NewApplier(m.Keyspace)
	return m
}

func newFollower(t *testing.T, settings ...string) *member {
	m := newMember(t, settings...)
	m.Keyspace.SetPassive(keyspace.Following, true)
	return m
}

func (*member) Admit(int, bool) error { return nil }

func (*member) Unclaim(int) {}

func (m *member) Append(record []byte) uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.records = append(m.records, bytes.Clone(record))
	m.position++
	return m.position
}

func (m *member) Await(position uint64, _ <-chan struct{}) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.awaited = append(m.awaited, position)
	return nil
}

func (m *member) KeyChanged(_ *keyspace.Tx, db int, name []byte, kind value.Kind, event string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.events[string(name)] = append(m.events[string(name)], fmt.Sprint(event, " ", kind, " in ", db, " after flush ", m.flushes))
}

func (*member) KeyRead(*keyspace.Tx, []byte, bool) {}

func (m *member) Flushed(*keyspace.Tx) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.flushes++
}

func (m *member) takeRecords() (records [][]byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	records, m.records = m.records, nil
	return records
}

func (m *member) takeAwaited() (positions []uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	positions, m.awaited = m.awaited, nil
	return positions
}

func (m *member) takeEvents() (events map[string][]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	events = m.events
	events["flushes"] = []string{fmt.Sprint(m.flushes)}
	m.events, m.flushes = map[string][]string{}, 0
	return events
}

func (m *member) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *member) apply(records [][]byte) {
	m.t.Helper()
	for _, record := range records {
		if err := m.applier.Apply(record); err != nil {
			m.t.Fatalf("%v\nin the record %.1000q", err, record)
		}
		clear(record) // it must have kept none of it
	}
}

// digests returns the digest of each key and that of the extras, at the instant when it
// calls at.
func (m *member) digests(at func()) map[string]ops.Digest {
	m.t.Helper()
	cut, err := snapshot.Take(m.Keyspace.NewReplayRunner(), at)
	m.check(err)
	defer cut.Close()
	byKey := map[string]ops.Digest{"extras": ops.DigestOf(cut.Extras, slices.Values([]*keyspace.Item{}))}
	for item := range cut.Items() {
		m.check(ops.TypeOf(item.Kind).Check(&item.Value))
		byKey[fmt.Sprintf("%q in %d", item.Name, item.DB)] = ops.DigestOf(nil, slices.Values([]*keyspace.Item{item}))
	}
	return byKey
}

// catchUp applies what the leader has logged, and returns the keys that then differ.
func (m *member) catchUp(leader *member) (differing []string) {
	m.t.Helper()
	var records [][]byte
	want := leader.digests(func() { records = leader.takeRecords() })
	m.apply(records)
	got := m.digests(nil)
	for _, side := range []map[string]ops.Digest{got, want} {
		for key := range side {
			if got[key] != want[key] && !slices.Contains(differing, key) {
				differing = append(differing, key)
			}
		}
	}
	return differing
}

func (m *member) mustCatchUp(leader *member) {
	m.t.Helper()
	if differing := m.catchUp(leader); differing != nil {
		m.t.Fatalf("these differ from the leader's: %s", differing)
	}
}

// loadFrom replaces m's data with a snapshot of another member's, or of its own.
func (m *member) loadFrom(source *member) {
	m.t.Helper()
	cut, err := snapshot.Take(source.Keyspace.NewReplayRunner(), nil)
	m.check(err)
	defer cut.Close()
	var entries entryBuffer
	m.check(cut.Stream(&entries))
	side := m.Keyspace.NewSide()
	m.check(snapshot.Fill(side, func(loader snapshot.Loader) error { return loader.LoadEntries(codec.NewReader(entries.Buffered())) }))
	m.check(snapshot.Install(m.Keyspace, side, nil))
	m.takeEvents()
}

type entryBuffer struct{ codec.Writer }

func (b *entryBuffer) Entry() *codec.Writer { return &b.Writer }

func (*entryBuffer) OnFrame(func(int) error) {}
