package list

// Limits are the settings that bear on a list.
type Limits struct {
	// MaxListpackSize is list-max-listpack-size: the most elements in the listpack
	// class or, from -1 to -5, a size from 4 to 64 KiB.
	MaxListpackSize int
	// CompressDepth is list-compress-depth: how many chunks next to each end's
	// block stay uncompressed. Zero compresses nothing.
	CompressDepth int
}

// safeListpackBytes bounds the listpack class when the setting is a count.
const safeListpackBytes = 8 << 10

// maxFrameBytes is what a listpack adds to the whole, and at most to each element.
const maxFrameBytes = 7

func (m Limits) maxListpackBytes() int64 {
	if m.MaxListpackSize >= 0 {
		return safeListpackBytes
	}
	return 2 << 10 << -max(m.MaxListpackSize, -5)
}

func (m Limits) admits(count, listpackBytes int64) bool {
	return listpackBytes <= m.maxListpackBytes() && (m.MaxListpackSize < 0 || count <= int64(max(m.MaxListpackSize, 1)))
}

// admitsAgain reports whether a quicklist has shrunk to half the limit.
func (m Limits) admitsAgain(count, listpackBytes int64) bool {
	if m.MaxListpackSize < 0 {
		return m.admits(count, 2*listpackBytes)
	}
	return m.admits(2*count, listpackBytes)
}

// measure returns the length and the size of a listpack that held the elements,
// were they all strings of the average length.
func (l List) measure() (count, listpackBytes int64) {
	var text int64
	if g := l.large(); g != nil {
		count, text = g.count, g.textBytes
	} else {
		b := l.packed()
		count, text = int64(b.count()), int64(b.textBytes())
	}
	overhead := int64(maxFrameBytes)
	switch {
	case text < 64*count:
		overhead = 2
	case text < 126*count:
		overhead = 3
	case text < 4096*count:
		overhead = 4
	}
	return count, maxFrameBytes + text + overhead*count
}

// outgrows reports whether adding the elements takes the list out of the listpack class.
func (l List) outgrows(elements [][]byte, limits Limits) bool {
	if l.isQuicklist() {
		return false
	}
	count, size := l.measure()
	for _, element := range elements {
		size += int64(len(element))
	}
	return !limits.admits(count+int64(len(elements)), size)
}

func (l List) isQuicklist() bool {
	if g := l.large(); g != nil {
		return g.quicklist
	}
	b := l.packed()
	return len(b) > 0 && b[flagsAt]&flagQuicklist != 0
}

func (l List) setQuicklist(is bool) {
	if g := l.large(); g != nil {
		g.quicklist = is
	} else if b := l.packed(); len(b) > 0 {
		if b[flagsAt] &^= flagQuicklist; is {
			b[flagsAt] |= flagQuicklist
		}
	}
}

// Encoding returns Redis's name for the list's size class.
func (l List) Encoding() string {
	if l.isQuicklist() {
		return "quicklist"
	}
	return "listpack"
}
