package sheaf

import (
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// OnceOptions say how PushOnce knows an element again. Only At is optional.
type OnceOptions struct {
	// ID is kept in the set under the key IDSet, for Window.
	IDSet, ID string
	Window    time.Duration
	// At, unless it is the zero time, holds the element back as Schedule does.
	At time.Time
}

// PushOnce pushes an element unless its ID was seen within the window, and reports
// whether it did. Like LPUSHONCE and RPUSHONCE.
func (l List) PushOnce(end End, once OnceOptions, element []byte) (pushed bool, err error) {
	p := ops.PushOnce{
		Key: l.key, IDSet: []byte(once.IDSet), ID: []byte(once.ID), Element: element,
		End: end.internal(), WindowMS: wholeMilliseconds(once.Window), Scheduled: !once.At.IsZero(),
	}
	if err := mustBePositive("Window", p.WindowMS); err != nil {
		return false, err
	}
	if p.DueMS, err = deadlineMS(once.At, ops.MaxLeaseMS); err != nil {
		return false, err
	}
	err = l.run(growing(p.Key, p.IDSet).carrying(p.ID, p.ID, element), func(tx *keyspace.Tx) (err error) {
		pushed, err = ops.ListPushOnce(tx, &p)
		return err
	})
	return pushed, err
}
