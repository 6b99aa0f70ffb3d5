package stream

import (
	"encoding/binary"
	"slices"
	"strconv"
)

// A node packs neighbouring entries. Its key in the tree, the base, is the ID of
// the first entry it ever held. Entries mostly repeat their field names, so that
// entry's names are kept once. Every number is an unsigned varint.
//
//	node    size of names | names | entry...
//	names   count | string...
//	entry   ms - base ms | seq | 2 * size of body, + 1 if it has its own names | body
//	body    a string for each value, or else: count of pairs | name | value ...
//	string  2 * length | bytes, or else: 2 * the number that it spells + 1
//
// In the base's own millisecond, seq is counted from the base's. An entry thus
// depends on no other, and deleting one just closes the gap.
//
// Redis keeps deleted entries as tombstones, which still count when it decides
// where a node ends and whether to trim it. The last three fields remember them.
type node struct {
	data  []byte
	front int // where the first entry begins; trimming leaves a gap before it

	last          ID    // of the last entry ever added
	added         int64 // entries ever added
	listpackBytes int64 // what Redis would have spent on them
}

const (
	// maxDigits is the length of the longest string held as a number.
	maxDigits = 18
	// slackBytes stops a small node from moving on every deletion.
	slackBytes = 256
)

// uvarint reads the number at an offset and returns the offset after it.
func uvarint(b []byte, at int) (n uint64, next int) {
	for shift := 0; ; shift += 7 {
		c := b[at]
		at++
		if n |= uint64(c&0x7f) << (shift & 63); c < 0x80 {
			return n, at
		}
	}
}

// decimal returns the number that prints as s, if there is one of at most maxDigits.
func decimal(s []byte) (n uint64, ok bool) {
	if len(s) == 0 || len(s) > maxDigits || s[0] == '0' && len(s) > 1 {
		return 0, false
	}
	for _, c := range s {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	return n, true
}

func appendString(b, s []byte) []byte {
	if n, ok := decimal(s); ok {
		return binary.AppendUvarint(b, n<<1|1)
	}
	return append(binary.AppendUvarint(b, uint64(len(s))<<1), s...)
}

// cutString returns the first string in b, using digits if it has to print it.
func cutString(b []byte, digits *[maxDigits]byte) (s, rest []byte) {
	head, at := uvarint(b, 0)
	if head&1 == 1 {
		return strconv.AppendUint(digits[:0], head>>1, 10), b[at:]
	}
	end := at + int(head>>1)
	return b[at:end:end], b[end:]
}

// putSize writes a number over the one byte reserved for it, widening that if needed.
func putSize(b []byte, at int, n uint64) []byte {
	if n < 0x80 {
		b[at] = byte(n)
		return b
	}
	var size [binary.MaxVarintLen64]byte
	return slices.Replace(b, at, at+1, binary.AppendUvarint(size[:0], n)...)
}

// newNode returns an empty node, built in buffer, for entries like fields.
func newNode(buffer []byte, fields [][]byte) node {
	n := node{listpackBytes: listpackHeaderBytes(fields)}
	n.data = binary.AppendUvarint(append(buffer[:0], 0), uint64(len(fields)/2))
	for i := 0; i < len(fields); i += 2 {
		n.data = appendString(n.data, fields[i])
	}
	n.data = putSize(n.data, 0, uint64(len(n.data)-1))
	n.front = len(n.data)
	return n
}

// header returns the bytes that come before the entries and any gap.
func (n *node) header() []byte {
	size, at := uvarint(n.data, 0)
	return n.data[:at+int(size)]
}

func (n *node) names() (count int, names []byte) {
	size, start := uvarint(n.data, 0)
	pairs, at := uvarint(n.data, start)
	return int(pairs), n.data[at : start+int(size)]
}

func (n *node) hasNames(fields [][]byte) bool {
	count, names := n.names()
	if 2*count != len(fields) {
		return false
	}
	var digits [maxDigits]byte
	for i := 0; i < len(fields); i += 2 {
		var name []byte
		if name, names = cutString(names, &digits); string(name) != string(fields[i]) {
			return false
		}
	}
	return true
}

func (n *node) append(base, id ID, fields [][]byte) {
	sameNames, seq := n.hasNames(fields), id.Seq
	if id.MS == base.MS {
		seq -= base.Seq
	}
	b := binary.AppendUvarint(n.data, id.MS-base.MS)
	b = append(binary.AppendUvarint(b, seq), 0)
	body, ownNames := len(b), uint64(0)
	if !sameNames {
		b, ownNames = binary.AppendUvarint(b, uint64(len(fields)/2)), 1
	}
	for i, field := range fields {
		if i%2 == 1 || !sameNames {
			b = appendString(b, field)
		}
	}
	n.data = putSize(b, body-1, uint64(len(b)-body)<<1|ownNames)
	n.last = id
	n.added++
	n.listpackBytes += listpackEntryBytes(base, id, fields, sameNames)
}

// peek returns the ID of the entry at an offset, and the offset of the next.
func (n *node) peek(base ID, at int) (id ID, next int) {
	id, at = readID(n.data, base, at)
	size, at := uvarint(n.data, at)
	return id, at + int(size>>1)
}

func readID(data []byte, base ID, at int) (id ID, next int) {
	ms, at := uvarint(data, at)
	seq, at := uvarint(data, at)
	if ms == 0 {
		seq += base.Seq
	}
	return ID{base.MS + ms, seq}, at
}

// seek returns the offset of the first entry that is not before id, and how many are.
func (n *node) seek(base, id ID) (at int, before int64) {
	for at = n.front; at < len(n.data); before++ {
		found, next := n.peek(base, at)
		if !found.Less(id) {
			break
		}
		at = next
	}
	return at, before
}

// entry returns the entry at an offset, and the offset of the next.
func (n *node) entry(base ID, at int) (e Entry, next int) {
	e.ID, at = readID(n.data, base, at)
	size, at := uvarint(n.data, at)
	next = at + int(size>>1)
	if size&1 == 0 {
		e.Pairs, e.names = n.names()
	} else {
		var pairs uint64
		pairs, at = uvarint(n.data, at)
		e.Pairs = int(pairs)
	}
	e.body = n.data[at:next]
	return e, next
}

// compact moves the node to a block of its own that just fits.
func (n *node) compact() {
	header, entries := n.header(), n.data[n.front:]
	n.data, n.front = slices.Concat(header, entries), len(header)
}

func (n *node) isMostlyWaste() bool {
	return cap(n.data) > 2*(len(n.header())+len(n.data)-n.front)+slackBytes
}

// An Entry is an ID with pairs of field name and value. It borrows the stream's
// memory, and is valid until the stream changes.
type Entry struct {
	ID    ID
	Pairs int

	names, body []byte // names is empty if the body holds them
	digits      [2][maxDigits]byte
}

// Next returns the next of the entry's Pairs, valid until the call after.
func (e *Entry) Next() (name, value []byte) {
	if len(e.names) > 0 {
		name, e.names = cutString(e.names, &e.digits[0])
	} else {
		name, e.body = cutString(e.body, &e.digits[0])
	}
	value, e.body = cutString(e.body, &e.digits[1])
	return name, value
}
