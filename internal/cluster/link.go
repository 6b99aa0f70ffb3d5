package cluster

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/session"
)

// A link is this node's connection to a group's leader. Reports come over it, and what this
// node's clients publish goes.
type link struct {
	cluster  uint64
	end      context.CancelFunc
	sighting atomic.Pointer[sighting]
	// outbox has frames of messages, and outboxBytes their size.
	outbox      chan []byte
	outboxBytes atomic.Int64
}

// A link holds this much for a group that is slow to take it. More is dropped.
const maxOutboxFrames, maxOutboxBytes = 1024, 32 << 20

// A sighting is what a link knows of its group. Once published it never changes.
type sighting struct {
	// report is the last one, and is empty if there has been none.
	report
	// up says that the link is connected, and leaderless that the group's members say why it is not.
	up, leaderless bool
}

func (n *Node) sightingOf(group uint64) *sighting {
	if b := n.bulletin.Load(); b.leads && b.group == group {
		return &sighting{report: b.report, up: true}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if l := n.links[group]; l != nil {
		return l.sighting.Load()
	}
	return new(sighting)
}

// addrs returns where to look for a group's leader, the likeliest first.
func (s *sighting) addrs(r roll) (addrs []string) {
	for _, m := range s.Members {
		addrs = append(addrs, m.Addr)
	}
	if !s.up && len(addrs) > 0 { // its last leader may take a whole timeout not to answer
		addrs = append(addrs[1:], addrs[0])
	}
	return append(addrs, r.addrs()...)
}

// rolls returns those of the cluster, and of this node's group even if that is not in it.
func (v *view) rolls(g *session.GroupStatus) []roll {
	if _, listed := v.roll(v.Self); listed {
		return v.Rolls
	}
	return append(slices.Clone(v.Rolls), rollOf(v.idOf(g), g))
}

// idOf returns the id that the node's group has in a cluster, or would have.
func (s *state) idOf(g *session.GroupStatus) uint64 {
	if s.Cluster == 0 {
		return g.ID
	}
	return s.Self
}

func rollOf(group uint64, g *session.GroupStatus) roll {
	r := roll{Group: group}
	for _, m := range g.Members {
		r.Members = append(r.Members, member{m.ID, m.Addr})
	}
	return r
}

// tendLinks starts and ends links, so that there is one for each group.
func (n *Node) tendLinks(v *view, g *session.GroupStatus) {
	wanted := map[uint64]bool{}
	for _, r := range v.rolls(g) {
		wanted[r.Group] = true
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for group, l := range n.links {
		if !wanted[group] || l.cluster != v.Cluster {
			l.end()
			delete(n.links, group)
			delete(n.callers, group)
		}
	}
	for group := range wanted {
		if n.links[group] == nil && v.Cluster != 0 {
			ctx, end := context.WithCancel(n.life)
			l := &link{cluster: v.Cluster, end: end, outbox: make(chan []byte, maxOutboxFrames)}
			l.sighting.Store(new(sighting))
			n.links[group] = l
			n.running.Go(func() { n.runLink(ctx, l, group) })
		}
	}
}

func (n *Node) runLink(ctx context.Context, l *link, group uint64) {
	for ok := true; ok; ok = n.rest(ctx, n.glance(), nil) {
		v := n.view.Load()
		r, _ := v.roll(group)
		if group == v.Self {
			g := n.Group.Status()
			if r = rollOf(group, &g); g.Role == session.Leader {
				continue
			}
		}
		r.Group = group
		w, _, err := n.callGroup(ctx, r, request{Watch: true})
		if err == nil {
			err = n.watch(l, w)
		}
		l.sighting.Store(&sighting{report: l.sighting.Load().report, leaderless: errors.Is(err, errNoLeader)})
	}
}

// watch takes reports and sends messages, until the wire ends.
func (n *Node) watch(l *link, w *wire) error {
	defer w.close()
	w.running.Go(func() {
		for {
			select {
			case messages := <-l.outbox:
				l.outboxBytes.Add(-int64(len(messages)))
				_ = w.send(peer.KindPublish, messages) // at most once
			case <-w.life.Done():
				return
			}
		}
	})
	for last := []byte(nil); ; {
		f, err := w.next()
		if err != nil {
			return err
		} else if bytes.Equal(f.payload, last) {
			continue
		}
		next := &sighting{up: true}
		if last, err = f.payload, f.decode(&next.report); err != nil || !next.sound() {
			return peer.ErrMalformed // or the answer of one that has stopped leading
		}
		if old := l.sighting.Swap(next); !old.up || !reflect.DeepEqual(old.standing, next.standing) {
			n.news.ring()
		}
	}
}

// Publish implements group.Cluster.
func (n *Node) Publish(messages []byte) {
	self := n.view.Load().Self
	n.mu.Lock()
	defer n.mu.Unlock()
	for group, l := range n.links {
		if group != self && l.sighting.Load().up && l.outboxBytes.Load() < maxOutboxBytes {
			select {
			case l.outbox <- messages:
				l.outboxBytes.Add(int64(len(messages)))
			default:
			}
		}
	}
}

// serveLink is a leader's end of a link.
func (n *Node) serveLink(w *wire) error {
	if err := w.say(answer{}); err != nil {
		return err
	}
	w.running.Go(func() {
		for f, err := w.next(); err == nil; f, err = w.next() {
			if f.kind == peer.KindPublish && n.Group.Republish(f.payload) != nil {
				w.end(peer.ErrMalformed)
			}
		}
	})
	for {
		b := n.bulletin.Load()
		if b.leads {
			_ = w.send(peer.KindJSON, b.encoded) // a failure ends the wire
		} else if n.Group.Status().Role != session.Leader {
			return errNotLeading
		}
		select {
		case <-b.replaced:
		case <-w.life.Done():
			return context.Cause(w.life)
		}
	}
}
