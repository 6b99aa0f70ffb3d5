package sheaf_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf"
)

func ExampleWithSync() {
	dir, err := os.MkdirTemp("", "sheaf")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	for range 2 {
		db, err := sheaf.Open(dir, sheaf.WithSync(sheaf.SyncAlways))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(db.Do(context.Background(), "INCR", "starts"))
		if err := db.Close(); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// 1 <nil>
	// 2 <nil>
}

func TestDirectoryErrors(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	db, err := sheaf.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := sheaf.Open(dir); !errors.Is(err, sheaf.ErrLocked) {
		t.Fatalf("a second Open: %v", err)
	}
	_, err = db.Do(t.Context(), "SET", "a", "1")
	if err := errors.Join(err, db.Sync(), db.Save(), db.Close()); err != nil {
		t.Fatal(err)
	}
	if syncErr, saveErr := db.Sync(), db.Save(); !errors.Is(syncErr, sheaf.ErrClosed) || !errors.Is(saveErr, sheaf.ErrClosed) {
		t.Fatalf("after Close: %v, %v", syncErr, saveErr)
	}
	if err := os.Truncate(filepath.Join(dir, "sheaf-00000002.snapshot"), 50); err != nil {
		t.Fatal(err)
	}
	for range 2 { // a failed Open leaves no lock behind
		if _, err := sheaf.Open(dir); !errors.Is(err, sheaf.ErrDamaged) {
			t.Fatalf("opening a cut snapshot: %v", err)
		}
	}
}

func TestWithLoggerHearsOfASnapshot(t *testing.T) {
	var logged strings.Builder
	db, err := sheaf.Open(t.TempDir(), sheaf.WithLogger(slog.New(slog.NewTextHandler(&logged, nil))))
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(db.Save(), db.Close()); err != nil || !strings.Contains(logged.String(), "saved a snapshot") {
		t.Errorf("%v, and it logged %q", err, &logged)
	}
}

func TestMemoryCannotBeSynced(t *testing.T) {
	db, err := sheaf.Open("")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if db.Sync() == nil || db.Save() == nil {
		t.Fatal("a store in memory claimed to be on disk")
	}
}
