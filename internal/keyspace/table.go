package keyspace

// A table is one shard's part of one database: extendible hashing over
// segments. It grows and shrinks a segment at a time, so no change is long.
type table struct {
	directory []*segment // indexed by a hash's top depth bits
	depth     uint8
	deepest   int // segments as deep as the directory

	arena arena

	count       int64
	volatile    int64   // keys with a deadline
	deadlineSum float64 // of those keys, for their average time to live
	sizeBytes   int64   // of the segments and the entries
	soonest     int64   // no slot is due before this time
	hasBulk     bool    // a bulky value may have a part that falls due

	crossKey crossKeyHeap
	masks    map[*entry]*mask // nil while there are none
	walks    []*tableWalk

	slots       *tableSlots // nil outside a cluster
	hiddenCount int64
}

// hashSpace is one past the greatest hash: the cursor of a finished scan.
const hashSpace = 1 << 32

// maxDepth keeps the directory bounded even if hashes were to collide.
const maxDepth = 24

func newTable() *table {
	t := &table{deepest: 1, soonest: never}
	first := newSegment(&t.arena, 0, 0)
	t.directory, t.sizeBytes = []*segment{first}, first.sizeBytes()
	return t
}

func (t *table) segment(hash uint32) *segment { return t.directory[uint64(hash)<<(t.depth%64)>>32] }

// span returns the range of hashes that belong to the segment of hash.
func (s *segment) span(hash uint32) (start, end uint64) {
	width := uint64(hashSpace) >> s.depth
	start = uint64(hash) &^ (width - 1)
	return start, start + width
}

func (t *table) insert(p place) {
	hash := p.hash
	s := t.segment(hash)
	if s.full() {
		if s.count >= splitCount && s.depth < maxDepth {
			t.split(s, hash)
		} else {
			t.rebuild(hash, s.depth, s)
		}
		s = t.segment(hash)
	}
	before := s.sizeBytes()
	s.insert(p)
	t.sizeBytes += s.sizeBytes() - before
	t.count++
}

// placeOf returns the slot of an entry, which is good until the table next gains or loses a key.
func (t *table) placeOf(hash uint32, e *entry) *place {
	s := t.segment(hash)
	return &s.slots[s.slotOf(hash, e)]
}

// replace has the slot of an entry refer to another, and returns where the first is.
func (t *table) replace(hash uint32, e *entry, with ref) (was ref) {
	p := t.placeOf(hash, e)
	was, p.ref = p.ref, with
	return was
}

// remove frees the slot of an entry, and returns where that is.
func (t *table) remove(hash uint32, e *entry) ref {
	s := t.segment(hash)
	slot := s.slotOf(hash, e)
	at := s.slots[slot].ref
	s.remove(slot)
	t.count--
	for s.depth > 0 && s.count <= mergeCount {
		bit := uint32(1) << (32 - s.depth)
		low, high := t.segment(hash&^bit), t.segment(hash|bit)
		if low.depth != high.depth || low.count+high.count > mergeCount {
			break
		}
		s = t.rebuild(hash, s.depth-1, low, high)
	}
	if s.sparse() {
		t.rebuild(hash, s.depth, s)
	}
	return at
}

func (t *table) setDue(hash uint32, e *entry, at int64) {
	s := t.segment(hash)
	before := s.sizeBytes()
	s.setDue(s.slotOf(hash, e), at)
	t.sizeBytes += s.sizeBytes() - before
	if e.setTimed(at != 0); at != 0 {
		t.soonest = min(t.soonest, at)
	}
}

// rebuild replaces neighbouring segments with one that fits their entries.
func (t *table) rebuild(hash uint32, depth uint8, parts ...*segment) *segment {
	count := 0
	for _, part := range parts {
		count += part.count
	}
	s := newSegment(&t.arena, depth, count+1)
	for _, part := range parts {
		s.absorb(part, 0, len(part.slots))
		t.retire(part)
	}
	t.install(s, hash)
	for t.deepest == 0 {
		t.halveDirectory()
	}
	return s
}

func (t *table) split(s *segment, hash uint32) {
	if s.depth == t.depth {
		t.doubleDirectory()
	}
	start, end := s.span(hash)
	middle := uint32((start + end) / 2)
	cut := s.seek(middle)
	lowCount := 0
	for _, p := range s.slots[:cut] {
		if p.hash != 0 {
			lowCount++
		}
	}
	low, high := newSegment(&t.arena, s.depth+1, lowCount+1), newSegment(&t.arena, s.depth+1, s.count-lowCount+1)
	low.absorb(s, 0, cut)
	high.absorb(s, cut, len(s.slots))
	t.retire(s)
	t.install(low, uint32(start))
	t.install(high, middle)
}

func (t *table) install(s *segment, hash uint32) {
	start, end := s.span(hash)
	for i := start >> (32 - t.depth); i < end>>(32-t.depth); i++ {
		t.directory[i] = s
	}
	t.sizeBytes += s.sizeBytes()
	if s.depth == t.depth {
		t.deepest++
	}
}

func (t *table) retire(s *segment) {
	t.sizeBytes -= s.sizeBytes()
	if s.depth == t.depth {
		t.deepest--
	}
}

func (t *table) doubleDirectory() {
	doubled := make([]*segment, 2*len(t.directory))
	for i := range doubled {
		doubled[i] = t.directory[i/2]
	}
	t.directory, t.depth, t.deepest = doubled, t.depth+1, 0
}

func (t *table) halveDirectory() {
	halved := make([]*segment, len(t.directory)/2)
	t.depth--
	for i := range halved {
		if halved[i] = t.directory[2*i]; halved[i].depth == t.depth {
			t.deepest++
		}
	}
	t.directory = halved
}

// scan visits entries in hash order from cursor, until visit returns false, and
// returns the cursor to go on from. It never stops between equal hashes. visit
// must not change the table.
func (t *table) scan(cursor uint64, visit func(s *segment, slot int) (more bool)) uint64 {
	more, last := true, uint32(0)
	for cursor < hashSpace {
		s := t.segment(uint32(cursor))
		for slot := s.seek(uint32(cursor)); slot < len(s.slots); slot++ {
			hash := s.slots[slot].hash
			if hash == 0 {
				continue
			}
			if !more && hash != last {
				return uint64(hash)
			}
			more, last = visit(s, slot) && more, hash
		}
		_, cursor = s.span(uint32(cursor))
	}
	return hashSpace
}

// deadline returns when the entry in a slot expires, or 0.
func (s *segment) deadline(slot int) int64 {
	switch e := s.entry(slot); {
	case !e.timed():
		return 0
	case e.boxed():
		return e.box().deadline
	default:
		return s.due[slot]
	}
}
