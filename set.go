package sheaf

import (
	"iter"

	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// A Set is a handle on the set at one key. A missing key is an empty set, and a set
// that loses its last member is deleted. Members are any bytes, held in strings.
// Calls fail with ErrWrongType if the key holds something else.
type Set struct{ handle }

// Set returns a handle on the set at key.
func (db *DB) Set(key string) Set { return Set{handle{scope{db: db}, []byte(key)}} }

// Set returns a handle on the set at key, within the transaction.
func (tx *Tx) Set(key string) Set { return Set{handle{scope{tx.db, tx}, []byte(key)}} }

// memberBytes copies members into one block.
func memberBytes(members []string) [][]byte {
	sizeBytes := 0
	for _, member := range members {
		sizeBytes += len(member)
	}
	block, converted := make([]byte, 0, sizeBytes), make([][]byte, len(members))
	for i, member := range members {
		block = append(block, member...)
		converted[i] = block[len(block)-len(member):]
	}
	return converted
}

func memberStrings(members iter.Seq[[]byte]) iter.Seq[string] {
	return func(yield func(string) bool) {
		members(func(member []byte) bool { return yield(string(member)) })
	}
}

// changeMembers runs an operation that writes members to the set's key.
func changeMembers[T any](s Set, grows bool, members []string,
	op func(tx *keyspace.Tx, key []byte, members [][]byte) (T, error),
) (result T, err error) {
	converted := memberBytes(members)
	c := writing(s.key).carrying(converted...)
	if grows {
		c.access |= gate.Grows
	}
	err = s.run(c, func(tx *keyspace.Tx) (err error) {
		result, err = op(tx, s.key, converted)
		return err
	})
	return result, err
}

// read calls look with the set locked.
func (s Set) read(look func(members set.Set)) error {
	return s.run(reading(s.key), func(tx *keyspace.Tx) error {
		members, err := ops.SetRead(tx, s.key)
		if err == nil {
			look(members)
		}
		return err
	})
}

// view returns the set as it is now, to read with no lock held. It is empty after an error.
func (s Set) view() (set.Set, error) {
	view := set.New()
	err := s.read(func(members set.Set) { view = members.Plain() })
	if err != nil {
		return set.New(), err
	}
	return view, nil
}

// Add adds members, and returns how many were new. Like SADD.
func (s Set) Add(members ...string) (added int64, err error) {
	return changeMembers(s, true, members, ops.SetAdd)
}

// Remove removes members, and returns how many were there. Like SREM.
func (s Set) Remove(members ...string) (removed int64, err error) {
	return changeMembers(s, false, members, ops.SetRemove)
}

// Move moves a member to the set at another key, and reports whether this set
// had it. Like SMOVE.
func (s Set) Move(destination, member string) (moved bool, err error) {
	converted := []byte(member)
	c := writing(s.key, []byte(destination)).carrying(converted, converted)
	err = s.run(c, func(tx *keyspace.Tx) (err error) {
		moved, err = ops.SetMove(tx, s.key, c.keys[1], converted)
		return err
	})
	return moved, err
}

// Len returns the number of members. Like SCARD.
func (s Set) Len() (count int64, err error) {
	err = s.read(func(members set.Set) { count = members.Len() })
	return count, err
}

// Contains reports whether member is in the set. Like SISMEMBER.
func (s Set) Contains(member string) (found bool, err error) {
	err = s.read(func(members set.Set) { found = members.Contains([]byte(member)) })
	return found, err
}

// ContainsEach reports whether each of members is in the set. Like SMISMEMBER.
func (s Set) ContainsEach(members ...string) (found []bool, err error) {
	err = s.read(func(held set.Set) {
		found = make([]bool, len(members))
		for i, member := range members {
			found[i] = held.Contains([]byte(member))
		}
	})
	return found, err
}

// All returns the members as they are now, in no particular order. It takes about
// constant time and the iterator holds no lock, so the loop may be slow and may change
// the set. Until it is dropped, it keeps alive what later writes replace. Like SMEMBERS.
func (s Set) All() (iter.Seq[string], error) {
	view, err := s.view()
	return memberStrings(view.All), err
}

// Scan returns about count members from cursor on, and the cursor to go on from. A scan
// starts and ends at 0, and returns every member that is present throughout, some
// perhaps more than once. Unlike All it pins no members between calls. Like SSCAN.
func (s Set) Scan(cursor uint64, count int64) (page []string, next uint64, err error) {
	if err := mustBePositive("count", count); err != nil {
		return nil, 0, err
	}
	err = s.read(func(members set.Set) {
		next = members.Scan(cursor, count, func(member []byte) { page = append(page, string(member)) })
	})
	return page, next, err
}

// Random returns a member, each with the same chance, or ErrNotFound if there is
// none. Like SRANDMEMBER.
func (s Set) Random() (member string, err error) {
	found := false
	err = s.read(func(members set.Set) {
		if found = members.Len() > 0; found {
			member = string(members.AppendRandom(nil, ops.Chance))
		}
	})
	if err == nil && !found {
		err = ErrNotFound
	}
	return member, err
}

// Sample returns count distinct members in random order, or all if there are fewer.
// count must not be negative. Like SRANDMEMBER with a count.
func (s Set) Sample(count int64) ([]string, error) {
	if err := mustNotBeNegative("count", count); err != nil {
		return nil, err
	}
	view, err := s.view()
	return sampleMembers(view, count), err
}

func sampleMembers(from set.Set, count int64) (sample []string) {
	if count > 0 {
		from.Sample(count, ops.Chance, func(member []byte) bool {
			sample = append(sample, string(member))
			return true
		})
	}
	ops.Chance.Shuffle(len(sample), func(i, j int) { sample[i], sample[j] = sample[j], sample[i] })
	return sample
}
