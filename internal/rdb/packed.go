package rdb

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"strconv"
)

// A cell is one entry of a packed block: a string, or if text is nil a number.
type cell struct {
	text   []byte
	number int64
}

// A block walks one of the packed forms in which Redis keeps a small value.
type block struct {
	cells source
	step  func(*source) cell
	want  int // how many cells the header promised, or -1
	seen  int
}

// A packing checks the header and the end of one kind of block.
type packing func(data []byte) block

const (
	blockEnd     = 0xFF
	countUnknown = 0xFFFF
)

var errBlock = errors.New("a packed value is damaged")

func damagedBlock() block { return block{cells: source{err: errBlock}} }

// more reports whether there is another cell. Once it is false, check err.
func (b *block) more() bool {
	if b.cells.has(1) {
		return true
	}
	if b.want >= 0 && b.want != b.seen {
		b.cells.fail(errBlock)
	}
	return false
}

func (b *block) next() cell {
	if !b.cells.has(1) {
		b.cells.fail(errBlock)
		return cell{}
	}
	b.seen++
	return b.step(&b.cells)
}

// number returns the next cell, which must be a number.
func (b *block) number() int64 {
	c := b.next()
	if c.text != nil {
		b.cells.fail(errBlock)
	}
	return c.number
}

// err hides the cause, since a block that ends early is not a file that does.
func (b *block) err() error {
	if b.cells.err != nil {
		return errBlock
	}
	return nil
}

// framed opens a block whose header begins with its size and ends with its count.
func framed(data []byte, headerBytes int, step func(*source) cell) block {
	if len(data) <= headerBytes || int(binary.LittleEndian.Uint32(data)) != len(data) || data[len(data)-1] != blockEnd {
		return damagedBlock()
	}
	want := int(binary.LittleEndian.Uint16(data[headerBytes-2:]))
	if want == countUnknown {
		want = -1
	}
	return block{cells: source{window: data[headerBytes : len(data)-1]}, step: step, want: want}
}

// A listpack is its size (4 bytes), its count (2), its cells and 0xFF. A cell is
//
//	0nnnnnnn              a number from 0 to 127
//	10llllll              a string of up to 63 bytes
//	110nnnnn + 1 byte     a signed number, big-endian
//	1110llll + 1 byte     a string of up to 4,095 bytes, the length big-endian
//	11110000 + 4 bytes    a longer string
//	11110001 to 11110100  a signed number of 2, 3, 4 or 8 bytes
//
// and then its own size, seven bits to a byte, for walking backwards.
func listpack(data []byte) block { return framed(data, listpackHeaderBytes, listpackCell) }

const listpackHeaderBytes = 6

func listpackCell(s *source) (c cell) {
	start := s.next
	if first := s.window[start]; first&0xC0 == 0x80 { // by far the most common
		if end := start + 1 + int(first&0x3F); end < len(s.window) {
			s.next = end + 1
			return cell{text: s.window[start+1 : end : end]}
		}
	}
	switch first := uint64(s.byte()); {
	case first < 0x80:
		c.number = int64(first)
	case first < 0xC0:
		s.fail(errBlock) // a short string that runs past the end
	case first < 0xE0:
		c.number = signed(first<<8|uint64(s.byte()), 13)
	case first < 0xF0:
		c.text = s.take(first&0x0F<<8 | uint64(s.byte()))
	case first == 0xF0:
		c.text = s.take(s.little(4))
	case first <= 0xF4:
		c.number = littleSigned(s, [...]int{2, 3, 4, 8}[first-0xF1])
	default:
		s.fail(errBlock)
	}
	size := s.next - start
	s.take(uint64(backLengthBytes(size, s.byte() == 0) - 1))
	return c
}

// backLengthBytes is the room that a cell's size takes. Older servers pad a size
// that just fills two or more bytes with a zero byte in front; Redis 8.8 and
// Valkey 9.1 do not, and each refuses the other's form.
func backLengthBytes(cellBytes int, padded bool) int {
	if cellBytes < 128 {
		return 1
	}
	if padded {
		cellBytes++
	}
	return (bits.Len(uint(cellBytes)) + 6) / 7
}

func littleSigned(s *source, width int) int64 { return signed(s.little(uint64(width)), 8*width) }

// A listpackBuilder makes a listpack. Call reset first.
type listpackBuilder struct {
	data   []byte
	count  int
	padded bool // see backLengthBytes
}

func (b *listpackBuilder) reset() {
	b.data, b.count = append(b.data[:0], make([]byte, listpackHeaderBytes)...), 0
}

func (b *listpackBuilder) number(n int64) {
	start := len(b.data)
	switch {
	case n >= 0 && n < 0x80:
		b.data = append(b.data, byte(n))
	case n == int64(int16(n)):
		b.data = binary.LittleEndian.AppendUint16(append(b.data, 0xF1), uint16(n))
	default:
		b.data = binary.LittleEndian.AppendUint64(append(b.data, 0xF4), uint64(n))
	}
	b.endCell(start)
}

func (b *listpackBuilder) text(text []byte) {
	start := len(b.data)
	switch n := len(text); {
	case n < 1<<6:
		b.data = append(b.data, 0x80|byte(n))
	case n < 1<<12:
		b.data = append(b.data, 0xE0|byte(n>>8), byte(n))
	default:
		b.data = binary.LittleEndian.AppendUint32(append(b.data, 0xF0), uint32(n))
	}
	b.data = append(b.data, text...)
	b.endCell(start)
}

func (b *listpackBuilder) endCell(start int) {
	size := len(b.data) - start
	shift := 7 * (backLengthBytes(size, b.padded) - 1)
	b.data = append(b.data, byte(size>>shift))
	for shift -= 7; shift >= 0; shift -= 7 {
		b.data = append(b.data, byte(size>>shift)|0x80)
	}
	b.count++
}

// append adds the cells of other.
func (b *listpackBuilder) append(other *listpackBuilder) {
	b.data = append(b.data, other.data[listpackHeaderBytes:]...)
	b.count += other.count
}

func (b *listpackBuilder) finish() []byte {
	b.data = append(b.data, blockEnd)
	binary.LittleEndian.PutUint32(b.data, uint32(len(b.data)))
	binary.LittleEndian.PutUint16(b.data[4:], uint16(min(b.count, countUnknown)))
	return b.data
}

// A ziplist, which Redis used before 7.0, is its size (4 bytes), the offset of its
// last cell (4), its count (2), its cells and 0xFF. A cell is the size of the one
// before (1 byte, or 0xFE and 4 more), and then
//
//	00llllll, 01llllll + 1 byte, or 10000000 + 4 bytes   a string, the length big-endian
//	0xFE, 0xC0, 0xF0, 0xD0, 0xE0                         a signed number of 1, 2, 3, 4 or 8 bytes
//	0xF1 to 0xFD                                         a number from 0 to 12
func ziplist(data []byte) block { return framed(data, 10, ziplistCell) }

var ziplistWidths = [256]int{0xFE: 1, 0xC0: 2, 0xF0: 3, 0xD0: 4, 0xE0: 8}

func ziplistCell(s *source) cell {
	if s.byte() == 0xFE {
		s.take(4)
	}
	switch first := s.byte(); {
	case first <= length32:
		return cell{text: s.take(s.lengthAfter(first))}
	case ziplistWidths[first] != 0:
		return cell{number: littleSigned(s, ziplistWidths[first])}
	case first >= 0xF1 && first <= 0xFD:
		return cell{number: int64(first - 0xF1)}
	}
	s.fail(errBlock)
	return cell{}
}

// An intset is a width (4 bytes), a count (4), and signed numbers of that width.
func intset(data []byte) block {
	cells := source{window: data}
	width, count := int(cells.little(4)), int(cells.little(4))
	if cells.err != nil || width != 2 && width != 4 && width != 8 {
		return damagedBlock()
	}
	return block{cells: cells, want: count, step: func(s *source) cell { return cell{number: littleSigned(s, width)} }}
}

// A zipmap, which Redis used before 2.6, is a count (1 byte), pairs and 0xFF. A
// pair is a length, the field, a length, a number of spare bytes (1 byte), the
// value and the spare bytes. A length is 1 byte, or 0xFE and 4 more.
func zipmap(data []byte) block {
	if len(data) < 2 || data[len(data)-1] != blockEnd {
		return damagedBlock()
	}
	isValue := true
	return block{cells: source{window: data[1 : len(data)-1]}, want: -1, step: func(s *source) cell {
		length, spare := uint64(s.byte()), uint64(0)
		if length == 0xFE {
			length = s.little(4)
		}
		if isValue = !isValue; isValue {
			spare = uint64(s.byte())
		}
		text := s.take(length)
		s.take(spare)
		return cell{text: text}
	}}
}

// score reads a cell of a sorted set.
func (c cell) score() (float64, error) {
	if c.text == nil {
		return float64(c.number), nil
	}
	return strconv.ParseFloat(string(c.text), 64)
}
