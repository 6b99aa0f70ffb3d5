package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// A Reader takes fields from untrusted bytes. Its first error sticks, and every
// later field is zero, so a caller checks Err once, and in each loop whose count
// came from the input. A declared length allocates nothing until its bytes
// arrive.
type Reader struct {
	buf  []byte
	next func() ([]byte, error)
	err  error
}

// NewReader returns a Reader of data.
func NewReader(data []byte) *Reader { return &Reader{buf: data} }

// NewChunkReader returns a Reader of the chunks that next yields until io.EOF.
// Fields point into the chunks, so next must not reuse them.
func NewChunkReader(next func() ([]byte, error)) *Reader { return &Reader{next: next} }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Failf records that the input makes no sense, unless an error came before.
func (r *Reader) Failf(format string, args ...any) {
	if r.err == nil {
		r.err, r.buf = fmt.Errorf(format, args...), nil
	}
}

// More reports whether any input is left.
func (r *Reader) More() bool {
	for len(r.buf) == 0 && r.next != nil && r.err == nil {
		chunk, err := r.next()
		switch {
		case errors.Is(err, io.EOF):
			r.next = nil
		case err != nil:
			r.err = err
		default:
			r.buf = chunk
		}
	}
	return len(r.buf) > 0
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if len(r.buf) == 0 && !r.More() {
		r.Failf("%w", io.ErrUnexpectedEOF)
		return 0
	}
	b := r.buf[0]
	r.buf = r.buf[1:]
	return b
}

// Bool reads what Writer.Bool wrote.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Uint reads an unsigned number.
func (r *Reader) Uint() uint64 {
	var n uint64
	for shift := 0; shift < 64; shift += 7 {
		b := r.Byte()
		if shift == 63 && b > 1 {
			break
		}
		if n |= uint64(b&0x7f) << shift; b < 0x80 {
			return n
		}
	}
	r.Failf("a number overflows 64 bits")
	return 0
}

// Int reads a signed number.
func (r *Reader) Int() int64 {
	n := r.Uint()
	return int64(n>>1) ^ -int64(n&1)
}

// Float reads a float.
func (r *Reader) Float() float64 {
	if b := r.Take(8); b != nil {
		return math.Float64frombits(binary.LittleEndian.Uint64(b))
	}
	return 0
}

// Bytes reads a byte string. It usually points into the input: copy what you keep.
func (r *Reader) Bytes() []byte {
	if end := shortFieldEnd(r.buf, 0); end > 0 {
		b := r.buf[1:end:end]
		r.buf = r.buf[end:]
		return b
	}
	return r.Take(r.Uint())
}

// ShortRun takes count byte strings as they are stored, each after its length, if
// all the lengths are one byte and they lie within maxBytes of one chunk. Otherwise
// it takes nothing, and returns nil.
func (r *Reader) ShortRun(count, maxBytes int) []byte {
	buf, end := r.buf[:min(len(r.buf), maxBytes)], 0
	for range count {
		if end = shortFieldEnd(buf, end); end == 0 {
			return nil
		}
	}
	return r.Take(uint64(end))
}

// shortFieldEnd returns where the byte string at an offset ends, or 0 unless its
// length is one byte and all of it is in buf.
func shortFieldEnd(buf []byte, at int) int {
	if at < len(buf) && buf[at] < 0x80 && int(buf[at]) < len(buf)-at {
		return at + 1 + int(buf[at])
	}
	return 0
}

// Fill reads a byte string into each of items, faster than Bytes would.
func (r *Reader) Fill(items [][]byte) {
	buf, at := r.buf, 0
	for i := range items {
		if end := shortFieldEnd(buf, at); end > 0 {
			items[i], at = buf[at+1:end:end], end
		} else {
			r.buf = buf[at:]
			items[i] = r.Take(r.Uint())
			buf, at = r.buf, 0
		}
	}
	r.buf = buf[at:]
}

// List reads what Writer.List wrote.
func (r *Reader) List() [][]byte {
	count := r.Uint()
	items := make([][]byte, 0, min(count, 64))
	for ; count > 0 && r.err == nil; count-- {
		items = append(items, r.Bytes())
	}
	return items
}

// Take reads n bytes that have no length before them. Like Bytes, it may not copy.
func (r *Reader) Take(n uint64) []byte {
	if n <= uint64(len(r.buf)) {
		b := r.buf[:n:n]
		r.buf = r.buf[n:]
		return b
	}
	var joined []byte
	for n > 0 {
		if !r.More() {
			r.Failf("%w", io.ErrUnexpectedEOF)
			return nil
		}
		part := min(n, uint64(len(r.buf)))
		joined = append(joined, r.buf[:part]...)
		r.buf, n = r.buf[part:], n-part
	}
	return joined
}

// Rest takes all that is left of the input of NewReader.
func (r *Reader) Rest() []byte { return r.Take(uint64(len(r.buf))) }
