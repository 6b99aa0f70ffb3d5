package tree

import (
	"cmp"

	"github.com/sheafdb/sheaf/internal/sys/cpu"
)

// A Search is a walk from a tree's root to one leaf. Alone it would wait for memory
// at every level. FindAll and AtAll take many down a level at a time, so that their
// waits overlap.
type Search[K, L any] struct {
	Key  K
	Rank int64
	Leaf *L // where it ended, for reading

	node *node[K, L] // nil once it has ended
}

// SearchFor starts a search for FindAll. The tree must not be empty.
func (t *Tree[K, L]) SearchFor(key K) Search[K, L] { return Search[K, L]{Key: key, node: t.top.node} }

// SearchAt starts a search for AtAll. The rank must be in [0, Len).
func (t *Tree[K, L]) SearchAt(rank int64) Search[K, L] {
	return Search[K, L]{Rank: rank, node: t.top.node}
}

// FindAll is FindOrdered for each search's Key.
func FindAll[K cmp.Ordered, L any](searches []Search[K, L]) {
	for more := true; more; {
		more = false
		for i := range searches {
			if s := &searches[i]; s.node != nil {
				more = s.enter(max(countAtMost(s.node.keys, s.Key)-1, 0)) || more
			}
		}
		for i := range searches {
			if n := searches[i].node; n != nil {
				cpu.Prefetch(n.keys)
			}
		}
	}
}

// AtAll is At for each search's Rank, which becomes the offset in its leaf.
func AtAll[K, L any](searches []Search[K, L]) {
	for more := true; more; {
		more = false
		for i := range searches {
			if s := &searches[i]; s.node != nil {
				child := countAtMost(s.node.ends, s.Rank)
				s.Rank -= s.node.start(child)
				more = s.enter(child) || more
			}
		}
		for i := range searches {
			if n := searches[i].node; n != nil {
				cpu.Prefetch(n.ends)
			}
		}
	}
}

// enter steps to a child, starts to load it, and reports whether it is a node.
func (s *Search[K, L]) enter(child int) bool {
	if n := s.node; n.isBottom() {
		s.node, s.Leaf = nil, &n.slots[child].leaf
		cpu.Prefetch(n.slots[child : child+1])
		return false
	}
	s.node = s.node.kids[child].node
	cpu.PrefetchAt(&s.node.keys)
	cpu.PrefetchAt(&s.node.ends)
	return true
}
