package numbers

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"sync"

	"github.com/sheafdb/sheaf/internal/container/tree"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

const (
	// probeRatio is the ratio of sizes past which searching the larger run for each
	// number of the smaller is cheaper than merging them.
	probeRatio = 48
	// editRatio is the same for editing a clone of the larger run, which copies a
	// leaf for each number.
	editRatio = 512
	// batchCount is how many numbers a merge unpacks at a time, to spread the cost
	// of starting and ending a kernel.
	batchCount = 1024
	// end is the base of the leaf after the last.
	end = math.MaxUint64
)

// An operation says which numbers that only one operand holds are in the result.
// Those that both hold are in it unless it is a difference.
type operation struct{ keepsA, keepsB bool }

var (
	intersection = operation{}
	difference   = operation{keepsA: true}
	union        = operation{keepsA: true, keepsB: true}
)

// Intersect returns the numbers that both runs hold.
func Intersect(a, b *Run, pacer *pace.Pacer) Run {
	if a.Len() > b.Len() {
		a, b = b, a
	}
	return build(intersection, a, b, pacer)
}

// Union returns the numbers that either run holds. It may clone an operand.
func Union(a, b *Run, pacer *pace.Pacer) Run {
	if a.Len() < b.Len() {
		a, b = b, a
	}
	if b.Len() <= a.Len()/editRatio {
		return edit(a, b, (*Run).Add, pacer)
	}
	return build(union, a, b, pacer)
}

// Difference returns the numbers of a that b lacks. It may clone a.
func Difference(a, b *Run, pacer *pace.Pacer) Run {
	if b.Len() <= a.Len()/editRatio {
		return edit(a, b, (*Run).Remove, pacer)
	}
	return build(difference, a, b, pacer)
}

// CountShared returns how many numbers both runs hold, or limit if that is fewer.
func CountShared(a, b *Run, limit int64, pacer *pace.Pacer) int64 {
	if a.Len() > b.Len() {
		a, b = b, a
	}
	out := output{counting: true, limit: limit}
	out.combine(intersection, a, b, pacer)
	return min(out.count, limit)
}

func edit(a, b *Run, change func(*Run, uint64) bool, pacer *pace.Pacer) Run {
	result := a.Clone()
	for n := range b.All {
		change(&result, n)
		pacer.Step(8)
	}
	return result
}

func build(op operation, a, b *Run, pacer *pace.Pacer) Run {
	out := output{limit: math.MaxInt64}
	out.combine(op, a, b, pacer)
	return out.run
}

// scratch is the working memory of one merge, or of encoding or decoding a run.
type scratch struct {
	a, b   [blockSpan]uint64
	out    [2*blockSpan + maxCount + overrunCount]uint64
	packed [8*maxCount + slackBytes]byte
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// An input walks the leaves of one operand.
type input struct {
	run    *Run
	at     cursor   // the first leaf that is still packed
	next   uint64   // its base
	window []uint64 // unpacked and not yet merged; all below next
	room   []uint64
}

func (in *input) seek(n uint64) {
	in.at = tree.SearchOrdered(&in.run.leaves, n)
	in.look()
}

func (in *input) look() {
	if in.next = end; in.at.Valid() {
		in.next = in.at.Key()
	}
}

// pop returns the next leaf and moves past it.
func (in *input) pop() *leaf {
	l := in.at.Leaf()
	in.at.Next()
	in.look()
	return l
}

func (in *input) atBitmap() bool { return in.next != end && in.at.Leaf().isBitmap() }

func (in *input) done() bool { return in.next == end && len(in.window) == 0 }

// lowest returns a bound at or below every number that is left.
func (in *input) lowest() uint64 {
	if len(in.window) > 0 {
		return in.window[0]
	}
	return in.next
}

// fill unpacks the next leaves into the empty window. It stops short of a bitmap,
// which may yet meet its like.
func (in *input) fill() {
	in.window = in.pop().appendTo(in.room[:0])
	for len(in.window) < batchCount && in.next != end && !in.atBitmap() {
		in.window = in.pop().appendTo(in.window)
	}
}

// take removes the numbers below bound from the window.
func (in *input) take(bound uint64) []uint64 {
	n := len(in.window)
	if bound < in.next {
		n = countBelow(in.window, bound)
	}
	taken := in.window[:n]
	in.window = in.window[n:]
	return taken
}

// advance deals with the next leaf, given that the other operand has nothing
// left below otherLowest and whether numbers that it lacks are kept.
func (in *input) advance(otherLowest uint64, keep bool, out *output) {
	alone := in.at.Leaf().last < otherLowest
	switch {
	case alone && !keep:
		if in.seek(otherLowest); in.at.Leaf().last < otherLowest {
			in.pop()
		}
	case alone && in.atBitmap():
		l := in.pop()
		out.addBitmap(newBitmap(l.base, l.data, int(l.count)))
	default:
		in.fill()
	}
}

// An output packs ascending numbers into a run, or only counts them.
type output struct {
	run      Run
	pending  []uint64 // whole blocks that don't fill a leaf yet
	counting bool
	count    int64
	limit    int64 // the count at which to stop
}

func (out *output) combine(op operation, a, b *Run, pacer *pace.Pacer) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	out.pending = s.out[:0]
	left := input{run: a, room: s.a[:]}
	left.seek(0)
	if !op.keepsB && a.Len() <= b.Len()/probeRatio {
		out.probe(&left, b, op == intersection, pacer)
	} else {
		right := input{run: b, room: s.b[:]}
		right.seek(0)
		out.merge(op, &left, &right, pacer)
	}
	out.flush(0)
}

// probe keeps the numbers of a that b holds, or those that it lacks.
func (out *output) probe(a *input, b *Run, held bool, pacer *pace.Pacer) {
	for a.next != end && out.count < out.limit {
		a.fill()
		room, n := out.room(), 0
		for _, x := range a.window {
			room[n] = x
			n += bit(b.Contains(x) == held)
		}
		out.keep(n)
		pacer.Step(len(a.window))
	}
}

// merge goes up through both operands. Each round decides all that lies below
// the nearer of their next leaves, and then moves past that leaf.
func (out *output) merge(op operation, a, b *input, pacer *pace.Pacer) {
	for out.count < out.limit {
		bound := min(a.next, b.next)
		x, y := a.take(bound), b.take(bound)
		if op == union {
			out.keep(unite(out.room(), x, y))
		} else {
			out.keep(filter(out.room(), x, y, op == intersection))
		}
		pacer.Step(8 + (len(x)+len(y))/16)

		switch {
		case bound == end, a.done() && !op.keepsB, b.done() && !op.keepsA:
			return
		case a.next == b.next && a.atBitmap() && b.atBitmap():
			out.mergeBitmaps(op, a.pop(), b.pop())
		case a.next == bound:
			a.advance(b.lowest(), op.keepsA, out)
		default:
			b.advance(a.lowest(), op.keepsB, out)
		}
	}
}

func (out *output) mergeBitmaps(op operation, a, b *leaf) {
	var data [bitmapBytes]byte
	count := 0
	for i := range bitmapBytes / 8 {
		word, other := a.word(i), b.word(i)
		switch op {
		case union:
			word |= other
		case difference:
			word &^= other
		default:
			word &= other
		}
		binary.LittleEndian.PutUint64(data[8*i:], word)
		count += bits.OnesCount64(word)
	}
	out.addBitmap(newBitmap(a.base, data[:], count))
}

// addBitmap adds a copy of l, which may be sparse.
func (out *output) addBitmap(l leaf) {
	switch {
	case out.counting:
		out.count += int64(l.count)
	case l.count < denseCount:
		out.keep(len(l.appendTo(out.room()[:0])))
	default:
		out.flush(0)
		copied := newBitmap(l.base, bytes.Clone(l.data), int(l.count))
		out.run.leaves.Append(copied.item())
	}
}

// room returns where to put the next numbers, before calling keep.
func (out *output) room() []uint64 { return out.pending[len(out.pending):cap(out.pending)] }

func (out *output) keep(n int) {
	if out.counting {
		out.count += int64(n)
		return
	}
	if out.pending = out.pending[:len(out.pending)+n]; len(out.pending) > maxCount {
		out.flush(maxCount)
	}
}

// flush packs leaves until at most keep numbers are pending.
func (out *output) flush(keep int) {
	rest := out.pending
	for len(rest) > keep {
		l := cutLeaf(rest, maxCount, 0)
		out.run.leaves.Append(l.item())
		rest = rest[l.count:]
	}
	out.pending = append(out.pending[:0], rest...)
}
