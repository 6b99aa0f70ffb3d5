package cluster

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/sheafdb/sheaf/internal/slot"
)

func TestSharesAreEvenAndMoveTheFewestSlots(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	c, groups := chart{Claims: runs{{slot.Range{Last: slot.Count - 1}, holder{1, 1}}}}, []uint64{1}
	for next := uint64(2); next < 60; next++ {
		changed := next
		if i := random.IntN(len(groups)); len(groups) > 1 && random.IntN(3) == 0 {
			changed = groups[i]
			groups = slices.Delete(groups, i, i+1)
		} else {
			groups = append(groups, next)
		}
		c.share(groups)
		for _, group := range groups {
			if got, least := c.Goal.heldBy(group).slots().Len(), slot.Count/len(groups); got != least && got != least+1 {
				t.Fatalf("one of %d groups is to have %d slots", len(groups), got)
			}
		}
		for s := range slot.Slot(slot.Count) {
			if from, to := c.Claims.at(s), c.Goal.at(s); to == 0 || from != to && from != changed && to != changed {
				t.Fatalf("slot %d goes from %d to %d, for a change of group %d", s, from, to, changed)
			}
		}
		c.Claims = c.Goal
	}
}

func TestChartsMergeToTheSameInAnyOrder(t *testing.T) {
	claim := func(first, last slot.Slot, group, version uint64) runs {
		return runs{{slot.Range{First: first, Last: last}, holder{group, version}}}
	}
	at := func(group uint64, revision int64, addr string) roll {
		return roll{group, revision, []member{{group, addr}}}
	}
	parts := []*chart{
		{Cluster: 1, Epoch: 1, Goal: claim(0, 99, 1, 0), Rolls: []roll{at(1, 0, "a:1"), at(3, 0, "c:1")}, Claims: claim(0, 99, 1, 1)},
		{Cluster: 1, Epoch: 2, Goal: claim(0, 99, 2, 0), Rolls: []roll{at(1, 0, "a:1"), at(2, 0, "b:1")}, Claims: claim(40, 99, 2, 2)},
		{Cluster: 1, Rolls: []roll{at(1, 5, "a:2")}, Claims: claim(90, 99, 1, 3)},
		{Cluster: 2, Epoch: 9, Claims: claim(0, 99, 7, 9)},
	}
	want := chart{1, 2, parts[1].Goal, []roll{at(1, 5, "a:2"), at(2, 0, "b:1")}, slices.Concat(claim(0, 39, 1, 1), claim(40, 89, 2, 2), claim(90, 99, 1, 3))}
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		got := chart{Cluster: 1}
		if got.merge(parts...); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v", got)
		}
	}
	for _, bad := range []*chart{nil, {Claims: claim(5, 4, 1, 1)}, {Goal: claim(0, slot.Count, 1, 0)}, {Rolls: []roll{at(1, 0, "a\r\n:1")}}, {Rolls: []roll{{Group: 1}}}} {
		if bad.sound() {
			t.Errorf("%+v passes for sound", bad)
		}
	}
}
