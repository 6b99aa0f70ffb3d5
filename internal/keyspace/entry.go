package keyspace

import (
	"bytes"
	"math"
	"unsafe"

	"github.com/sheafdb/sheaf/internal/container/value"
)

// An entry is a stored key. The table holds one pointer for each, to a header
// that begins one of two allocations:
//
//	inline   | header | name | packed value | spare |     no pointers in it
//	box      | header | name, value, deadline, ... |     an ordinary struct
//
// An inline entry's deadline is the time that its slot is due. This file holds
// all the package's unsafe code.
type entry struct {
	access uint32 // when or how often it was used, for eviction
	kind   value.Kind
	flags  uint8
	// The sizes of an inline entry's name, of its bytes in use, and of its block.
	nameBytes, usedBytes, blockBytes uint16
}

const (
	flagBoxed = 1 << iota
	flagTimed // its slot has a due time
)

type box struct {
	entry
	heapIndex   int32 // in its table's crossKeyHeap, unless crossKeyDue is 0
	name        []byte
	value       value.Value
	deadline    int64
	crossKeyDue int64
	valueBytes  int64 // what value was last counted as
}

const (
	headerBytes        = int(unsafe.Sizeof(entry{}))
	boxBytes           = int64(unsafe.Sizeof(box{}))
	segmentBytes       = int64(unsafe.Sizeof(segment{}))
	databaseBytes      = int64(unsafe.Sizeof(database{}))
	emptyBytes         = int64(unsafe.Sizeof(Keyspace{}))
	maxInlineNameBytes = 1 << 10
)

func (e *entry) boxed() bool { return e.flags&flagBoxed != 0 }

func (e *entry) box() *box { return (*box)(unsafe.Pointer(e)) }

// block returns an inline entry's allocation.
func (e *entry) block() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(e)), e.blockBytes)[:e.usedBytes]
}

// moved returns a copy of an inline entry.
func (e *entry) moved() *entry {
	block := append(make([]byte, 0, e.blockBytes), e.block()...)
	return (*entry)(unsafe.Pointer(unsafe.SliceData(block)))
}

func (e *entry) name() []byte {
	if e.boxed() {
		return e.box().name
	}
	end := headerBytes + int(e.nameBytes)
	return e.block()[headerBytes:end:end]
}

// load sets v to the entry's value.
func (e *entry) load(v *value.Value) {
	if e.boxed() {
		*v = e.box().value
	} else {
		v.Embed(e.block(), headerBytes+int(e.nameBytes))
	}
}

func (e *entry) sizeBytes() int64 {
	if e.boxed() {
		return boxBytes + int64(cap(e.box().name)) + e.box().valueBytes
	}
	return int64(e.blockBytes)
}

// makeBlank makes v an empty value whose block, made from spare, starts with a
// header and the name, so that it can become an entry without being copied.
func makeBlank(v *value.Value, spare, name []byte) {
	var block []byte
	if len(name) <= maxInlineNameBytes {
		var header [headerBytes]byte
		block = append(append(spare[:0], header[:]...), name...)
	}
	v.Embed(block, len(block))
}

// newEntry returns the entry for name and v, with its kind and access unset. If
// v was built behind that name, the entry is v's own block; old, the key's
// present entry or nil, is reused if both are boxes.
func (tx *Tx) newEntry(old *entry, name []byte, v *value.Value) *entry {
	if v.Large() == nil && len(name) <= maxInlineNameBytes && len(v.Packed()) <= 2*value.MaxPackedBytes {
		block, start := v.Block()
		if start == 0 || start == cap(block) || cap(block) > math.MaxUint16 { // no name yet, or perhaps a draft
			packed := v.Packed()
			makeBlank(v, tx.draft(headerBytes+len(name)), name)
			copy(v.Renew(len(packed)), packed)
			block, _ = v.Block()
		}
		e := (*entry)(unsafe.Pointer(unsafe.SliceData(block)))
		e.nameBytes, e.usedBytes, e.blockBytes = uint16(len(name)), uint16(len(block)), uint16(cap(block))
		return e
	}
	var b *box
	if old != nil && old.boxed() {
		b = old.box()
	} else {
		b = &box{entry: entry{flags: flagBoxed}, name: bytes.Clone(name)}
	}
	b.value, b.valueBytes = *v, v.SizeBytes()
	return &b.entry
}
