package zset

import (
	"bytes"
	"math"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/pace"
	"github.com/sheafdb/sheaf/internal/table"
	"github.com/sheafdb/sheaf/internal/value"
)

// Encode writes the set, and may destroy it as it goes. This format is stored:
//
//	Uint count, then for each member in order: Bytes member, Float score
func (z ZSet) Encode(w *codec.Writer) {
	w.Uint(uint64(z.Len()))
	write := func(member []byte, score float64) bool { return w.Bytes(member).Float(score).Err() == nil }
	l := z.large()
	if l == nil {
		z.All(write)
		return
	}
	l.short = table.Table{}
	var pacer pace.Pacer
	for it := range l.order.Drain() {
		if pacer.Step(int(it.Count)); !it.Leaf.walk(0, it.Count, false, l, write) {
			return
		}
	}
}

// Decode reads what Encode wrote into v, which must be empty. It leaves any
// error in r, and v is then of no use.
func Decode(r *codec.Reader, v *value.Value, limits Limits) {
	var (
		pacer pace.Pacer
		last  scored
	)
	b := NewBuilder(v, limits)
	for i, count := uint64(0), r.Uint(); i < count; i++ {
		next := scored{r.Bytes(), r.Float()}
		if math.IsNaN(next.score) || i > 0 && last.compare(next) >= 0 {
			r.Failf("a sorted set is out of order")
		}
		if r.Err() != nil {
			return
		}
		b.Append(next.member, next.score)
		last = next
		pacer.Step(1)
	}
	if b.Finish(); Of(v).repeatsMember() {
		r.Failf("a sorted set repeats a member")
	}
}

type scored struct {
	member []byte
	score  float64
}

func (s scored) compare(other scored) int {
	switch {
	case s.score < other.score:
		return -1
	case s.score > other.score:
		return 1
	}
	return bytes.Compare(s.member, other.member)
}
