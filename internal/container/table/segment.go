package table

import "bytes"

const (
	// maxLiveBytes fits in maxPages however badly records fill them.
	maxLiveBytes = 50 << 10
	segmentBytes = 144
)

// maxEntries is a variable so that tests can make segments split all the time.
var maxEntries = 2000

// fits reports whether one segment can hold this much and one record more.
func fits(count, liveBytes int) bool {
	return count < maxEntries && liveBytes+maxShortBytes <= maxLiveBytes
}

// A segment holds the entries of one region.
type segment struct {
	index
	region
	arena
	owner uint64
}

func (t *Table) newSegment(r region, count int) *segment {
	return &segment{index: newIndex(count, 0), region: r, owner: t.owner}
}

func (s *segment) sizeBytes() int64 {
	return s.dataBytes + int64(segmentBytes+4*cap(s.slots)+sliceBytes*cap(s.pages)+itemBytes*cap(s.long))
}

func (s *segment) tag(hash uint64) slot { return slot(hash<<(s.depth&63)>>32) & tagMask }

// position returns as much of an entry's hash as its slot tells.
func (s *segment) position(of slot) uint64 { return s.prefix | uint64(of&tagMask)<<32>>(s.depth&63) }

func (s *segment) entry(of slot) (key, value []byte) {
	key, value, _ = parseRecord(s.from(address(of)))
	return key, value
}

func (s *segment) item(of slot) item {
	at := address(of)
	if at >= firstLong {
		return s.long[at-firstLong]
	}
	return item{s.position(of), trimRecord(s.from(at))}
}

// match looks for key among the entries with its tag, which start at slots[i].
// The slots are those of s, perhaps closed up, and end in a vacant one.
func (s *segment) match(slots []slot, i int, tag slot, key []byte) (int, bool) {
	for ; slots[i]&tagMask == tag && slots[i] != vacant; i++ {
		if bytes.Equal(keyOf(s.from(address(slots[i]))), key) {
			return i, true
		}
	}
	return i, false
}

// hasRoom reports whether a record can be added without a rebuild. A segment
// under churn is rebuilt rather than grown, which keeps its size steady.
func (s *segment) hasRoom(size int) bool {
	switch {
	case !fits(s.count, s.liveBytes):
		return false
	case size > maxShortBytes:
		return len(s.long) < maxLong && !s.wastes(s.liveBytes/2)
	case s.needsPage(size):
		return len(s.pages) < maxPages && !s.wastes(s.liveBytes/8)
	}
	return true
}
