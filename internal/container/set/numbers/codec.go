package numbers

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A stored run is its leaves, with whole offsets, so that it does not depend on how
// arrays are paged:
//
//	Uint   number of leaves, then for each, in ascending order:
//	  Uint   base / 4096
//	  Byte   width of an offset, 1 to 8, or 0 for a bitmap
//	  Bytes  1 to 512 offsets, or a bitmap of 512 bytes with 128 bits or more set

// Encode writes the run and leaves it empty.
func (r *Run) Encode(w *codec.Writer, pacer *pace.Pacer) {
	w.Uint(uint64(r.Leaves()))
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	for it := range r.leaves.Drain() {
		l := &it.Leaf
		width, data := 0, l.data
		if !l.isBitmap() {
			width = widthOf(l.last - l.base)
			pack(s.packed[:], l.appendTo(s.a[:0]), l.base, width)
			data = s.packed[:int(l.count)*width]
		}
		if w.Uint(l.base/blockSpan).Byte(byte(width)).Bytes(data).Err() != nil {
			return
		}
		pacer.Step(32)
	}
}

// Decode reads what Encode wrote. Faults are left in in.Err.
func Decode(in *codec.Reader, pacer *pace.Pacer) (r Run) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	var free uint64 // the lowest base that the next leaf may have
	for left := in.Uint(); left > 0 && in.Err() == nil; left-- {
		block, width, data := in.Uint(), int(in.Byte()), in.Bytes()
		l, err := s.decodeLeaf(block*blockSpan, width, data)
		if block >= Limit/blockSpan || block*blockSpan < free {
			err = errors.New("its numbers are out of order")
		}
		if err != nil {
			in.Failf("a set is damaged: %w", err)
			break
		}
		r.leaves.Append(l.item())
		free = l.last + 1
		pacer.Step(32)
	}
	return r
}

func (s *scratch) decodeLeaf(base uint64, width int, data []byte) (leaf, error) {
	if width == 0 && len(data) == bitmapBytes {
		l := newBitmap(base, bytes.Clone(data), 0)
		l.count = l.countBits()
		return l, l.check()
	}
	if width < 1 || width > 8 || len(data) == 0 || len(data)%width != 0 || len(data)/width > maxCount {
		return leaf{}, fmt.Errorf("a leaf has %d bytes and width %d", len(data), width)
	}
	sorted := s.a[:copy(s.packed[:], data)/width]
	unpack(sorted, s.packed[:], base, width)
	if err := checkOrder(sorted, base); err != nil {
		return leaf{}, err
	}
	return newArray(sorted, 0), nil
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
	if l.count < 1 || l.count > maxCount || len(l.data) < arrayBytes(int(l.count), int(l.width), l.pages()) {
		return errors.New("an array has the wrong size")
	}
	if l.start(0) != 0 || l.start(l.pages()) != int(l.count) || l.arrayAt(int(l.count)-1) != l.last {
		return errors.New("an array misstates its ends")
	}
	var room [maxCount]uint64
	return checkOrder(l.appendTo(room[:0]), l.base)
}

func checkOrder(sorted []uint64, lowest uint64) error {
	for _, n := range sorted {
		if n < lowest || n >= Limit {
			return errors.New("an array is out of order")
		}
		lowest = n + 1
	}
	return nil
}
