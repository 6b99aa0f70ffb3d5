package table

import "slices"

// A slot is a tag in its high half and an address in its low half. The tag is
// the 16 bits of the hash that follow the segment's prefix.
type slot uint32

const (
	tagBits      = 16
	tagMask slot = 0xffff0000
	vacant  slot = 0xffffffff

	// window is how many slots seek compares at once.
	window = 8
)

// An index is an open-addressed array in which tags ascend. An entry stands at
// its tag's home or, with no vacant slot between, after it. Nothing wraps round:
// spare slots follow the last home, and the very last is always vacant.
//
// So from a tag's home onwards come all the smaller tags and then none, since
// vacant counts as the largest. A miss stops as early as a hit, and a crowd,
// which keys that arrive in hash order make, can be searched by halves.
type index struct {
	slots []slot
	homes int
	count int
}

// newIndex returns an index that count entries fill to about three quarters.
func newIndex(count, extraSlots int) index {
	spare := window + count/64 + extraSlots
	slots := slices.Grow([]slot(nil), count+count/3+1+spare)
	slots = slots[:cap(slots)]
	slots[0] = vacant
	for n := 1; n < len(slots); n *= 2 {
		copy(slots[n:], slots[:n])
	}
	return index{slots: slots, homes: len(slots) - spare}
}

func (x *index) clone() index { return index{slices.Clone(x.slots), x.homes, x.count} }

func (x *index) home(s slot) int { return int(s>>tagBits) * x.homes >> tagBits }

// seek returns the first slot, from the home of tag on, that has no smaller tag.
func (x *index) seek(tag slot) int {
	i := x.home(tag)
	w := (*[window]slot)(x.slots[i:])
	smaller := below(w[0], tag) + below(w[1], tag) + below(w[2], tag) + below(w[3], tag) +
		below(w[4], tag) + below(w[5], tag) + below(w[6], tag) + below(w[7], tag)
	if smaller < window {
		return i + smaller
	}
	return x.gallop(i+window, tag)
}

// gallop carries on a seek that has found only smaller tags before slot i.
func (x *index) gallop(i int, tag slot) int {
	step := window
	for ; i+step < len(x.slots) && x.slots[i+step-1] < tag; step *= 2 {
		i += step
	}
	for step /= 2; step > 0; step /= 2 {
		i += step * below(x.slots[min(i+step, len(x.slots))-1], tag)
	}
	return i
}

// below returns 1 if a < b and otherwise 0, with no branch to mispredict.
func below(a, b slot) int { return int((uint64(a) - uint64(b)) >> 63) }

func (x *index) insert(s slot) {
	if x.count >= x.homes-x.homes/8 {
		x.regrow(0)
	}
	i := x.seek(s & tagMask)
	end := i
	for x.slots[end] != vacant {
		end++
	}
	if end == len(x.slots)-1 {
		x.regrow(window + 2*(end-x.homes))
		x.insert(s)
		return
	}
	if end > i {
		copy(x.slots[i+1:end+1], x.slots[i:end])
	}
	x.slots[i] = s
	x.count++
}

// regrow moves the entries to an array that suits their number.
func (x *index) regrow(extraSlots int) {
	grown := newIndex(x.count+1, extraSlots)
	next := 0
	for _, s := range x.slots {
		if s == vacant {
			continue
		}
		next = max(next, grown.home(s))
		if next == len(grown.slots)-1 {
			x.regrow(window + 2*(next-grown.homes))
			return
		}
		grown.slots[next] = s
		next++
	}
	x.slots, x.homes = grown.slots, grown.homes
}

func (x *index) remove(i int) {
	for ; x.slots[i+1] != vacant && x.home(x.slots[i+1]) <= i; i++ {
		x.slots[i] = x.slots[i+1]
	}
	x.slots[i] = vacant
	x.count--
}

// occupied returns the slots in use, in order, reusing buf.
func (x *index) occupied(buf []slot) []slot {
	buf = slices.Grow(buf[:0], x.count+1)[:x.count+1]
	n := 0
	for _, s := range x.slots {
		buf[n] = s
		n += below(s, vacant)
	}
	return buf[:n]
}
