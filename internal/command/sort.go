package command

import (
	"bytes"
	"slices"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/value"
)

func init() {
	const syntax = "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA]"
	keys := Keys{First: 1, Last: 1, Step: 1, Unnamed: sortFollowsPatterns}
	storing := keys
	storing.Find = func(args [][]byte) [][]byte {
		if o, _ := sortArgs(args[2:], true); o.storing {
			return [][]byte{o.destination}
		}
		return nil
	}
	register("generic", []Command{
		{Name: "sort", Arity: -2, Flags: Write | DenyOOM, Keys: storing, run: sortElements(true), Syntax: syntax + " [STORE destination]", Summary: "Sorts a list, a set or a sorted set, and returns or stores the result."},
		{Name: "sort_ro", Arity: -2, Flags: ReadOnly, Keys: keys, run: sortElements(false), Syntax: syntax, Summary: "Sorts a list, a set or a sorted set."},
	})
}

func hasStar(pattern []byte) bool { return bytes.IndexByte(pattern, '*') >= 0 }

// sortFollowsPatterns reports whether a SORT may read keys that it does not name.
func sortFollowsPatterns(args [][]byte) bool { return slices.ContainsFunc(args[2:], hasStar) }

type sortOptions struct {
	ops.Sort
	storing     bool
	destination []byte
}

func sortArgs(rest [][]byte, mayStore bool) (o sortOptions, err error) {
	for o.Count = -1; len(rest) > 0 && err == nil; {
		taken := 2
		switch word := rest[0]; {
		case is(word, "asc"), is(word, "desc"):
			o.Descending, taken = is(word, "desc"), 1
		case is(word, "alpha"):
			o.Alpha, taken = true, 1
		case len(rest) > 2 && is(word, "limit"):
			if o.Offset, err = intArg(rest[1]); err == nil {
				o.Count, err = intArg(rest[2])
			}
			taken = 3
		case len(rest) > 1 && mayStore && is(word, "store"):
			o.storing, o.destination = true, rest[1]
		case len(rest) > 1 && is(word, "by"):
			o.By, o.Unsorted = rest[1], o.Unsorted || !hasStar(rest[1])
		case len(rest) > 1 && is(word, "get"):
			o.Gets = append(o.Gets, rest[1])
		default:
			return o, errSyntax
		}
		rest = rest[taken:]
	}
	return o, err
}

func sortElements(mayStore bool) handler {
	return func(s *Session, args [][]byte) error {
		o, err := sortArgs(args[2:], mayStore)
		if err != nil {
			return err
		}
		kind, source := value.ZSet, &nothing
		if k, _ := s.tx.Read(args[1], value.None); k != nil {
			kind, source = k.Kind(), &k.Value
		}
		if kind != value.List && kind != value.Set && kind != value.ZSet {
			return keyspace.ErrWrongType
		}
		if o.Unsorted && kind == value.Set && (o.storing || s.inScript) { // these must not depend on a set's order
			o.Unsorted, o.Alpha, o.By = false, true, nil
		}
		length := ops.SortLen(kind, source)
		if from, to := o.Window(length); len(o.Gets) > 1 {
			if err := s.checkReplySize((to-from)*int64(len(o.Gets)), 0); err != nil {
				return err
			}
		}
		if length > streamElements && !o.storing && !sortFollowsPatterns(args) {
			view := source.Clone()
			s.stream(view.SizeBytes(), func(w *resp.Writer) {
				if elements, err := o.Run(nil, kind, &view); err != nil {
					w.Error(err.Error())
				} else {
					writeSorted(w, elements)
				}
			})
			return nil
		}
		elements, err := o.Run(s.tx, kind, source)
		if err == nil && len(o.Gets) > 0 {
			err = s.checkReplySize(1, int64(sizeOf(elements)))
		}
		switch {
		case err != nil:
			return err
		case o.storing:
			return s.replyInt(ops.SortStore(s.tx, o.destination, elements))
		}
		writeSorted(&s.out, elements)
		return nil
	}
}

func writeSorted(w *resp.Writer, elements [][]byte) {
	w.Array(int64(len(elements)))
	for _, element := range elements {
		if bulkOrNull(w, element, element != nil); w.Abandoned() {
			return
		}
	}
}
