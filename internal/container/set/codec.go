package set

import (
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/digits"
	"github.com/sheafdb/sheaf/internal/container/set/numbers"
	"github.com/sheafdb/sheaf/internal/container/table"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A stored set is
//
//	Byte   class: 0 intset, 1 listpack, 2 hashtable
//	Uint   number of runs, then for each: Bytes prefix, Byte pad, and its numbers
//	       as package numbers stores them
//	List   all other members
//	       the deadlines, as package expiry stores them
//
// or, from format 2 on, a slotted set with no deadlines:
//
//	Byte   16 + class
//	Bytes  prefix
//	Uint   form, and then Bytes slots, as package digits makes them

// Encode writes the set, which must be a private clone, and may use it up.
func (s Set) Encode(w *codec.Writer) {
	var pacer pace.Pacer
	l, p := s.form()
	if p.slotted() && !s.deadlines().Any() {
		w.Byte(p[0]).Bytes(p.pattern().Prefix).Uint(uint64(p.pattern().Form)).Bytes(p[p.slotsAt():])
		return
	}
	if w.Byte(byte(s.class())); l != nil {
		l.encode(w, &pacer)
	} else {
		w.Uint(0).Uint(uint64(p.len()))
		for member := range p.all {
			w.Bytes(member)
		}
	}
	s.deadlines().Encode(w)
}

func (l *large) encode(w *codec.Writer, pacer *pace.Pacer) {
	w.Uint(uint64(len(l.runs)))
	for i := range l.runs {
		r := &l.runs[i]
		r.numbers.Encode(w.Bytes([]byte(r.prefix)).Byte(r.pad), pacer)
	}
	w.Uint(uint64(l.others.Len()))
	var spell speller
	for key := range l.others.Drain {
		if pacer.Step(1); w.Bytes(spell.member(key)).Err() != nil {
			return
		}
	}
}

// Decode reads what Encode wrote into the empty v. Faults are left in r.Err, and
// then v is to be thrown away.
func Decode(r *codec.Reader, v *value.Value) {
	var pacer pace.Pacer
	s, c := Of(v), class(r.Byte())
	if c == flagSlotted|listpack || c == flagSlotted|hashtable {
		s.decodeSlotted(r, c&^flagSlotted)
		return
	}
	runs := r.Uint()
	if c > hashtable || runs > maxRuns {
		r.Failf("a set has class %d and %d runs", c, runs)
		return
	}
	var l *large
	if runs > 0 {
		l = decodeRuns(r, runs, &pacer)
	}
	switch count := r.Uint(); {
	case l == nil && count <= maxPackedCount && (c != hashtable || count <= packedTableCount):
		s.decodeFew(r, c, count)
	case l == nil:
		l = new(large)
		fallthrough
	default:
		l.class = c
		l.decodeOthers(r, count, &pacer)
		v.SetLarge(l)
	}
	s.deadlines().Decode(r, s.Contains)
}

func (s Set) decodeSlotted(r *codec.Reader, c class) {
	prefix, number, slots := r.Bytes(), r.Uint(), r.Bytes()
	form, start := digits.Form(number), prefixAt+len(prefix)
	if number > math.MaxUint16 || len(prefix) > digits.MaxPrefixBytes || len(slots) == 0 || start+len(slots) > value.MaxPackedBytes || !form.Valid(slots) {
		r.Failf("a set has malformed slots")
		return
	}
	if size := form.SlotBytes(); !distinctSlots(slots, size) {
		r.Failf("a set repeats a member")
	} else {
		p := packed(s.v.Resize(start + len(slots)))
		p.startSlotted(c, len(slots)/size, digits.Pattern{Prefix: prefix, Form: form})
		copy(p[start:], slots)
	}
}

func distinctSlots(slots []byte, size int) bool {
	var sieve table.Sieve
	for at := 0; at < len(slots); at += size {
		if slot := slots[at : at+size]; sieve.MayRepeat(slot) && indexOfSlot(slots[:at], slot) >= 0 {
			return false
		}
	}
	return true
}

func decodeRuns(r *codec.Reader, count uint64, pacer *pace.Pacer) *large {
	l := new(large)
	for ; count > 0 && r.Err() == nil; count-- {
		s := shape{string(r.Bytes()), r.Byte()}
		held := run{shape: s, numbers: numbers.Decode(r, pacer)}
		if l.runOf(s) != nil || !held.suitsShape() {
			r.Failf("a set has a run that is repeated, empty or unlike its shape")
			break
		}
		l.addRun(s, held.numbers)
	}
	return l
}

// suitsShape reports whether the run has numbers, and only such as its shape admits.
func (r *run) suitsShape() bool {
	count := r.numbers.Len()
	return count > 0 && r.admits(r.numbers.At(0)) && r.admits(r.numbers.At(count-1))
}

func (l *large) decodeOthers(r *codec.Reader, count uint64, pacer *pace.Pacer) {
	var loader table.Loader
	var room keyRoom
	for ; count > 0 && r.Err() == nil; count-- {
		member := r.Bytes()
		if run, n := l.runFor(member); run != nil {
			run.numbers.Add(n) // stored in the middle of a sweep
		} else {
			loader.Add(keyOf(&room, member), nil)
		}
		pacer.Step(1)
	}
	l.others = *loader.Table()
}

func (s Set) decodeFew(r *codec.Reader, c class, count uint64) {
	if c != intset && count > 0 {
		if entries := r.ShortRun(int(count), value.MaxPackedBytes-stringsStart); entries != nil {
			if !s.adopt(c, int(count), entries) {
				r.Failf("a set repeats a member")
			}
			return
		}
	}
	members := slices.Grow(make([][]byte, 0, 128), int(count))[:count]
	if r.Fill(members); count == 0 || r.Err() != nil {
		return
	}
	if c == intset && s.fillIntegers(members) || c != intset && s.fillMany(c, members, math.MaxInt64) {
		return
	}
	for _, member := range members {
		if _, isInteger := parseInteger(member); c == intset && !isInteger {
			r.Failf("an intset has a member that is no integer")
			return
		}
		s.promote(c)
		s.insert(member)
	}
}
