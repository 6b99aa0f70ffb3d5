package table

import (
	"errors"
	"fmt"
)

// Check verifies the table's invariants. It reads every entry.
func (t *Table) Check() error {
	if t.root == (link{}) && t.heapBytes == 0 {
		return nil
	}
	sizeBytes, err := t.checkLink(&t.root, everywhere, true)
	if err == nil && sizeBytes != t.heapBytes {
		err = fmt.Errorf("%d bytes are accounted for and %d allocated", t.heapBytes, sizeBytes)
	}
	if err != nil {
		return fmt.Errorf("table: %w", err)
	}
	return nil
}

// checkLink checks all that lies under l, which covers r, and returns its size.
func (t *Table) checkLink(l *link, r region, ownedAbove bool) (sizeBytes int64, err error) {
	if (l.dir == nil) == (l.seg == nil) {
		return 0, errors.New("a link must lead to either a directory or a segment")
	}
	if s := l.seg; s != nil {
		switch {
		case s.depth > r.depth || s.depth+levelBits <= r.depth || (s.prefix^r.prefix)>>(64-s.depth) != 0:
			return 0, fmt.Errorf("segment %x is linked from region %x", s.region, r)
		case s.owner == t.owner && !ownedAbove:
			return 0, errors.New("a private segment lies under a shared directory")
		case s.prefix != r.prefix && l.count == 0 && t.segmentAt(s.prefix) == s:
			return 0, nil
		case s.prefix != r.prefix || l.count != int64(s.count):
			return 0, fmt.Errorf("a link to segment %x is stale", s.region)
		}
		return s.sizeBytes(), s.check()
	}
	count := int64(0)
	for i := range l.dir.links {
		part := region{r.prefix | uint64(i)<<(64-levelBits-r.depth), r.depth + levelBits}
		partBytes, err := t.checkLink(&l.dir.links[i], part, ownedAbove && l.dir.owner == t.owner)
		if err != nil {
			return 0, err
		}
		sizeBytes += partBytes
		count += l.dir.links[i].count
	}
	if count != l.count {
		return 0, fmt.Errorf("a directory of %d entries is counted as %d", count, l.count)
	}
	return sizeBytes + directoryBytes, nil
}

func (s *segment) check() error {
	if s.slots[len(s.slots)-1] != vacant {
		return errors.New("the last slot is in use")
	}
	count, liveBytes, dataBytes := 0, 0, int64(0)
	for i, of := range s.slots {
		if of == vacant {
			continue
		}
		key, _, size := parseRecord(s.from(address(of)))
		hash, tag := hashOf(key), of&tagMask
		if (hash^s.position(of))>>(64-tagBits-s.depth) != 0 {
			return fmt.Errorf("key %.40q is in the wrong segment or has the wrong tag", key)
		}
		if at, found := s.match(s.slots, s.seek(tag), tag, key); !found || at != i {
			return fmt.Errorf("key %.40q is out of reach or repeated", key)
		}
		if i > s.home(of) && (s.slots[i-1] == vacant || s.slots[i-1]&tagMask > tag) {
			return fmt.Errorf("key %.40q is out of order", key)
		}
		count, liveBytes = count+1, liveBytes+weight(size)
	}
	for _, page := range s.pages {
		dataBytes += int64(cap(page))
	}
	for _, it := range s.long {
		dataBytes += int64(cap(it.record))
	}
	if count != s.count || liveBytes != s.liveBytes || dataBytes != s.dataBytes {
		return fmt.Errorf("the totals of segment %x are wrong", s.region)
	}
	return nil
}
