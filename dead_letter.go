package sheaf

import (
	"fmt"
	"time"

	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// ErrNoDeadKey means that Bury was given a lease with neither a DeadKey nor a DeadLog.
var ErrNoDeadKey error = ops.ErrNoDeadKey

// Nack fails leases: each element comes back after delay or, if this was its last
// try, goes to its DeadKey or DeadLog, which a transaction must have named. It reports
// as Ack does. Like LNACK.
func (l List) Nack(delay time.Duration, receipts ...Receipt) (settled []bool, err error) {
	return l.NackWithReason(delay, "", receipts...)
}

// NackWithReason is Nack with a reason, of which a DeadLog keeps the first 4 KiB.
func (l List) NackWithReason(delay time.Duration, reason string, receipts ...Receipt) (settled []bool, err error) {
	if err := mustNotBeNegative("delay", int64(delay)); err != nil {
		return nil, err
	}
	return l.fail(ops.Failure{DelayMS: wholeMilliseconds(delay), Reason: []byte(reason)}, receipts)
}

// Bury is NackWithReason for elements that no retry will help: they become dead letters
// now, whatever their try. It fails with ErrNoDeadKey if one has nowhere to go. Like LBURY.
func (l List) Bury(reason string, receipts ...Receipt) (settled []bool, err error) {
	return l.fail(ops.Failure{Reason: []byte(reason), Bury: true}, receipts)
}

func (l List) fail(f ops.Failure, receipts []Receipt) (settled []bool, err error) {
	c := writing(l.key)
	if l.tx != nil {
		_ = l.run(c, func(tx *keyspace.Tx) error { // any error comes again below
			deadKeys, _, _ := f.DeadKeys(tx, l.key, parseReceipts(receipts))
			for _, dead := range deadKeys {
				c.keys = append(c.keys, dead.Name)
			}
			return nil
		})
	}
	return l.useReceipts(c, receipts, func(tx *keyspace.Tx, key []byte, receipts []list.Receipt) error {
		return ops.ListFail(tx, key, f, receipts, l.relock(c))
	})
}

// Revive deletes the dead letters with the given IDs from the stream at deadLog, and
// pushes their elements on this list, with no tries. It reports for each ID whether there
// was such a letter. Like LREVIVE.
func (l List) Revive(end End, deadLog string, ids ...string) (revived []bool, err error) {
	parsed := make([]stream.ID, len(ids))
	for i, id := range ids {
		var ok bool
		if parsed[i], ok = stream.ParseID([]byte(id), 0); !ok {
			return nil, fmt.Errorf("sheaf: %.100q is not the ID of a stream's entry", id)
		}
	}
	c := growing([]byte(deadLog), l.key)
	err = l.run(c, func(tx *keyspace.Tx) (err error) {
		revived, err = ops.ListRevive(tx, c.keys[0], l.key, end.internal(), parsed)
		return err
	})
	return revived, err
}
