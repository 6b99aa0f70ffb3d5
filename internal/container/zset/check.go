package zset

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/sheafdb/sheaf/internal/container/table"
)

// Check verifies the set's invariants.
func (z ZSet) Check() error {
	if l := z.large(); l != nil {
		if err := errors.Join(l.order.Check(checkLeaf), l.short.Check(), l.long.Check()); err != nil {
			return err
		}
	} else if entries, count, _ := z.packed(); entries.skip(0, count) != len(entries) {
		return errors.New("zset: the packed run has the wrong count")
	}
	if z.repeatsMember() {
		return errors.New("zset: a member is repeated, or is missing from the tree")
	}
	var last scored
	rank := int64(0)
	for member, score := range z.All {
		next := scored{member, score}
		if math.IsNaN(score) || rank > 0 && last.compare(next) >= 0 {
			return fmt.Errorf("zset: member %.40q is out of order", member)
		}
		if foundRank, foundScore, found := z.Rank(member); !found || foundRank != rank || foundScore != score {
			return fmt.Errorf("zset: a search does not lead to member %.40q", member)
		}
		last, rank = next, rank+1
	}
	return nil
}

func checkLeaf(it item) error {
	if it.Count == 0 || it.Leaf.skip(0, it.Count) != len(it.Leaf) || it.Bytes != newItem(it.Key, it.Leaf, it.Count).Bytes {
		return errors.New("zset: a leaf has the wrong count or size")
	}
	return nil
}

func (z ZSet) repeatsMember() bool {
	if l := z.large(); l != nil {
		return l.short.Len()+l.long.Len() != l.order.Len()
	}
	entries, _, _ := z.packed()
	var sieve table.Sieve
	for at := 0; at < len(entries); at = entries.next(at) {
		member := entries.memberAt(at, nil)
		if !sieve.MayRepeat(member) {
			continue
		}
		for earlier := 0; earlier < at; earlier = entries.next(earlier) {
			if bytes.Equal(entries.memberAt(earlier, nil), member) {
				return true
			}
		}
	}
	return false
}
