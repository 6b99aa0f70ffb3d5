package ops

import (
	"math"
	"slices"
	"strconv"

	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// ErrNoDeadKey is the error of burying a lease that was taken without a dead key.
const ErrNoDeadKey = resp.Error("ERR a lease has no dead key: it was taken without DEAD or DEADLOG")

// MaxReasonBytes is the length that a dead letter's reason is cut to.
const MaxReasonBytes = 4 << 10

// The fields of a dead letter in a stream.
const (
	DeadElement = "element"
	DeadSource  = "source"
	DeadTries   = "tries"
	DeadReason  = "reason"
)

// deadLetterBytes covers what a dead letter takes in the log, besides its four values.
const deadLetterBytes = 96

var leaseRanOut = []byte("lease ran out")

// A Failure says what ListFail does with leases.
type Failure struct {
	// DelayMS is how long an element stays away, unless it becomes a dead letter.
	DelayMS int64
	// Reason goes with any dead letter that a stream takes.
	Reason []byte
	// Bury makes a dead letter of each element, whatever its try.
	Bury bool
	// Permit, if set, may refuse the keys that would take dead letters.
	Permit func(deadKeys [][]byte) error
}

// DeadKeys returns the other keys that ListFail would use, and about the bytes that it
// would log for them.
func (f *Failure) DeadKeys(tx *keyspace.Tx, key []byte, receipts []list.Receipt) (keys []*list.DeadKey, sizeBytes int, err error) {
	k := tx.Peek(key)
	if k == nil || k.Kind() != value.List {
		return nil, 0, nil
	}
	defer tx.Release(k)
	for _, receipt := range receipts {
		switch h := list.Of(&k.Value).Held(receipt); {
		case h == nil || !h.Leased || !h.LastTry && !f.Bury:
		case h.Dead == nil:
			return nil, 0, ErrNoDeadKey
		default:
			if len(keys) == 0 || keys[len(keys)-1] != h.Dead {
				keys = append(keys, h.Dead)
			}
			sizeBytes += len(h.Dead.Name) + len(h.Element) + len(key) + min(len(f.Reason), MaxReasonBytes) + deadLetterBytes
		}
	}
	return keys, sizeBytes, nil
}

// ListFail ends leases that have failed: their elements come back, or go to their dead
// keys. It zeroes each receipt that names no lease. relock is nil if those keys are locked.
func ListFail(tx *keyspace.Tx, key []byte, f Failure, receipts []list.Receipt, relock keyspace.Relock) error {
	if err := f.prepare(tx, key, receipts, relock); err != nil {
		return err
	}
	k, batch, err := takeEach(tx, key, receipts, true)
	if k == nil {
		return err
	}
	tx.Count(k, keyspace.Failed, len(batch))
	batch, dead := setAsideDead(tx, k, batch, func(h list.Held) bool { return (h.LastTry || f.Bury) && takesDeadLetters(tx, h.Dead) })
	list.SortByDelivery(dead)
	if f.DelayMS == 0 {
		listReturn(tx, k, batch)
	} else if len(batch) > 0 {
		listDelay(tx, k, batch, tx.Now()+f.DelayMS, nextReceipt(tx, list.Of(&k.Value)))
	}
	if f.Bury {
		listShrank(tx, k, "lbury")
	} else {
		listShrank(tx, k, "lnack")
	}
	for i := range dead {
		dead[i].DueMS = tx.Now()
	}
	bury(tx, key, dead, f.Reason[:min(len(f.Reason), MaxReasonBytes)])
	return nil
}

// prepare locks the dead keys, and refuses a failure that could not be carried out.
func (f *Failure) prepare(tx *keyspace.Tx, key []byte, receipts []list.Receipt, relock keyspace.Relock) error {
	for {
		keys, sizeBytes, err := f.DeadKeys(tx, key, receipts)
		if keys == nil {
			return err
		}
		names := make([][]byte, len(keys))
		for i, dead := range keys {
			names[i] = dead.Name
		}
		if f.Permit != nil {
			if err := f.Permit(names); err != nil {
				return err
			}
		}
		if shards := tx.Keyspace().ShardsOf(names...); relock != nil && !tx.Holds(shards) {
			if err := tx.RestartWith(shards, relock); err != nil {
				return err
			}
			continue
		}
		if f.Bury && slices.ContainsFunc(keys, func(dead *list.DeadKey) bool { return !takesDeadLetters(tx, dead) }) {
			return keyspace.ErrWrongType
		}
		return tx.AdmitRemoval(sizeBytes + len(receipts)*list.ReceiptBytes)
	}
}

// setAsideDead parts taken elements into those that come back and those that die, and logs
// that the dead have left the list. One that is too large for a stream's entry comes back.
func setAsideDead(tx *keyspace.Tx, k *keyspace.Key, batch []list.Held, dies func(list.Held) bool) (_, dead []list.Held) {
	batch = slices.DeleteFunc(batch, func(h list.Held) bool {
		if !dies(h) || h.Dead.IsLog && len(h.Element)+len(k.Name())+MaxReasonBytes+deadLetterBytes > stream.MaxEntryBytes {
			return false
		}
		dead = append(dead, h)
		return true
	})
	if len(dead) > 0 {
		tx.Count(k, keyspace.Died, len(dead))
		logHeld(tx.Log(effectListAck, k.Name()), dead)
	}
	return batch, dead
}

// sendDeadLetters ends a list's soonest leases that have run out on their last try. If
// their dead key holds another type by now, the elements come back.
func sendDeadLetters(tx *keyspace.Tx, k *keyspace.Key, due keyspace.Due) {
	l, key := list.Of(&k.Value), k.Name()
	takes := takesDeadLetters(tx, l.NextDeadKey())
	batch, dead := setAsideDead(tx, k, l.TakeLastTries(due.CrossKeyUntil, due.Limit), func(list.Held) bool { return takes })
	tx.Count(k, keyspace.RanOut, len(batch)+len(dead))
	if listReturn(tx, k, batch); len(batch) > 0 || l.Total() == 0 {
		listShrank(tx, k, "lreturn")
	} else { // its waiters have gained nothing, and to serve them would be to do all else that is due
		tx.ChangedQuietly(k)
		tx.Notify(k, "lreturn")
	}
	bury(tx, key, dead, leaseRanOut)
}

// takesDeadLetters reports whether a dead key is free or of its type. A stream that has
// reached its last millisecond may run out of IDs, and does not count.
func takesDeadLetters(tx *keyspace.Tx, dead *list.DeadKey) bool {
	if tx.Hides(dead.Name) { // the lease is from before the cluster
		return false
	}
	if !dead.IsLog && tx.StoredKind(dead.Name) == value.List {
		return true // without settling it
	}
	k := tx.Peek(dead.Name)
	defer tx.Release(k)
	return k == nil || dead.IsLog && k.Kind() == value.Stream && stream.Of(&k.Value).History().LastID.MS < math.MaxUint64
}

// bury adds elements, which died at their DueMS, to dead keys that take them. One of those
// may be the source, so the handle on that is stale afterwards.
func bury(tx *keyspace.Tx, source []byte, dead []list.Held, reason []byte) {
	var pacer pace.Pacer
	for i := range dead {
		h := &dead[i]
		k, _ := tx.Create(h.Dead.Name, deadKind(h.Dead))
		if h.Dead.IsLog {
			appendDeadLetter(tx, k, h, source, reason)
		} else {
			listPush(tx, k, list.Right, [][]byte{h.Element})
		}
		tx.Release(k)
		pacer.Step(16)
	}
}

func deadKind(dead *list.DeadKey) value.Kind {
	if dead.IsLog {
		return value.Stream
	}
	return value.List
}

func appendDeadLetter(tx *keyspace.Tx, k *keyspace.Key, h *list.Held, source, reason []byte) {
	id := stream.ID{MS: uint64(h.DueMS)}
	if next, _ := stream.Of(&k.Value).History().LastID.Next(); id.Less(next) {
		id = next
	}
	limits := stream.Limits{NodeEntries: tx.Settings().StreamNodeMaxEntries, NodeBytes: tx.Settings().StreamNodeMaxBytes}
	_ = appendEntry(tx, k, id, limits, [][]byte{ // the ID is above the last
		[]byte(DeadElement), h.Element, []byte(DeadSource), source,
		[]byte(DeadTries), strconv.AppendUint(nil, uint64(h.Tries), 10), []byte(DeadReason), reason,
	})
}

// ListRevive deletes dead letters from a stream and pushes their elements on a list. It
// reports for each ID whether it named an entry with an element.
func ListRevive(tx *keyspace.Tx, logKey, key []byte, end list.End, ids []stream.ID) (revived []bool, err error) {
	log, err := tx.Write(logKey, value.Stream)
	if err != nil {
		return nil, err
	}
	k, err := tx.Create(key, value.List)
	if revived = make([]bool, len(ids)); err != nil || log == nil {
		return revived, err
	}
	var (
		pacer     pace.Pacer
		found     []stream.ID
		elements  [][]byte
		sizeBytes int
	)
	seen := map[stream.ID]bool{}
	for i, id := range ids {
		if pacer.Step(16); seen[id] {
			continue
		}
		if element, ok := deadElement(stream.Of(&log.Value), id); ok {
			found, elements, sizeBytes = append(found, id), append(elements, element), sizeBytes+len(element)+deadLetterBytes
			seen[id], revived[i] = true, true
		}
	}
	if err := tx.Admit(sizeBytes); err != nil {
		return nil, err
	}
	StreamDelete(tx, log, found)
	listPush(tx, k, end, elements)
	return revived, nil
}

// deadElement returns a copy of the element in a dead letter.
func deadElement(s *stream.Stream, id stream.ID) (element []byte, found bool) {
	entry, found := s.Get(id)
	for i := 0; found && i < entry.Pairs; i++ {
		if name, val := entry.Next(); string(name) == DeadElement {
			return slices.Clone(val), true
		}
	}
	return nil, false
}
