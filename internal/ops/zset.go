package ops

import (
	"errors"
	"math"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// Effects on sorted sets, and their fields.
const (
	effectZSetAdd         = zsetEffects + iota // Uint count, then each Bytes member and Float score
	effectZSetRemove                           // List of members
	effectZSetRemoveRange                      // Uint first rank, Uint count
)

var zsetType = Type{
	Len:      func(v *value.Value) int64 { return zset.Of(v).Len() },
	Encoding: func(v *value.Value) string { return zset.Of(v).Encoding() },
	Layout:   func(v *value.Value) []value.Fact { return zset.Of(v).Layout() },
	Check:    func(v *value.Value) error { return zset.Of(v).Check() },
	Encode:   func(v *value.Value, w *codec.Writer) { zset.Of(v).Encode(w) },
	Decode:   func(r *codec.Reader, v *value.Value, s *config.Settings) { zset.Decode(r, v, ZSetLimits(s)) },
}

var zsetReplayers = replayTable{
	effectZSetAdd: replayZSetAdd,
	effectZSetRemove: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		members := r.List()
		if r.Err() != nil {
			return r.Err()
		}
		_, err := ZSetRemove(tx, key, members)
		return err
	},
	effectZSetRemoveRange: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		from, count := r.Uint(), r.Uint()
		k, _ := tx.Write(key, value.ZSet)
		if k == nil {
			return ErrNoSuchKey
		}
		if size := uint64(zset.Of(&k.Value).Len()); from > size || count > size-from {
			return errors.New("the ranks are out of range")
		}
		ZSetRemoveRange(tx, k, int64(from), int64(from+count), "zremrangebyrank")
		return nil
	},
}

func replayZSetAdd(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
	members := make([]Scored, 0, 8)
	for count := r.Uint(); count > 0; count-- {
		next := Scored{r.Bytes(), r.Float()}
		if r.Err() != nil || math.IsNaN(next.Score) {
			return ErrNotFloat
		}
		members = append(members, next)
	}
	_, err := ZSetAdd(tx, key, members, 0)
	return err
}

// ZSetLimits returns the settings that bear on a sorted set.
func ZSetLimits(s *config.Settings) zset.Limits {
	return zset.Limits{MaxEntries: s.ZSetMaxListpackEntries, MaxValueBytes: s.ZSetMaxListpackValue}
}

// Scored is a member and its score, which is not NaN.
type Scored struct {
	Member []byte
	Score  float64
}

// ZSetMode is ZADD's options.
type ZSetMode uint8

// The options.
const (
	ZSetOnlyNew      ZSetMode = 1 << iota // NX
	ZSetOnlyExisting                      // XX
	ZSetOnlyHigher                        // GT
	ZSetOnlyLower                         // LT
	ZSetIncrement                         // INCR, which takes one member
)

// A ZSetOutcome is what ZSetAdd did.
type ZSetOutcome struct {
	Added, Moved int64
	// Accepted says that the mode let some member through; Score is the last one's.
	Accepted bool
	Score    float64
}

// ZSetAdd gives members their scores. It uses members as scratch space.
func ZSetAdd(tx *keyspace.Tx, key []byte, members []Scored, mode ZSetMode) (done ZSetOutcome, err error) {
	k, err := tx.Create(key, value.ZSet)
	if err != nil {
		return done, err
	}
	z, limits, changes := zset.Of(&k.Value), ZSetLimits(tx.Settings()), members[:0]
	var pacer pace.Pacer
	for _, m := range members {
		pacer.Step(editSteps)
		old, had := z.Score(m.Member)
		if had && mode&ZSetOnlyNew != 0 || !had && mode&ZSetOnlyExisting != 0 {
			continue
		}
		if had && mode&ZSetIncrement != 0 {
			if m.Score += old; math.IsNaN(m.Score) {
				return done, resp.Error("ERR resulting score is not a number (NaN)")
			}
		}
		if had && (mode&ZSetOnlyHigher != 0 && m.Score <= old || mode&ZSetOnlyLower != 0 && m.Score >= old) {
			continue
		}
		done.Accepted, done.Score = true, m.Score
		switch {
		case !had:
			z.Insert(m.Member, m.Score, limits)
			done.Added++
		case m.Score != old:
			z.Move(m.Member, old, m.Score)
			done.Moved++
		default:
			continue
		}
		changes = append(changes, m)
	}
	if len(changes) == 0 {
		return done, nil
	}
	if mode&ZSetIncrement != 0 {
		tx.Changed(k, "zincr")
	} else {
		tx.Changed(k, "zadd")
	}
	w := tx.Log(effectZSetAdd, key).Uint(uint64(len(changes)))
	for _, m := range changes {
		w.Bytes(m.Member).Float(m.Score)
	}
	return done, nil
}

// ZSetRemove removes members, and returns how many there were.
func ZSetRemove(tx *keyspace.Tx, key []byte, members [][]byte) (removed int64, err error) {
	k, err := tx.Write(key, value.ZSet)
	if k == nil {
		return 0, err
	}
	var pacer pace.Pacer
	for _, member := range members {
		if pacer.Step(editSteps); zset.Of(&k.Value).Remove(member) {
			removed++
		}
	}
	if removed > 0 {
		changedOrEmptied(tx, k, "zrem")
		tx.Log(effectZSetRemove, key).List(members)
	}
	return removed, nil
}

// ZSetRemoveRange removes the ranks from <= rank < to of a key from tx.Write.
func ZSetRemoveRange(tx *keyspace.Tx, k *keyspace.Key, from, to int64, event string) {
	if from < to {
		zset.Of(&k.Value).RemoveRange(from, to)
		changedOrEmptied(tx, k, event)
		tx.Log(effectZSetRemoveRange, k.Name()).Uint(uint64(from)).Uint(uint64(to - from))
	}
}

// ZSetSource returns a sorted set, or a set whose members all score 1, as an
// operand of the sorted-set algebra.
func ZSetSource(kind value.Kind, v *value.Value) (zset.Source, error) {
	switch kind {
	case value.ZSet:
		return zset.Of(v), nil
	case value.Set:
		return unscored{set.Of(v)}, nil
	default:
		return nil, keyspace.ErrWrongType
	}
}

type unscored struct{ set.Set }

func (u unscored) Score(member []byte) (float64, bool) { return 1, u.Contains(member) }

func (u unscored) All(yield func(member []byte, score float64) bool) {
	u.Set.All(func(member []byte) bool { return yield(member, 1) })
}
