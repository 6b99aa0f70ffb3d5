package set

import "sync"

// A bookmark is a scan's place that does not fit in a cursor. It refers to no set, and a
// scan whose bookmark is gone starts again.
type bookmark struct {
	place
	cover            []int
	identity, layout uint64 // of the walk
}

// name returns the bookmark's cursor. Equal bookmarks have one name, so many clients that
// ask for the same page take the room of one.
func (b *bookmark) name() uint64 {
	hash := mix(mix(b.identity, b.layout), b.place)
	for _, i := range b.cover {
		hash = mix(hash, i)
	}
	return firstBookmark + hash%firstBookmark
}

func (b *bookmark) sizeBytes() int {
	const fixedBytes = 128
	return fixedBytes + len(b.shape.prefix) + 8*len(b.cover)
}

// bookmarks holds those of the whole process. One that has been followed is kept apart,
// for a client that asks again, so that quick scans do not crowd out a slow one's.
var bookmarks shelf

type shelf struct {
	mu             sync.Mutex
	open, followed recent
}

func (s *shelf) add(b *bookmark) (cursor uint64) {
	cursor = b.name()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open.put(cursor, b)
	return cursor
}

func (s *shelf) follow(cursor uint64) (b *bookmark, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b = s.open.take(cursor); b == nil {
		b = s.followed.take(cursor)
	}
	if b != nil {
		s.followed.put(cursor, b)
	}
	return b, b != nil
}

// generationBytes is room for about 15,000 bookmarks.
const generationBytes = 2 << 20

// recent keeps the bookmarks that were put last: between one and two generations of them.
type recent struct {
	young, old map[uint64]*bookmark
	youngBytes int
}

func (r *recent) put(cursor uint64, b *bookmark) {
	if r.take(cursor); r.young == nil || r.youngBytes >= generationBytes {
		r.young, r.old, r.youngBytes = map[uint64]*bookmark{}, r.young, 0
	}
	r.young[cursor] = b
	r.youngBytes += b.sizeBytes()
}

func (r *recent) take(cursor uint64) *bookmark {
	b := r.young[cursor]
	if b != nil {
		r.youngBytes -= b.sizeBytes()
	} else {
		b = r.old[cursor]
	}
	delete(r.young, cursor)
	delete(r.old, cursor)
	return b
}
