package hash

import (
	"errors"
	"slices"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/container/table"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// Encode writes the hash, and may empty it as it goes. This format is stored:
//
//	Uint count, then for each field, in the order of a walk: Bytes field, Bytes value
//
// A hash with fields that expire is a count of 0, which no other has, then the
// above, then the deadlines as package expiry stores them.
func (h Hash) Encode(w *codec.Writer) {
	if deadlines := expiry.Of(h.v); deadlines.Any() {
		h.content().Encode(w.Uint(0))
		deadlines.Encode(w)
		return
	}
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
	if count := r.Uint(); count > 0 {
		decodeFields(r, v, count, limits)
		return
	}
	decodeFields(r, v, r.Uint(), limits)
	expiry.Of(v).Decode(r, Of(v).Contains)
}

func decodeFields(r *codec.Reader, v *value.Value, left uint64, limits Limits) {
	const batchFields = 512 // a hash that is small by default gets its block in one allocation
	var pacer pace.Pacer
	loader := NewLoader(v, limits)
	room := slices.Grow(make([][]byte, 0, 256), 2*int(min(left, batchFields)))
	for left > 0 && r.Err() == nil {
		fields := min(left, batchFields)
		pairs := room[:2*fields]
		r.Fill(pairs)
		loader.Add(pairs...)
		left -= fields
		pacer.Step(len(pairs))
	}
	if !loader.Finish() {
		r.Failf("a hash repeats a field")
	}
}

// Check verifies the hash's invariants.
func (h Hash) Check() error {
	if err := expiry.Of(h.v).Check(h.Contains); err != nil {
		return err
	}
	h = h.content()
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
