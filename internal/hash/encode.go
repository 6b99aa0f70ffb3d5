package hash

import (
	"errors"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/pace"
	"github.com/sheafdb/sheaf/internal/table"
	"github.com/sheafdb/sheaf/internal/value"
)

// Encode writes the hash, and may empty it as it goes. This format is stored:
//
//	Uint count, then for each field, in the order of a walk: Bytes field, Bytes value
func (h Hash) Encode(w *codec.Writer) {
	w.Uint(uint64(h.Len()))
	walk := h.All
	if l := h.large(); l != nil && l.order == nil {
		walk = l.fields.Drain
	}
	var pacer pace.Pacer
	for field, val := range walk {
		if pacer.Step(1); w.Bytes(field).Bytes(val).Err() != nil {
			return
		}
	}
}

// Decode reads what Encode wrote into v, which must be empty. It leaves any
// error in r.
func Decode(r *codec.Reader, v *value.Value, limits Limits) {
	var (
		pacer pace.Pacer
		pairs [2 * 64][]byte // enough that most small hashes get their block in one allocation
	)
	loader := NewLoader(v, limits)
	for left := r.Uint(); left > 0 && r.Err() == nil; {
		n := 0
		for ; n < len(pairs) && left > 0; n, left = n+2, left-1 {
			pairs[n], pairs[n+1] = r.Bytes(), r.Bytes()
		}
		loader.Add(pairs[:n]...)
		pacer.Step(n)
	}
	if !loader.Finish() {
		r.Failf("a hash repeats a field")
	}
}

// Check verifies the hash's invariants.
func (h Hash) Check() error {
	if l := h.large(); l != nil {
		return l.fields.Check()
	}
	var fields table.Table
	for field := range h.All {
		if !fields.Add(field) {
			return errors.New("hash: a field is repeated")
		}
	}
	if fields.Len() != h.Len() || len(h.packed()) > value.MaxPackedBytes {
		return errors.New("hash: the packed block has the wrong count or is too big")
	}
	return nil
}
