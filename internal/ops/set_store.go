package ops

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/set/query"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A SetFormula is an expression over keys.
type SetFormula struct {
	Expr query.Expr
	Keys [][]byte

	inherits inheritance
	event    string
}

// An inheritance says which of a member's deadlines in the sources it keeps when it
// is stored. The numbers are in the log.
type inheritance byte

const (
	inheritNone inheritance = iota
	inheritSoonest
	inheritLatest
)

// SetQuery returns the formula of an SQUERY.
func SetQuery(e query.Expr, keys [][]byte) SetFormula {
	return SetFormula{e, keys, inheritNone, "squerystore"}
}

// SetChain returns the formula of SINTERSTORE, SUNIONSTORE or SDIFFSTORE.
func SetChain(operator query.Operator, keys [][]byte) SetFormula {
	f := SetFormula{query.Chain(operator, len(keys)), keys, inheritSoonest, "sinterstore"}
	switch operator {
	case query.Either:
		f.inherits, f.event = inheritLatest, "sunionstore"
	case query.Except:
		f.event = "sdiffstore"
	}
	return f
}

// SetStore puts the value of a formula in place of whatever the destination held,
// and returns its size. The deadline is the key's; 0 is none. It logs the formula
// and not the result. Given relock, it steps aside for long work.
func SetStore(tx *keyspace.Tx, destination []byte, f SetFormula, deadline int64, relock keyspace.Relock) (int64, error) {
	sources, err := SetReadAll(tx, f.Keys)
	if err != nil {
		return 0, err
	}
	var v value.Value
	if limits := SetLimits(tx.Settings()); relock == nil || !f.isLong(sources) {
		f.evaluate(set.Of(&v), sources, limits)
	} else {
		SetViews(f.Keys, sources, set.Set.Clone)
		keys := append(slices.Clip(f.Keys), destination)
		unchanged, err := tx.StepAside(keys, relock, func() { f.evaluate(set.Of(&v), sources, limits) })
		if err != nil {
			return 0, err
		}
		if !unchanged {
			return SetStore(tx, destination, f, deadline, nil)
		}
	}
	count := set.Of(&v).Len()
	if count == 0 {
		Delete(tx, destination)
		return 0, nil
	}
	Place(tx, destination, value.Set, v, deadline, f.event)
	f.Expr.Encode(tx.Log(effectSetStore, destination).Int(deadline).Byte(byte(f.inherits)).List(f.Keys))
	return count, nil
}

// A formula is worth stepping aside for if its sources' members and bytes come to
// more than longFormulaSize, unless a small set drives it, and so keeps the result
// within briefFormulaMembers.
const (
	longFormulaSize     = 2 << 20
	briefFormulaMembers = 4 << 10
)

func (f SetFormula) isLong(sources []set.Set) bool {
	var size int64
	for _, source := range sources {
		size += source.Len() + source.SizeBytes()
	}
	return size > longFormulaSize && new(f.Expr.Plan(sources)).Bound() > briefFormulaMembers
}

// evaluate fills the empty set into with the formula's value.
func (f SetFormula) evaluate(into set.Set, sources []set.Set, limits set.Limits) {
	plan := f.Expr.Plan(sources)
	if into.Adopt(plan.All(), limits); f.inherits != inheritNone {
		f.inherits.apply(into, sources)
	}
}

func (rule inheritance) apply(heir set.Set, sources []set.Set) {
	var pacer pace.Pacer
	offer := func(member []byte, at int64) {
		if had := heir.Deadline(member); at != 0 && (had == 0 || (at > had) == (rule == inheritLatest)) {
			heir.SetDeadline(member, at)
		}
	}
	for _, source := range sources {
		if heir.Len() >= source.Expiring() {
			for member, at := range source.Deadlines {
				if pacer.Step(16); heir.Contains(member) {
					offer(member, at)
				}
			}
			continue
		}
		for member := range heir.Plain().All {
			pacer.Step(16)
			offer(member, source.Deadline(member))
		}
	}
}

func replaySetStore(tx *keyspace.Tx, key []byte, r *codec.Reader) (err error) {
	deadline, f := ReadDeadline(r), SetFormula{inherits: inheritance(r.Byte()), Keys: r.List()}
	if f.Expr = query.Decode(r, len(f.Keys)); f.inherits > inheritLatest {
		r.Failf("inheritance %d is unknown", f.inherits)
	}
	if r.Err() == nil {
		_, err = SetStore(tx, key, f, deadline, nil)
	}
	return err
}
