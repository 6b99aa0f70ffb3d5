package sheaf

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// A Receipt names one lease or schedule. It is opaque, is never used twice, and is
// the same string that Redis clients see.
type Receipt string

func receiptOf(r list.Receipt) Receipt {
	text := r.Text()
	return Receipt(text[:])
}

// A Lease is an element that is out of its list's view: leased, or scheduled.
type Lease struct {
	// Key is the list that it belongs to.
	Key     string
	Receipt Receipt
	Element []byte
	// Try is how often it has been delivered: 1 the first time, and 0 before that.
	Try int64
	// Due is when it comes back, unless it is acknowledged first.
	Due time.Time
}

func leaseOf(key string, h *list.Held) Lease {
	return Lease{key, receiptOf(h.Receipt), bytes.Clone(h.Element), int64(h.Tries), time.UnixMilli(h.DueMS)}
}

// LeaseOptions are the terms of a lease. Only Duration is required.
type LeaseOptions struct {
	// Duration is how long the caller has to acknowledge an element.
	Duration time.Duration
	// From is the end that elements are taken from, and come back to.
	From End
	// Count is the most elements to take; 0 means 1.
	Count int64
	// MaxTries, unless 0, is the delivery from which a failure is final: the element
	// then goes to the back of the list under DeadKey. One on its last try is leased alone.
	MaxTries int64
	DeadKey  string
	// DeadLog takes the place of DeadKey, and names a stream. Its entries have the fields
	// element, source, tries and reason.
	DeadLog string
}

func (o LeaseOptions) request() (r ops.LeaseRequest, err error) {
	r = ops.LeaseRequest{End: o.From.internal(), Count: max(o.Count, 1), LeaseMS: wholeMilliseconds(o.Duration), MaxTries: o.MaxTries}
	switch {
	case o.Count < 0 || o.MaxTries < 0:
		return r, errors.New("sheaf: Count and MaxTries must not be negative")
	case o.DeadKey != "" && o.DeadLog != "":
		return r, errors.New("sheaf: DeadKey and DeadLog must not both be given")
	case o.DeadLog != "" && o.MaxTries == 0:
		return r, errors.New("sheaf: MaxTries and DeadLog must be given together")
	case o.DeadLog != "":
		r.DeadKey, r.DeadLog = []byte(o.DeadLog), true
	case (o.MaxTries == 0) != (o.DeadKey == ""):
		return r, errors.New("sheaf: MaxTries and DeadKey must be given together")
	case o.MaxTries > 0:
		r.DeadKey = []byte(o.DeadKey)
	}
	return r, mustBePositive("Duration", r.LeaseMS)
}

// Lease takes ready elements from the first list that has any, or fails with
// ErrNotFound. They leave the list's view, and come back unless List.Ack is called
// in time. Like LLEASE.
func (ls Lists) Lease(options LeaseOptions) ([]Lease, error) { return ls.lease(taking{}, options) }

// LeaseWait is Lease, but waits for an element until ctx ends. Like BLLEASE.
func (ls Lists) LeaseWait(ctx context.Context, options LeaseOptions) ([]Lease, error) {
	return ls.lease(taking{ctx: ctx}, options)
}

// Lease is Lists.Lease for this list alone.
func (l List) Lease(options LeaseOptions) ([]Lease, error) { return l.alone().Lease(options) }

// LeaseWait is Lists.LeaseWait for this list alone.
func (l List) LeaseWait(ctx context.Context, options LeaseOptions) ([]Lease, error) {
	return l.alone().LeaseWait(ctx, options)
}

func (ls Lists) lease(t taking, options LeaseOptions) (leases []Lease, err error) {
	request, err := options.request()
	if err != nil {
		return nil, err
	}
	checked := false
	t.other = request.DeadKey
	t.try = func(tx *keyspace.Tx, key []byte) (bool, error) {
		if !checked {
			if err := request.Check(tx, ls.keys); err != nil {
				return false, err
			}
			checked = true
		}
		batch, err := ops.ListLease(tx, nil, key, &request)
		for i := range batch {
			leases = append(leases, leaseOf(string(key), &batch[i]))
		}
		return len(batch) > 0, err
	}
	err = ls.take(t)
	return leases, err
}

func parseReceipts(receipts []Receipt) []list.Receipt {
	parsed := make([]list.Receipt, len(receipts))
	for i, receipt := range receipts {
		parsed[i] = list.ParseReceipt([]byte(receipt))
	}
	return parsed
}

// useReceipts runs an operation that zeroes the receipts that name nothing.
func (l List) useReceipts(c call, receipts []Receipt, op func(*keyspace.Tx, []byte, []list.Receipt) error) ([]bool, error) {
	parsed := parseReceipts(receipts)
	c.sizeBytes = len(receipts) * list.ReceiptBytes
	if err := l.run(c, func(tx *keyspace.Tx) error { return op(tx, l.key, parsed) }); err != nil {
		return nil, err
	}
	settled := make([]bool, len(parsed))
	for i, receipt := range parsed {
		settled[i] = receipt != list.Receipt{}
	}
	return settled, nil
}

// Ack removes leased or scheduled elements for good. For each receipt it reports
// whether it did: not if the receipt is unknown, settled or out of time. Like LACK.
func (l List) Ack(receipts ...Receipt) (settled []bool, err error) {
	return l.useReceipts(writing(l.key), receipts, ops.ListAck)
}

// Release gives leased elements back at once, without counting the try. It reports
// as Ack does. Like LRELEASE.
func (l List) Release(receipts ...Receipt) (settled []bool, err error) {
	return l.useReceipts(writing(l.key), receipts, ops.ListRelease)
}

// Renew makes leases end duration from now. It reports as Ack does. Like LRENEW.
func (l List) Renew(duration time.Duration, receipts ...Receipt) (renewed []bool, err error) {
	if err := mustBePositive("duration", int64(duration)); err != nil {
		return nil, err
	}
	return l.useReceipts(writing(l.key), receipts, func(tx *keyspace.Tx, key []byte, receipts []list.Receipt) error {
		return ops.ListRenew(tx, key, tx.Now()+wholeMilliseconds(duration), receipts)
	})
}

// Schedule has elements pushed at an end when a time comes, or now if it has passed.
// It returns a receipt for each, with which Ack cancels it. Like LSCHEDULE.
func (l List) Schedule(end End, at time.Time, elements ...[]byte) (receipts []Receipt, err error) {
	dueMS, err := deadlineMS(at, ops.MaxLeaseMS)
	if err != nil {
		return nil, err
	}
	err = l.run(l.adding(elements...), func(tx *keyspace.Tx) error {
		first, err := ops.ListSchedule(tx, l.key, end.internal(), dueMS, elements)
		for i := 0; i < len(elements) && err == nil; i++ {
			receipts = append(receipts, receiptOf(first.Plus(i)))
		}
		return err
	})
	return receipts, err
}

// ListInfo counts a list's elements. It may gain fields.
type ListInfo struct {
	Ready, Leased, Scheduled int64
	// NextDue is when the soonest lease or schedule ends, or the zero time.
	NextDue time.Time
}

// Info counts the list's elements. Like LINFO.
func (l List) Info() (info ListInfo, err error) {
	err = l.read(func(v *value.Value) {
		info.Ready = list.Of(v).Len()
		info.Leased, info.Scheduled = list.Of(v).Pending()
		if dueMS := list.Of(v).NextDueMS(); dueMS != 0 {
			info.NextDue = time.UnixMilli(dueMS)
		}
	})
	return info, err
}

// Leased returns the leased elements, soonest due first, from a snapshot as Range
// does. Like LLEASES.
func (l List) Leased() (iter.Seq[Lease], error) { return l.held(list.List.Leased) }

// Scheduled is like Leased for the scheduled elements, those that wait out the delay
// of a Nack included.
func (l List) Scheduled() (iter.Seq[Lease], error) { return l.held(list.List.Scheduled) }

func (l List) held(which func(list.List) iter.Seq[*list.Held]) (iter.Seq[Lease], error) {
	view, err := l.view()
	key := l.Key()
	return func(yield func(Lease) bool) {
		for h := range which(view) {
			if !yield(leaseOf(key, h)) {
				return
			}
		}
	}, err
}
