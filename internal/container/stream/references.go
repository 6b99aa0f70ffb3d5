package stream

import "github.com/sheafdb/sheaf/internal/sys/pace"

// References says what removing an entry has to do with the groups.
type References uint8

// The choices, which Redis calls KEEPREF, DELREF and ACKED.
const (
	KeepReferences   References = iota // its ID stays pending wherever it is
	DeleteReferences                   // its ID leaves every pending list
	OnlyAcknowledged                   // an entry that is Wanted stays
)

// Wanted reports whether some group has yet to read an ID, or to acknowledge it.
func (s *Stream) Wanted(id ID) bool {
	for _, g := range s.Groups() {
		if _, pending := g.Delivery(id); pending || g.LastID.Less(id) {
			return true
		}
	}
	return false
}

// Unreference takes an ID out of every pending list, and reports whether it was in one.
func (s *Stream) Unreference(id ID) bool {
	var holders [][]byte
	for name, g := range s.Groups() {
		if _, pending := g.Delivery(id); pending {
			holders = append(holders, []byte(name))
		}
	}
	for _, name := range holders {
		e, _ := s.Edit(name)
		e.Ack(id)
	}
	return len(holders) > 0
}

// referenceSteps is the work of looking for an ID in the groups, in a Pacer's units.
func (s *Stream) referenceSteps() int { return 8 * (1 + int(s.GroupCount())) }

// Surplus returns the last entry that a trim removes if it must look at each, as it
// must unless it keeps references. It is zero if there is none. DiscardThrough carries
// the trim out.
//
// As in Redis, such a trim goes node by node, and ends with the first that it would
// not have removed whole. Being approximate only gives it a limit.
func (s *Stream) Surplus(t Trim) (through ID) {
	var pacer pace.Pacer
	unread := MaxID // no entry above it has reached every group
	for _, g := range s.Groups() {
		if t.References == OnlyAcknowledged && g.LastID.Less(unread) {
			unread = g.LastID
		}
	}
	var count int64
	for c := s.nodes.First(); c.Valid(); c.Next() {
		n, left := c.Leaf(), s.Len()-count
		if t.Approximate && t.Limit > 0 && count+c.Count() > t.Limit {
			break
		}
		for at := n.front; at < len(n.data); {
			var id ID
			id, at = n.peek(c.Key(), at)
			if t.ByID && !id.Less(t.MinID) || !t.ByID && s.Len()-count <= t.MaxLen || unread.Less(id) {
				return through
			}
			if pacer.Step(s.referenceSteps()); t.References != OnlyAcknowledged || !s.Wanted(id) {
				through, count = id, count+1
			}
		}
		if t.ByID && !n.last.Less(t.MinID) || !t.ByID && left-c.Count() < t.MaxLen {
			break
		}
	}
	return through
}

// DiscardThrough removes the entries up to an ID as far as refs allow, and returns how
// many. As it is a trim, the History says nothing of them.
func (s *Stream) DiscardThrough(through ID, refs References) (count int64) {
	const batchEntries = 256
	var pacer pace.Pacer
	ids := make([]ID, 0, batchEntries)
	for from, more := (ID{}), true; more; ids = ids[:0] {
		for entry := range s.Entries(s.Range(from, through, batchEntries, false)) {
			ids = append(ids, entry.ID)
		}
		if len(ids) == 0 {
			break
		}
		for _, id := range ids {
			if pacer.Step(s.referenceSteps()); refs == DeleteReferences {
				s.Unreference(id)
			}
			if (refs != OnlyAcknowledged || !s.Wanted(id)) && s.discard(id) {
				count++
			}
		}
		from, more = ids[len(ids)-1].Next()
	}
	return count
}
