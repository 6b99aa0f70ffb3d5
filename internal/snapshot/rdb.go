package snapshot

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/rdb"
)

// An Export is what an RDB file came to hold.
type Export struct {
	Libraries, Expired int64
	// Key, if set, is told of each key before it is written, and what the file's version
	// loses of it, which is mostly nothing.
	Key func(item *keyspace.Item, loss string)
}

// WriteRDB writes the cut as one of Redis's files, without what has expired.
func (c *Cut) WriteRDB(out io.Writer, version int, export *Export) error {
	w, nowMS := rdb.NewWriter(out, version), c.runner.Tx().Keyspace().Now()
	for _, source := range ops.Libraries(c.Extras) {
		w.Library(source)
		export.Libraries++
	}
	for item := range c.Items() {
		if !dropExpired(item, nowMS) {
			export.Expired++
			continue
		}
		if export.Key != nil {
			export.Key(item, ops.BeyondRDB(item.Kind, &item.Value, version))
		}
		w.Key(item.DB, item.Name, item.Deadline)
		if ops.WriteRDB(w, item.Kind, &item.Value); w.Err() != nil {
			break
		}
	}
	return w.Close()
}

// dropExpired removes the parts whose time has come, and reports whether anything is left of the key.
func dropExpired(item *keyspace.Item, nowMS int64) bool {
	if t := ops.TypeOf(item.Kind); t.Hide != nil {
		if t.Hide(&item.Value, nowMS); t.Len(&item.Value) == 0 {
			return false
		}
	}
	return item.Deadline == 0 || item.Deadline > nowMS
}

// StreamRDB writes an RDB file of a store in use, in the version that its settings name, and
// logs one warning if that loses anything. Like Stream it slows no writer. runner is as for
// Take; if it holds every shard, what the file shows may not be in the log yet.
func StreamRDB(runner *keyspace.Runner, out io.Writer, log *slog.Logger, cancel <-chan struct{}) error {
	cut, err := TakeCopy(runner)
	if err != nil {
		return err
	}
	defer cut.Close()
	if !runner.Locked() {
		if err := cut.Await(cancel); err != nil {
			return err
		}
	}
	var lossy int
	var example string
	export := Export{Key: func(item *keyspace.Item, loss string) {
		if loss != "" {
			if lossy++; lossy == 1 {
				example = fmt.Sprintf("%.200q in database %d: %s", item.Name, item.DB, loss)
			}
		}
	}}
	version := int(runner.Tx().Keyspace().Settings().Get().RDBVersion)
	if err = cut.WriteRDB(guardedWriter{out, cut.Guard()}, version, &export); err == nil && lossy > 0 {
		log.Warn("the RDB file cannot carry some keys whole; sheaf backup can", "keys", lossy, "first", example)
	}
	return err
}

type guardedWriter struct {
	out   io.Writer
	guard func() error
}

func (w guardedWriter) Write(data []byte) (int, error) {
	if err := w.guard(); err != nil {
		return 0, err
	}
	return w.out.Write(data)
}
