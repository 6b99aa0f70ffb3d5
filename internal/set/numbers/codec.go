package numbers

import (
	"bytes"
	"errors"
	"math/bits"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/pace"
)

// A stored run is its leaves, so that loading is a copy and a check:
//
//	Uint   number of leaves, then for each, in ascending order:
//	  Uint   base / 4096
//	  Byte   width of an offset, 1 to 8, or 0 for a bitmap
//	  Bytes  1 to 512 offsets, or a bitmap of 512 bytes with 128 bits or more set

// Encode writes the run and leaves it empty.
func (r *Run) Encode(w *codec.Writer, pacer *pace.Pacer) {
	w.Uint(uint64(r.Leaves()))
	for it := range r.leaves.Drain() {
		l := &it.Leaf
		if w.Uint(l.base/blockSpan).Byte(l.width).Bytes(l.data[:l.usedBytes()]).Err() != nil {
			return
		}
		pacer.Step(32)
	}
}

// Decode reads what Encode wrote. Faults are left in in.Err.
func Decode(in *codec.Reader, pacer *pace.Pacer) (r Run) {
	var free uint64 // the lowest base that the next leaf may have
	for left := in.Uint(); left > 0 && in.Err() == nil; left-- {
		block, width, data := in.Uint(), int(in.Byte()), in.Bytes()
		var l leaf
		switch base := block * blockSpan; {
		case block >= Limit/blockSpan || base < free:
			in.Failf("a set's numbers are out of order")
		case width == 0 && len(data) == bitmapBytes:
			l = newBitmap(base, bytes.Clone(data), 0)
			l.count = l.countBits()
		case width >= 1 && width <= 8 && len(data) > 0 && len(data)%width == 0 && len(data)/width <= maxCount:
			l = leaf{data: allocate(len(data) + slackBytes), base: base, count: int32(len(data) / width), width: uint8(width)}
			copy(l.data, data)
			l.last = l.at(int(l.count) - 1)
		default:
			in.Failf("a set has a leaf of %d bytes and width %d", len(data), width)
		}
		if in.Err() != nil {
			break
		}
		if err := l.check(); err != nil {
			in.Failf("a set is damaged: %w", err)
			break
		}
		r.leaves.Append(l.item())
		free = l.last + 1
		pacer.Step(32)
	}
	return r
}

// Check verifies the run's invariants.
func (r *Run) Check() error {
	var free uint64
	return r.leaves.Check(func(it item) error {
		l := &it.Leaf
		switch {
		case it.Key != l.base || it.Count != int64(l.count) || it.Bytes != int64(len(l.data)):
			return errors.New("the tree misdescribes a leaf")
		case l.base < free || l.base != blockOf(l.base):
			return errors.New("a leaf's base is out of place")
		}
		free = l.last + 1
		return l.check()
	})
}

func (l *leaf) countBits() (count int32) {
	for i := range bitmapBytes / 8 {
		count += int32(bits.OnesCount64(l.word(i)))
	}
	return count
}

func (l *leaf) check() error {
	if l.isBitmap() {
		if l.count < denseCount/2 || l.count != l.countBits() {
			return errors.New("a bitmap is sparse or miscounted")
		}
		return nil
	}
	if l.count < 1 || l.count > maxCount || len(l.data) < l.usedBytes()+slackBytes {
		return errors.New("an array has the wrong size")
	}
	var room [maxCount]uint64
	free := l.base
	for _, n := range l.appendTo(room[:0]) {
		if n < free || n >= Limit {
			return errors.New("an array is out of order")
		}
		free = n + 1
	}
	if l.last != free-1 {
		return errors.New("an array misstates its last number")
	}
	return nil
}
