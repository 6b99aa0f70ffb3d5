package ops

import (
	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

// ErrIDSetIsList is the error of a push-once that names one key for both of its parts.
const ErrIDSetIsList = resp.Error("ERR idset must differ from the list's key")

// A PushOnce is a push that is skipped if a set holds its id.
type PushOnce struct {
	Key, IDSet, ID, Element []byte
	End                     list.End
	// WindowMS is how long the id is kept. It is positive, and ends at set.MaxDeadline at the latest.
	WindowMS int64
	// DueMS is when the element is pushed, if it is Scheduled.
	DueMS     int64
	Scheduled bool
}

// ListPushOnce reports whether the id was new, and so the element was pushed.
func ListPushOnce(tx *keyspace.Tx, p *PushOnce) (pushed bool, err error) {
	ids, err := tx.Create(p.IDSet, value.Set)
	if err != nil {
		return false, err
	}
	k, err := tx.Create(p.Key, value.List)
	if err != nil {
		return false, err
	}
	if string(p.Key) == string(p.IDSet) {
		return false, ErrIDSetIsList
	}
	id := [][]byte{p.ID}
	if set.Of(&ids.Value).Contains(p.ID) {
		return false, nil
	}
	deadline := min(tx.Now()+p.WindowMS, set.MaxDeadline)
	set.Of(&ids.Value).Add(SetLimits(tx.Settings()), id...)
	expiry.Of(&ids.Value).Add(p.ID, deadline)
	tx.Changed(ids, "sadd")
	tx.Notify(ids, setMembers.eventDeadline)
	tx.Log(effectSetAdd, p.IDSet).List(id)
	tx.Log(effectSetDeadline, p.IDSet).Int(deadline).List(id)
	if elements := [][]byte{p.Element}; p.Scheduled {
		listSchedule(tx, k, p.End, max(p.DueMS, tx.Now()), nextReceipt(tx, list.Of(&k.Value)), elements)
	} else {
		listPush(tx, k, p.End, elements)
	}
	return true, nil
}
