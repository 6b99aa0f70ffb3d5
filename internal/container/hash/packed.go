package hash

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"

	"github.com/sheafdb/sheaf/internal/resp"
)

// packed is a small hash. No bytes at all are an empty one.
//
//	header   uint16, little-endian: fields << 1 | is of the big class
//	element  uvarint(body length << 1 | is a number), then the body
//
// Elements alternate between field and value. A text that is an integer, spelled
// the one way that printing gives, is always kept as a number: zigzag,
// little-endian, without leading zero bytes. So equal texts are equal elements.
type packed []byte

const (
	headerBytes  = 2
	maxBodyBytes = 1<<13 - 1
)

func (p packed) count() int {
	if len(p) == 0 {
		return 0
	}
	return int(binary.LittleEndian.Uint16(p) >> 1)
}

func (p packed) bigClass() bool { return len(p) > 0 && p[0]&1 != 0 }

func (p packed) setHeader(count int, bigClass bool) {
	if binary.LittleEndian.PutUint16(p, uint16(count<<1)); bigClass {
		p[0] |= 1
	}
}

// Digits is room to spell out a number.
type Digits [20]byte

type element struct {
	head int
	body []byte
}

// pack returns the element for text. A number's body goes in room.
func pack(text []byte, room *Digits) element {
	if len(text) > 0 && text[0] <= '9' {
		if n, ok := resp.ParseInt(text); ok {
			zigzag := uint64(n<<1) ^ uint64(n>>63)
			binary.LittleEndian.PutUint64(room[:], zigzag)
			length := (bits.Len64(zigzag) + 7) / 8
			return element{length<<1 | 1, room[:length]}
		}
	}
	return element{len(text) << 1, text}
}

func (e element) isNumber() bool { return e.head&1 != 0 }

func (e element) text(room *Digits) []byte {
	if !e.isNumber() {
		return e.body
	}
	var zigzag uint64
	for i, b := range e.body {
		zigzag |= uint64(b) << (8 * i & 63)
	}
	return strconv.AppendInt(room[:0], int64(zigzag>>1)^-int64(zigzag&1), 10)
}

func (e element) sizeBytes() int { return (bits.Len(uint(e.head)|1)+6)/7 + len(e.body) }

func (e element) put(out []byte) int {
	n := binary.PutUvarint(out, uint64(e.head))
	return n + copy(out[n:], e.body)
}

// headAt reads the head of the element at an offset, and returns where its body
// starts. A body of at most maxBodyBytes needs no third byte.
func (p packed) headAt(at int) (head, body int) {
	if head = int(p[at]); head < 0x80 {
		return head, at + 1
	}
	return head&0x7f | int(p[at+1])<<7, at + 2
}

func (p packed) elementAt(at int) (e element, next int) {
	head, body := p.headAt(at)
	next = body + head>>1
	return element{head, p[body:next:next]}, next
}

// find returns the offsets of a field and of its value. If the field is missing,
// both are where it would be added.
func (p packed) find(field element) (start, middle int, found bool) {
	var last byte // names tend to differ at the end, so that is compared first
	if len(field.body) > 0 {
		last = field.body[len(field.body)-1]
	}
	for start = headerBytes; start < len(p); {
		head, body := p.headAt(start)
		middle = body + head>>1
		if head == field.head && (p[middle-1] == last || head < 2) && bytes.Equal(p[body:middle], field.body) {
			return start, middle, true
		}
		head, body = p.headAt(middle)
		start = body + head>>1
	}
	return start, start, false
}

func (p packed) all(yield func(field, val []byte) bool) {
	var room *[2]Digits // it escapes through yield, so it is made only if needed
	for at := headerBytes; at < len(p); {
		var field, val element
		field, at = p.elementAt(at)
		val, at = p.elementAt(at)
		if field.isNumber() || val.isNumber() {
			if room == nil {
				room = new([2]Digits)
			}
			field.body, val.body = field.text(&room[0]), val.text(&room[1])
		}
		if !yield(field.body, val.body) {
			return
		}
	}
}
