package hash

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// maxOrderBytes is above the field names of any hash that the default settings
// put in the small class.
const maxOrderBytes = 64 << 10

// An order lists a table's fields as they were added, each after its length as a
// uvarint. Redis keeps that order in the small class, whatever the size in bytes.
// A nil order has been given up. Its bytes never change, so clones share them.
type order []byte

func (o order) with(field []byte) order {
	if o == nil || len(o)+len(field) > maxOrderBytes {
		return nil
	}
	return append(binary.AppendUvarint(o, uint64(len(field))), field...)
}

func (o order) first() (field []byte, rest order) {
	length, start := binary.Uvarint(o)
	return o[start:][:length:length], o[start+int(length):]
}

func (o order) without(field []byte) order {
	for rest := o; len(rest) > 0; {
		name, after := rest.first()
		if bytes.Equal(name, field) {
			return append(slices.Clip(o[:len(o)-len(rest)]), after...)
		}
		rest = after
	}
	return o
}
