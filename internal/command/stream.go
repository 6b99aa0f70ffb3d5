package command

import (
	"bytes"
	"cmp"
	"math"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func streamCommands() Family {
	const trim = "<MAXLEN|MINID> [=|~] threshold [LIMIT count] " + referencesSyntax
	return Family{Group: "stream", Categories: category.Stream, Rows: []Command{
		{Name: "xadd", Arity: -5, Flags: Write | DenyOOM | Fast, Keys: oneKey(Updates), Run: streamAdd,
			Syntax: "key [NOMKSTREAM] [IDMPAUTO producer|IDMP producer token] [" + trim + "] *|id field value [field value ...]", Summary: "Adds an entry to a stream, and returns its ID."},
		{Name: "xtrim", Arity: -4, Flags: Write, Keys: oneKey(Deletes), Run: streamTrim, Syntax: "key " + trim, Summary: "Removes a stream's oldest entries."},
		{Name: "xdel", Arity: -3, Flags: Write | Fast, Keys: oneKey(Deletes), Run: streamDelete, Syntax: "key id [id ...]", Summary: "Removes entries from a stream."},
		{Name: "xlen", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey(Inspects), Run: streamLength, Syntax: "key", Summary: "Counts a stream's entries."},
		{Name: "xrange", Arity: -4, Flags: ReadOnly, Keys: oneKey(Reads), Run: streamRange(false), Syntax: "key start end [COUNT count]", Summary: "Returns the entries between two IDs."},
		{Name: "xrevrange", Arity: -4, Flags: ReadOnly, Keys: oneKey(Reads), Run: streamRange(true), Syntax: "key end start [COUNT count]", Summary: "Returns the entries between two IDs, newest first."},
		{Name: "xsetid", Arity: -3, Flags: Write | DenyOOM | Fast, Keys: oneKey(Updates), Run: streamSetID,
			Syntax: "key id [ENTRIESADDED count] [MAXDELETEDID id]", Summary: "Sets a stream's last ID and counters."},
	}}
}

const errStreamID = resp.Error("ERR Invalid stream ID specified as stream command argument")

func streamIDArg(arg []byte, missingSeq uint64) (stream.ID, error) {
	id, ok := stream.ParseID(arg, missingSeq)
	if !ok {
		return id, errStreamID
	}
	return id, nil
}

// looseStreamIDArg also takes - and + for the least and the greatest ID.
func looseStreamIDArg(arg []byte, missingSeq uint64) (stream.ID, error) {
	switch string(arg) {
	case "-":
		return stream.ID{}, nil
	case "+":
		return stream.MaxID, nil
	}
	return streamIDArg(arg, missingSeq)
}

// streamIDArgs appends to ids those that args start with, and returns the other args.
func streamIDArgs(ids []stream.ID, args [][]byte) (_ []stream.ID, rest [][]byte) {
	for ; len(args) > 0; args = args[1:] {
		id, ok := stream.ParseID(args[0], 0)
		if !ok {
			break
		}
		ids = append(ids, id)
	}
	return ids, args
}

// streamBoundArg reads the start or end of an interval, which ( makes exclusive.
func streamBoundArg(arg []byte, isEnd bool) (stream.ID, error) {
	missingSeq, inward, problem := uint64(0), stream.ID.Next, resp.Error("ERR invalid start ID for the interval")
	if isEnd {
		missingSeq, inward, problem = math.MaxUint64, stream.ID.Prev, "ERR invalid end ID for the interval"
	}
	arg, exclusive := bytes.CutPrefix(arg, []byte("("))
	if !exclusive {
		return looseStreamIDArg(arg, missingSeq)
	}
	id, err := streamIDArg(arg, missingSeq)
	id, ok := inward(id)
	if err == nil && !ok {
		err = problem
	}
	return id, err
}

func streamIntervalArgs(start, end []byte) (from, to stream.ID, err error) {
	if from, err = streamBoundArg(start, false); err == nil {
		to, err = streamBoundArg(end, true)
	}
	return from, to, err
}

// trimOptions are the options that XADD and XTRIM share.
type trimOptions struct {
	stream.Trim
	hasStrategy, hasLimit, hasReferences bool
}

// take reads the option that args start with, if there is one, and returns the rest.
func (o *trimOptions) take(args [][]byte) (rest [][]byte, taken bool, err error) {
	if refs, ok := referencesArg(args[0]); ok && !o.hasReferences {
		o.References, o.hasReferences = refs, true
		return args[1:], true, nil
	}
	if len(args) < 2 {
		return args, false, nil
	}
	if is(args[0], "limit") {
		if o.Limit, err = intArg(args[1]); o.Limit < 0 {
			err = resp.Error("ERR The LIMIT argument must be >= 0.")
		}
		o.hasLimit = true
		return args[2:], true, err
	}
	byID := is(args[0], "minid")
	if !byID && !is(args[0], "maxlen") {
		return args, false, nil
	}
	if o.hasStrategy {
		return nil, true, resp.Error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
	}
	if len(args) > 2 && (is(args[1], "~") || is(args[1], "=")) {
		o.Approximate, args = args[1][0] == '~', args[1:]
	}
	if o.hasStrategy, o.ByID = true, byID; byID {
		o.MinID, err = streamIDArg(args[1], 0)
	} else if o.MaxLen, err = intArg(args[1]); o.MaxLen < 0 {
		err = resp.Error("ERR The MAXLEN argument must be >= 0.")
	}
	return args[2:], true, err
}

// finish checks the options as a whole. Without a LIMIT, an approximate trim
// removes a hundred nodes' worth at most.
func (o *trimOptions) finish(c *Call, required bool) error {
	const nodesPerTrim, usualNodeEntries, mostNodeEntries = 100, 100, 10_000
	switch {
	case o.Limit > 0 && !o.hasStrategy:
		return resp.Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	case required && !o.hasStrategy:
		return resp.Error("ERR syntax error, XTRIM must be called with a trimming strategy")
	case c.Tx.Replaying(): // a server logs the exact trim that it made, but leaves LIMIT in
		o.Limit = 0
	case o.hasLimit && !o.Approximate:
		return resp.Error("ERR syntax error, LIMIT cannot be used without the special ~ option")
	case !o.hasLimit:
		o.Limit = nodesPerTrim * min(cmp.Or(c.Tx.Settings().StreamNodeMaxEntries, usualNodeEntries), mostNodeEntries)
	}
	return nil
}

func streamAddArgs(c *Call, a *ops.StreamAddition, args [][]byte) (err error) {
	var trim trimOptions
	for taken := true; taken && len(args) > 0; {
		switch {
		case len(args[0]) == 1: // the usual *
			taken = false
		case is(args[0], "nomkstream"):
			a.MustExist, args = true, args[1:]
		case is(args[0], "idmp") && len(args) > 2, is(args[0], "idmpauto") && len(args) > 1:
			args, err = takeToken(&a.Token, args)
		default:
			args, taken, err = trim.take(args)
		}
		if err != nil {
			return err
		}
	}
	if len(args) > 0 {
		if a.AutoID, a.Fields = is(args[0], "*"), args[1:]; !a.AutoID {
			var id []byte
			id, a.AutoSeq = bytes.CutSuffix(args[0], []byte("-*"))
			if a.ID, err = streamIDArg(id, 0); err != nil || a.AutoSeq && bytes.IndexByte(id, '-') >= 0 {
				return errStreamID
			}
			if a.Token.Producer != nil && !c.Tx.Replaying() { // Redis logs the ID that it chose
				return resp.Error("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs")
			}
		}
	}
	if err := trim.finish(c, false); err != nil {
		return err
	}
	switch a.Trim, a.Trims = trim.Trim, trim.hasStrategy; {
	case len(a.Fields) == 0 || len(a.Fields)%2 != 0:
		return session.WrongArity("xadd")
	case !a.AutoID && !a.AutoSeq && a.ID == stream.ID{}:
		return resp.Error("ERR The ID specified in XADD must be greater than 0-0")
	case a.Token.Producer != nil && a.Token.Text == nil:
		a.Token.Text = stream.TokenOf(a.Fields)
	}
	return nil
}

func streamAdd(c *Call, args [][]byte) error {
	var addition ops.StreamAddition
	if err := streamAddArgs(c, &addition, args[2:]); err != nil {
		return err
	}
	switch id, err := ops.StreamAdd(c.Tx, args[1], &addition); {
	case err != nil:
		return err
	case id == stream.ID{}:
		c.Out.Null()
	default:
		writeStreamID(&c.Out, id)
	}
	return nil
}

func streamTrim(c *Call, args [][]byte) (err error) {
	var trim trimOptions
	for rest, taken := args[2:], false; len(rest) > 0; {
		if rest, taken, err = trim.take(rest); err != nil {
			return err
		} else if !taken {
			return errSyntax
		}
	}
	if err := trim.finish(c, true); err != nil {
		return err
	}
	return c.ReplyInt(ops.StreamTrim(c.Tx, args[1], trim.Trim))
}

func streamDelete(c *Call, args [][]byte) error {
	k, err := c.Tx.Write(args[1], value.Stream)
	if k == nil {
		return c.ReplyInt(0, err)
	}
	ids, rest := streamIDArgs(make([]stream.ID, 0, 16), args[2:])
	if len(rest) > 0 {
		return errStreamID
	}
	return c.ReplyInt(ops.StreamDelete(c.Tx, k, ids), nil)
}

func streamLength(c *Call, args [][]byte) error {
	st, err := ops.StreamRead(c.Tx, args[1])
	if st == nil {
		return c.ReplyInt(0, err)
	}
	return c.ReplyInt(st.Len(), nil)
}

func streamRange(reverse bool) handler {
	return func(c *Call, args [][]byte) error {
		start, end, count := args[2], args[3], int64(math.MaxInt64)
		if reverse {
			start, end = end, start
		}
		from, to, err := streamIntervalArgs(start, end)
		for rest := args[4:]; len(rest) > 0 && err == nil; rest = rest[2:] {
			if len(rest) < 2 || !is(rest[0], "count") {
				return errSyntax
			}
			count, err = intArg(rest[1])
		}
		if err != nil {
			return err
		}
		switch st, err := ops.StreamRead(c.Tx, args[1]); {
		case err != nil:
			return err
		case st == nil:
			c.Out.Array(0)
		case count <= 0:
			c.Out.NullArray()
		default:
			replyEntries(c, entryList{from: st, run: st.Range(from, to, count, reverse)})
		}
		return nil
	}
}

func streamSetID(c *Call, args [][]byte) (err error) {
	history := stream.History{EntriesAdded: -1}
	history.LastID, err = streamIDArg(args[2], 0)
	for rest := args[3:]; len(rest) > 0 && err == nil; rest = rest[2:] {
		switch {
		case len(rest) > 1 && is(rest[0], "entriesadded"):
			if history.EntriesAdded, err = intArg(rest[1]); history.EntriesAdded < 0 {
				err = resp.Error("ERR entries_added must be positive")
			}
		case len(rest) > 1 && is(rest[0], "maxdeletedid"):
			if history.MaxDeletedID, err = streamIDArg(rest[1], 0); err == nil && history.LastID.Less(history.MaxDeletedID) {
				err = resp.Error("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
			}
		default:
			return errSyntax
		}
	}
	if err != nil {
		return err
	}
	return c.ReplyOK(ops.StreamSetHistory(c.Tx, args[1], history))
}
