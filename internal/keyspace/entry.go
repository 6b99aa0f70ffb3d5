package keyspace

import (
	"bytes"
	"math"
	"unsafe"

	"github.com/sheafdb/sheaf/internal/container/value"
)

// An entry is a stored key. It is a header that begins one of two things:
//
//	a block   | header | name | packed value | spare |     in a page of the table's arena
//	a box     | header | name, value, deadline, ... |     an ordinary struct
//
// A block's deadline is the time that its slot is due. This file holds all the
// package's unsafe code.
type entry struct {
	class     uint8 // of its block; 0 in a box
	nameBytes uint8
	bits      uint16 // | the packed value's size: 12 | timed: 1 | kind: 3 |
}

const (
	kindMask  = 1<<3 - 1
	timedBit  = 1 << 3
	sizeShift = 4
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
	headerBytes       = int(unsafe.Sizeof(entry{}))
	boxBytes          = int64(unsafe.Sizeof(box{}))
	segmentBytes      = int64(unsafe.Sizeof(segment{}))
	placeBytes        = int64(unsafe.Sizeof(place{}))
	databaseBytes     = int64(unsafe.Sizeof(database{}))
	emptyBytes        = int64(unsafe.Sizeof(Keyspace{}))
	maxBlockNameBytes = math.MaxUint8
)

func entryAt(page *byte, offset int) *entry {
	return (*entry)(unsafe.Add(unsafe.Pointer(page), offset))
}

func (e *entry) boxed() bool { return e.class == 0 }

func (e *entry) box() *box { return (*box)(unsafe.Pointer(e)) }

func (e *entry) kind() value.Kind { return value.Kind(e.bits & kindMask) }

func (e *entry) setKind(kind value.Kind) { e.bits = e.bits&^kindMask | uint16(kind) }

// timed reports whether its slot has a due time.
func (e *entry) timed() bool { return e.bits&timedBit != 0 }

func (e *entry) setTimed(timed bool) {
	if e.bits &^= timedBit; timed {
		e.bits |= timedBit
	}
}

func (e *entry) valueStart() int { return headerBytes + int(e.nameBytes) }

func (e *entry) setValueBytes(n int) { e.bits = e.bits%(1<<sizeShift) | uint16(n)<<sizeShift }

// block returns the whole of its block.
func (e *entry) block() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(e)), classBytes(e.class)) }

// value returns the first byte of a block's value, for which there is always room.
func (e *entry) value() *byte { return (*byte)(unsafe.Add(unsafe.Pointer(e), e.valueStart())) }

func (e *entry) packed() []byte {
	return unsafe.Slice(e.value(), classBytes(e.class)-e.valueStart())[:e.bits>>sizeShift]
}

func (e *entry) name() []byte {
	if e.boxed() {
		return e.box().name
	}
	return unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(e), headerBytes)), e.nameBytes)
}

// load sets v to the entry's value.
func (e *entry) load(v *value.Value) {
	if e.boxed() {
		*v = e.box().value
	} else {
		v.SetPacked(e.packed())
	}
}

func (e *entry) sizeBytes() int64 {
	if e.boxed() {
		return boxBytes + int64(cap(e.box().name)) + e.box().valueBytes
	}
	return int64(classBytes(e.class))
}

// draftBytes is the room in which a new value is built, before its size is known.
const draftBytes = 512

// startDraft makes v an empty value that grows in room, unless it would never be copied from there.
func startDraft(v *value.Value, room *[draftBytes]byte, name []byte) {
	if len(name) <= maxBlockNameBytes {
		v.SetPacked(room[:0])
	}
}

// update makes v the value of e, which is named name, unless it needs another entry.
func (e *entry) update(name []byte, v *value.Value) bool {
	if !e.boxed() {
		if unsafe.SliceData(v.Packed()) != e.value() {
			return false
		}
		e.setValueBytes(len(v.Packed()))
		return true
	}
	if fitsBlock(name, v, cap(v.Packed())) {
		return false
	}
	e.box().value, e.box().valueBytes = *v, v.SizeBytes()
	return true
}

func fitsBlock(name []byte, v *value.Value, roomBytes int) bool {
	return v.Large() == nil && len(name) <= maxBlockNameBytes && headerBytes+len(name)+roomBytes <= maxBlockBytes
}

// add returns a new entry for name and v, with only its sizes set, and leaves v as the entry's
// value. A value that has been growing keeps its spare room.
func (a *arena) add(name []byte, v *value.Value, growing bool) (*entry, ref) {
	packed := v.Packed()
	roomBytes := max(len(packed), 1)
	if growing {
		roomBytes = max(cap(packed), 1)
	}
	if fitsBlock(name, v, roomBytes) {
		class := classFor(headerBytes + len(name) + roomBytes)
		if at, ok := a.take(class); ok {
			e := a.at(at)
			*e = entry{class: class, nameBytes: uint8(len(name)), bits: uint16(len(packed)) << sizeShift}
			copy(e.name(), name)
			v.SetPacked(e.packed())
			copy(v.Packed(), packed)
			return e, at
		}
		*v = v.Clone() // it may be a draft
	}
	b := &box{name: bytes.Clone(name), value: *v, valueBytes: v.SizeBytes()}
	return &b.entry, firstBox + ref(a.boxes.put(&b.entry))
}
