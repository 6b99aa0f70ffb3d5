package stream

import "iter"

const (
	// Unknown stands for a count of entries read that can't be worked out.
	Unknown = -1
	// Never is the active time of a consumer that was never given an entry.
	Never = -1
)

// A Group shares out a stream's entries among its consumers. Groups and
// consumers are for reading, and valid until the stream changes; changes go
// through an Editor.
type Group struct {
	Name        string
	LastID      ID    // the last delivered
	EntriesRead int64 // how many entries the stream had ever had at LastID, or Unknown

	pending   index[ID, Delivery]
	consumers index[string, *Consumer]
	idle      *idleOrder // nil until it is needed
}

// A Consumer is one reader in a group.
type Consumer struct {
	Name     string
	SeenMS   int64 // when it last asked for entries
	ActiveMS int64 // when it was last given some, or Never

	owned index[ID, struct{}]
}

// A Delivery is the state of an entry that awaits acknowledgement.
type Delivery struct {
	Consumer string
	TimeMS   int64 // of the latest delivery, unless Released
	Count    int64
}

func (g *Group) fork() *Group {
	forked := *g
	forked.pending, forked.consumers = forked.pending.clone(), forked.consumers.clone()
	if o := g.idle; o != nil {
		forked.idle = &idleOrder{o.moments.clone(), o.released, o.releases}
	}
	return &forked
}

func (g *Group) sizeBytes() int64 {
	size := sizeOf[Group]() + int64(len(g.Name)) + g.pending.sizeBytes() + g.consumers.sizeBytes() + g.idle.sizeBytes()
	for _, c := range g.Consumers() {
		size += c.sizeBytes()
	}
	return size
}

func (c *Consumer) fork() *Consumer {
	forked := *c
	forked.owned = forked.owned.clone()
	return &forked
}

func (c *Consumer) sizeBytes() int64 {
	return sizeOf[Consumer]() + int64(len(c.Name)) + c.owned.sizeBytes()
}

// GroupCount returns the number of groups.
func (s *Stream) GroupCount() int64 { return s.groups.len() }

// Groups yields the groups in order of name.
func (s *Stream) Groups() iter.Seq2[string, *Group] { return s.groups.all() }

// Group returns a group, or nil.
func (s *Stream) Group(name []byte) *Group {
	g, _ := s.groups.get(byName(name))
	return g
}

// CreateGroup adds a group, or reports false if the name is taken.
func (s *Stream) CreateGroup(name []byte, lastID ID, entriesRead int64) (Editor, bool) {
	if s.Group(name) != nil {
		return Editor{}, false
	}
	e := Editor{&Group{Name: string(name), LastID: lastID, EntriesRead: entriesRead}, s}
	s.groups.insert(byName(name), e.Name, e.Group)
	e.grow(sizeOf[Group]() + int64(len(name)))
	return e, true
}

// DestroyGroup removes a group and reports whether it was there.
func (s *Stream) DestroyGroup(name []byte) bool {
	g, found := s.groups.remove(byName(name))
	if found {
		s.groupBytes -= g.sizeBytes()
	}
	return found
}

// ConsumerCount returns the number of consumers.
func (g *Group) ConsumerCount() int64 { return g.consumers.len() }

// Consumers yields the consumers in order of name.
func (g *Group) Consumers() iter.Seq2[string, *Consumer] { return g.consumers.all() }

// Consumer returns a consumer, or nil.
func (g *Group) Consumer(name []byte) *Consumer {
	c, _ := g.consumers.get(byName(name))
	return c
}

// PendingCount returns how many entries await acknowledgement.
func (g *Group) PendingCount() int64 { return g.pending.len() }

// PendingCount returns how many of the group's pending entries the consumer owns.
func (c *Consumer) PendingCount() int64 { return c.owned.len() }

// Delivery returns the state of an ID, if it is pending.
func (g *Group) Delivery(id ID) (d Delivery, pending bool) { return g.pending.get(byID(id)) }

// PendingBounds returns the lowest and highest pending ID. There must be one.
func (g *Group) PendingBounds() (first, last ID) {
	return g.pending.keyAt(0), g.pending.keyAt(g.pending.len() - 1)
}

// Pending yields the pending entries from an ID on: those of one consumer, or
// all if owner is nil.
func (g *Group) Pending(from ID, owner *Consumer) iter.Seq2[ID, Delivery] {
	return func(yield func(ID, Delivery) bool) {
		if owner == nil {
			g.pending.from(byID(from), yield)
			return
		}
		owner.owned.from(byID(from), func(id ID, _ struct{}) bool {
			d, _ := g.pending.get(byID(id))
			return yield(id, d)
		})
	}
}

// Lag returns how many entries a group has yet to be given, or false if it isn't
// known. The tree could always count them, but clients expect Redis's answers,
// which come from the counters.
func (s *Stream) Lag(g *Group) (lag int64, known bool) {
	first := s.FirstID()
	switch {
	case s.Len() == 0:
		return 0, true
	case g.LastID.Less(first) && s.history.MaxDeletedID.Less(first):
		return s.Len(), true
	case g.EntriesRead != Unknown && !s.hasGapFrom(g.LastID):
		return s.history.EntriesAdded - g.EntriesRead, true
	}
	read := s.addedUpTo(g.LastID, first)
	return s.history.EntriesAdded - read, read != Unknown
}

// hasGapFrom reports whether an entry at or above id was deleted.
func (s *Stream) hasGapFrom(id ID) bool {
	return s.history.MaxDeletedID != ID{} && !s.history.MaxDeletedID.Less(id)
}

// AddedUpTo returns how many entries were ever added up to id, or Unknown.
func (s *Stream) AddedUpTo(id ID) int64 {
	if s.history.EntriesAdded == 0 || s.Len() == 0 && !s.history.LastID.Less(id) {
		return s.history.EntriesAdded
	}
	return s.addedUpTo(id, s.FirstID())
}

func (s *Stream) addedUpTo(id, first ID) int64 {
	h := &s.history
	switch {
	case id != ID{} && id.Less(h.MaxDeletedID):
		return Unknown
	case id == h.LastID:
		return h.EntriesAdded
	case !h.MaxDeletedID.Less(first) || first.Less(id):
		return Unknown
	case id == first:
		return h.EntriesAdded - s.Len() + 1
	}
	return h.EntriesAdded - s.Len()
}
