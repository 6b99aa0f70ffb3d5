package sheaf

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func errorOf[T any](_ T, err error) error { return err }

func openOn(t *testing.T, disk vfs.FS, settings ...string) *DB {
	o := store.Options{Settings: storetest.Settings(t, settings...), FS: disk}
	o.Settings.Dir, o.Settings.AppendOnly = "data", true
	db, err := open(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func wantNoKeys(t *testing.T, db *DB) {
	t.Helper()
	if keys, err := db.Do(t.Context(), "DBSIZE"); keys != int64(0) {
		t.Errorf("there are %v keys, %v", keys, err)
	}
}

func TestLongValuesAreRefused(t *testing.T) {
	db, long := openOn(t, vfs.NewMemory(), "proto-max-bulk-len", "1mb"), strings.Repeat("x", 1<<20+1)
	for i, err := range []error{
		errorOf(db.List("l").PushBack(nil, []byte(long))),
		errorOf(db.List(long).PushBack(nil)),
		errorOf(db.Set("s").Add("short", long)),
		db.Atomically([]string{"s"}, func(tx *Tx) error { return errorOf(tx.Set("s").Add(long)) }),
		errorOf(db.Do(t.Context(), "SET", "k", long)),
	} {
		if err == nil || !strings.Contains(err.Error(), "proto-max-bulk-len") {
			t.Errorf("call %d gave %v", i, err)
		}
	}
	wantNoKeys(t, db)
	if _, err := db.Set("s").Add(long[1:], long[2:]); err != nil {
		t.Error(err)
	}
}

// No command can be given nothing to add, so only these calls meet that case.
func TestAddingNothingLeavesNoKey(t *testing.T) {
	disk := vfs.NewMemory()
	db, later := openOn(t, disk), time.Now().Add(time.Hour)
	l, s := db.List("l"), db.Set("s")
	if err := errors.Join(
		errorOf(l.PushFront()), errorOf(l.PushEvicting(Back, 1)), errorOf(l.PushIfRoom(Back, 1)),
		errorOf(l.Schedule(Back, later)), errorOf(l.Schedule(Back, time.Time{})), errorOf(l.Ack()), errorOf(l.Nack(0)),
		errorOf(s.Add()), errorOf(s.AddWith(AddOptions{ExpireAt: later})), errorOf(s.ExpireMembers(later, ExpireAlways)),
	); err != nil {
		t.Fatal(err)
	}
	wantNoKeys(t, db)
	wantNoKeys(t, openOn(t, disk.AfterKill()))
}

func TestAFullDiskGivesErrUnwritable(t *testing.T) {
	disk := vfs.NewMemory()
	db, big := openOn(t, disk), strings.Repeat("x", 64<<20)
	disk.SetRoom(0)
	for i, err := range []error{errorOf(db.Set("s").Add(big)), errorOf(db.Do(t.Context(), "SADD", "s", big))} {
		if !errors.Is(err, ErrUnwritable) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
	wantNoKeys(t, db)
}
