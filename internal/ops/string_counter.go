package ops

import (
	"math"
	"math/big"
	"strconv"

	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

// A Step is an addition to a counter that must end from Low to High.
type Step[N int64 | *big.Float] struct {
	By, Low, High N
	// Saturate stops at a bound. Without it, a step that would end outside does nothing.
	Saturate bool
}

// A Renewal is what a step that is taken does to its key's deadline.
type Renewal struct {
	Deadline int64 // 0 leaves it
	When     Condition
	Persist  bool
}

// store gives a string key from Create new content and renews it.
func (r Renewal) store(tx *keyspace.Tx, k *keyspace.Key, content []byte, event string) {
	key, expires := k.Name(), r.Deadline != 0 && r.When.Allows(k.Deadline(), r.Deadline)
	if expires && tx.HasPassed(r.Deadline) {
		Delete(tx, key)
		return
	}
	if StringRewrite(tx, k, content, event); expires {
		Expire(tx, key, r.Deadline, 0)
	} else if r.Persist {
		Persist(tx, key)
	}
}

// IncrementWithin takes a step, and returns the counter and how far it moved.
func IncrementWithin(tx *keyspace.Tx, key []byte, step Step[int64], renewal Renewal) (counter, moved int64, err error) {
	k, err := tx.Create(key, value.String)
	if err != nil {
		return 0, 0, err
	}
	old, ok := resp.ParseInt(str.Of(&k.Value).Bytes())
	if !ok && !k.IsNew() {
		return 0, 0, ErrNotInteger
	}
	counter = max(step.Low, min(old+step.By, step.High))
	within := counter == old+step.By
	if step.By > 0 && old > math.MaxInt64-step.By {
		counter, within = step.High, false
	} else if step.By < 0 && old < math.MinInt64-step.By {
		counter, within = step.Low, false
	}
	switch moved = counter - old; {
	case !within && !step.Saturate:
		return old, 0, nil
	case (moved < 0) != (counter < old):
		return 0, 0, resp.Error("ERR applied increment would overflow")
	}
	var digits [20]byte
	renewal.store(tx, k, strconv.AppendInt(digits[:0], counter, 10), "incrby")
	return counter, moved, nil
}

// MaxLongFloat returns the greatest finite number that ParseLongFloat reads.
func MaxLongFloat() *big.Float {
	f := new(big.Float).SetPrec(longFloatBits).SetUint64(math.MaxUint64)
	return f.SetMantExp(f, longFloatMaxExponent-longFloatBits)
}

// IncrementFloatWithin is IncrementWithin for decimal numbers, which it returns as text.
// The step must be finite.
func IncrementFloatWithin(tx *keyspace.Tx, key []byte, step Step[*big.Float], renewal Renewal) (counter, moved []byte, err error) {
	k, err := tx.Create(key, value.String)
	if err != nil {
		return nil, nil, err
	}
	old, ok := new(big.Float), true
	if !k.IsNew() {
		old, ok = ParseLongFloat(str.Of(&k.Value).Bytes())
	}
	switch {
	case !ok:
		return nil, nil, ErrNotFloat
	case old.IsInf():
		return nil, nil, resp.Error("ERR value cannot be Infinity")
	}
	sum := new(big.Float).SetPrec(longFloatBits).Add(old, step.By)
	end := sum
	if sum.Cmp(step.High) > 0 {
		end = step.High
	} else if sum.Cmp(step.Low) < 0 {
		end = step.Low
	}
	if end != sum && !step.Saturate {
		return formatLongFloat(old), []byte("0"), nil
	}
	if end.IsInf() || end.MantExp(nil) > longFloatMaxExponent {
		return nil, nil, ErrNotFinite
	}
	if moved, err = AddLongFloats(end, new(big.Float).Neg(old)); err != nil {
		return nil, nil, resp.Error("ERR applied increment would be Infinity")
	}
	counter = formatLongFloat(end)
	renewal.store(tx, k, counter, "incrbyfloat")
	return counter, moved, nil
}
