package sheaf_test

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf"
)

// openForSets returns a DB, and a check that results print as wanted.
func openForSets(t *testing.T) (*sheaf.DB, func(want string) func(got ...any)) {
	db, err := sheaf.Open("")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db, func(want string) func(...any) {
		return func(results ...any) {
			t.Helper()
			if got := strings.TrimSuffix(fmt.Sprintln(results...), " <nil>\n"); strings.TrimSpace(got) != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
	}
}

func sortedMembers(members iter.Seq[string], err error) ([]string, error) {
	return slices.Sorted(members), err
}

func TestSetCalls(t *testing.T) {
	db, want := openForSets(t)
	a, b := db.Set("a"), db.Set("b")
	want("0")(a.Add())
	want("4")(a.Add("1", "2", "3", "4"))
	want("1")(a.Remove("4", "5"))
	want("true")(a.Move("b", "3"))
	want("[true false]")(a.ContainsEach("2", "3"))
	want("[1 2] 0")(a.Scan(0, 10))
	want("3")(b.Random())
	want("[3]")(b.Sample(5))
	want("[]")(b.Sample(0))
	want("[] sheaf: count must not be negative")(b.Sample(-1))
	want("3")(b.Pop())
	want("sheaf: not found")(b.Pop())
	want("sheaf: not found")(b.Random())
	want("[1 2]")(a.PopMany(9))
	want("0")(a.Len())
	want("[] sheaf: not found")(a.PopMany(9))
	want("[] sheaf: count must be positive")(a.PopMany(0))

	want("OK")(db.Do(t.Context(), "SET", "text", "x"))
	if members, err := sortedMembers(db.Set("text").All()); !errors.Is(err, sheaf.ErrWrongType) || members != nil {
		t.Errorf("a string gave %v, %v", members, err)
	}
}

func TestSetIteratorSeesOneInstant(t *testing.T) {
	db, want := openForSets(t)
	s := db.Set("big")
	for i := range 3000 {
		want("2")(s.Add(fmt.Sprint("user:", i), fmt.Sprint(i, "th")))
	}
	members, _ := s.All()
	for member := range members {
		want("1")(s.Remove(member))
		want("1")(s.Add("new " + member))
	}
	want("6000")(s.Len())
}

func TestSetPopWait(t *testing.T) {
	db, want := openForSets(t)
	done := make(chan struct{})
	go func() {
		defer close(done)
		want("low job")(db.Sets("high", "low").PopWait(t.Context()))
		want("more")(db.Set("next").PopWait(t.Context()))
	}()
	want("1")(db.Set("low").Add("job"))
	want("1")(db.Set("next").Add("more"))
	<-done
	want("sheaf: no sets were named")(db.Sets().PopWait(t.Context()))
	want("0")(db.Set("low").Len())
}

func TestSetMemberExpiry(t *testing.T) {
	db, want := openForSets(t)
	s, later := db.Set("online"), time.Unix(4_000_000_000, 0)
	want("3")(s.Add("a", "b", "c"))
	outcomes := func(o ...sheaf.MemberOutcome) func(...any) { return want(fmt.Sprintf("%d", o)) }
	outcomes(sheaf.MemberUpdated, sheaf.MemberMissing)(s.ExpireMembers(later, sheaf.ExpireAlways, "a", "z"))
	outcomes(sheaf.MemberUnchanged, sheaf.MemberRemoved)(s.ExpireMembers(time.Unix(0, 0), sheaf.ExpireIfNone, "a", "b"))
	want("[] sheaf: ExpireMembers was given an unknown condition")(s.ExpireMembers(later, sheaf.ExpireIfSooner+1, "a"))
	outcomes(sheaf.MemberUnchanged, sheaf.MemberUnchanged)(s.ExpireMembers(later, sheaf.ExpireIfLater, "a", "c"))
	outcomes(sheaf.MemberUpdated, sheaf.MemberUnchanged)(s.ExpireMembers(later, sheaf.ExpireIfSome, "a", "c"))
	outcomes(sheaf.MemberUnchanged)(s.ExpireMembers(later.Add(time.Second), sheaf.ExpireIfSooner, "a"))
	want(fmt.Sprint([]sheaf.MemberExpiry{{Present: true, At: later}, {}, {Present: true}}))(s.MemberExpiries("a", "b", "c"))
	outcomes(sheaf.MemberUpdated, sheaf.MemberUnchanged)(s.PersistMembers("a", "c"))
	want("false")(s.AddWith(sheaf.AddOptions{ExpireAt: later, IfAllPresent: true}, "a", "z"))
	want("false sheaf: the time is too far ahead; the limit falls in the year 4199")(s.AddWith(sheaf.AddOptions{ExpireAt: later.AddDate(3000, 0, 0)}, "a"))
}

func TestSetQueries(t *testing.T) {
	db, want := openForSets(t)
	want("3")(db.Set("a").Add("1", "2", "3"))
	want("3")(db.Set("b").Add("2", "3", "4"))
	q := db.Query("($1 | $2) - ($1 & $2)", "a", "b")
	want("[1 4]")(sortedMembers(q.All()))
	want("[1]")(q.Some(1))
	want("[]")(q.Some(0))
	want("1")(q.LenUpTo(1))
	want("0 sheaf: limit must not be negative")(q.LenUpTo(-1))
	want("false")(q.Contains("2"))
	want("[1]")(db.Set("a").Difference("b").Sample(3))
	want("2")(q.StoreFor("odd", time.Hour))
	if at, err := db.Set("odd").Expiry(); err != nil || at.IsZero() {
		t.Errorf("the stored key expires at %v: %v", at, err)
	}
	if _, err := db.Query("$1 & $3", "a", "b").Len(); !errors.Is(err, sheaf.ErrInvalidQuery) || !strings.Contains(err.Error(), "offset 5") {
		t.Errorf("a bad expression gave %v", err)
	}
	err := db.Atomically([]string{"a", "b"}, func(tx *sheaf.Tx) error {
		want("2")(tx.Set("a").Intersection("b").Store("a"))
		_, err := tx.Query("$1", "a").Store("undeclared")
		return err
	})
	if !errors.Is(err, sheaf.ErrUndeclaredKey) {
		t.Errorf("storing to an undeclared key gave %v", err)
	}
	want("[2 3]")(sortedMembers(db.Set("a").All()))
}
