// Package value is the contract between the keyspace, which stores values, and
// the containers, which give them meaning.
//
// A Value is either packed or large. A packed value is a run of bytes, which the
// keyspace may keep beside its key and move between commands, so nothing else may
// keep a slice of it. A large value is whatever structure its container chooses.
// The zero Value is an empty container of every kind.
package value

import (
	"bytes"
	"slices"
)

// Kind is a value's type. The numbers are stored in snapshots.
type Kind uint8

// The kinds of value. None stands for a missing key or, in a lookup, any kind.
const (
	None Kind = iota
	String
	List
	Set
	Hash
	ZSet
	Stream
)

var kindNames = [...]string{"none", "string", "list", "set", "hash", "zset", "stream"}

// String returns the name that TYPE replies with.
func (k Kind) String() string { return kindNames[k] }

// MaxPackedBytes is the size past which a container must turn large. It keeps
// every operation on a packed value, Clone included, short.
const MaxPackedBytes = 16 << 10

// Large is a value that has outgrown its packed form.
type Large interface {
	// Clone returns an independent copy in about constant time, by sharing
	// pieces until either side writes to them. It needs exclusive access to the
	// receiver; afterwards the two may be used from different goroutines.
	Clone() Large
	// SizeBytes is the allocated capacity, in constant time.
	SizeBytes() int64
}

// Timed is a large value with parts that fall due: leases, or members that
// expire. Times are Unix milliseconds, and 0 means never.
type Timed interface {
	Large
	// NextDue returns when the value next changes within itself, and when it next
	// writes to another key, which only a Sender does.
	NextDue() (soonest, crossKey int64)
}

// A Sender is a Timed that may write to other keys.
type Sender interface {
	Timed
	// CrossKeys yields their names, soonest first. There is one at least while
	// NextDue gives a time for it.
	CrossKeys(yield func(name []byte) bool)
}

// Value holds one container.
type Value struct {
	packed []byte
	large  Large
}

// Of returns the value that is packed in the given bytes, and may grow into their spare capacity.
func Of(packed []byte) Value { return Value{packed: packed} }

// SetPacked is *v = Of(packed). That would build the value on the stack and copy it,
// and the copy's wide loads must wait for the narrow stores before them.
func (v *Value) SetPacked(packed []byte) { v.packed, v.large = packed, nil }

// Large returns the large form, or nil if the value is packed.
func (v *Value) Large() Large { return v.large }

// SetLarge replaces the content with large. A nil large leaves an empty packed
// value.
func (v *Value) SetLarge(large Large) { *v = Value{large: large} }

// Packed returns the packed bytes, which may be changed in place. Their spare
// capacity is what Resize can grow into without moving them.
func (v *Value) Packed() []byte { return v.packed }

// Resize makes the packed value n bytes long and returns it. It keeps the bytes
// that still fit; any new ones have no particular content. The block moves when
// it is too small, or would shrink to less than half used.
func (v *Value) Resize(n int) []byte {
	if old := v.packed; n > cap(old) || n < len(old) && n < cap(old)/2-shrinkSlackBytes {
		copy(v.Renew(n), old)
	}
	v.packed = v.packed[:n]
	return v.packed
}

// shrinkSlackBytes stops a tiny block from moving on every change.
const shrinkSlackBytes = 64

// Renew moves the value to a new block and returns its n zeroed bytes. A slice
// from an earlier call to Packed stays readable, to copy from.
func (v *Value) Renew(n int) []byte {
	v.packed = slices.Grow([]byte(nil), n)[:n] // with the allocator's rounding as spare capacity
	return v.packed
}

// Clone returns an independent copy. It is how a reader takes a view that
// outlives the lock, and is cheap whatever the size.
func (v *Value) Clone() Value {
	if v.large != nil {
		return Value{large: v.large.Clone()}
	}
	return Value{packed: bytes.Clone(v.Packed())}
}

// SizeBytes returns the allocated capacity.
func (v *Value) SizeBytes() int64 {
	if v.large != nil {
		return v.large.SizeBytes()
	}
	return int64(cap(v.packed))
}

// A Fact is one line of OBJECT LAYOUT. Its Value is a string or an int64.
type Fact struct {
	Name  string
	Value any
}
