// Package str is the container for strings, and so for counters, bitmaps and
// HyperLogLogs.
//
// A packed string is one byte, 1 if the string was ever edited in place, and then
// its bytes. A large one is a plain array, which a write copies whole if a clone
// shares it.
package str

import (
	"bytes"
	"slices"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/resp"
)

// A String is a handle on a value.
type String struct{ v *value.Value }

type large struct {
	data   []byte
	shared bool
}

func (l *large) Clone() value.Large {
	l.shared = true
	return &large{l.data, true}
}

func (l *large) SizeBytes() int64 { return int64(cap(l.data)) }

// Of returns the handle on v.
func Of(v *value.Value) String { return String{v} }

// Bytes returns the content, which the caller must not change.
func (s String) Bytes() []byte {
	if l, ok := s.v.Large().(*large); ok {
		return l.data
	}
	packed := s.v.Packed()
	return packed[min(len(packed), 1):]
}

// Len returns the length in bytes.
func (s String) Len() int64 { return int64(len(s.Bytes())) }

// View returns the bytes from one offset until another, which later writes leave
// alone, and the memory that they keep in use. Less than half of a string is
// copied, since sharing it would make the next write copy the whole.
func (s String) View(from, until int64) (part []byte, pinnedBytes int64) {
	l, ok := s.v.Large().(*large)
	if !ok || until-from < s.Len()/2 {
		return bytes.Clone(s.Bytes()[from:until]), until - from
	}
	l.shared = true
	return l.data[from:until], l.SizeBytes()
}

// Set replaces the content with a copy of data.
func (s String) Set(data []byte) {
	if len(data) >= value.MaxPackedBytes {
		s.v.SetLarge(&large{data: bytes.Clone(data)})
		return
	}
	if s.v.Large() != nil {
		s.v.SetLarge(nil)
	}
	packed := s.v.Resize(1 + len(data))
	packed[0] = 0
	copy(packed[1:], data)
}

// Edit returns the content to change in place, padded with zeros to at least
// minBytes.
func (s String) Edit(minBytes int) []byte {
	old := s.Bytes()
	size := max(len(old), minBytes)
	if size < value.MaxPackedBytes && s.v.Large() == nil {
		packed := s.v.Resize(1 + size)
		packed[0] = 1
		clear(packed[1+len(old):])
		return packed[1:]
	}
	l, ok := s.v.Large().(*large)
	if !ok || l.shared {
		l = &large{data: append(make([]byte, 0, size), old...)}
		s.v.SetLarge(l)
	}
	l.data = slices.Grow(l.data, size-len(old))[:size] // it never shrinks, so the spare room is zero
	return l.data
}

// maxEmbeddedBytes is the longest string that Redis calls embstr.
const maxEmbeddedBytes = 44

func (s String) edited() bool { return len(s.v.Packed()) > 0 && s.v.Packed()[0] == 1 }

// Encoding returns Redis's name for the string's class.
func (s String) Encoding() string {
	if s.edited() || s.Len() > maxEmbeddedBytes {
		return "raw"
	}
	if _, ok := resp.ParseInt(s.Bytes()); ok {
		return "int"
	}
	return "embstr"
}

// Layout says how the string is held.
func (s String) Layout() []value.Fact {
	if s.v.Large() != nil {
		return []value.Fact{{Name: "representation", Value: "array"}}
	}
	return []value.Fact{{Name: "representation", Value: "packed"}}
}

// Encode writes the string as a Bool, whether it is packed and edited, and Bytes.
func (s String) Encode(w *codec.Writer) { w.Bool(s.edited()).Bytes(s.Bytes()) }

// Decode reads what Encode wrote into v.
func Decode(r *codec.Reader, v *value.Value) {
	edited := r.Bool()
	if Of(v).Set(r.Bytes()); edited {
		Of(v).Edit(0)
	}
}
