package ops

import (
	"cmp"
	"slices"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// What became of one member or field in a change of deadlines, as the commands reply.
const (
	MemberMissing    = -2
	MemberPersistent = -1
	MemberRefused    = 0
	MemberUpdated    = 1
	MemberRemoved    = 2
)

// deadlineSteps is the work of changing one deadline, in a Pacer's units.
const deadlineSteps = 16

// parts is how the named parts of one kind of value expire: a set's members, or a
// hash's fields.
type parts struct {
	kind value.Kind
	of   func(v *value.Value) expiry.Container

	effectRemove      byte // List of names
	effectDeadline    byte // Int deadline or 0, List of names
	effectExpire      byte // Int time up to which parts have expired
	effectExpireFirst byte // Int how many have, soonest first and then by name

	eventRemove, eventDeadline, eventPersist, eventExpired string
}

func (p *parts) replayDeadline(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
	deadline, names := r.Int(), r.List()
	k, _ := tx.Write(key, p.kind)
	if k == nil {
		return ErrNoSuchKey
	}
	if deadline < 0 || deadline > expiry.MaxDeadline || p.countHeld(k, names) < len(names) {
		r.Failf("a deadline is out of range, or of no member or field")
	}
	if r.Err() == nil {
		p.setDeadlines(tx, k, names, deadline)
	}
	return nil
}

func (p *parts) replayExpire(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
	k, _ := tx.Write(key, p.kind)
	if k == nil {
		return ErrNoSuchKey
	}
	p.expireThrough(tx, k, r.Int())
	return nil
}

func (p *parts) replayExpireFirst(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
	k, _ := tx.Write(key, p.kind)
	if k == nil {
		return ErrNoSuchKey
	}
	if count := r.Int(); count > 0 && count < expiry.Of(&k.Value).Len() {
		p.expireFirst(tx, k, count)
	} else {
		r.Failf("a step of expiry is of no part, or of all")
	}
	return nil
}

// step returns how many of the parts that are due to remove next, and whether that is all.
func (p *parts) step(v *value.Value, now int64, limit int) (count int64, last bool) {
	due := expiry.Of(v).CountDue(now)
	if due <= int64(limit) || due == p.of(v).Len() { // a whole value goes at no cost
		return due, true
	}
	return int64(limit), false
}

// due removes the parts whose time has come, or hides them if the keyspace is passive.
func (p *parts) due(tx *keyspace.Tx, k *keyspace.Key, limit int) {
	if tx.Passive() {
		tx.Mask(k, func(clone *value.Value) (anyLeft bool) {
			count, _ := p.step(clone, tx.Now(), limit)
			p.removeFirst(clone, count)
			return p.of(clone).Len() > 0
		})
	} else if count, last := p.step(&k.Value, tx.Now(), limit); last {
		p.expireThrough(tx, k, tx.Now())
	} else {
		p.expireFirst(tx, k, count)
	}
}

func (p *parts) removeFirst(v *value.Value, count int64) {
	if count > 0 {
		expiry.Of(v).ExpireFirst(count, p.of(expiry.Content(v)))
	}
}

// expireFirst is a step that leaves the key due, so its event is left to the last.
func (p *parts) expireFirst(tx *keyspace.Tx, k *keyspace.Key, count int64) {
	through := expiry.Of(&k.Value).At(count - 1)
	p.removeFirst(&k.Value, count)
	tx.PartsExpired(k, through)
	tx.Log(p.effectExpireFirst, k.Name()).Int(count)
}

// hide removes the parts whose deadlines are at or before now.
func (p *parts) hide(v *value.Value, now int64) { p.removeFirst(v, expiry.Of(v).CountDue(now)) }

func (p *parts) expireThrough(tx *keyspace.Tx, k *keyspace.Key, now int64) {
	if expiry.Of(&k.Value).CountDue(now) > 0 {
		p.hide(&k.Value, now)
		p.shrank(tx, k, p.eventExpired)
		tx.Log(p.effectExpire, k.Name()).Int(now)
	}
}

func (p *parts) shrank(tx *keyspace.Tx, k *keyspace.Key, event string) {
	if p.of(&k.Value).Len() == 0 {
		tx.Emptied(k, event)
	} else {
		tx.Changed(k, event)
	}
}

func (p *parts) countHeld(k *keyspace.Key, names [][]byte) (count int) {
	for _, name := range names {
		if p.of(&k.Value).Contains(name) {
			count++
		}
	}
	return count
}

// setDeadlines gives parts that exist a deadline, or none for 0.
func (p *parts) setDeadlines(tx *keyspace.Tx, k *keyspace.Key, names [][]byte, deadline int64) {
	var pacer pace.Pacer
	for _, name := range names {
		if pacer.Step(deadlineSteps); deadline == 0 {
			expiry.Of(&k.Value).Clear(name)
		} else {
			expiry.Of(&k.Value).Set(name, deadline)
		}
	}
	p.deadlinesChanged(tx, k, names, deadline)
}

func (p *parts) deadlinesChanged(tx *keyspace.Tx, k *keyspace.Key, names [][]byte, deadline int64) {
	if len(names) == 0 {
		return
	}
	if deadline == 0 {
		p.logDeadlines(tx, k, names, 0, p.eventPersist)
	} else {
		p.logDeadlines(tx, k, names, deadline, p.eventDeadline)
	}
}

func (p *parts) logDeadlines(tx *keyspace.Tx, k *keyspace.Key, names [][]byte, deadline int64, event string) {
	tx.Changed(k, event)
	tx.Log(p.effectDeadline, k.Name()).Int(deadline).List(names)
}

// changeEach calls change for each part that a key holds. It returns every name's
// outcome, and the names whose outcome is a change.
func (p *parts) changeEach(k *keyspace.Key, names [][]byte, change func(name []byte) int64) (outcomes []int64, changed [][]byte) {
	outcomes = slices.Repeat([]int64{MemberMissing}, len(names))
	if k == nil {
		return outcomes, nil
	}
	var pacer pace.Pacer
	for i, name := range names {
		if pacer.Step(deadlineSteps); p.of(&k.Value).Contains(name) {
			if outcomes[i] = change(name); outcomes[i] >= MemberUpdated {
				changed = append(changed, name)
			}
		}
	}
	return outcomes, changed
}

func (p *parts) expire(tx *keyspace.Tx, key []byte, names [][]byte, deadline int64, when Condition) ([]int64, error) {
	k, err := tx.Write(key, p.kind)
	if err != nil {
		return nil, err
	}
	past := tx.HasPassed(deadline)
	outcomes, changed := p.changeEach(k, names, func(name []byte) int64 {
		switch {
		case !when.Allows(expiry.Of(&k.Value).Get(name), deadline):
			return MemberRefused
		case past:
			p.of(&k.Value).Remove(name)
			return MemberRemoved
		}
		expiry.Of(&k.Value).Set(name, deadline)
		return MemberUpdated
	})
	if past && len(changed) > 0 {
		p.shrank(tx, k, p.eventRemove)
		tx.Log(p.effectRemove, key).List(changed)
	} else {
		p.deadlinesChanged(tx, k, changed, deadline)
	}
	return outcomes, nil
}

func (p *parts) persist(tx *keyspace.Tx, key []byte, names [][]byte) ([]int64, error) {
	k, err := tx.Write(key, p.kind)
	if err != nil {
		return nil, err
	}
	outcomes, changed := p.changeEach(k, names, func(name []byte) int64 {
		if expiry.Of(&k.Value).Clear(name) {
			return MemberUpdated
		}
		return MemberPersistent
	})
	p.deadlinesChanged(tx, k, changed, 0)
	return outcomes, nil
}

func (p *parts) deadlines(tx *keyspace.Tx, key []byte, names [][]byte) ([]int64, error) {
	k, err := tx.Read(key, p.kind)
	if err != nil {
		return nil, err
	}
	deadlines := slices.Repeat([]int64{MemberMissing}, len(names))
	for i, name := range names {
		if k != nil && p.of(&k.Value).Contains(name) {
			deadlines[i] = cmp.Or(expiry.Of(&k.Value).Get(name), MemberPersistent)
		}
	}
	return deadlines, nil
}

// admits reports whether a key holds as many of the names as the options ask.
func (p *parts) admits(k *keyspace.Key, names [][]byte, o SetAddOptions) bool {
	return (!o.IfNone || p.countHeld(k, names) == 0) && (!o.IfAll || p.countHeld(k, names) == len(names))
}
