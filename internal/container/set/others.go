package set

import (
	"github.com/sheafdb/sheaf/internal/container/digits"
	"github.com/sheafdb/sheaf/internal/container/table"
)

// A large set's table holds each member under its key, as package digits makes them, so a
// UUID or a hex token takes half its length. A member has the same key in every set, so
// tables are joined without spelling any out.

type keyRoom = [digits.KeyRoomBytes]byte

func (l *large) tableContains(member []byte) bool {
	if digits.MayDiffer(member) {
		member = digits.Key(new(keyRoom), member)
	}
	return l.others.Contains(member)
}

func (l *large) tableAdd(member []byte) bool {
	if digits.MayDiffer(member) {
		member = digits.Key(new(keyRoom), member)
	}
	return l.others.Add(member)
}

func (l *large) tableDelete(member []byte) bool { return l.others.Delete(keyOf(new(keyRoom), member)) }

func keyOf(room *keyRoom, member []byte) []byte {
	if digits.MayDiffer(member) {
		return digits.Key(room, member)
	}
	return member
}

// tablePrefetch is the table's Prefetch, for up to WarmCount members.
func (l *large) tablePrefetch(members [][]byte) {
	for i, member := range members {
		if digits.MayDiffer(member) {
			l.prefetchKeys(members[i:])
			members = members[:i]
			break
		}
	}
	l.others.Prefetch(members)
}

func (l *large) prefetchKeys(members [][]byte) {
	var rooms [WarmCount]keyRoom
	var keys [WarmCount][]byte
	for i, member := range members {
		keys[i] = keyOf(&rooms[i], member)
	}
	l.others.Prefetch(keys[:len(members)])
}

// A speller turns keys back into members, each of which lasts until the next. It allocates
// only if some key is not its member.
type speller struct{ room *keyRoom }

func (s *speller) member(key []byte) []byte {
	if digits.IsText(key) {
		return key
	}
	if s.room == nil {
		s.room = new(keyRoom)
	}
	return digits.Text(s.room, key)
}

// A hashed member is one's key, with its place in a table's order.
type hashed struct {
	position uint64
	key      []byte
}

func hashedOf(key []byte) hashed { return hashed{uint64(table.FingerprintOf(key)), key} }
