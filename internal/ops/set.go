package ops

import (
	"bytes"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// Effects on sets, and their fields.
const (
	effectSetAdd         = setEffects + iota // List members
	effectSetRemove                          // List members
	effectSetStore                           // Int deadline of the key, Byte inheritance, List source keys, the expression
	effectSetDeadline                        // Int deadline, 0 for none; List members
	effectSetExpire                          // Int time up to which members have expired
	effectSetExpireFirst                     // Int how many have, soonest first and then by name
)

var setType = Type{
	Len:      func(v *value.Value) int64 { return set.Of(v).Len() },
	Encoding: func(v *value.Value) string { return set.Of(v).Encoding() },
	Layout:   func(v *value.Value) []value.Fact { return set.Of(v).Layout() },
	Check:    func(v *value.Value) error { return set.Of(v).Check() },
	Encode:   func(v *value.Value, w *codec.Writer) { set.Of(v).Encode(w) },
	Decode:   func(r *codec.Reader, v *value.Value, _ *config.Settings) { set.Decode(r, v) },
	Due:      setMembers.due,
	Hide:     setMembers.hide,
}

var setReplayers = replayTable{
	effectSetAdd: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		_, err := SetAdd(tx, key, r.List())
		return err
	},
	effectSetRemove: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		_, err := SetRemove(tx, key, r.List())
		return err
	},
	effectSetStore: replaySetStore,
}

// SetLimits returns the size-class settings of sets.
func SetLimits(settings *config.Settings) set.Limits {
	return set.Limits{
		IntsetEntries:      settings.SetMaxIntsetEntries,
		ListpackEntries:    settings.SetMaxListpackEntries,
		ListpackValueBytes: settings.SetMaxListpackValue,
	}
}

// Chance draws from the runtime's generator. It has no state, so any goroutine may use it.
var Chance = rand.New(runtimeSource{})

type runtimeSource struct{}

func (runtimeSource) Uint64() uint64 { return rand.Uint64() }

// noMembers stands for every missing key, and is never written.
var noMembers = set.New()

// SetRead returns a key's set, for reading. That of a missing key is empty.
func SetRead(tx *keyspace.Tx, key []byte) (set.Set, error) {
	k, err := tx.Read(key, value.Set)
	if k == nil {
		return noMembers, err
	}
	return set.Of(&k.Value), nil
}

// SetReadAll is SetRead for several keys.
func SetReadAll(tx *keyspace.Tx, keys [][]byte) (sets []set.Set, err error) {
	sets = make([]set.Set, len(keys))
	for i, key := range keys {
		if sets[i], err = SetRead(tx, key); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

// SetViews replaces the sets that SetReadAll gave for keys with what view makes of
// them, and returns their size. A small set's view is a copy, so a key gets only one
// however often it is named.
func SetViews(keys [][]byte, sets []set.Set, view func(set.Set) set.Set) (sizeBytes int64) {
	firstAt := map[string]int{}
	for i, key := range keys {
		if first, seen := firstAt[string(key)]; seen {
			sets[i] = sets[first]
			continue
		}
		firstAt[string(key)], sets[i] = i, view(sets[i])
		sizeBytes += sets[i].SizeBytes()
	}
	return sizeBytes
}

// SetAdd adds members, and returns how many were new.
func SetAdd(tx *keyspace.Tx, key []byte, members [][]byte) (int64, error) {
	k, err := tx.Create(key, value.Set)
	if err != nil || len(members) == 0 {
		return 0, err
	}
	return addMembers(tx, k, members), nil
}

func addMembers(tx *keyspace.Tx, k *keyspace.Key, members [][]byte) int64 {
	added := set.Of(&k.Value).Add(SetLimits(tx.Settings()), members...)
	if added == 0 {
		tx.Rearranged(k)
		return 0
	}
	tx.Changed(k, "sadd")
	tx.Log(effectSetAdd, k.Name()).List(members)
	return added
}

// SetRemove removes members, and returns how many were there.
func SetRemove(tx *keyspace.Tx, key []byte, members [][]byte) (int64, error) {
	k, err := tx.Write(key, value.Set)
	if k == nil {
		return 0, err
	}
	return removeMembers(tx, k, members, "srem"), nil
}

func removeMembers(tx *keyspace.Tx, k *keyspace.Key, members [][]byte, event string) (removed int64) {
	var pacer pace.Pacer
	s := set.Of(&k.Value)
	for member := range s.Warming(members) {
		if s.Remove(member) {
			removed++
		}
		pacer.Step(4)
	}
	if removed > 0 {
		setShrank(tx, k, event)
		tx.Log(effectSetRemove, k.Name()).List(members)
	}
	return removed
}

func setShrank(tx *keyspace.Tx, k *keyspace.Key, event string) {
	if set.Of(&k.Value).Len() == 0 {
		tx.Emptied(k, event)
	} else {
		tx.Changed(k, event)
	}
}

// SetMove moves a member, with its deadline, and reports whether the source had it.
// A destination that already has it is left alone.
func SetMove(tx *keyspace.Tx, source, destination, member []byte) (bool, error) {
	from, err := tx.Write(source, value.Set)
	if from == nil {
		return false, err
	}
	if bytes.Equal(source, destination) {
		return set.Of(&from.Value).Contains(member), nil
	}
	to, err := tx.Create(destination, value.Set)
	if err != nil {
		return false, err
	}
	members, deadline := [][]byte{member}, set.Of(&from.Value).Deadline(member)
	if removeMembers(tx, from, members, "srem") == 0 {
		return false, nil
	}
	if addMembers(tx, to, members) > 0 && deadline != 0 {
		set.Of(&to.Value).SetDeadline(member, deadline)
		setMembers.logDeadlines(tx, to, members, deadline, "")
	}
	return true, nil
}

// SetPop removes a random member, and returns it appended to dst.
func SetPop(tx *keyspace.Tx, key, dst []byte) (member []byte, found bool, err error) {
	k, err := tx.Write(key, value.Set)
	if k == nil {
		return dst, false, err
	}
	member = set.Of(&k.Value).AppendRandom(dst, Chance)
	removeMembers(tx, k, [][]byte{member[len(dst):]}, "spop")
	return member, true, nil
}

// Popped is what SetPopMany took. It stays good after unlocking.
type Popped struct {
	Count     int64
	SizeBytes int64
	All       iter.Seq[[]byte]
}

// SetPopMany removes count random members, or all if there are fewer.
func SetPopMany(tx *keyspace.Tx, key []byte, count int64) (Popped, error) {
	k, err := tx.Write(key, value.Set)
	if k == nil || count <= 0 {
		return Popped{All: noMembers.All}, err
	}
	s := set.Of(&k.Value)
	if count >= s.Len() {
		s = s.Plain()
		tx.Emptied(k, "spop")
		tx.Log(keyspace.EffectDelete, key)
		return Popped{s.Len(), s.SizeBytes(), s.All}, nil
	}

	members, sizeBytes := make([][]byte, 0, count), 0
	s.Sample(count, Chance, func(member []byte) bool {
		members, sizeBytes = append(members, bytes.Clone(member)), sizeBytes+len(member)+1
		return true
	})
	if err := tx.AdmitRemoval(sizeBytes); err != nil {
		return Popped{}, err
	}
	removeMembers(tx, k, members, "spop")
	Chance.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return Popped{count, int64(sizeBytes), slices.Values(members)}, nil
}
