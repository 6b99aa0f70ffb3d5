package table

import (
	"encoding/binary"
	"math/bits"
)

// A record holds one entry. The part in brackets is left out if the value is
// empty, so a member of a set costs one byte more than its length.
//
//	uvarint(key length << 1 | has value)  key  [ uvarint(value length)  value ]

func recordBytes(key, value []byte) int {
	size := uvarintBytes(len(key)<<1) + len(key)
	if len(value) > 0 {
		size += uvarintBytes(len(value)) + len(value)
	}
	return size
}

func uvarintBytes(n int) int { return (bits.Len(uint(n)|1) + 6) / 7 }

// putRecord fills record, which is recordBytes long.
func putRecord(record, key, value []byte) {
	n := binary.PutUvarint(record, uint64(len(key)<<1|min(len(value), 1)))
	n += copy(record[n:], key)
	if len(value) > 0 {
		n += binary.PutUvarint(record[n:], uint64(len(value)))
		copy(record[n:], value)
	}
}

// uvarint reads a number that this package wrote, and returns its width too.
func uvarint(b []byte) (number, width int) {
	for shift := 0; ; shift += 7 {
		c := b[width]
		number |= int(c&0x7f) << (shift & 63)
		if width++; c < 0x80 {
			return number, width
		}
	}
}

// keyOf returns the key of the record at the start of b.
func keyOf(b []byte) []byte {
	head, start := int(b[0]), 1
	if head >= 0x80 {
		head, start = uvarint(b)
	}
	return b[start : start+head>>1]
}

// parseRecord takes apart the record at the start of b.
func parseRecord(b []byte) (key, value []byte, size int) {
	head, start := uvarint(b)
	size = start + head>>1
	key = b[start:size:size]
	if head&1 == 0 {
		return key, nil, size
	}
	length, width := uvarint(b[size:])
	start = size + width
	size = start + length
	return key, b[start:size:size], size
}

// trimRecord returns just the record at the start of b.
func trimRecord(b []byte) []byte {
	head, size := uvarint(b)
	if size += head >> 1; head&1 != 0 {
		length, width := uvarint(b[size:])
		size += width + length
	}
	return b[:size]
}
