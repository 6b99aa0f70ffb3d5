package rdb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
)

const (
	windowBytes = 256 << 10

	// The longest string in a file, and in a payload.
	maxFileStringBytes    = 4 << 30
	maxPayloadStringBytes = 512 << 20
)

// ErrTruncated says that the input ends in the middle of something.
var ErrTruncated = errors.New("the data ends too early")

// A source takes the format's fields from a stream or a slice. Its first error
// sticks and every later field is zero, so a caller checks err once, and in each
// loop whose count came from the input.
type source struct {
	in     io.Reader // nil if window holds all there is
	window []byte
	next   int   // the first unread byte of window
	passed int64 // bytes that came before window
	err    error

	crc            uint64 // of the bytes before window
	maxStringBytes uint64
	inflated       []byte // the last string that was compressed or a number
}

func streamSource(in io.Reader) *source {
	return &source{in: in, window: make([]byte, 0, windowBytes), maxStringBytes: maxFileStringBytes}
}

func sliceSource(data []byte) *source {
	return &source{window: data, maxStringBytes: maxPayloadStringBytes}
}

func (s *source) offset() int64 { return s.passed + int64(s.next) }

// checksum returns the CRC of all that has been taken.
func (s *source) checksum() uint64 { return checksum(s.crc, s.window[:s.next]) }

func (s *source) fail(err error) {
	if s.err == nil && err != nil {
		s.err, s.in, s.window = err, nil, s.window[:s.next]
	}
}

func (s *source) failf(format string, args ...any) { s.fail(fmt.Errorf(format, args...)) }

// has reports whether n more bytes exist, and brings them into the window.
func (s *source) has(n uint64) bool { return n <= uint64(len(s.window)-s.next) || s.refill(n) }

func (s *source) refill(n uint64) bool {
	if s.in == nil {
		return false
	}
	unread := s.window[s.next:]
	s.crc, s.passed, s.next = s.checksum(), s.offset(), 0
	s.window = append(s.window[:0], unread...)
	for uint64(len(s.window)) < n {
		held := len(s.window)
		if held == cap(s.window) {
			s.window = slices.Grow(s.window, int(min(uint64(held), n-uint64(held))))
		}
		got, err := s.in.Read(s.window[held:cap(s.window)])
		s.window = s.window[:held+got]
		if errors.Is(err, io.EOF) {
			s.in = nil
			break
		} else if err != nil {
			s.fail(err)
			break
		}
	}
	return n <= uint64(len(s.window))
}

// take returns the next n bytes, valid until the next call of any method.
func (s *source) take(n uint64) []byte {
	if !s.has(n) {
		s.fail(ErrTruncated)
		return nil
	}
	start := s.next
	s.next += int(n)
	return s.window[start:s.next:s.next]
}

// fixed is take for up to 8 bytes. It returns zeros after an error.
func (s *source) fixed(n uint64) (field [8]byte) {
	copy(field[:], s.take(n))
	return field
}

func (s *source) byte() byte {
	if s.next == len(s.window) && !s.refill(1) {
		s.fail(ErrTruncated)
		return 0
	}
	s.next++
	return s.window[s.next-1]
}

// little reads a little-endian number of n bytes.
func (s *source) little(n uint64) uint64 {
	field := s.fixed(n)
	return binary.LittleEndian.Uint64(field[:])
}

// big reads a big-endian number of n bytes.
func (s *source) big(n uint64) uint64 {
	field := s.fixed(n)
	return binary.BigEndian.Uint64(field[:]) >> (64 - 8*n)
}

// The first byte of a length, or of a string:
//
//	00xxxxxx            6 bits
//	01xxxxxx + 1 byte   14 bits, big-endian
//	10000000 + 4 bytes  big-endian
//	10000001 + 8 bytes  big-endian
//	110000nn            a string that is a little-endian integer of 1, 2 or 4 bytes
//	11000011            a string as LZF: compressed length, full length, bytes
const (
	length14    = 0x40
	length32    = 0x80
	length64    = 0x81
	stringInt8  = 0xC0
	stringInt32 = 0xC2
	stringLZF   = 0xC3
)

func (s *source) length() uint64 { return s.lengthAfter(s.byte()) }

func (s *source) lengthAfter(first byte) uint64 {
	switch {
	case first < length14:
		return uint64(first)
	case first < length32:
		return uint64(first-length14)<<8 | uint64(s.byte())
	case first == length32:
		return s.big(4)
	case first == length64:
		return s.big(8)
	}
	s.failf("0x%02x does not begin a length", first)
	return 0
}

// times runs step as often as the next length says, or until an error.
func (s *source) times(step func()) {
	for n := s.length(); n > 0 && s.err == nil; n-- {
		step()
	}
}

// string returns the next string, valid until the next call of any method.
func (s *source) string() []byte {
	switch first := s.byte(); {
	case first >= stringInt8 && first <= stringInt32:
		width := 1 << (first - stringInt8)
		s.inflated = strconv.AppendInt(s.inflated[:0], signed(s.little(uint64(width)), 8*width), 10)
		return s.inflated
	case first == stringLZF:
		packedBytes, fullBytes := s.stringLength(s.byte()), s.stringLength(s.byte())
		packed := s.take(packedBytes)
		if s.err != nil {
			return nil
		}
		var err error
		s.inflated, err = inflate(s.inflated, packed, fullBytes)
		s.fail(err)
		return s.inflated
	default:
		return s.take(s.stringLength(first))
	}
}

func (s *source) stringLength(first byte) uint64 {
	n := s.lengthAfter(first)
	if n > s.maxStringBytes {
		s.failf("a string of %d bytes is over the limit of %d", n, s.maxStringBytes)
		return 0
	}
	return n
}

// signed reads the low bits of n as two's complement.
func signed(n uint64, bits int) int64 { return int64(n<<(64-bits)) >> (64 - bits) }
