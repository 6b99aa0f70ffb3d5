package table

// WarmCount is the most keys that Warm looks at.
const WarmCount = 16

// Warm brings into the processor's cache what lookups of keys will read. A lookup in
// a big table waits for one cache miss after another; here each step is taken for
// every key before the next, so the waits overlap. The result means nothing, and
// only keeps the compiler from dropping the reads.
//
//go:noinline
func (t *Table) Warm(keys [][]byte) (sum byte) {
	if t.Len() == 0 {
		return 0
	}
	var room [WarmCount]struct {
		hash   uint64
		seg    *segment
		record []byte
	}
	lookups := room[:min(len(keys), WarmCount)]
	for i := range lookups {
		lookups[i].hash = hashOf(keys[i])
		lookups[i].seg = t.segmentAt(lookups[i].hash)
	}
	for i := range lookups {
		s := lookups[i].seg
		home := s.home(s.tag(lookups[i].hash))
		sum += byte(s.slots[home]+s.slots[home+window-1]) + byte(len(s.pages))
	}
	for i := range lookups {
		l := &lookups[i]
		tag := l.seg.tag(l.hash)
		if of := l.seg.slots[l.seg.seek(tag)]; of&tagMask == tag && of != vacant {
			l.record = l.seg.from(address(of))
		}
	}
	for i := range lookups {
		if record := lookups[i].record; len(record) > 0 {
			sum += record[0] + record[min(len(keys[i]), len(record)-1)]
		}
	}
	return sum
}
