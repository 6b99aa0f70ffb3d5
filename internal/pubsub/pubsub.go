// Package pubsub routes published messages to subscribers. It knows nothing of
// connections or keys.
//
// Invariants:
//   - all subscribers get messages in one order, and none gets a message for a
//     subscription after Unsubscribe has returned;
//   - the broker never waits for a subscriber. Its lock may be taken while
//     shards are locked, and is held while a Receiver runs.
package pubsub

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/glob"
)

// Kind says what a subscription names. Each kind has its own names.
type Kind uint8

// The kinds of subscription.
const (
	Channel Kind = iota
	Pattern      // a glob over the names of channels
	Shard        // a shard channel, which no pattern matches
	kinds
)

// A Message is what a subscriber gets. Its bytes are borrowed.
type Message struct {
	Kind             Kind
	Pattern          string // the one that matched, if Kind is Pattern
	Channel, Payload []byte
	Origin           any // for the publisher to tell receivers about itself
	// Repeat says that the last call of any Receiver had this same message, so
	// that receivers can share the work of encoding it.
	Repeat bool
}

// A Receiver takes one message. It must not block, keep the message's bytes or
// call the broker.
type Receiver func(Message)

// A Broker holds the subscriptions of one server. The zero Broker is ready.
type Broker struct {
	active atomic.Int64 // subscribers with a subscription; lets a publisher skip the lock when nobody listens

	mu     sync.Mutex
	topics [kinds]map[string]*topic
	peaks  [kinds]int // the most that each map has held
}

type topic struct {
	name    string
	members []*subscription
}

type subscription struct {
	topic   *topic
	place   int // in topic.members
	receive Receiver
}

// A Subscriber is one client's subscriptions. Count and All may be called from any
// goroutine, the other methods from one at a time.
type Subscriber struct {
	broker  *Broker
	receive Receiver
	mu      sync.Mutex // held to change joined, and by All
	joined  [kinds]map[string]*subscription
	counts  [kinds]atomic.Int64
}

// NewSubscriber returns a subscriber with no subscriptions.
func (b *Broker) NewSubscriber(receive Receiver) *Subscriber {
	return &Subscriber{broker: b, receive: receive}
}

// Count returns how many subscriptions of a kind there are.
func (s *Subscriber) Count(kind Kind) int64 { return s.counts[kind].Load() }

// Active reports whether there is any subscription.
func (s *Subscriber) Active() bool { return s.Count(Channel)+s.Count(Pattern)+s.Count(Shard) > 0 }

// Names returns the subscriptions of a kind, in order.
func (s *Subscriber) Names(kind Kind) []string { return slices.Sorted(maps.Keys(s.joined[kind])) }

// All reports whether every subscription passes a test.
func (s *Subscriber) All(pass func(kind Kind, name string) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for kind := range kinds {
		for name := range s.joined[kind] {
			if !pass(kind, name) {
				return false
			}
		}
	}
	return true
}

// Subscribe adds a subscription, unless it is there already.
func (s *Subscriber) Subscribe(kind Kind, name string) {
	if s.joined[kind][name] != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.joined[kind] == nil {
		s.joined[kind] = map[string]*subscription{}
	}
	if !s.Active() {
		s.broker.active.Add(1)
	}
	s.counts[kind].Add(1)
	s.joined[kind][name] = s.broker.join(kind, name, s.receive)
}

// Unsubscribe ends a subscription, if there is one.
func (s *Subscriber) Unsubscribe(kind Kind, name string) {
	if sub := s.joined[kind][name]; sub != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.broker.leave(kind, sub)
		if delete(s.joined[kind], name); s.counts[kind].Add(-1) == 0 {
			s.joined[kind] = nil
		}
		if !s.Active() {
			s.broker.active.Add(-1)
		}
	}
}

// UnsubscribeAll ends every subscription.
func (s *Subscriber) UnsubscribeAll() {
	for kind := range kinds {
		for name := range s.joined[kind] {
			s.Unsubscribe(kind, name)
		}
	}
}

func (b *Broker) join(kind Kind, name string, receive Receiver) *subscription {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := b.topics[kind][name]
	if t == nil {
		if b.topics[kind] == nil {
			b.topics[kind] = map[string]*topic{}
		}
		t = &topic{name: name}
		b.topics[kind][name] = t
		b.peaks[kind] = max(b.peaks[kind], len(b.topics[kind]))
	}
	sub := &subscription{t, len(t.members), receive}
	t.members = append(t.members, sub)
	return sub
}

func (b *Broker) leave(kind Kind, sub *subscription) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := sub.topic
	last := len(t.members) - 1
	t.members[last].place, t.members[sub.place] = sub.place, t.members[last]
	if t.members = slices.Delete(t.members, last, last+1); last > 0 {
		return
	}
	// A Go map never shrinks, and walking the patterns costs what it once held.
	if delete(b.topics[kind], t.name); len(b.topics[kind]) < b.peaks[kind]/8 {
		b.topics[kind], b.peaks[kind] = maps.Collect(maps.All(b.topics[kind])), len(b.topics[kind])
	}
}

// Idle reports that there is no subscription at all.
func (b *Broker) Idle() bool { return b.active.Load() == 0 }

// ActiveSubscribers returns how many subscribers have a subscription.
func (b *Broker) ActiveSubscribers() int64 { return b.active.Load() }

// Publish sends a message to a Channel, and so to the patterns that match it, or
// to a Shard channel. It returns the number of deliveries.
func (b *Broker) Publish(m Message) (deliveries int64) {
	if b.Idle() {
		return 0
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if t := b.topics[m.Kind][string(m.Channel)]; t != nil {
		deliveries = t.send(m)
	}
	if m.Kind == Channel {
		for pattern, t := range b.topics[Pattern] {
			if glob.Match(pattern, m.Channel) {
				m.Kind, m.Pattern = Pattern, pattern
				deliveries += t.send(m)
			}
		}
	}
	return deliveries
}

func (t *topic) send(m Message) int64 {
	for _, sub := range t.members {
		sub.receive(m)
		m.Repeat = true
	}
	return int64(len(t.members))
}

// Topics returns the names of a kind that have a subscriber, in no order.
func (b *Broker) Topics(kind Kind) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.topics[kind]))
}

// TopicCount returns how many names of a kind have a subscriber.
func (b *Broker) TopicCount(kind Kind) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return int64(len(b.topics[kind]))
}

// SubscriberCount returns how many subscribe to one name.
func (b *Broker) SubscriberCount(kind Kind, name []byte) int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if t := b.topics[kind][string(name)]; t != nil {
		return int64(len(t.members))
	}
	return 0
}
