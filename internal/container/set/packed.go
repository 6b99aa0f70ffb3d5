package set

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"sort"
	"strconv"

	"github.com/sheafdb/sheaf/internal/container/table"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/resp"
)

// A packed set is empty or has one of two layouts, or a third that packed_slots.go draws. The
// low four bits of the first byte are the class. In an intset the high four are the width of an integer.
//
//	intset      first byte, then ascending little-endian signed integers of that width
//	otherwise   first byte, a little-endian uint16 count, then each member as a
//	            uvarint length and its bytes, in order of insertion
type packed []byte

const (
	integersStart = 1
	stringsStart  = 3
	// packedTableCount is how many members of the hashtable class stay packed. Sets
	// reach that class with few members by having a long one.
	packedTableCount = 32
	// maxIntegerBytes is the length of the longest int64 in decimal.
	maxIntegerBytes = 20
)

func (p packed) class() class {
	if len(p) == 0 {
		return intset
	}
	return class(p[0] & 15)
}

// start begins a set of strings.
func (p packed) start(c class) { p[0] = byte(c) }

// setClass is for a set that is no intset.
func (p packed) setClass(c class) { p[0] = p[0]&flagSlotted | byte(c) }

func (p packed) width() int { return int(p[0] >> 4) }

func (p packed) len() int {
	switch {
	case len(p) == 0:
		return 0
	case p.class() == intset:
		return (len(p) - integersStart) / p.width()
	}
	return int(binary.LittleEndian.Uint16(p[1:]))
}

func (p packed) addToCount(n int) { binary.LittleEndian.PutUint16(p[1:], uint16(p.len()+n)) }

// integer returns an intset's member of the given rank.
func (p packed) integer(rank int) int64 {
	width := p.width()
	digits := p[integersStart+rank*width:][:width]
	n := int64(int8(digits[width-1]))
	for i := width - 2; i >= 0; i-- {
		n = n<<8 | int64(digits[i])
	}
	return n
}

func (p packed) putInteger(rank int, n int64) {
	width := p.width()
	for i := range width {
		p[integersStart+rank*width+i] = byte(n >> (8 * i))
	}
}

// entry returns the string that starts at the given offset, and where it ends.
func (p packed) entry(at int) (member []byte, end int) {
	length, size := uint64(p[at]), 1
	if length >= 0x80 {
		length, size = binary.Uvarint(p[at:])
	}
	end = at + size + int(length)
	return p[at+size : end : end], end
}

func (p packed) appendEntry(member []byte) packed {
	p.addToCount(1)
	return append(binary.AppendUvarint(p, uint64(len(member))), member...)
}

func entryBytes(member []byte) int { return (bits.Len(uint(len(member))|1)+6)/7 + len(member) }

// find returns the offsets of member's bytes or, in from, where it would go.
func (p packed) find(member []byte) (from, to int, found bool) {
	if p.slotted() {
		return p.findSlot(member)
	}
	if p.class() != intset {
		for from = stringsStart; from < len(p); from = to {
			var other []byte
			if other, to = p.entry(from); sameMember(other, member) {
				return from, to, true
			}
		}
		return from, from, false
	}
	n, isInteger := parseInteger(member)
	if !isInteger || len(p) == 0 {
		return integersStart, integersStart, false
	}
	count := p.len()
	rank := sort.Search(count, func(i int) bool { return p.integer(i) >= n })
	from = integersStart + rank*p.width()
	return from, from + p.width(), rank < count && p.integer(rank) == n
}

// sameMember looks at the last byte first, since that is where ids differ.
func sameMember(a, b []byte) bool {
	return len(a) == len(b) && (len(a) == 0 || a[len(a)-1] == b[len(a)-1] && string(a) == string(b))
}

func (p packed) all(yield func([]byte) bool) {
	if p.slotted() {
		p.allSlots(yield)
		return
	}
	if p.class() == intset {
		text := make([]byte, 0, maxIntegerBytes)
		for rank := range p.len() {
			if !yield(strconv.AppendInt(text, p.integer(rank), 10)) {
				return
			}
		}
		return
	}
	for at := stringsStart; at < len(p); {
		var member []byte
		if member, at = p.entry(at); !yield(member) {
			return
		}
	}
}

// appendAt appends the member of the given rank to dst.
func (p packed) appendAt(dst []byte, rank int) []byte {
	if p.class() == intset {
		return strconv.AppendInt(dst, p.integer(rank), 10)
	}
	if p.slotted() {
		return p.appendSlotAt(dst, rank)
	}
	member, at := p.entry(stringsStart)
	for range rank {
		member, at = p.entry(at)
	}
	return append(dst, member...)
}

// fill gives an empty set a few short members in one allocation, where adding them
// in turn would take several. It reports whether they were few and short enough.
func (s Set) fill(c class, members [][]byte, maxBytes int64) bool {
	var room [512]byte
	p := packed(room[:stringsStart])
	p.start(c)
	for _, member := range members {
		if int64(len(member)) > maxBytes {
			return false
		}
		if len(p)+entryBytes(member) > len(room) {
			return s.fillMany(c, members, maxBytes)
		}
		if _, _, found := p.find(member); !found {
			p = p.appendEntry(member)
		}
	}
	s.store(p)
	return true
}

// fillMany is fill for as many members as a packed set can hold.
func (s Set) fillMany(c class, members [][]byte, maxBytes int64) bool {
	size := stringsStart
	for _, member := range members {
		if size += entryBytes(member); int64(len(member)) > maxBytes || size > value.MaxPackedBytes {
			return false
		}
	}
	var sieve table.Sieve
	p, end, count := packed(s.v.Resize(size)), stringsStart, 0
	p.start(c)
	for _, member := range members {
		if sieve.MayRepeat(member) {
			if _, _, found := p[:end].find(member); found {
				continue
			}
		}
		end += binary.PutUvarint(p[end:], uint64(len(member)))
		end += copy(p[end:], member)
		count++
	}
	binary.LittleEndian.PutUint16(p[1:], uint16(count))
	s.storeSlotted(s.v.Resize(end))
	return true
}

// adopt gives an empty set entries that are laid out already, and have lengths of
// one byte. It reports whether they are distinct.
func (s Set) adopt(c class, count int, entries []byte) bool {
	if !distinct(entries) {
		return false
	}
	if !s.slot(c, count, entries) {
		p := packed(s.v.Resize(stringsStart + len(entries)))
		p.start(c)
		binary.LittleEndian.PutUint16(p[1:], uint16(count))
		copy(p[stringsStart:], entries)
	}
	return true
}

// distinct reports whether no entry, each with a length of one byte, comes twice.
func distinct(entries packed) bool {
	// As in a table.Sieve, whose call to hash would be half the cost of loading.
	const odd = 0x9e3779b97f4a7c15
	var seen [128]uint64
	for at, end := 0, 0; at < len(entries); at = end {
		end = at + 1 + int(entries[at])
		var hash uint64
		if entry := entries[at:end]; len(entry) < 8 {
			for _, b := range entry {
				hash = hash<<8 | uint64(b)
			}
		} else {
			for rest := entry; len(rest) > 8; rest = rest[8:] {
				hash = bits.RotateLeft64((hash^binary.LittleEndian.Uint64(rest))*odd, 32)
			}
			hash ^= binary.LittleEndian.Uint64(entry[len(entry)-8:])
		}
		hash = (hash ^ hash>>32) * odd
		word, mask := &seen[hash>>57], uint64(1)<<(hash>>51&63)|uint64(1)<<(hash>>45&63)
		for earlier := 0; *word&mask == mask && earlier < at; {
			var other []byte
			if other, earlier = entries.entry(earlier); sameMember(other, entries[at+1:end]) {
				return false
			}
		}
		*word |= mask
	}
	return true
}

// fillIntegers is fill for an intset. It reports whether the members were all
// integers, and few enough.
func (s Set) fillIntegers(members [][]byte) bool {
	if len(members) > maxPackedCount {
		return false
	}
	integers, width := make([]int64, 0, 128), 0
	for _, member := range members {
		n, isInteger := resp.ParseInt(member)
		if !isInteger {
			return false
		}
		integers, width = append(integers, n), max(width, widthOf(n))
	}
	slices.Sort(integers)
	integers = slices.Compact(integers)
	size := integersStart + len(integers)*width
	if size > value.MaxPackedBytes {
		return false
	}
	p := packed(s.v.Resize(size))
	p[0] = byte(width << 4)
	for rank, n := range integers {
		p.putInteger(rank, n)
	}
	return true
}

func widthOf(n int64) int { return bits.Len64(uint64(n^n>>63))/8 + 1 }

// spellOut turns a packed intset into a set of another class.
func (s Set) spellOut(c class) {
	old := packed(s.v.Packed())
	if old.len() > value.MaxPackedBytes/(maxIntegerBytes+2) || c == hashtable && old.len() > packedTableCount {
		s.enlarge(c)
		return
	}
	var room [512]byte
	p := packed(room[:stringsStart])
	p.start(c)
	for rank := range old.len() {
		var text [maxIntegerBytes]byte
		p = p.appendEntry(old.appendAt(text[:0], rank))
	}
	copy(s.v.Resize(len(p)), p)
}

// insertPacked adds a new member at the offset that find gave, unless the set
// would outgrow its packed form.
func (s Set) insertPacked(at int, member []byte) bool {
	p := packed(s.v.Packed())
	if p.class() == intset {
		n, _ := parseInteger(member)
		return s.insertInteger(at, n)
	}
	if p.class() == hashtable && p.len() >= packedTableCount {
		return false
	}
	if p.slotted() {
		return s.insertSlot(member)
	}
	size := len(p) + entryBytes(member)
	if size > value.MaxPackedBytes {
		return false
	}
	p = packed(s.v.Resize(size)[:at]).appendEntry(member)
	if count := p.len(); count&(count-1) == 0 { // each time it has doubled
		s.storeSlotted(p)
	}
	return true
}

func (s Set) insertInteger(at int, n int64) bool {
	old := packed(s.v.Packed())
	count, rank := old.len(), 0
	width := widthOf(n)
	if count > 0 {
		width, rank = max(width, old.width()), (at-integersStart)/old.width()
	}
	size := integersStart + (count+1)*width
	if size > value.MaxPackedBytes {
		return false
	}
	if count > 0 && width > old.width() {
		wider := packed(s.v.Renew(size - width))
		wider[0] = byte(width << 4)
		for i := range count {
			wider.putInteger(i, old.integer(i))
		}
	}
	p := packed(s.v.Resize(size))
	p[0], at = byte(width<<4), integersStart+rank*width
	copy(p[at+width:], p[at:])
	p.putInteger(rank, n)
	return true
}

// cutPacked removes the member at the offsets that find gave.
func (s Set) cutPacked(from, to int) {
	p := packed(s.v.Packed())
	if p.len() == 1 {
		s.v.Resize(0)
		return
	}
	if p.class() != intset {
		p.addToCount(-1)
	}
	s.v.Resize(from + copy(p[from:], p[to:]))
}
