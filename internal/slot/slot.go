// Package slot is Redis Cluster's division of keys into hash slots.
package slot

import (
	"bytes"
	"iter"
	"math/bits"
)

// Count is how many slots there are.
const Count = 16384

// A Slot is a number below Count.
type Slot uint16

// crcTables[n] has the CRC-16/XMODEM of each byte when n zero bytes follow it.
var crcTables = func() (tables [4][256]uint16) {
	for b := range 256 {
		crc := uint16(b) << 8
		for n := range tables {
			for range 8 {
				crc = crc<<1 ^ 0x1021*(crc>>15)
			}
			tables[n][b] = crc
		}
	}
	return tables
}()

// Of returns the slot of a key or a shard channel.
func Of(name []byte) Slot {
	if open := bytes.IndexByte(name, '{'); open >= 0 {
		if length := bytes.IndexByte(name[open+1:], '}'); length > 0 {
			name = name[open+1:][:length]
		}
	}
	var crc uint16
	for t := &crcTables; len(name) >= 4; name = name[4:] {
		crc = t[3][byte(crc>>8)^name[0]] ^ t[2][byte(crc)^name[1]] ^ t[1][name[2]] ^ t[0][name[3]]
	}
	for _, b := range name {
		crc = crc<<8 ^ crcTables[0][byte(crc>>8)^b]
	}
	return Slot(crc % Count)
}

// OfPattern returns the slot of every name that a pattern of SORT's can make, if they have just one.
func OfPattern(pattern []byte) (s Slot, fixed bool) {
	before, _, _ := bytes.Cut(pattern, []byte("*"))
	_, tag, _ := bytes.Cut(before, []byte("{"))
	return Of(before), bytes.IndexByte(tag, '}') > 0
}

// A Set is some slots. The zero Set is empty.
type Set [Count / 64]uint64

// Has reports whether a slot is in the set. The nil Set has none.
func (set *Set) Has(s Slot) bool { return set != nil && set[s%Count/64]>>(s%64)&1 != 0 }

// Add puts a slot in the set.
func (set *Set) Add(s Slot) { set[s/64] |= 1 << (s % 64) }

// Len returns how many slots the set has.
func (set *Set) Len() (n int) {
	for _, word := range set {
		n += bits.OnesCount64(word)
	}
	return n
}

// Others returns the slots that are not in the set.
func (set *Set) Others() *Set {
	others := new(Set)
	for i, word := range set {
		others[i] = ^word
	}
	return others
}

// Without returns the slots that are in the set and not in another.
func (set *Set) Without(other *Set) *Set {
	rest := new(Set)
	for i, word := range set {
		rest[i] = word &^ other[i]
	}
	return rest
}

// All yields the slots in order.
func (set *Set) All() iter.Seq[Slot] {
	return func(yield func(Slot) bool) {
		for i, word := range set {
			for ; word != 0; word &= word - 1 {
				if !yield(Slot(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// A Range is the slots from First to Last, both included.
type Range struct {
	First Slot `json:"first"`
	Last  Slot `json:"last"`
}

// Sound reports whether the range has slots, and nothing else.
func (r Range) Sound() bool { return r.First <= r.Last && r.Last < Count }

// Ranges returns the set as the fewest ranges, in order.
func (set *Set) Ranges() (ranges []Range) {
	for s := range set.All() {
		if last := len(ranges) - 1; last >= 0 && ranges[last].Last+1 == s {
			ranges[last].Last = s
		} else {
			ranges = append(ranges, Range{s, s})
		}
	}
	return ranges
}

// SetOf returns the slots of some ranges.
func SetOf(ranges ...Range) *Set {
	set := new(Set)
	for _, r := range ranges {
		for s := r.First; s <= min(r.Last, Count-1); s++ {
			set.Add(s)
		}
	}
	return set
}
