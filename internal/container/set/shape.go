package set

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"math"
	"strconv"
)

// maxDigits is the longest number that is split off a member. Further digits stay
// in the prefix, so any 64-bit id has one of three shapes.
const maxDigits = 19

// A shape is what a member has besides its number. A member that ends in a digit
// has exactly one, so two runs hold the same member only if their shapes are equal.
//
//	user:42         "user:"  pad 0  42
//	post:00000042   "post:"  pad 8  42
//	-7              "-"      pad 0  7
type shape struct {
	prefix string
	pad    uint8 // the number of digits if they have a leading zero, else 0
}

// A numbered member is one that has been split.
type numbered struct {
	prefix []byte
	pad    uint8
	number uint64
}

// split divides a member, and reports whether it ends in a digit.
func split(member []byte) (m numbered, ok bool) {
	start, scale := len(member), uint64(1)
	stop := max(start-maxDigits, 0)
	for ; start-8 >= stop; start, scale = start-8, scale*1e8 {
		eight, ok := eightDigits(binary.LittleEndian.Uint64(member[start-8:]))
		if !ok {
			break
		}
		m.number += eight * scale
	}
	for ; start > stop && member[start-1]-'0' <= 9; start-- {
		m.number += uint64(member[start-1]-'0') * scale
		scale *= 10
	}
	digits := len(member) - start
	if digits > 1 && member[start] == '0' {
		m.pad = uint8(digits)
	}
	m.prefix = member[:start]
	return m, digits > 0
}

// eightDigits reads eight bytes of text as a number, if all are digits.
func eightDigits(text uint64) (n uint64, ok bool) {
	const ones = 0x0101010101010101
	n = text ^ '0'*ones
	ok = (n|(n+0x76*ones))&(0x80*ones) == 0
	n = (n*10 + n>>8) & 0x00ff00ff00ff00ff // pairs, then fours, then all
	n = (n*100 + n>>16) & 0x0000ffff0000ffff
	return (n*10_000 + n>>32) & 0xffffffff, ok
}

func (s shape) compare(other shape) int {
	return cmp.Or(cmp.Compare(s.prefix, other.prefix), cmp.Compare(s.pad, other.pad))
}

func (s *shape) matches(m *numbered) bool { return s.pad == m.pad && s.prefix == string(m.prefix) }

// appendNumber appends the part of a member that follows the prefix.
func (s *shape) appendNumber(dst []byte, n uint64) []byte {
	if s.pad == 0 {
		return strconv.AppendUint(dst, n, 10)
	}
	start := len(dst)
	dst = append(dst, make([]byte, s.pad)...)
	for i := len(dst) - 1; i >= start; i-- {
		dst[i], n = '0'+byte(n%10), n/10
	}
	return dst
}

func (s *shape) appendMember(dst []byte, n uint64) []byte {
	return s.appendNumber(append(dst, s.prefix...), n)
}

// admits reports whether n makes a member that splits into s and n again. The
// numbers for which it does are one unbroken range.
func (s *shape) admits(n uint64) bool {
	m, _ := split(s.appendMember(nil, n))
	return s.matches(&m) && m.number == n
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// hashShape has no seed, so that how a set is laid out depends only on its history.
func hashShape(prefix []byte, pad uint8) uint32 {
	return crc32.Update(uint32(pad), castagnoli, prefix)
}

// parseInteger reads a member that Redis would keep in an intset: an int64 in its
// shortest decimal form.
func parseInteger(member []byte) (n int64, ok bool) {
	m, ok := split(member)
	switch {
	case !ok || m.pad != 0:
		return 0, false
	case len(m.prefix) == 0:
		return int64(m.number), m.number <= math.MaxInt64
	}
	return -int64(m.number), string(m.prefix) == "-" && m.number-1 <= math.MaxInt64
}
