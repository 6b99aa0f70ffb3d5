package command

import (
	"bytes"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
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

// A sortJob is a SORT with its source looked up.
type sortJob struct {
	sortOptions
	kind   value.Kind
	source value.Value
	// apart is how many elements it can sort with nothing locked: none, if it follows patterns.
	apart int64
}

func (s *Session) newSortJob(args [][]byte, o sortOptions) (*sortJob, error) {
	j := &sortJob{sortOptions: o, kind: value.ZSet}
	if k, _ := s.tx.Read(args[1], value.None); k != nil {
		j.kind, j.source = k.Kind(), k.Value
	}
	if j.kind != value.List && j.kind != value.Set && j.kind != value.ZSet {
		return nil, keyspace.ErrWrongType
	}
	if j.Unsorted && j.kind == value.Set && (j.storing || s.inScript) { // these must not depend on a set's order
		j.Unsorted, j.Alpha, j.By = false, true, nil
	}
	length := ops.SortLen(j.kind, &j.source)
	if !sortFollowsPatterns(args) {
		j.apart = length
	}
	if from, to := j.Window(length); len(j.Gets) > 1 {
		return j, s.checkReplySize((to-from)*int64(len(j.Gets)), 0)
	}
	return j, nil
}

// run needs the locks only if the job follows patterns.
func (j *sortJob) run(s *Session) ([][]byte, error) {
	elements, err := j.Run(s.tx, j.kind, &j.source)
	if err == nil && len(j.Gets) > 0 {
		err = s.checkReplySize(1, int64(sizeOf(elements)))
	}
	return elements, err
}

func sortElements(mayStore bool) handler {
	return func(s *Session, args [][]byte) error {
		o, err := sortArgs(args[2:], mayStore)
		if err != nil {
			return err
		}
		if o.storing {
			return s.sortAndStore(args, o)
		}
		j, err := s.newSortJob(args, o)
		if err != nil {
			return err
		}
		if j.apart > streamElements {
			j.source = j.source.Clone()
			s.stream(j.source.SizeBytes(), func(w *resp.Writer) {
				if elements, err := j.run(s); err != nil {
					w.Error(err.Error())
				} else {
					writeSorted(w, elements)
				}
			})
			return nil
		}
		elements, err := j.run(s)
		if err == nil {
			writeSorted(&s.out, elements)
		}
		return err
	}
}

func (s *Session) sortAndStore(args [][]byte, o sortOptions) error {
	return s.storeDerived(args, func() (derivation, error) {
		j, err := s.newSortJob(args, o)
		if err != nil {
			return derivation{}, err
		}
		limits := ops.ListLimits(s.tx.Settings())
		return derivation{
			destination: o.destination, kind: value.List, event: "sortstore", keys: args[1:2], sources: []*value.Value{&j.source}, elements: j.apart,
			work: func() (v value.Value, err error) {
				elements, err := j.run(s)
				if err == nil {
					v = ops.ListOf(elements, limits)
				}
				return v, err
			},
		}, nil
	})
}

func writeSorted(w *resp.Writer, elements [][]byte) {
	w.Array(int64(len(elements)))
	for _, element := range elements {
		if bulkOrNull(w, element, element != nil); w.Abandoned() {
			return
		}
	}
}
