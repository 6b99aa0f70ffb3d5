package replica

import (
	"errors"
	"fmt"
	"io"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/snapshot"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

const (
	// recordBytes of a snapshot's keys go to the log as one record, each counted as keyBytes more than it holds.
	recordBytes = 1 << 20
	keyBytes    = 32
)

// A staging is the source's snapshot, held beside the data until it is known to be whole.
type staging struct {
	keys      *keyspace.Keyspace
	libraries map[string]string
	streamDB  int
}

// loadSnapshot replaces the data with the source's, which is as of start.
func (l *link) loadSnapshot(c *conn, start ops.Source) error {
	l.show(func(status *session.LinkStatus) {
		status.State, status.SnapshotBytes, status.ReceivedBytes = session.LinkSyncing, -1, 0
	})
	file, sizeBytes, err := c.openSnapshot()
	if err != nil {
		return err
	}
	l.show(func(status *session.LinkStatus) { status.SnapshotBytes = sizeBytes })
	file = meteredReader{file, l}
	staged, err := l.stage(file)
	if err == nil {
		_, err = io.Copy(io.Discard, file) // takes the mark
	}
	if c.readErr != nil {
		return c.readErr
	} else if err != nil {
		return stop{fmt.Errorf("the source's snapshot cannot be loaded: %w", err)}
	}
	start.DB = staged.streamDB
	return l.install(staged, start)
}

type meteredReader struct {
	in   io.Reader
	link *link
}

func (m meteredReader) Read(p []byte) (int, error) {
	n, err := m.in.Read(p)
	m.link.show(func(status *session.LinkStatus) { status.ReceivedBytes += int64(n) })
	pace.Yield()
	return n, err
}

func (l *link) stage(file io.Reader) (*staging, error) {
	in, err := rdb.NewReader(file)
	if err != nil {
		return nil, err
	}
	staged := &staging{keys: l.replica.ks.NewSide(), libraries: map[string]string{}}
	runner := staged.keys.NewReplayRunner()
	for {
		record, err := in.Next()
		switch {
		case errors.Is(err, io.EOF):
			staged.streamDB = in.StreamDB()
			return staged, nil
		case err != nil:
		case record.Library != nil:
			var name string
			name, err = l.replica.engine.CheckLibrary(record.Library)
			staged.libraries[name] = string(record.Library)
		default:
			err = stageKey(runner, record)
		}
		if err != nil {
			return nil, err
		}
	}
}

// stageKey keeps even a key that is past its deadline, since commands on it may follow.
func stageKey(runner *keyspace.Runner, record *rdb.Record) error {
	ks := runner.Tx().Keyspace()
	var v value.Value
	switch err := ops.ReadRDB(&record.Value, &v, ks.Settings().Get()); {
	case errors.Is(err, ops.ErrEmptyValue):
		return nil // as Redis does
	case err != nil && record.Key == nil:
		return err
	case err != nil:
		return fmt.Errorf("key %.200q in database %d: %w", record.Key, record.DB, err)
	case record.DB >= ks.Databases():
		return fmt.Errorf("it uses database %d, but the setting databases is %d", record.DB, ks.Databases())
	}
	runner.Tx().DB = record.DB
	return runner.Do(runner.Route(record.Key), func(tx *keyspace.Tx) error {
		ops.Place(tx, record.Key, record.Kind, v, record.ExpireAtMS, "restore")
		return nil
	})
}

// install moves the staged data in, a record at a time. Between the first and the last the stored
// Source says that the data is not whole.
func (l *link) install(staged *staging, start ops.Source) error {
	cut, err := snapshot.Take(staged.keys.NewReplayRunner(), nil)
	if err != nil {
		return err
	}
	defer cut.Close()
	var items []keyspace.Item
	sizeBytes, flushed := 0, false
	for _, source := range staged.libraries {
		sizeBytes += len(source)
	}
	put := func(next ops.Source) error {
		err := l.commit(sizeBytes, func(tx *keyspace.Tx) (ops.Source, error) {
			if !flushed {
				ops.FlushAll(tx)
				ops.SetLibraries(tx, staged.libraries)
			}
			for _, item := range items {
				tx.DB = item.DB
				ops.Put(tx, item.Name, item.Kind, item.Value, item.Deadline, "restore")
				l.replayer.Runner().Next()
			}
			return next, nil
		})
		items, sizeBytes, flushed = items[:0], 0, true
		return err
	}
	for item := range cut.Items() {
		items = append(items, *item)
		if sizeBytes += keyBytes + len(item.Name) + int(item.Value.SizeBytes()); sizeBytes >= recordBytes {
			if err := put(ops.Source{Stage: ops.Loading, Address: l.address}); err != nil {
				return err
			}
		}
	}
	return put(start)
}
