package ops

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// MaxLeaseMS bounds the times of leases and schedules, at 142,000 years. Sums of
// such times cannot overflow, and stay exact in JavaScript and Lua.
const MaxLeaseMS = 1 << 52

// ErrDeadIsSource is the error of a lease whose dead letters would go to its own list.
const ErrDeadIsSource = resp.Error("ERR deadkey must differ from the source keys")

// A LeaseRequest says what ListLease takes. Count and LeaseMS are positive.
type LeaseRequest struct {
	End            list.End
	Count, LeaseMS int64
	// MaxTries, unless 0, is the delivery from which a failed element goes to DeadKey.
	MaxTries int64
	DeadKey  []byte
	// DeadLog says that DeadKey is a stream.
	DeadLog bool
}

func (r *LeaseRequest) dead() list.DeadKey { return list.DeadKey{Name: r.DeadKey, IsLog: r.DeadLog} }

// Check refuses a request whose dead-letter key won't do for the given sources.
// Call it before ListLease.
func (r *LeaseRequest) Check(tx *keyspace.Tx, sources [][]byte) error {
	switch {
	case r.MaxTries == 0:
		return nil
	case slices.ContainsFunc(sources, func(key []byte) bool { return bytes.Equal(key, r.DeadKey) }):
		return ErrDeadIsSource
	case !takesDeadLetters(tx, new(r.dead())):
		return keyspace.ErrWrongType
	}
	return nil
}

func nextReceipt(tx *keyspace.Tx, l list.List) list.Receipt {
	return l.NextReceipt(tx.Now(), rand.Uint64())
}

// ListLease leases ready elements, and appends them to out.
func ListLease(tx *keyspace.Tx, out []list.Held, key []byte, r *LeaseRequest) ([]list.Held, error) {
	k, err := readyList(tx, key)
	if k == nil {
		if err == nil {
			tx.NoteQueue(key)
		}
		return out, err
	}
	count := min(r.Count, leasesThatFit(tx, list.Of(&k.Value)))
	if count <= 0 {
		return out, keyspace.ErrOutOfMemory
	}
	terms := list.Terms{End: r.End, Count: count, DueMS: tx.Now() + r.LeaseMS, MaxTries: r.MaxTries, Dead: r.dead()}
	return listLease(tx, out, k, terms, nextReceipt(tx, list.Of(&k.Value))), nil
}

const (
	// leaseBytes is about what a lease takes, besides its element.
	leaseBytes = 128
	// FreeLeases is how many leases a list may have out whatever maxmemory says, so that
	// workers can drain a full store.
	FreeLeases = 10_000
)

// leasesThatFit returns how many more leases maxmemory allows a list.
func leasesThatFit(tx *keyspace.Tx, l list.List) int64 {
	limit := tx.Settings().MaxMemoryBytes
	if limit == 0 {
		return math.MaxInt64
	}
	leased, _ := l.Pending()
	return max(FreeLeases-leased, (limit-tx.Keyspace().UsedBytes()+leaseBytes)/leaseBytes)
}

func listLease(tx *keyspace.Tx, out []list.Held, k *keyspace.Key, terms list.Terms, first list.Receipt) []list.Held {
	b, before := backlogOf(tx, k), len(out)
	if out = list.Of(&k.Value).Lease(out, terms, first, ListLimits(tx.Settings())); b != nil {
		b.Remove(terms.End, int64(len(out)-before))
	}
	tx.Count(k, keyspace.Leased, len(out)-before)
	tx.Changed(k, "llease")
	effect := byte(effectListLease)
	if terms.Dead.IsLog {
		effect = effectListLeaseLogged
	}
	if len(out) > 0 && out[len(out)-1].LastTry {
		tx.WillSendTo(terms.Dead.Name)
	}
	logReceipt(tx.Log(effect, k.Name()), first).Int(terms.DueMS).
		Byte(byte(terms.End)).Uint(uint64(terms.Count)).Uint(uint64(terms.MaxTries)).Bytes(terms.Dead.Name)
	return out
}

// ListSchedule holds elements back until dueMS, or now if that has passed. Their
// receipts follow one another from the one that it returns.
func ListSchedule(tx *keyspace.Tx, key []byte, end list.End, dueMS int64, elements [][]byte) (first list.Receipt, err error) {
	k, err := tx.Create(key, value.List)
	if err == nil && len(elements) > 0 {
		first = nextReceipt(tx, list.Of(&k.Value))
		listSchedule(tx, k, end, max(dueMS, tx.Now()), first, elements)
	}
	return first, err
}

func listSchedule(tx *keyspace.Tx, k *keyspace.Key, end list.End, dueMS int64, first list.Receipt, elements [][]byte) {
	list.Of(&k.Value).Schedule(end, elements, dueMS, first)
	tx.Changed(k, "lschedule")
	logReceipt(tx.Log(effectListSchedule, k.Name()), first).Int(dueMS).Byte(byte(end)).List(elements)
}

// tryEach offers each receipt to accept, and zeroes those that it refuses. It
// returns the list's key if any was accepted.
func tryEach(tx *keyspace.Tx, key []byte, receipts []list.Receipt, accept func(list.List, list.Receipt) bool) (changed *keyspace.Key, err error) {
	k, err := tx.Write(key, value.List)
	for i, receipt := range receipts {
		if k != nil && accept(list.Of(&k.Value), receipt) {
			changed = k
		} else {
			receipts[i] = list.Receipt{}
		}
	}
	return changed, err
}

// takeEach is tryEach that takes the elements out of the list.
func takeEach(tx *keyspace.Tx, key []byte, receipts []list.Receipt, leasedOnly bool) (k *keyspace.Key, batch []list.Held, err error) {
	k, err = tryEach(tx, key, receipts, func(l list.List, receipt list.Receipt) bool {
		h, ok := l.Take(receipt, leasedOnly)
		if ok {
			batch = append(batch, h)
		}
		return ok
	})
	return k, batch, err
}

// ListAck removes leased or scheduled elements for good. Like ListRenew,
// ListRelease and ListFail, it zeroes each receipt that names nothing.
func ListAck(tx *keyspace.Tx, key []byte, receipts []list.Receipt) error {
	leased := 0
	k, err := tryEach(tx, key, receipts, func(l list.List, receipt list.Receipt) bool {
		h, ok := l.Take(receipt, false)
		if h.Leased {
			leased++
		}
		return ok
	})
	if k != nil {
		tx.Count(k, keyspace.Acknowledged, leased)
		listShrank(tx, k, "lack")
		logReceipts(tx.Log(effectListAck, key), receipts)
	}
	return err
}

// ListRenew makes leases run until dueMS.
func ListRenew(tx *keyspace.Tx, key []byte, dueMS int64, receipts []list.Receipt) error {
	k, err := tryEach(tx, key, receipts, func(l list.List, receipt list.Receipt) bool { return l.Renew(receipt, dueMS) })
	if k != nil {
		tx.Changed(k, "lrenew")
		logReceipts(tx.Log(effectListRenew, key).Int(dueMS), receipts)
	}
	return err
}

// ListRelease makes leased elements ready as if they had not been delivered.
func ListRelease(tx *keyspace.Tx, key []byte, receipts []list.Receipt) error {
	k, batch, err := takeEach(tx, key, receipts, true)
	if k != nil {
		for i := range batch {
			batch[i].Tries--
		}
		willReturn(tx, k, batch)
		list.Of(&k.Value).Return(batch, ListLimits(tx.Settings()))
		tx.Changed(k, "lrelease")
		logReceipts(tx.Log(effectListRelease, key), receipts)
	}
	return err
}

func listReturn(tx *keyspace.Tx, k *keyspace.Key, batch []list.Held) {
	if len(batch) > 0 {
		willReturn(tx, k, batch)
		list.Of(&k.Value).Return(batch, ListLimits(tx.Settings()))
		logHeld(tx.Log(effectListReturn, k.Name()), batch)
	}
}

func listDelay(tx *keyspace.Tx, k *keyspace.Key, batch []list.Held, dueMS int64, first list.Receipt) {
	list.Of(&k.Value).Delay(batch, dueMS, first)
	logHeld(logReceipt(tx.Log(effectListDelay, k.Name()), first).Int(dueMS), batch)
}

// returnBatch bounds the elements that come back in one step, and so its memory.
const returnBatch = 256

// listDue ends the leases and schedules whose time has come, a deadline at a time,
// so that the outcome does not depend on how late it is called. It leaves last tries
// to sendDeadLetters.
func listDue(tx *keyspace.Tx, k *keyspace.Key, limit int) {
	l := list.Of(&k.Value)
	var batch []list.Held
	var pacer pace.Pacer
	for dueMS := l.NextReturnMS(); dueMS != 0 && dueMS <= tx.Now(); dueMS = l.NextReturnMS() {
		if limit <= 0 {
			tx.ChangedQuietly(k)
			return
		}
		batch = l.TakeSoonest(batch[:0], min(limit, returnBatch))
		tx.Count(k, keyspace.RanOut, countLeased(batch))
		listReturn(tx, k, batch)
		limit -= len(batch)
		pacer.Step(16 * (1 + len(batch)))
	}
	tx.Changed(k, "lreturn")
}

// listCopied makes a copy's leases run out, and gives its schedules new receipts.
func listCopied(tx *keyspace.Tx, k *keyspace.Key) {
	if list.Of(&k.Value).NextDueMS() != 0 {
		listReissue(tx, k, rand.Uint64())
	}
}

func listReissue(tx *keyspace.Tx, k *keyspace.Key, salt uint64) {
	list.Of(&k.Value).Reissue(salt, ListLimits(tx.Settings()))
	tx.ChangedQuietly(k)
	tx.Log(effectListReissue, k.Name()).Uint(salt)
}

func logReceipt(w *codec.Writer, receipt list.Receipt) *codec.Writer {
	return w.Uint(receipt.Serial).Uint(receipt.Salt)
}

func logReceipts(w *codec.Writer, receipts []list.Receipt) {
	for _, receipt := range receipts {
		if receipt.Serial != 0 {
			logReceipt(w, receipt)
		}
	}
	w.Uint(0)
}

func logHeld(w *codec.Writer, batch []list.Held) {
	for i := range batch {
		logReceipt(w, batch[i].Receipt)
	}
	w.Uint(0)
}
