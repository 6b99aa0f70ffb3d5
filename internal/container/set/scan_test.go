package set_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/testkit/settest"
)

const pageCount = 20

// scan walks the set that current returns, which is asked before every page.
func scan(t *testing.T, current func() set.Set) (seen settest.Model, visits int) {
	t.Helper()
	seen = settest.Model{}
	for cursor, pages := uint64(0), 0; pages == 0 || cursor != 0; pages++ {
		s, before := current(), visits
		cursor = s.Scan(cursor, pageCount, func(member []byte) {
			seen[string(member)] = true
			visits++
		})
		if size := visits - before; pages > 10_000 || size > 2*pageCount && fact(s, "runs") != nil || cursor >= 1<<53 {
			t.Fatalf("page %d has %d members and the cursor %d", pages, size, cursor)
		}
	}
	return seen, visits
}

func expectSeen(t *testing.T, seen, want settest.Model) {
	t.Helper()
	for member := range want {
		if !seen[member] {
			t.Fatalf("the scan missed %q", member)
		}
	}
}

func TestScanOfAQuietSetVisitsEachMemberOnce(t *testing.T) {
	shapes := append(slices.Clone(settest.Shapes[:9]),
		func(i int) string { return fmt.Sprint(1_790_000_000_000_000_000 + i) },
		func(i int) string { return fmt.Sprint(1<<60 + i/300<<40 + i%300) })
	for _, shape := range shapes {
		for _, extra := range [][]string{nil, {"7", "seven"}} {
			s := settest.SetOf(extra...)
			for i := range 1500 {
				add(s, shape(i))
			}
			if seen, visits := scan(t, func() set.Set { return s }); int64(len(seen)) != s.Len() || visits != len(seen) {
				t.Errorf("of %d members like %q, %d were seen in %d visits", s.Len(), shape(1), len(seen), visits)
			}
		}
	}
}

func TestScanMissesNothingUnderChurn(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 60 {
		s, throughout := settest.Mixed(random)
		next := 0
		seen, _ := scan(t, func() set.Set {
			for range 5 {
				member := settest.AnyMember(random)
				s.Remove([]byte(member))
				delete(throughout, member)
				add(s, settest.AnyMember(random))
			}
			for range 30 { // ids that come faster than the scan goes
				next++
				add(s, fmt.Sprint("job:", next))
				s.Remove(fmt.Append(nil, "job:", next-100))
			}
			return s
		})
		expectSeen(t, seen, throughout)
	}
}

func TestScanSurvivesReplacement(t *testing.T) {
	// A few members have a run in the first set, and lie in the table of the second.
	for round := range 300 {
		before, after, want := set.New(), set.New(), settest.Model{}
		for i := range 60 {
			add(before, fmt.Sprint("a", round, ":", i))
			add(after, fmt.Sprint("b", round, ":", i))
			for _, member := range []string{fmt.Sprint(i, "th"), fmt.Sprint("a", round, ":", i%5), fmt.Sprint(i, "nd"), fmt.Sprint(i, "rd")} {
				add(before, member)
				add(after, member)
				want[member] = true
			}
		}
		pages := 0
		seen, _ := scan(t, func() set.Set {
			if pages++; pages > 1+round%11 {
				return after
			}
			return before
		})
		expectSeen(t, seen, want)
	}
}

func TestScanOfASetThatIsRebuiltForEveryPage(t *testing.T) {
	a, b := set.New(), set.New()
	for i := range 300 {
		add(a, fmt.Sprint("user:", i))
		add(b, fmt.Sprint(i, "th"))
	}
	if seen, visits := scan(t, func() set.Set { return set.Union(a, b) }); len(seen) != 600 || visits != 600 {
		t.Errorf("it saw %d members in %d visits", len(seen), visits)
	}
}

func TestQuickScansLeaveASlowOneItsPlace(t *testing.T) {
	s := set.New()
	for i := range 70_000 {
		add(s, fmt.Sprint(1<<60+i))
	}
	var second string
	slow := s.Scan(0, 1, func([]byte) {})
	for cursor := s.Scan(0, 2, func(member []byte) { second = string(member) }); cursor != 0; {
		cursor = s.Scan(cursor, 1, func([]byte) {})
	}
	for range 2 { // as after a lost reply
		s.Scan(slow, 1, func(member []byte) {
			if string(member) != second {
				t.Errorf("the slow scan went on at %s, want %s", member, second)
			}
		})
	}
}

func TestScanCoverFollowsMembersThatMove(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	for range 100 {
		a, want := settest.Mixed(random)
		b, more := settest.Mixed(random)
		maps.Copy(want, more)
		unmoved := slices.Sorted(maps.Keys(want))
		random.Shuffle(len(unmoved), func(i, j int) { unmoved[i], unmoved[j] = unmoved[j], unmoved[i] })
		seen := settest.Model{}
		for cursor, pages := uint64(0), 0; pages == 0 || cursor != 0; pages++ {
			cursor = set.ScanCover([]set.Set{a, b}, []int{0, 1}, cursor, 100, func(member []byte) { seen[string(member)] = true })
			for ; len(unmoved) > 0 && random.IntN(30) > 0; unmoved = unmoved[1:] {
				if member := unmoved[0]; a.Remove([]byte(member)) {
					add(b, member)
				} else if b.Remove([]byte(member)) {
					add(a, member)
				}
			}
			if pages > 10_000 {
				t.Fatal("the scan does not end")
			}
		}
		expectSeen(t, seen, want)
	}
}
