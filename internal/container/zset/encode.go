package zset

import (
	"bytes"
	"math"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/table"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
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
	const maxFew = 128 // a set that is small by default gets its block in one allocation
	b, few, count := NewBuilder(v, limits), make([]scored, 0, maxFew), r.Uint()
	for i := range count {
		next := scored{r.Bytes(), r.Float()}
		if math.IsNaN(next.score) || i > 0 && last.compare(next) >= 0 {
			r.Failf("a sorted set is out of order")
		}
		if r.Err() != nil {
			return
		}
		if last = next; count <= maxFew {
			few = append(few, next)
		} else {
			b.Append(next.member, next.score)
		}
		pacer.Step(1)
	}
	if !Of(v).fill(len(few), func(i int) ([]byte, float64) { return few[i].member, few[i].score }, limits) {
		for _, next := range few {
			b.Append(next.member, next.score)
		}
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
