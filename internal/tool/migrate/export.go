package migrate

import (
	"fmt"
	"io"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/snapshot"
)

// Export writes a store as an RDB file, and tells warn of each key that the version cannot carry whole.
func Export(ks *keyspace.Keyspace, out io.Writer, version int, warn func(message string)) (summary Summary, err error) {
	cut, err := snapshot.TakeCopy(ks.NewReplayRunner())
	if err != nil {
		return summary, err
	}
	defer cut.Close()
	export := snapshot.Export{Key: func(item *keyspace.Item, loss string) {
		if loss != "" {
			warn(fmt.Sprintf("key %.200q in database %d: %s", item.Name, item.DB, loss))
		}
		summary.count(item.Kind, &item.Value)
	}}
	err = cut.WriteRDB(out, version, &export)
	summary.Libraries, summary.Expired = export.Libraries, export.Expired
	return summary, err
}
