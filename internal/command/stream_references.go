package command

import (
	"cmp"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

const referencesSyntax = "[KEEPREF|DELREF|ACKED]"

// streamReferenceCommands take entries out of pending lists, or out of consumers' hands.
func streamReferenceCommands() Family {
	const ids = " IDS n id [id ...]"
	return Family{Group: "stream", Categories: category.Stream, Rows: []Command{
		{Name: "xdelex", Arity: -5, Flags: Write | Fast, Keys: oneKey(Deletes), Run: streamRemove,
			Syntax: "key " + referencesSyntax + ids, Summary: "Removes entries from a stream, with regard to its groups."},
		{Name: "xackdel", Arity: -6, Flags: Write | Fast, Keys: oneKey(Updates | Deletes), Run: groupAckAndRemove,
			Syntax: "key group " + referencesSyntax + ids, Summary: "Acknowledges entries and removes them from the stream."},
		{Name: "xnack", Arity: -7, Flags: Write | Fast, Keys: oneKey(Updates), Run: groupRelease,
			Syntax: "key group SILENT|FAIL|FATAL" + ids + " [RETRYCOUNT count] [FORCE]", Summary: "Gives pending entries back, for any consumer to claim at once."},
	}}
}

func referencesArg(arg []byte) (refs stream.References, ok bool) {
	switch {
	case is(arg, "delref"):
		return stream.DeleteReferences, true
	case is(arg, "acked"):
		return stream.OnlyAcknowledged, true
	}
	return stream.KeepReferences, is(arg, "keepref")
}

// takeIDs reads IDS and what it counts, and returns the arguments from the last of those on.
func takeIDs(args [][]byte, most int64, badCount, tooFew resp.Error) (words, rest [][]byte, err error) {
	count, err := rangeArg(args[1], 1, most, badCount)
	if err != nil {
		return nil, args, err
	} else if count > int64(len(args)-2) {
		return nil, args, tooFew
	}
	return args[2 : 2+count], args[1+count:], nil
}

func onlyStreamIDArgs(words [][]byte) ([]stream.ID, error) {
	ids, rest := streamIDArgs(make([]stream.ID, 0, len(words)), words)
	if len(rest) > 0 {
		return nil, errStreamID
	}
	return ids, nil
}

// removalArgs reads the options of XDELEX or XACKDEL. The IDs are left as words.
func removalArgs(rest [][]byte) (refs stream.References, words [][]byte, err error) {
	for hasRefs := false; len(rest) > 0 && err == nil; rest = rest[1:] {
		switch choice, isChoice := referencesArg(rest[0]); {
		case isChoice && !hasRefs:
			refs, hasRefs = choice, true
		case is(rest[0], "ids") && len(rest) > 1:
			words, rest, err = takeIDs(rest, math.MaxInt64, "ERR Number of IDs must be a positive integer", "ERR The `numids` parameter must match the number of arguments")
		default:
			err = errSyntax
		}
	}
	if err == nil && words == nil {
		err = resp.Error("ERR IDS option is required")
	}
	return refs, words, err
}

func replyAllMissing(c *Call, count int) error {
	return replyOutcomes(c, slices.Repeat([]int64{ops.EntryMissing}, count), nil)
}

func streamRemove(c *Call, args [][]byte) error {
	k, typeErr := c.Tx.Write(args[1], value.Stream)
	refs, words, err := removalArgs(args[2:])
	if err := cmp.Or(typeErr, err); err != nil {
		return err
	} else if k == nil {
		return replyAllMissing(c, len(words))
	}
	ids, err := onlyStreamIDArgs(words)
	if err != nil {
		return err
	}
	return replyOutcomes(c, ops.StreamRemove(c.Tx, k, ids, refs), nil)
}

func groupAckAndRemove(c *Call, args [][]byte) error {
	refs, words, err := removalArgs(args[3:])
	if err != nil {
		return typeBefore(c, args[1], value.Stream, err)
	}
	g, err := ops.OpenGroup(c.Tx, args[1], args[2])
	if isMissingGroup(err) {
		return replyAllMissing(c, len(words))
	}
	ids, idErr := onlyStreamIDArgs(words)
	if err := cmp.Or(err, idErr); err != nil {
		return err
	}
	return replyOutcomes(c, g.Remove(ids, refs), nil)
}

// releaseArgs reads what follows the group in XNACK.
func releaseArgs(rest [][]byte) (terms ops.Release, ids []stream.ID, err error) {
	switch terms.Count = -1; {
	case is(rest[0], "silent"):
		terms.Change = -1
	case is(rest[0], "fatal"):
		terms.Count = math.MaxInt64
	case !is(rest[0], "fail"):
		return terms, nil, resp.Error("ERR mode must be SILENT, FAIL, or FATAL")
	}
	var words [][]byte
	for rest = rest[1:]; len(rest) > 0 && err == nil; rest = rest[1:] {
		switch {
		case is(rest[0], "force"):
			terms.Force = true
		case is(rest[0], "ids") && len(rest) > 1:
			words, rest, err = takeIDs(rest, math.MaxInt32, "ERR numids must be a positive integer", "ERR number of IDs doesn't match numids")
		case is(rest[0], "retrycount") && len(rest) > 1:
			rest = rest[1:]
			if terms.Count, err = intArg(rest[0]); terms.Count < 0 {
				err = resp.Error("ERR Invalid RETRYCOUNT value, must be >= 0")
			}
		default:
			err = resp.Errorf("ERR Unrecognized XNACK option '%s'", echoed(rest[0]))
		}
	}
	if err != nil {
		return terms, nil, err
	} else if words == nil {
		return terms, nil, resp.Error("ERR syntax error, expected IDS keyword")
	}
	ids, err = onlyStreamIDArgs(words)
	return terms, ids, err
}

func groupRelease(c *Call, args [][]byte) error {
	g, err := groupToClaimIn(c, args)
	if err != nil {
		return err
	}
	terms, ids, err := releaseArgs(args[3:])
	if err != nil {
		return err
	}
	return c.ReplyInt(g.Release(terms, ids), nil)
}
