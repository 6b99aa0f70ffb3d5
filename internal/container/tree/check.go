package tree

import (
	"errors"
	"fmt"
	"reflect"
)

// Check verifies the tree's invariants, and has checkLeaf verify each leaf, in
// order. The order of keys is for checkLeaf to judge.
func (t *Tree[K, L]) Check(checkLeaf func(Item[K, L]) error) error {
	if t.height == 0 {
		if t.top != (branch[K, L]{}) {
			return errors.New("tree: an empty tree has a root")
		}
		return nil
	}
	if err := t.top.check(t.height - 1); err != nil {
		return fmt.Errorf("tree: %w", err)
	}
	for c := t.First(); c.Valid(); c.Next() {
		if err := checkLeaf(c.Item()); err != nil {
			return fmt.Errorf("leaf %d: %w", c.Index(), err)
		}
	}
	return nil
}

func (b branch[K, L]) check(level int) error {
	n := b.node
	switch width := n.width(); {
	case width == 0 || width > fanout:
		return fmt.Errorf("a node has %d children", width)
	case len(n.keys) != width || len(n.slots)+len(n.kids) != width:
		return errors.New("a node's arrays differ in length")
	case n.isBottom() != (level == 0):
		return errors.New("leaves are not equally deep")
	case n.summary() != b:
		return errors.New("a subtree's leaves or bytes are miscounted")
	}
	for i, end := range n.ends {
		if end < n.start(i) {
			return errors.New("a count is negative")
		}
	}
	for i, kid := range n.kids {
		if err := kid.check(level - 1); err != nil {
			return err
		}
		if n.ends[i]-n.start(i) != kid.node.count() {
			return errors.New("a subtree's elements are miscounted")
		}
		if !reflect.DeepEqual(n.keys[i], kid.node.keys[0]) {
			return errors.New("a subtree's key is not that of its first leaf")
		}
	}
	return nil
}
