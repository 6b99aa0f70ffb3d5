package stream

import (
	"bytes"
	"math"
	"strconv"
)

// An ID names an entry: a time in Unix milliseconds, and a sequence number
// within it.
type ID struct{ MS, Seq uint64 }

// MaxID is the greatest ID. The least is the zero ID, which no entry has.
var MaxID = ID{math.MaxUint64, math.MaxUint64}

// MaxIDBytes is the length of the longest ID as text.
const MaxIDBytes = 41

// ParseID reads "ms-seq", or "ms" alone, which takes missingSeq.
func ParseID(text []byte, missingSeq uint64) (id ID, ok bool) {
	ms, seq, hasSeq := bytes.Cut(text, []byte("-"))
	id.Seq = missingSeq
	if id.MS, ok = parsePart(ms); ok && hasSeq {
		id.Seq, ok = parsePart(seq)
	}
	return id, ok
}

// parsePart is as lenient as Redis, which leaves the job to C's strtoull.
func parsePart(text []byte) (uint64, bool) {
	if len(text) > 0 && text[0] < '0' {
		text = bytes.TrimPrefix(bytes.TrimLeft(text, " \t\n\v\f\r"), []byte("+"))
	}
	n, err := strconv.ParseUint(string(text), 10, 64)
	return n, err == nil
}

// Append adds the ID to b as text.
func (id ID) Append(b []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(b, id.MS, 10), '-'), id.Seq, 10)
}

// String returns the ID as text.
func (id ID) String() string { return string(id.Append(nil)) }

// Less reports whether id comes before other.
func (id ID) Less(other ID) bool { return id.MS < other.MS || id.MS == other.MS && id.Seq < other.Seq }

// Next returns the ID after this one, or false if there is none.
func (id ID) Next() (ID, bool) {
	if id.Seq < math.MaxUint64 {
		return ID{id.MS, id.Seq + 1}, true
	}
	return ID{id.MS + 1, 0}, id != MaxID
}

// Prev returns the ID before this one, or false if there is none.
func (id ID) Prev() (ID, bool) {
	if id.Seq > 0 {
		return ID{id.MS, id.Seq - 1}, true
	}
	return ID{id.MS - 1, math.MaxUint64}, id != ID{}
}
