package migrate

import (
	"fmt"
	"io"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/rdb"
)

// Export writes a store as an RDB file of an rdb.Writable version, and tells
// warn of each key that the format cannot carry whole. It locks the store throughout.
func Export(ks *keyspace.Keyspace, out io.Writer, version int, warn func(message string)) (summary Summary, err error) {
	w, runner := rdb.NewWriter(out, version), ks.NewRunner()
	err = runner.Do(keyspace.All, func(tx *keyspace.Tx) error {
		for _, source := range ops.Libraries(ks.Extras()) {
			w.Library(source)
			summary.Libraries++
		}
		walk := tx.Global().Walk()
		defer walk.Close(runner)
		for item := range walk.Items(runner) {
			if !dropExpired(item, tx.Now()) {
				summary.Expired++
				continue
			}
			if loss := ops.BeyondRDB(item.Kind, &item.Value, version); loss != "" {
				warn(fmt.Sprintf("key %.200q in database %d: %s", item.Name, item.DB, loss))
			}
			summary.count(item.Kind, &item.Value)
			w.Key(item.DB, item.Name, item.Deadline)
			if ops.WriteRDB(w, item.Kind, &item.Value); w.Err() != nil {
				break
			}
		}
		return w.Close()
	})
	return summary, err
}

// dropExpired removes the members or fields whose time has come, and reports whether anything
// is left of the key.
func dropExpired(item *keyspace.Item, nowMS int64) bool {
	if t := ops.TypeOf(item.Kind); t.Hide != nil {
		if t.Hide(&item.Value, nowMS); t.Len(&item.Value) == 0 {
			return false
		}
	}
	return item.Deadline == 0 || item.Deadline > nowMS
}
