// Package hash is the container behind Redis's hashes: a map from fields to values.
//
// A small hash is one packed block, in the order its fields were added. One that
// outgrows the block moves to a table for good. The size class that Encoding
// reports follows Redis's rules, and need not match the layout: a job with one
// long argument is a "hashtable", and is still packed. A hash with fields that
// expire wraps either form; see package expiry.
//
// Bytes handed out are borrowed: they are good until the next write or, in a
// walk, the next step.
package hash

import (
	"math/rand/v2"
	"slices"

	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/container/table"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// Limits are the settings past which a hash leaves the small size class.
type Limits struct {
	MaxEntries    int64 // hash-max-listpack-entries
	MaxValueBytes int64 // hash-max-listpack-value
}

// A hash of the big class stays packed while a search and a move are this short.
const (
	maxBigPackedFields = 64
	maxBigPackedBytes  = 4 << 10
)

// A Hash is a handle on a value. The zero value.Value is an empty hash.
type Hash struct{ v *value.Value }

// Of returns the hash that v holds.
func Of(v *value.Value) Hash { return Hash{v} }

type large struct {
	fields   table.Table
	order    order // nil in the big class
	bigClass bool
}

func (l *large) Clone() value.Large {
	return &large{*l.fields.Clone(), slices.Clip(l.order), l.bigClass}
}

func (l *large) SizeBytes() int64 {
	const structBytes = 80
	return structBytes + l.fields.SizeBytes() + int64(cap(l.order))
}

// content returns the fields without their deadlines. The unexported methods take
// it that there are none.
func (h Hash) content() Hash { return Hash{expiry.Content(h.v)} }

// large returns nil if the hash is packed.
func (h Hash) large() *large {
	l, _ := h.v.Large().(*large)
	return l
}

func (h Hash) packed() packed { return h.v.Packed() }

// Len returns the number of fields.
func (h Hash) Len() int64 {
	h = h.content()
	if l := h.large(); l != nil {
		return l.fields.Len()
	}
	return int64(h.packed().count())
}

// Encoding returns Redis's name for the size class.
func (h Hash) Encoding() string {
	if c := h.content(); c.large() != nil && c.large().bigClass || c.packed().bigClass() {
		return "hashtable"
	}
	if expiry.Of(h.v).Any() {
		return "listpackex"
	}
	return "listpack"
}

// Layout tells how the hash is really held.
func (h Hash) Layout() []value.Fact {
	layout := "packed"
	if h.content().large() != nil {
		layout = "table"
	}
	facts := []value.Fact{{Name: "representation", Value: layout}}
	if expiring := expiry.Of(h.v).Len(); expiring > 0 {
		facts = append(facts, value.Fact{Name: "expiring-fields", Value: expiring})
	}
	return facts
}

// Get returns the value of field, which it may spell out in digits.
func (h Hash) Get(field []byte, digits *Digits) (val []byte, found bool) {
	h = h.content()
	if l := h.large(); l != nil {
		return l.fields.Get(field)
	}
	p := h.packed()
	_, middle, found := p.find(pack(field, new(Digits)))
	if !found {
		return nil, false
	}
	e, _ := p.elementAt(middle)
	return e.text(digits), true
}

// Contains reports whether the hash has field.
func (h Hash) Contains(field []byte) bool {
	_, found := h.Get(field, new(Digits))
	return found
}

// Prefetch brings into the processor's cache what calls on fields will read.
func (h Hash) Prefetch(fields [][]byte) {
	if l := h.content().large(); l != nil {
		l.fields.Prefetch(fields)
	}
}

// Set stores a copy of val under field, and reports whether the field is new.
// Its deadline stays.
func (h Hash) Set(field, val []byte, limits Limits) (added bool) {
	h = h.content()
	long := int64(max(len(field), len(val))) > limits.MaxValueBytes
	l := h.large()
	if l == nil {
		var fitted bool
		if added, fitted = h.setPacked(field, val, long, limits); fitted {
			return added
		}
		l = h.unpack()
	}
	added = l.fields.Put(field, val)
	l.bigClass = l.bigClass || long || l.fields.Len() > limits.MaxEntries
	if l.bigClass {
		l.order = nil
	} else if added {
		l.order = l.order.with(field)
	}
	return added
}

// setPacked is Set, unless the result is too big to be packed.
func (h Hash) setPacked(field, val []byte, long bool, limits Limits) (added, fitted bool) {
	p, packedField, packedValue := h.packed(), pack(field, new(Digits)), pack(val, new(Digits))
	count, size := p.count(), packedValue.sizeBytes()
	_, start, found := p.find(packedField)
	end := start
	if found {
		_, end = p.elementAt(start)
	} else {
		count++
		size += packedField.sizeBytes()
	}
	total := max(len(p), headerBytes) + size - (end - start)
	bigClass := p.bigClass() || long || int64(count) > limits.MaxEntries
	if total > value.MaxPackedBytes || size > maxBodyBytes ||
		bigClass && (count > maxBigPackedFields || total > maxBigPackedBytes) {
		return false, false
	}
	if len(p) == 0 {
		p = h.v.Resize(total)
	} else {
		p = h.v.Splice(start, end, size)
	}
	p.setHeader(count, bigClass)
	if !found {
		start += packedField.put(p[start:])
	}
	packedValue.put(p[start:])
	return !found, true
}

func (h Hash) unpack() *large {
	l := &large{order: order{}, bigClass: h.packed().bigClass()}
	for field, val := range h.All {
		l.fields.Put(field, val)
		l.order = l.order.with(field)
	}
	h.v.SetLarge(l)
	return l
}

// Remove deletes field, with its deadline, and reports whether it was there.
func (h Hash) Remove(field []byte) bool {
	expiry.Of(h.v).Clear(field)
	h = h.content()
	if l := h.large(); l != nil {
		l.order = l.order.without(field)
		return l.fields.Delete(field)
	}
	p := h.packed()
	start, middle, found := p.find(pack(field, new(Digits)))
	if found {
		_, end := p.elementAt(middle)
		p = h.v.Splice(start, end, 0)
		p.setHeader(p.count()-1, p.bigClass())
	}
	return found
}

// All yields every field and value. The hash must not change meanwhile.
func (h Hash) All(yield func(field, val []byte) bool) {
	h = h.content()
	l := h.large()
	if l == nil {
		h.packed().all(yield)
		return
	}
	if l.order != nil {
		for rest := l.order; len(rest) > 0; {
			var field []byte
			field, rest = rest.first()
			if val, _ := l.fields.Get(field); !yield(field, val) {
				break
			}
		}
		return
	}
	var pacer pace.Pacer
	for field, val := range l.fields.All {
		if pacer.Step(1); !yield(field, val) {
			return
		}
	}
}

// Scan visits about count fields from cursor on, and returns the cursor to go on
// from. A scan starts and ends at 0, and visits every field that is present
// throughout.
func (h Hash) Scan(cursor uint64, count int, visit func(field, val []byte)) uint64 {
	if l := h.content().large(); l != nil && l.order == nil {
		return l.fields.Scan(cursor, count, visit)
	}
	for field, val := range h.All {
		visit(field, val)
	}
	return 0
}

// Random returns a field and its value, each field with the same chance. The
// hash must not be empty.
func (h Hash) Random(digits *[2]Digits) (field, val []byte) {
	h = h.content()
	if l := h.large(); l != nil {
		return l.fields.Random()
	}
	p, at := h.packed(), headerBytes
	for range 2 * rand.IntN(p.count()) {
		_, at = p.elementAt(at)
	}
	f, at := p.elementAt(at)
	v, _ := p.elementAt(at)
	return f.text(&digits[0]), v.text(&digits[1])
}
