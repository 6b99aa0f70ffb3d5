package stream

import (
	"math/bits"
	"strconv"
)

// MaxEntryBytes is the most that the names and values of one entry may add up to.
const MaxEntryBytes = 1 << 30

// Limits holds stream-node-max-entries and stream-node-max-bytes; 0 is no limit.
//
// Approximate trimming removes whole nodes, so their boundaries show. To put them
// where Redis does, NodeBytes is compared with the size of the listpack that Redis
// would have built, which this file works out.
type Limits struct{ NodeEntries, NodeBytes int64 }

// EntryBytes adds up the lengths of an entry's names and values.
func EntryBytes(fields [][]byte) (size int64) {
	for _, field := range fields {
		size += int64(len(field))
	}
	return size
}

// hasRoom reports whether a node that holds count entries can take one more.
func (l Limits) hasRoom(n *node, count int64, fields [][]byte) bool {
	if l.NodeBytes == 0 || l.NodeBytes > MaxEntryBytes {
		l.NodeBytes = MaxEntryBytes
	}
	size := n.listpackBytes + listpackIntBytes(count) + listpackIntBytes(n.added-count)
	return size+EntryBytes(fields) < l.NodeBytes && (l.NodeEntries == 0 || n.added < l.NodeEntries)
}

// listpackHeaderBytes leaves out the counts of live and deleted entries, which change.
func listpackHeaderBytes(fields [][]byte) int64 {
	const frameBytes = 7
	size := frameBytes + listpackIntBytes(int64(len(fields)/2)) + listpackIntBytes(0)
	for i := 0; i < len(fields); i += 2 {
		size += listpackStringBytes(fields[i])
	}
	return size
}

func listpackEntryBytes(base, id ID, fields [][]byte, sameNames bool) int64 {
	const flagBytes = 2
	size := flagBytes + listpackIntBytes(int64(id.MS-base.MS)) + listpackIntBytes(int64(id.Seq-base.Seq))
	items := int64(3)
	if !sameNames {
		size += listpackIntBytes(int64(len(fields) / 2))
		items++
	}
	for i, field := range fields {
		if i%2 == 1 || !sameNames {
			size += listpackStringBytes(field)
			items++
		}
	}
	return size + listpackIntBytes(items)
}

func listpackIntBytes(n int64) int64 {
	switch width := bits.Len64(uint64(n^n>>63)) + 1; {
	case n >= 0 && n < 128:
		return 2
	case width <= 13:
		return 3
	case width <= 32:
		return int64(2 + (width+7)/8)
	}
	return 10
}

func listpackStringBytes(s []byte) int64 {
	if n, ok := decimal(s); ok {
		return listpackIntBytes(int64(n))
	}
	if len(s) > 1 && len(s) <= len("-9223372036854775808") && (s[0] == '-' || len(s) > maxDigits) && s[len(s)-1]-'0' <= 9 {
		if n, err := strconv.ParseInt(string(s), 10, 64); err == nil && strconv.FormatInt(n, 10) == string(s) {
			return listpackIntBytes(n)
		}
	}
	size := len(s) + 5
	if len(s) < 1<<6 {
		size = len(s) + 1
	} else if len(s) < 1<<12 {
		size = len(s) + 2
	}
	return int64(size + (bits.Len(uint(size))+6)/7)
}
