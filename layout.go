package sheaf

import (
	"fmt"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// Layout says how the key's value is really held, or fails with ErrNotFound. It is
// for people, and its fields may grow. Like OBJECT LAYOUT.
func (h handle) Layout() (fields map[string]string, err error) {
	err = h.run(reading(h.key), func(tx *keyspace.Tx) error {
		k := tx.Peek(h.key)
		if k == nil {
			return ErrNotFound
		}
		fields = map[string]string{}
		for _, fact := range ops.Layout(k) {
			fields[fact.Name] = fmt.Sprint(fact.Value)
		}
		return nil
	})
	return fields, err
}
