package sheaf

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func openForLists(t *testing.T) (*DB, *clock.Fake) {
	fake := clock.NewFake(storetest.Epoch)
	db, err := open(store.Options{Settings: storetest.Settings(t), Clock: fake})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db, fake
}

func elementsOf(text string) [][]byte { return bytes.Fields([]byte(text)) }

// listOutcome shows a call's results, with bytes as text and a nil error left out.
func listOutcome(results ...any) string {
	var shown []string
	for _, result := range results {
		switch result.(type) {
		case nil:
		case []byte, [][]byte:
			shown = append(shown, fmt.Sprintf("%s", result))
		default:
			shown = append(shown, fmt.Sprint(result))
		}
	}
	return strings.TrimSpace(strings.Join(shown, " "))
}

func gather[T any](all iter.Seq[T], err error) ([]T, error) { return slices.Collect(all), err }

func expectOutcomes(t *testing.T, steps [][2]string) {
	t.Helper()
	for i, step := range steps {
		if step[0] != step[1] {
			t.Errorf("step %d: got %q, want %q", i+1, step[0], step[1])
		}
	}
}

func TestListCalls(t *testing.T) {
	db, _ := openForLists(t)
	l, a, x, is := db.List("l"), []byte("a"), []byte("x"), listOutcome
	expectOutcomes(t, [][2]string{
		{is(l.PushIfExists(Back, a)), "0"},
		{is(l.PushBack()), "0"},
		{is(l.PopFront()), "sheaf: not found"},
		{is(l.PushBack(elementsOf("b a c")...)), "3"},
		{is(l.PushFront(a)), "4"},
		{is(l.Find(a, FindOptions{From: Back})), "[2 0]"},
		{is(l.Find(a, FindOptions{Skip: 1})), "[2]"},
		{is(l.InsertAfter(a, x)), "5"},
		{is(l.InsertBefore([]byte("?"), x)), "0 sheaf: not found"},
		{is(l.Remove(a, -1)), "1"},
		{is(l.Replace(-1, []byte("z"))), ""},
		{is(l.Replace(4, x)), "sheaf: not found"},
		{is(gather(l.All())), "[a x b z]"},
		{is(l.Index(-2)), "b"},
		{is(l.PushIfRoom(Back, 4, a, a)), "0 sheaf: the list is full: it is short of room for 2"},
		{is(l.PushEvicting(Back, 0, a)), "0 sheaf: maxLen must be positive"},
		{is(l.Move("m", MoveOptions{Count: 5, Exactly: true})), "[] sheaf: not found"},
		{is(l.Move("m", MoveOptions{Count: 2})), "[x a]"},
		{is(db.Lists("none", "m", "l").Pop(Back, 5)), "m [a x]"},
		{is(l.Trim(1, -1)), ""},
		{is(l.PopBack()), "z"},
		{is(l.Delete()), "false"},
	})
}

func TestWaitingCallsDoNotWaitInATransaction(t *testing.T) {
	db, _ := openForLists(t)
	ctx, is := t.Context(), listOutcome
	err := db.Atomically([]string{"none", "l", "s"}, func(tx *Tx) error {
		expectOutcomes(t, [][2]string{
			{is(tx.List("l").PushBack(elementsOf("a b c")...)), "3"},
			{is(tx.List("l").PopWait(ctx, Back)), "c"},
			{is(tx.Lists("none", "l").PopWait(ctx, Front, 5)), "l [a b]"},
			{is(tx.List("l").PopWait(ctx, Front)), is(ErrNotFound)},
			{is(tx.Lists("l", "other").Pop(Front, 1)), is(elementsOf(""), ErrUndeclaredKey)},
			{is(tx.Set("s").Add("m")), "1"},
			{is(tx.Sets("none", "s").PopWait(ctx)), "s m"},
			{is(tx.Sets("none", "s").PopWait(ctx)), is(ErrNotFound)},
		})
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestALongRangeIsASnapshot(t *testing.T) {
	db, _ := openForLists(t)
	l := db.List("l")
	for i := range 5000 {
		_, _ = l.PushBack(fmt.Append(nil, "element ", i))
	}
	next := 10
	elements, err := l.Range(10, -1)
	for element := range elements {
		if _, _ = l.PopBack(); err != nil || string(element) != fmt.Sprint("element ", next) {
			t.Fatalf("element %d is %q, %v", next, element, err)
		}
		next++
	}
	if length, _ := l.Len(); next != 5000 || length != 10 {
		t.Errorf("read up to %d, leaving %d", next, length)
	}
}

func TestACancelledWaitTakesNothing(t *testing.T) {
	db, _ := openForLists(t)
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if _, err := db.List("l").MoveWait(ctx, "m", MoveOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if length, _ := db.List("l").PushBack(nil); length != 1 {
		t.Errorf("the list has %d elements", length)
	}
}

func TestLeaseCalls(t *testing.T) {
	db, fake := openForLists(t)
	l, is := db.List("l"), listOutcome
	terms := LeaseOptions{Duration: time.Second, Count: 2, MaxTries: 2, DeadKey: "dead"}
	scheduled, _ := l.Schedule(Back, fake.Now().Add(time.Minute), elementsOf("a b c")...)
	if waiting, _ := gather(l.Scheduled()); len(waiting) != 3 || is(waiting[0]) != is(Lease{"l", scheduled[0], []byte("a"), 0, fake.Now().Add(time.Minute)}) {
		t.Errorf("scheduled: %v", waiting)
	}
	go fake.Advance(time.Minute)
	first, err := l.LeaseWait(t.Context(), terms)
	if err != nil || len(first) != 2 {
		t.Fatal(first, err)
	}
	leased, _ := gather(l.Leased())
	expectOutcomes(t, [][2]string{
		{is(leased), is(first)},
		{is(l.Ack(scheduled[0], "junk")), "[false false]"},
		{is(l.Renew(time.Hour, first[0].Receipt)), "[true]"},
		{is(l.Release(first[0].Receipt, first[0].Receipt)), "[true false]"},
		{is(l.Nack(time.Second, first[1].Receipt)), "[true]"},
		{is(l.Info()), is(ListInfo{2, 0, 1, fake.Now().Add(time.Second)})},
		{is(l.Lease(LeaseOptions{})), "[] sheaf: Duration must be positive"},
		{is(l.Lease(LeaseOptions{Duration: 1, MaxTries: 1})), "[] sheaf: MaxTries and DeadKey must be given together"},
	})
	fake.Advance(time.Second)
	last, _ := l.Lease(terms)
	nack := func(tx *Tx) error {
		_, err := tx.List("l").Nack(0, last[0].Receipt)
		return err
	}
	expectOutcomes(t, [][2]string{
		{is(len(last), last[0].Element, last[0].Try), "1 b 2"},
		{is(db.Atomically([]string{"l"}, nack)), is(ErrUndeclaredKey)},
		{is(db.Atomically([]string{"l", "dead"}, nack)), ""},
		{is(db.List("dead").PopMany(Front, 9)), "[b]"},
	})
}
