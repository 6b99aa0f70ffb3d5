package lua

import (
	"strings"

	"github.com/sheafdb/sheaf/internal/lua/number"
)

// maxNumberBytes is the longest that tostring prints a number.
const maxNumberBytes = len("-1.2345678901234e+308")

// NewString makes a string with a copy of text, so that it does not keep alive a
// larger one that text may be part of.
func (s *State) NewString(text string) Value {
	if len(text) == 1 {
		return String(everyByte[text[0]:][:1])
	}
	s.Charge(len(text))
	return String(strings.Clone(text))
}

// NewBytes makes a string with a copy of b.
func (s *State) NewBytes(b []byte) Value {
	s.Charge(len(b))
	return String(string(b))
}

var everyByte = func() string {
	var b [256]byte
	for i := range b {
		b[i] = byte(i)
	}
	return string(b[:])
}()

// join concatenates strings and numbers with one allocation.
func (s *State) join(parts []Value) Value {
	size := 0
	for _, part := range parts {
		if part.IsNumber() {
			size += maxNumberBytes
		} else {
			size += len(part.text())
		}
	}
	s.Charge(size)
	var joined strings.Builder
	joined.Grow(size)
	for _, part := range parts {
		if part.IsNumber() {
			var digits [maxNumberBytes]byte
			joined.Write(number.Append(digits[:0], part.Float()))
		} else {
			joined.WriteString(part.text())
		}
	}
	if size-joined.Len() > max(64, size/8) { // a census would not see the spare room
		return s.NewString(joined.String())
	}
	return String(joined.String())
}

// A Buffer builds a string in memory that the State reuses and counts. Buffers
// nest: only the newest unfinished one may be written to.
type Buffer struct {
	s     *State
	start int
}

// NewBuffer starts a string.
func (s *State) NewBuffer() Buffer { return Buffer{s, len(s.scratch)} }

func (b Buffer) reserve(n int) {
	if s := b.s; len(s.scratch)+n > cap(s.scratch) {
		s.growScratch(n)
	}
}

func (s *State) growScratch(n int) {
	size := max(len(s.scratch)+n, cap(s.scratch)+cap(s.scratch)/2, 1024)
	s.Charge(size - cap(s.scratch))
	s.memory.atAnchor += size - cap(s.scratch) // a census finds it
	s.scratch = append(make([]byte, 0, size), s.scratch...)
}

// Add appends text.
func (b Buffer) Add(text string) {
	b.reserve(len(text))
	b.s.scratch = append(b.s.scratch, text...)
}

// AddBytes appends bytes.
func (b Buffer) AddBytes(bytes ...byte) {
	b.reserve(len(bytes))
	b.s.scratch = append(b.s.scratch, bytes...)
}

// AddValue appends a string or a number, and reports false for any other type.
func (b Buffer) AddValue(v Value) bool {
	if v.IsNumber() {
		b.reserve(maxNumberBytes)
		b.s.scratch = number.Append(b.s.scratch, v.Float())
		return true
	}
	b.Add(v.Text())
	return v.IsString()
}

// Bytes returns the contents, which may be changed in place until the next write.
func (b Buffer) Bytes() []byte { return b.s.scratch[b.start:] }

// Truncate keeps only the first n bytes.
func (b Buffer) Truncate(n int) { b.s.scratch = b.s.scratch[:b.start+n] }

// Finish ends the Buffer and returns its contents as a string.
func (b Buffer) Finish() Value {
	v := b.s.NewBytes(b.Bytes())
	b.Truncate(0)
	return v
}
