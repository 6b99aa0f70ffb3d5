// Package codec reads and writes the fields that log records and snapshots are
// made of. Framing and checksums belong to the journal.
//
//	Byte   one byte
//	Uint   unsigned LEB128 varint
//	Int    zigzag varint
//	Float  IEEE 754 bits, little-endian
//	Bytes  Uint length, then the bytes
//	List   Uint count, then that many Bytes
package codec

import (
	"encoding/binary"
	"io"
	"math"
)

// ChunkBytes is the most that a streaming Writer passes on in one call.
const ChunkBytes = 128 << 10

// A Writer appends fields to a buffer. The zero Writer keeps them all; one from
// NewWriter streams them. Fields written to a nil Writer are dropped, so code
// that logs need not ask whether the log is on.
type Writer struct {
	buf []byte
	out io.Writer
	err error
}

// NewWriter returns a Writer that streams to out. Call Flush at the end.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Byte writes one byte.
func (w *Writer) Byte(b byte) *Writer {
	if w != nil {
		w.buf = append(w.buf, b)
	}
	return w
}

// Bool writes 1 or 0 as a Byte.
func (w *Writer) Bool(b bool) *Writer {
	if b {
		return w.Byte(1)
	}
	return w.Byte(0)
}

// Uint writes an unsigned number.
func (w *Writer) Uint(n uint64) *Writer {
	if w != nil {
		w.buf = binary.AppendUvarint(w.buf, n)
		w.spill()
	}
	return w
}

// Int writes a signed number.
func (w *Writer) Int(n int64) *Writer { return w.Uint(uint64(n<<1) ^ uint64(n>>63)) }

// Float writes a float exactly.
func (w *Writer) Float(f float64) *Writer {
	if w != nil {
		w.buf = binary.LittleEndian.AppendUint64(w.buf, math.Float64bits(f))
		w.spill()
	}
	return w
}

// Bytes writes a byte string.
func (w *Writer) Bytes(b []byte) *Writer {
	if w != nil {
		w.bytes(b)
	}
	return w
}

// Raw writes fields that are already encoded, to a Writer that does not stream.
func (w *Writer) Raw(fields []byte) { w.buf = append(w.buf, fields...) }

// List writes a count and that many byte strings.
func (w *Writer) List(items [][]byte) *Writer {
	if w != nil {
		w.Uint(uint64(len(items)))
		for _, item := range items {
			w.bytes(item)
		}
	}
	return w
}

func (w *Writer) bytes(b []byte) {
	w.buf = binary.AppendUvarint(w.buf, uint64(len(b)))
	for w.out != nil && len(b) > ChunkBytes {
		w.buf, b = append(w.buf, b[:ChunkBytes]...), b[ChunkBytes:]
		w.spill()
	}
	w.buf = append(w.buf, b...)
	w.spill()
}

func (w *Writer) spill() {
	if w.out != nil && len(w.buf) >= ChunkBytes {
		_ = w.Flush() // the error is kept for Err
	}
}

// Flush passes on what a streaming Writer holds, and returns its first error.
func (w *Writer) Flush() error {
	for rest := w.buf; len(rest) > 0 && w.err == nil; {
		n := min(len(rest), ChunkBytes)
		_, w.err = w.out.Write(rest[:n])
		rest = rest[n:]
	}
	w.buf = w.buf[:0]
	return w.err
}

// Err returns the first error of a streaming Writer, so a long job can stop early.
func (w *Writer) Err() error { return w.err }

// Buffered returns the fields not yet passed on, valid until the next write.
func (w *Writer) Buffered() []byte { return w.buf }

// Truncate drops the buffered bytes past the first n.
func (w *Writer) Truncate(n int) { w.buf = w.buf[:n] }

// Prepend puts a Byte and then Bytes in front of the buffered fields.
func (w *Writer) Prepend(first byte, b []byte) {
	var room [1 + binary.MaxVarintLen64]byte
	head, old := binary.AppendUvarint(append(room[:0], first), uint64(len(b))), len(w.buf)
	w.buf = append(append(w.buf, head...), b...)
	copy(w.buf[len(head)+len(b):], w.buf[:old])
	copy(w.buf[copy(w.buf, head):], b)
}

// Reset drops the buffered fields, and the buffer too if it grew large.
func (w *Writer) Reset() {
	if w.buf = w.buf[:0]; cap(w.buf) > ChunkBytes {
		w.buf = nil
	}
}
