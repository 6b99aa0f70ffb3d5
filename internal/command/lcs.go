package command

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/resp"
)

func lcsCommands() Family {
	return Family{Group: "string", Categories: category.String, Rows: []Command{
		{Name: "lcs", Arity: -3, Flags: ReadOnly, Keys: Keys{{First: 1, Last: 2, Step: 1, Mode: Reads}}, Run: lcs, Syntax: "key key [LEN] [IDX] [MINMATCHLEN n] [WITHMATCHLEN]", Summary: "Finds the longest common subsequence of two strings."},
	}}
}

type lcsOptions struct {
	length, indexes, matchLengths bool
	shortest                      int64
}

func lcsArgs(rest [][]byte) (o lcsOptions, err error) {
	for ; len(rest) > 0 && err == nil; rest = rest[1:] {
		switch {
		case is(rest[0], "len"):
			o.length = true
		case is(rest[0], "idx"):
			o.indexes = true
		case is(rest[0], "withmatchlen"):
			o.matchLengths = true
		case is(rest[0], "minmatchlen") && len(rest) > 1:
			rest = rest[1:]
			o.shortest, err = intArg(rest[0])
		default:
			err = errSyntax
		}
	}
	if err == nil && o.length && o.indexes {
		err = resp.Error("ERR If you want both the length and indexes, please just use IDX.")
	}
	return o, err
}

func lcs(c *Call, args [][]byte) error {
	first, firstErr := readOrEmpty(c, args[1], value.String)
	second, secondErr := readOrEmpty(c, args[2], value.String)
	if firstErr != nil || secondErr != nil {
		return resp.Error("ERR The specified keys must contain string values")
	}
	o, err := lcsArgs(args[3:])
	if err != nil {
		return err
	}
	if str.CommonTableBytes(str.Of(first).Len(), str.Of(second).Len()) > c.Tx.Settings().MaxBulkBytes {
		return resp.Error("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len")
	}
	a, b := first.Clone(), second.Clone()
	c.Stream(a.SizeBytes()+b.SizeBytes(), func(w *resp.Writer) {
		switch common, matches := str.LongestCommon(str.Of(&a).Bytes(), str.Of(&b).Bytes()); {
		case o.length:
			w.Int(int64(len(common)))
		case o.indexes:
			o.writeMatches(w, matches, len(common))
		default:
			w.Bulk(common)
		}
	})
	return nil
}

func (o lcsOptions) writeMatches(w *resp.Writer, matches []str.Match, length int) {
	matches = slices.DeleteFunc(matches, func(m str.Match) bool { return int64(m.Length) < o.shortest })
	w.Map(2)
	w.String("matches")
	w.Array(int64(len(matches)))
	for _, m := range matches {
		if o.matchLengths {
			w.Array(3)
		} else {
			w.Array(2)
		}
		for _, start := range []int{m.A, m.B} {
			w.Array(2)
			w.Int(int64(start))
			w.Int(int64(start + m.Length - 1))
		}
		if o.matchLengths {
			w.Int(int64(m.Length))
		}
	}
	w.String("len")
	w.Int(int64(length))
}
