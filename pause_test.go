package sheaf

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestClientPauseHoldsTheLibrarysCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, err := Open("")
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		jobs, done := db.List("jobs"), make(chan error, 3)
		pause := func(mode string) {
			if _, err := db.Do(t.Context(), "CLIENT", "PAUSE", "1000", mode); err != nil {
				t.Fatal(err)
			}
		}
		wantHeld := func() {
			if synctest.Wait(); len(done) > 0 {
				t.Fatalf("a call ran in a pause, with %v", <-done)
			}
		}

		pause("WRITE")
		go func() { done <- errorOf(jobs.PushBack(nil)) }()
		go func() {
			done <- db.Atomically([]string{"jobs"}, func(tx *Tx) error { return errorOf(tx.List("jobs").PushBack(nil)) })
		}()
		wantHeld()
		if n, err := jobs.Len(); n != 0 || err != nil {
			t.Errorf("a read gave %d, %v", n, err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := jobs.PopWait(ctx, Front); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a call whose context ended gave %v", err)
		}
		if err := errors.Join(<-done, <-done); err != nil {
			t.Error(err)
		}

		pause("ALL")
		go func() { done <- errorOf(jobs.Len()) }()
		wantHeld()
		db.Close()
		if err := <-done; !errors.Is(err, ErrClosed) {
			t.Errorf("Close ended a held call with %v", err)
		}
	})
}
