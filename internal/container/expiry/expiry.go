// Package expiry gives deadlines to the named parts of a value: the members of a
// set, or the fields of a hash.
//
// A wrapper stands around the value for as long as some part has a deadline, so
// other values pay nothing. The container looks through it with Content, and sees
// to it that only parts that exist have deadlines. The value's owner removes those
// that are due before anybody looks. Times are Unix milliseconds.
package expiry

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// MaxDeadline is the latest time at which a part can expire. It is Redis's limit,
// and falls in the year 4199.
const MaxDeadline = 1<<46 - 1

// partSteps is the work of looking a part up and changing it, in a Pacer's units.
const partSteps = 8

// A Wrapper is the large form of a value that has deadlines.
type Wrapper struct {
	Content   value.Value
	deadlines value.Value // a sorted set, never empty; a score is a deadline
}

var (
	wrapperBytes = int64(reflect.TypeFor[Wrapper]().Size())
	orderLimits  = zset.Limits{MaxEntries: 128, MaxValueBytes: 64}
)

func (w *Wrapper) order() zset.ZSet { return zset.Of(&w.deadlines) }

// Clone implements value.Large.
func (w *Wrapper) Clone() value.Large { return &Wrapper{w.Content.Clone(), w.deadlines.Clone()} }

// SizeBytes implements value.Large.
func (w *Wrapper) SizeBytes() int64 {
	return wrapperBytes + w.Content.SizeBytes() + w.deadlines.SizeBytes()
}

// NextDue implements value.Timed.
func (w *Wrapper) NextDue() (soonest, crossKey int64) {
	_, at := w.order().At(0)
	return int64(at), 0
}

// Content returns the value within v's wrapper, or v if it has none. That is good
// until v gains its first deadline or loses its last.
func Content(v *value.Value) *value.Value {
	if w, wrapped := v.Large().(*Wrapper); wrapped {
		return &w.Content
	}
	return v
}

// Deadlines is a handle on the deadlines of a value's parts.
type Deadlines struct{ v *value.Value }

// Of returns the deadlines within v.
func Of(v *value.Value) Deadlines { return Deadlines{v} }

func (d Deadlines) wrapper() *Wrapper {
	w, _ := d.v.Large().(*Wrapper)
	return w
}

// unwrap drops the wrapper once no deadline is left.
func (d Deadlines) unwrap(w *Wrapper) {
	if w.order().Len() == 0 {
		*d.v = w.Content
	}
}

// Any reports whether some part has a deadline.
func (d Deadlines) Any() bool { return d.wrapper() != nil }

// Len returns how many parts have a deadline.
func (d Deadlines) Len() int64 {
	if w := d.wrapper(); w != nil {
		return w.order().Len()
	}
	return 0
}

// All yields the parts that have a deadline, soonest first and then by name.
func (d Deadlines) All(yield func(name []byte, at int64) bool) {
	if w := d.wrapper(); w != nil {
		w.order().All(func(name []byte, at float64) bool { return yield(name, int64(at)) })
	}
}

// Soonest returns the first deadline, or 0 if there is none.
func (d Deadlines) Soonest() (at int64) {
	if w := d.wrapper(); w != nil {
		at, _ = w.NextDue()
	}
	return at
}

// At returns the deadline of the part that All yields at an index, which is below Len.
func (d Deadlines) At(index int64) int64 {
	_, at := d.wrapper().order().At(index)
	return int64(at)
}

// Get returns when a part expires, or 0 if it doesn't or is absent.
func (d Deadlines) Get(name []byte) int64 {
	if w := d.wrapper(); w != nil {
		at, _ := w.order().Score(name)
		return int64(at)
	}
	return 0
}

// Set makes a part that exists expire at a time from 1 to MaxDeadline.
func (d Deadlines) Set(name []byte, at int64) { d.wrap().order().Add(name, float64(at), orderLimits) }

// Add is Set for a part that has no deadline.
func (d Deadlines) Add(name []byte, at int64) {
	d.wrap().order().Insert(name, float64(at), orderLimits)
}

func (d Deadlines) wrap() *Wrapper {
	w := d.wrapper()
	if w == nil {
		if w = (&Wrapper{Content: *d.v}); d.v.Large() == nil {
			w.Content = d.v.Clone() // the packed bytes may be the keyspace's
		}
		d.v.SetLarge(w)
	}
	return w
}

// Clear takes away a part's deadline, and reports whether it had one.
func (d Deadlines) Clear(name []byte) bool {
	w := d.wrapper()
	if w == nil || !w.order().Remove(name) {
		return false
	}
	d.unwrap(w)
	return true
}

// CountDue returns how many parts have a deadline at or before now.
func (d Deadlines) CountDue(now int64) int64 {
	if w := d.wrapper(); w != nil {
		return w.order().CountBelowScore(float64(now), true)
	}
	return 0
}

// A Container is what a set and a hash have in common.
type Container interface {
	Len() int64
	Contains(name []byte) bool
	// Remove deletes a part, with its deadline, and reports whether it was there.
	Remove(name []byte) bool
}

// ExpireFirst removes the first count parts that All yields, at least one. content
// is the container of the value's Content.
func (d Deadlines) ExpireFirst(count int64, content Container) {
	if count == content.Len() {
		d.v.SetLarge(nil)
		return
	}
	var pacer pace.Pacer
	w := d.wrapper()
	w.order().Walk(0, count, false, func(name []byte, _ float64) bool {
		content.Remove(name)
		pacer.Step(partSteps)
		return true
	})
	w.order().RemoveRange(0, count)
	d.unwrap(w)
}

// Encode writes the deadlines. This format is stored:
//
//	Uint count, then for each part, soonest first: Bytes name, Int deadline
func (d Deadlines) Encode(w *codec.Writer) {
	var pacer pace.Pacer
	w.Uint(uint64(d.Len()))
	for name, at := range d.All {
		if pacer.Step(1); w.Bytes(name).Int(at).Err() != nil {
			return
		}
	}
}

// Decode reads what Encode wrote, once the value has its parts. Faults are left in r.
func (d Deadlines) Decode(r *codec.Reader, holds func(name []byte) bool) {
	var pacer pace.Pacer
	for left := r.Uint(); left > 0 && r.Err() == nil; left-- {
		if name, at := r.Bytes(), r.Int(); at > 0 && at <= MaxDeadline && holds(name) {
			d.Set(name, at)
		} else {
			r.Failf("a deadline is out of range, or of no member or field")
		}
		pacer.Step(partSteps)
	}
}

// Check verifies the wrapper's invariants, if there is one.
func (d Deadlines) Check(holds func(name []byte) bool) error {
	w := d.wrapper()
	if w == nil {
		return nil
	}
	if w.order().Len() == 0 || Of(&w.Content).Any() {
		return errors.New("expiry: a wrapper is not needed")
	}
	for name := range w.order().All {
		if !holds(name) {
			return fmt.Errorf("expiry: %q has a deadline but does not exist", name)
		}
	}
	return w.order().Check()
}
