package set

import (
	"math/rand/v2"

	"github.com/sheafdb/sheaf/internal/container/digits"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// walkRatio is the ratio of members to picks below which walking the whole set is
// cheaper than seeking each pick.
const walkRatio = 24

// AppendRandom appends a member of a set that is not empty to dst. Each has
// exactly the same chance.
func (s Set) AppendRandom(dst []byte, random *rand.Rand) []byte {
	rank := random.Int64N(s.Len())
	if l, _ := s.form(); l != nil {
		if r, _ := l.locate(rank); r == nil {
			key, _ := l.others.Random()
			return append(dst, digits.Text(new(keyRoom), key)...)
		}
	}
	return s.appendAt(dst, rank)
}

func (s Set) appendAt(dst []byte, rank int64) []byte {
	l, p := s.form()
	if l == nil {
		return p.appendAt(dst, int(rank))
	}
	r, rank := l.locate(rank)
	if r != nil {
		return r.appendMember(dst, r.numbers.At(rank))
	}
	key, _ := l.others.At(rank)
	return append(dst, digits.Text(new(keyRoom), key)...)
}

// Sample yields count distinct members, or all if there are fewer. Each subset of
// that size has exactly the same chance; the order means nothing.
func (s Set) Sample(count int64, random *rand.Rand, yield func(member []byte) bool) {
	left := s.Len()
	if count >= left/walkRatio {
		for member := range s.All {
			if count >= left || random.Int64N(left) < count {
				if count--; !yield(member) {
					return
				}
			}
			if left--; count <= 0 {
				return
			}
		}
		return
	}

	// Floyd's algorithm: one draw for each pick, and no retries.
	var (
		pacer  pace.Pacer
		member []byte
	)
	taken := make(map[int64]bool)
	for top := left - count; top < left; top++ {
		rank := random.Int64N(top + 1)
		if taken[rank] {
			rank = top
		}
		taken[rank] = true
		if member = s.appendAt(member[:0], rank); !yield(member) {
			return
		}
		pacer.Step(walkRatio)
	}
}
