package command

import (
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/ops"
)

// A derivation is how a command works out a value from keys, to store it under another.
type derivation struct {
	destination []byte
	kind        value.Kind
	event       string

	// sources are what work reads, one for each key. They must not be the keys' own
	// Values but point to copies of them, since views may be put in their place.
	keys    [][]byte
	sources []*value.Value
	// elements is about how many work has to handle, or 0 if it needs the locks.
	elements int64
	work     func() (value.Value, error)
}

// maxLockedElements is the longest derivation that keeps its locks: a few milliseconds.
const maxLockedElements = 4 << 10

// storeDerived stores what prepare describes, and replies with its length. For long
// work it steps aside, and prepares again if a source changed meanwhile.
func storeDerived(c *Call, args [][]byte, prepare func() (derivation, error)) error {
	for relock := c.Relock(args); ; relock = nil {
		d, err := prepare()
		if err != nil {
			return err
		}
		var result value.Value
		if relock == nil || d.elements <= maxLockedElements {
			result, err = d.work()
		} else {
			replaceWithViews(d.keys, d.sources)
			unchanged, refusal := c.Tx.StepAside(d.keys, relock, func() { result, err = d.work() })
			if refusal != nil {
				return refusal
			} else if !unchanged {
				continue
			}
		}
		if err != nil {
			return err
		}
		return c.ReplyInt(ops.StoreResult(c.Tx, d.destination, d.kind, result, d.event))
	}
}
