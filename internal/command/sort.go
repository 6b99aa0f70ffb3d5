package command

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/slot"
)

func sortCommands() Family {
	const syntax = "key [BY pattern] [LIMIT offset count] [GET pattern ...] [ASC|DESC] [ALPHA]"
	keys := oneKey(Reads).And(foundKeys(nil, Reads)) // the second stands for those of the patterns
	return Family{Group: "generic", Rows: []Command{
		{Name: "sort", Arity: -2, Flags: Write | DenyOOM, Keys: keys.And(foundKeys(sortDestination, Overwrites)), Unnamed: sortFollowsPatterns, Categories: category.Set | category.SortedSet | category.List | category.Dangerous, Run: sortElements(true), Syntax: syntax + " [STORE destination]", Summary: "Sorts a list, a set or a sorted set, and returns or stores the result."},
		{Name: "sort_ro", Arity: -2, Flags: ReadOnly, Keys: keys, Unnamed: sortFollowsPatterns, Categories: category.Set | category.SortedSet | category.List | category.Dangerous, Run: sortElements(false), Syntax: syntax, Summary: "Sorts a list, a set or a sorted set."},
	}}
}

func sortDestination(args [][]byte) [][]byte {
	if o, _ := sortArgs(args[2:], true); o.storing {
		return [][]byte{o.destination}
	}
	return nil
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

// checkRights refuses patterns to a user who may not read every key.
func (o *sortOptions) checkRights(c *Call, args [][]byte) error {
	option := "GET"
	if hasStar(o.By) {
		option = "BY"
	} else if len(o.Gets) == 0 {
		return nil
	}
	if c.MayReadEveryKey(args) {
		return nil
	}
	return resp.Errorf("ERR %s option of SORT denied due to insufficient ACL permissions.", option)
}

// checkSlots refuses patterns that may lead out of the key's slot, in a cluster.
func (o *sortOptions) checkSlots(c *Call, key []byte) error {
	strays := func(pattern []byte) bool {
		s, fixed := slot.OfPattern(pattern)
		return hasStar(pattern) && (!fixed || s != slot.Of(key))
	}
	const denied = "ERR %s option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots."
	switch {
	case !c.Tx.Settings().ClusterEnabled:
	case strays(o.By):
		return resp.Errorf(denied, "BY")
	case slices.ContainsFunc(o.Gets, strays):
		return resp.Errorf(denied, "GET")
	}
	return nil
}

// A sortJob is a SORT with its source looked up.
type sortJob struct {
	sortOptions
	kind   value.Kind
	source value.Value
	// apart is how many elements it can sort with nothing locked: none, if it follows patterns.
	apart int64
}

func newSortJob(c *Call, args [][]byte, o sortOptions) (*sortJob, error) {
	j := &sortJob{sortOptions: o, kind: value.ZSet}
	if k, _ := c.Tx.Read(args[1], value.None); k != nil {
		j.kind, j.source = k.Kind(), k.Value
	}
	if j.kind != value.List && j.kind != value.Set && j.kind != value.ZSet {
		return nil, keyspace.ErrWrongType
	}
	if j.Unsorted && j.kind == value.Set && (j.storing || c.InScript()) { // these must not depend on a set's order
		j.Unsorted, j.Alpha, j.By = false, true, nil
	}
	length := ops.SortLen(j.kind, &j.source)
	if !sortFollowsPatterns(args) {
		j.apart = length
	}
	if from, to := j.Window(length); len(j.Gets) > 1 {
		return j, c.CheckReplySize((to-from)*int64(len(j.Gets)), 0)
	}
	return j, nil
}

// run needs the locks only if the job follows patterns.
func (j *sortJob) run(c *Call) ([][]byte, error) {
	elements, err := j.Run(c.Tx, j.kind, &j.source)
	if err == nil && len(j.Gets) > 0 {
		err = c.CheckReplySize(1, int64(session.SizeOf(elements)))
	}
	return elements, err
}

func sortElements(mayStore bool) handler {
	return func(c *Call, args [][]byte) error {
		o, err := sortArgs(args[2:], mayStore)
		if err != nil {
			return err
		}
		if err := cmp.Or(o.checkSlots(c, args[1]), o.checkRights(c, args)); err != nil {
			return err
		}
		if o.storing {
			return sortAndStore(c, args, o)
		}
		j, err := newSortJob(c, args, o)
		if err != nil {
			return err
		}
		if j.apart > session.StreamElements {
			j.source = j.source.Clone()
			c.Stream(j.source.SizeBytes(), func(w *resp.Writer) {
				if elements, err := j.run(c); err != nil {
					w.Error(err.Error())
				} else {
					writeSorted(w, elements)
				}
			})
			return nil
		}
		elements, err := j.run(c)
		if err == nil {
			writeSorted(&c.Out, elements)
		}
		return err
	}
}

func sortAndStore(c *Call, args [][]byte, o sortOptions) error {
	return storeDerived(c, args, func() (derivation, error) {
		j, err := newSortJob(c, args, o)
		if err != nil {
			return derivation{}, err
		}
		limits := ops.ListLimits(c.Tx.Settings())
		return derivation{
			destination: o.destination, kind: value.List, event: "sortstore", keys: args[1:2], sources: []*value.Value{&j.source}, elements: j.apart,
			work: func() (v value.Value, err error) {
				elements, err := j.run(c)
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
