//go:build !purego

package lua

import "unsafe"

// A reference points at an object, or at the first byte of a string. The tag in
// the same Value says which.
type reference = unsafe.Pointer

func stringReference(s string) reference { return unsafe.Pointer(unsafe.StringData(s)) }

func objectReference[T any](object *T) reference { return unsafe.Pointer(object) }

func (v Value) text() string { return unsafe.String((*byte)(v.ref), v.bits>>tagBits) }

func as[T any](v Value, tag uint64) *T {
	if v.bits != tag {
		return nil
	}
	return (*T)(v.ref)
}
