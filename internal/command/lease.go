package command

import (
	"errors"
	"math"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

// Leasing and settling are allowed past maxmemory, since they are how a queue drains.
func leaseCommands() Family {
	const settle, receipts = Write | Fast | Extension, "receipt [receipt ...]"
	const terms = "numkeys key [key ...] LEFT|RIGHT lease-ms [COUNT count] [DEAD deadkey tries|DEADLOG streamkey tries]"
	return Family{Group: "list", Categories: category.List, Rows: []Command{
		{Name: "llease", Arity: -5, Flags: Write | Extension, Keys: leaseKeys(1), Run: listLease(1), Syntax: terms, Summary: "Takes elements that come back unless they are acknowledged in time."},
		{Name: "bllease", Arity: -6, Flags: Write | Blocking | Extension, Keys: leaseKeys(2), Run: listLease(2), Syntax: "timeout " + terms, Summary: "Leases elements, or waits for one."},
		{Name: "lack", Arity: -3, Flags: settle, Keys: oneKey(Deletes), Run: listAck, Syntax: "key " + receipts, Summary: "Removes leased or scheduled elements for good."},
		{Name: "lrelease", Arity: -3, Flags: settle, Keys: oneKey(Updates), Run: listRelease, Syntax: "key " + receipts, Summary: "Gives leased elements back without counting the try."},
		{Name: "lrenew", Arity: -4, Flags: settle, Keys: oneKey(Updates), Run: listRenew, Syntax: "key lease-ms " + receipts, Summary: "Makes leases run for a new time from now."},
		{Name: "lschedule", Arity: -6, Flags: Write | DenyOOM | Fast | Extension, Keys: oneKey(Inserts), Run: listSchedule, Syntax: "key LEFT|RIGHT PX ms|PXAT unix-ms element [element ...]", Summary: "Pushes elements at a later time."},
		{Name: "linfo", Arity: 2, Flags: ReadOnly | Fast | Extension, Keys: oneKey(Inspects), Run: listInfo, Syntax: "key", Summary: "Counts a list's ready, leased and scheduled elements."},
		{Name: "lleases", Arity: -2, Flags: ReadOnly | Extension, Keys: oneKey(Reads), Run: listLeases, Syntax: "key [SCHEDULED] [COUNT count]", Summary: "Returns a list's leased or scheduled elements."},
	}}
}

const (
	errLeaseCount   = resp.Error("ERR COUNT must be a positive integer")
	errLeaseEnd     = resp.Error("ERR syntax error: the end must be LEFT or RIGHT")
	errLeaseSources = resp.Error("ERR syntax error: numkeys keys must be followed by LEFT or RIGHT, and lease-ms")
)

// leaseTimeArg reads milliseconds, from low up.
func leaseTimeArg(name string, arg []byte, low int64) (int64, error) {
	ms, ok := resp.ParseInt(arg)
	if !ok || ms < low || ms > ops.MaxLeaseMS {
		return 0, resp.Errorf("ERR %s must be an integer from %d to %d", name, low, ops.MaxLeaseMS)
	}
	return ms, nil
}

func badLeaseOption(option []byte) error {
	return resp.Errorf("ERR syntax error: option '%s' is unknown, repeated or incomplete", echoed(option))
}

// leaseArgs reads LLEASE's arguments from numkeys on. dead is the dead-letter key
// as a slice of args, or nil.
func leaseArgs(args [][]byte) (sources, dead [][]byte, r ops.LeaseRequest, err error) {
	sources, end, rest, err := listSourcesArgs(args)
	if err == nil && len(rest) == 0 || errors.Is(err, errSyntax) {
		err = errLeaseSources
	}
	if err != nil {
		return nil, nil, r, err
	}
	r.End = end
	r.LeaseMS, err = leaseTimeArg("lease-ms", rest[0], 1)
	for rest = rest[1:]; len(rest) > 0 && err == nil; {
		switch {
		case is(rest[0], "count") && len(rest) >= 2 && r.Count == 0:
			r.Count, err = rangeArg(rest[1], 1, math.MaxInt64, errLeaseCount)
			rest = rest[2:]
		case (is(rest[0], "dead") || is(rest[0], "deadlog")) && len(rest) >= 3 && dead == nil:
			r.MaxTries, err = rangeArg(rest[2], 1, math.MaxInt64, resp.Error("ERR tries must be a positive integer"))
			r.DeadKey, r.DeadLog, dead, rest = rest[1], is(rest[0], "deadlog"), rest[1:2], rest[3:]
		default:
			err = badLeaseOption(rest[0])
		}
	}
	r.Count = max(r.Count, 1)
	return sources, dead, r, err
}

func leaseKeys(countAt int) Keys {
	return countedKeys(countAt, Reads|Deletes).And(foundKeys(func(args [][]byte) [][]byte {
		if len(args) < countAt+7 { // too few for DEAD
			return nil
		}
		_, dead, _, _ := leaseArgs(args[countAt:])
		return dead
	}, Inserts))
}

// listLease is LLEASE or, if a timeout comes before the count of keys, BLLEASE.
func listLease(countAt int) handler {
	return func(c *Call, args [][]byte) error {
		sources, dead, request, err := leaseArgs(args[countAt:])
		var timeoutMS int64
		if err == nil && countAt > 1 {
			timeoutMS, err = timeoutArg(c, args[1])
		}
		if err == nil {
			err = request.Check(c.Tx, sources)
		}
		if err != nil {
			return err
		}
		for _, key := range sources {
			if leased, err := tryLease(c.Tx, key, &request, &c.Out); leased || err != nil {
				return err
			}
		}
		if countAt == 1 {
			c.Out.NullArray()
		} else {
			awaitLease(c, sources, dead, request, timeoutMS)
		}
		return nil
	}
}

func awaitLease(c *Call, sources, dead [][]byte, request ops.LeaseRequest, timeoutMS int64) {
	c.Wait(session.Wait{Keys: sources, Others: dead, Kind: value.List, TimeoutMS: timeoutMS,
		Try: func(tx *keyspace.Tx, key []byte, w *resp.Writer) (bool, error) { return tryLease(tx, key, &request, w) }})
}

func tryLease(tx *keyspace.Tx, key []byte, request *ops.LeaseRequest, w *resp.Writer) (bool, error) {
	var one [1]list.Held
	batch, err := ops.ListLease(tx, one[:0], key, request)
	if len(batch) == 0 {
		return false, err
	}
	w.Array(2)
	w.Bulk(key)
	w.Array(int64(len(batch)))
	for i := range batch {
		w.Array(3)
		writeHeld(w, &batch[i])
	}
	return true, nil
}

func writeReceipt(w *resp.Writer, receipt list.Receipt) {
	text := receipt.Text()
	w.Bulk(text[:])
}

func writeHeld(w *resp.Writer, h *list.Held) {
	writeReceipt(w, h.Receipt)
	w.Bulk(h.Element)
	w.Int(int64(h.Tries))
}

// receiptBuffer is room on the stack for the receipts of a usual command.
type receiptBuffer [8]list.Receipt

func (b *receiptBuffer) parse(texts [][]byte) []list.Receipt {
	receipts := b[:0]
	for _, text := range texts {
		receipts = append(receipts, list.ParseReceipt(text))
	}
	return receipts
}

// replySettled replies with 1 for each receipt that an operation did not zero.
func replySettled(c *Call, receipts []list.Receipt, err error) error {
	if err == nil {
		c.Out.Array(int64(len(receipts)))
		for _, receipt := range receipts {
			c.Out.Flag(receipt != list.Receipt{})
		}
	}
	return err
}

func listAck(c *Call, args [][]byte) error {
	receipts := new(receiptBuffer).parse(args[2:])
	return replySettled(c, receipts, ops.ListAck(c.Tx, args[1], receipts))
}

func listRelease(c *Call, args [][]byte) error {
	receipts := new(receiptBuffer).parse(args[2:])
	return replySettled(c, receipts, ops.ListRelease(c.Tx, args[1], receipts))
}

func listRenew(c *Call, args [][]byte) error {
	leaseMS, err := leaseTimeArg("lease-ms", args[2], 1)
	if err != nil {
		return err
	}
	receipts := new(receiptBuffer).parse(args[3:])
	return replySettled(c, receipts, ops.ListRenew(c.Tx, args[1], c.Tx.Now()+leaseMS, receipts))
}

// dueArgs reads PX or PXAT and its number, as a time in Unix milliseconds.
func dueArgs(c *Call, unit, number []byte) (dueMS int64, err error) {
	switch {
	case is(unit, "px"):
		dueMS, err = leaseTimeArg("PX", number, 0)
		return dueMS + c.Tx.Now(), err
	case is(unit, "pxat"):
		return leaseTimeArg("PXAT", number, -ops.MaxLeaseMS)
	}
	return 0, resp.Error("ERR syntax error: the time must follow PX or PXAT")
}

func listSchedule(c *Call, args [][]byte) error {
	end, err := listEndArg(args[2])
	if err != nil {
		return errLeaseEnd
	}
	dueMS, err := dueArgs(c, args[3], args[4])
	if err != nil {
		return err
	}
	elements := args[5:]
	first, err := ops.ListSchedule(c.Tx, args[1], end, dueMS, elements)
	if err == nil {
		c.Out.Array(int64(len(elements)))
		for i := range elements {
			writeReceipt(&c.Out, first.Plus(i))
		}
	}
	return err
}

func listInfo(c *Call, args [][]byte) error {
	v, err := readList(c.Tx, args[1])
	if err != nil {
		return err
	}
	l := list.Of(v)
	leased, scheduled := l.Pending()
	nextDueMS := l.NextDueMS()
	if nextDueMS == 0 {
		nextDueMS = -1
	}
	c.Out.Map(4)
	for _, field := range [...]struct {
		name string
		n    int64
	}{{"ready", l.Len()}, {"leased", leased}, {"scheduled", scheduled}, {"next-due", nextDueMS}} {
		c.Out.String(field.name)
		c.Out.Int(field.n)
	}
	return nil
}

// defaultLeasesCount is how many elements LLEASES returns unless told.
const defaultLeasesCount = 100

func listLeases(c *Call, args [][]byte) (err error) {
	count, wantScheduled := int64(defaultLeasesCount), false
	for rest := args[2:]; len(rest) > 0; rest = rest[1:] {
		switch {
		case is(rest[0], "scheduled"):
			wantScheduled = true
		case is(rest[0], "count") && len(rest) > 1:
			rest = rest[1:]
			if count, err = rangeArg(rest[0], 1, math.MaxInt64, errLeaseCount); err != nil {
				return err
			}
		default:
			return badLeaseOption(rest[0])
		}
	}
	v, err := readList(c.Tx, args[1])
	if err != nil {
		return err
	}
	view, now := v.Clone(), c.Tx.Now()
	l := list.Of(&view)
	available, scheduled := l.Pending()
	all := l.Leased()
	if wantScheduled {
		available, all = scheduled, l.Scheduled()
	}
	count = min(count, available)
	c.Out.Array(count)
	c.Stream(view.SizeBytes(), func(w *resp.Writer) {
		for h := range all {
			if count--; count < 0 || w.Abandoned() {
				return
			}
			w.Array(4)
			writeHeld(w, h)
			w.Int(h.DueMS - now)
		}
	})
	return nil
}
