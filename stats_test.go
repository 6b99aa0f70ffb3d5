package sheaf

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestKeysComeOnceThoughTheLoopWrites(t *testing.T) {
	db, clock := openForLists(t)
	const lists = 3 * keysPerPage
	for i := range lists {
		mustDo(t, db, fmt.Sprint("RPUSH jobs:", i, " e"))
	}
	mustDo(t, db, "SET jobs:note text PX 5000")
	mustDo(t, db, "RPUSH other e")
	seen := 0
	for key, err := range db.Keys("jobs:*", TypeList, TypeSet) {
		if existed, _ := db.List(key.Name).Delete(); err != nil || !existed || key != (KeyInfo{Name: key.Name, Type: TypeList}) {
			t.Fatalf("got %+v, %v", key, err)
		}
		seen++
	}
	var left []KeyInfo
	for key := range db.Keys("j*") {
		left = append(left, key)
	}
	if want := []KeyInfo{{"jobs:note", TypeString, time.UnixMilli(clock.Now().UnixMilli() + 5000)}}; seen != lists || !slices.Equal(left, want) {
		t.Errorf("%d lists came, and then %v", seen, left)
	}
	for range db.Keys("*") {
		break
	}
	db.Close()
	var last error
	for _, last = range db.Keys("*") {
	}
	if err := errorOf(db.Stats()); !errors.Is(last, ErrClosed) || !errors.Is(err, ErrClosed) {
		t.Errorf("a closed DB gave %v and %v", last, err)
	}
}

func TestPushOnceToRevivalShowsInTheStatistics(t *testing.T) {
	db, clock := openForLists(t)
	mustDo(t, db, "CONFIG SET queue-metrics jobs")
	jobs, once := db.List("jobs"), OnceOptions{IDSet: "ids", ID: "1", Window: time.Minute}
	lease := func() Receipt {
		leases, err := jobs.Lease(LeaseOptions{Duration: time.Second, MaxTries: 1, DeadLog: "log"})
		if err != nil {
			t.Fatal(err)
		}
		return leases[0].Receipt
	}
	first := fmt.Sprint(clock.Now().UnixMilli())
	is := listOutcome
	expectOutcomes(t, [][2]string{
		{is(jobs.PushOnce(Back, once, []byte("a"))), "true"},
		{is(jobs.PushOnce(Back, once, []byte("again"))), "false"},
		{is(jobs.PushOnce(Back, OnceOptions{IDSet: "ids", ID: "2", Window: time.Minute, At: clock.Now().Add(time.Hour)}, nil)), "true"},
		{is(jobs.Bury("bad", lease())), "[true]"},
		{is(jobs.Revive(Back, "log", first+"-0", "1-1")), "[true false]"},
		{is(jobs.NackWithReason(0, "worse", lease())), "[true]"},
		{is(mustDo(t, db, "XRANGE log - +"), nil), "[[" + first + "-1 [element a source jobs tries 1 reason worse]]]"},
		{is(jobs.Revive(Back, "log", first+"-1")), "[true]"},
	})
	mustDo(t, db, "EXPIRE log 100")
	clock.Advance(3 * time.Second)
	counts := LeaseStats{Leased: 2, Failed: 2, DeadLetters: 2}
	if got, err := db.QueueStats(); !slices.Equal(got, []QueueStats{{Key: "jobs", Ready: 1, Scheduled: 1, OldestAge: 3 * time.Second, Leases: counts}}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := db.Stats(); got.Keys != 3 || got.ExpiringKeys != 1 || got.Leases != counts || got.DataBytes == 0 || got.LogErr != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}
