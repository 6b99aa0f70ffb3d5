package set_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/testkit/settest"
)

func TestDeadlinesMatchModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 40 {
		var v value.Value
		s, want, due := set.Of(&v), settest.Model{}, map[string]int64{}
		shape, span := settest.Shapes[round%len(settest.Shapes)], 2<<random.IntN(10)
		for now := int64(1); now < 20; now++ {
			view, viewed := v.Clone(), maps.Clone(due)
			for range span / 2 {
				member := shape(random.IntN(span))
				switch random.IntN(5) {
				case 0:
					s.Remove([]byte(member))
					delete(want, member)
					delete(due, member)
				case 1:
					if s.Persist([]byte(member)) != (due[member] != 0) {
						t.Fatalf("Persist is wrong about %q", member)
					}
					delete(due, member)
				default:
					add(s, member)
					want[member], due[member] = true, now+random.Int64N(6)
					s.SetDeadline([]byte(member), due[member])
				}
			}
			before := len(want)
			maps.DeleteFunc(want, func(member string, _ bool) bool { return due[member] == now })
			maps.DeleteFunc(due, func(_ string, at int64) bool { return at == now })
			if expired := s.Expire(now); expired != int64(before-len(want)) {
				t.Fatalf("%d members expired, want %d", expired, before-len(want))
			}
			settest.Expect(t, s, want)
			if !maps.Equal(deadlines(s), due) || !maps.Equal(deadlines(set.Of(&view)), viewed) {
				t.Fatal("the deadlines of the set or its clone differ from the model's")
			}
			if timed, ok := v.Large().(value.Timed); ok != (len(due) > 0) {
				t.Fatalf("the set has %d deadlines, and being timed is %v", len(due), ok)
			} else if ok {
				if soonest, _ := timed.NextDue(); soonest != slices.Min(slices.Collect(maps.Values(due))) {
					t.Fatalf("the set is next due at %d", soonest)
				}
			}
		}
	}
}
