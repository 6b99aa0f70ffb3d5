package zset

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/sheafdb/sheaf/internal/container/table"
)

// A run is entries in order: a whole packed set, or a leaf of a large one. It is
// searched from the front, which costs less than the scattered reads of a
// binary search when the run is not in the cache.
//
//	head   1 byte: (the score's width - 1) << 5 | the body's length, or lengthFollows
//	score  a whole number of up to 7 bytes (zigzag, little-endian), or 8 of IEEE 754
//	       [ if lengthFollows: 1 byte, the body's length or longBody ]
//	       [ if longBody: uint32 length of the body ]
//	body   the member or, in a reference, its fingerprint
//
// A reference is told by a length that follows although the head could hold it.
type run []byte

const (
	lengthBits    = 5
	lengthFollows = 1<<lengthBits - 1
	longBody      = 0xff
	floatWidth    = 8
)

// A packedScore is the low width bytes of bits.
type packedScore struct {
	bits  uint64
	width int
}

func packScore(score float64) packedScore {
	n := int64(score)
	if math.Abs(score) > 1<<53 || math.Float64bits(float64(n)) != math.Float64bits(score) {
		return packedScore{math.Float64bits(score), floatWidth}
	}
	zigzag := uint64(n<<1) ^ uint64(n>>63)
	return packedScore{zigzag, (bits.Len64(zigzag) + 7) / 8}
}

func (s packedScore) float() float64 {
	if s.width == floatWidth {
		return math.Float64frombits(s.bits)
	}
	return float64(int64(s.bits>>1) ^ -int64(s.bits&1))
}

// littleEndian reads a number of the given width from the start of b.
func littleEndian(b []byte, width int) (n uint64) {
	if len(b) >= 8 {
		return binary.LittleEndian.Uint64(b) & (1<<(8*uint(width)) - 1)
	}
	for i, c := range b[:width] {
		n |= uint64(c) << (8 * i & 63)
	}
	return n
}

// An entry is ready to be put in a run.
type entry struct {
	score       packedScore
	member      []byte
	byReference bool
}

// newEntry returns an entry that spells its member out. As in Redis, the small
// class does not keep the sign of a zero.
func newEntry(member []byte, score float64, bigClass bool) entry {
	if score == 0 && !bigClass {
		score = 0
	}
	return entry{score: packScore(score), member: member}
}

func (e entry) scoreBytes() int { return max(e.score.width, 1) }

func (e entry) sizeBytes() int {
	switch size := 1 + e.scoreBytes(); {
	case e.byReference:
		return size + 1 + table.FingerprintBytes
	case len(e.member) >= longBody:
		return size + 5 + len(e.member)
	case len(e.member) >= lengthFollows:
		return size + 1 + len(e.member)
	default:
		return size + len(e.member)
	}
}

// put fills out, which is sizeBytes long.
func (e entry) put(out []byte) {
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], e.score.bits)
	out[0] = byte((e.scoreBytes()-1)<<lengthBits | min(len(e.member), lengthFollows))
	rest := out[1+copy(out[1:], word[:e.scoreBytes()]):]
	switch {
	case e.byReference:
		rest[0] = table.FingerprintBytes
		binary.LittleEndian.PutUint64(word[:], uint64(table.FingerprintOf(e.member)))
		copy(rest[1:], word[:])
	case len(e.member) >= longBody:
		rest[0] = longBody
		binary.LittleEndian.PutUint32(rest[1:], uint32(len(e.member)))
		copy(rest[5:], e.member)
	case len(e.member) >= lengthFollows:
		rest[0] = byte(len(e.member))
		copy(rest[1:], e.member)
	default:
		copy(rest, e.member)
	}
}

// bodyAt returns where the body of the entry at an offset starts, and its length.
// It is just short enough to be inlined.
func (r run) bodyAt(at int) (start, length int) {
	start, length = at+2+int(r[at]>>lengthBits), int(r[at]&lengthFollows)
	if length == lengthFollows {
		if start, length = start+1, int(r[start]); length == longBody {
			return start + 4, int(binary.LittleEndian.Uint32(r[start:]))
		}
	}
	return start, length
}

// prefetch asks for all of a short run at once, where a search would wait for one
// cache line after another. The result only keeps the reads from being optimised away.
//
//go:noinline
func (r run) prefetch() (sum byte) {
	const cacheLineBytes, mostBytes = 64, 1 << 10
	for i := 0; i < min(len(r), mostBytes); i += cacheLineBytes {
		sum += r[i]
	}
	return sum
}

func (r run) next(at int) int {
	start, length := r.bodyAt(at)
	return start + length
}

func (r run) skip(at int, entries int64) int {
	for ; entries > 0; entries-- {
		at = r.next(at)
	}
	return at
}

func (r run) scoreAt(at int) float64 {
	width := 1 + int(r[at]>>lengthBits)
	return packedScore{littleEndian(r[at+1:], width), width}.float()
}

// memberAt returns the member of an entry. The run is a leaf of l, or l is nil.
func (r run) memberAt(at int, l *large) []byte {
	start, length := r.bodyAt(at)
	if length != table.FingerprintBytes || r[at]&lengthFollows != lengthFollows {
		return r[start : start+length : start+length]
	}
	member, _ := l.resolve(table.Fingerprint(littleEndian(r[start:], table.FingerprintBytes)))
	return member
}

// find returns the offset and rank of member in a run without references.
func (r run) find(member []byte) (at int, rank int64, found bool) {
	r.prefetch()
	for ; at < len(r); rank++ {
		start, length := r.bodyAt(at)
		end := start + length
		// Members tend to differ at the end, so that is compared first.
		if length == len(member) && (length == 0 || r[end-1] == member[len(member)-1]) && bytes.Equal(r[start:end], member) {
			return at, rank, true
		}
		at = end
	}
	return at, rank, false
}

// seek returns the offset and rank of the first entry that does not come before
// (score, member), and whether it is that very one.
func (r run) seek(score float64, member []byte, l *large) (at int, rank int64, found bool) {
	r.prefetch()
	for ; at < len(r); at, rank = r.next(at), rank+1 {
		if here := r.scoreAt(at); here > score {
			break
		} else if here < score {
			continue
		}
		if order := bytes.Compare(r.memberAt(at, l), member); order >= 0 {
			return at, rank, order == 0
		}
	}
	return at, rank, false
}

// walk yields the entries of ranks from <= rank < to, and reports whether yield
// wants more.
func (r run) walk(from, to int64, reverse bool, l *large, yield func([]byte, float64) bool) bool {
	if from > 0 {
		r.prefetch()
	}
	at := r.skip(0, from)
	if !reverse {
		for ; from < to; at, from = r.next(at), from+1 {
			if !yield(r.memberAt(at, l), r.scoreAt(at)) {
				return false
			}
		}
		return true
	}
	offsets := make([]int32, 0, 128)
	for ; from < to; at, from = r.next(at), from+1 {
		offsets = append(offsets, int32(at))
	}
	for i := len(offsets) - 1; i >= 0; i-- {
		if at := int(offsets[i]); !yield(r.memberAt(at, l), r.scoreAt(at)) {
			return false
		}
	}
	return true
}
