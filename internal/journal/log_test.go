package journal

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

func expectRefusal(t *testing.T, err error, cause syscall.Errno) {
	t.Helper()
	if !errors.Is(err, ErrUnwritable) || err.Error() != "MISCONF Errors writing to the AOF file: "+cause.Error() {
		t.Fatalf("got %v, want a refusal for %v", err, cause)
	}
}

func TestFullDiskRefusesBeforeAnythingChanges(t *testing.T) {
	disk := vfs.NewMemory()
	s := start(t, disk)
	disk.SetRoom(marginBytes + 10_000)
	var err error
	for err == nil {
		err = s.write(strings.Repeat("x", 1000))
	}
	expectRefusal(t, err, syscall.ENOSPC)
	if len(s.records) != 9 || s.log.Status().Fault == nil {
		t.Fatalf("%d records fitted; status %+v", len(s.records), s.log.Status())
	}
	s.records = append(s.records, "expiry")
	check(t, s.log.Await(s.log.Append([]byte("expiry")), impatient))

	disk.SetRoom(1 << 20)
	check(t, s.log.Flush(), s.log.Status().Fault, s.write("again"))
	start(t, disk.AfterKill()).expect(t, strings.Join(s.records, " "))
}

// Were the fault to end at each flush, the messages would flap and no alert would fire.
func TestADiskIsFullWhileItsWritesAreRefused(t *testing.T) {
	const claimBytes = 4 << 20
	disk := vfs.NewMemory()
	s := start(t, disk)
	disk.SetRoom(claimBytes / 2)
	for range 2 * flushesWanted {
		expectRefusal(t, s.log.Admit(claimBytes, true), syscall.ENOSPC)
		check(t, s.write(strings.Repeat("x", 10_000)), s.log.Flush())
		if s.log.Status().Fault == nil {
			t.Fatal("the fault ended while there was no room for what had been refused")
		}
	}
	for range flushesWanted {
		check(t, s.log.Flush())
	}
	check(t, s.log.Status().Fault) // one write that was too large is no lasting fault

	expectRefusal(t, s.log.Admit(claimBytes, true), syscall.ENOSPC)
	disk.SetRoom(4 * claimBytes)
	check(t, s.log.Flush(), s.log.Status().Fault)
}

func TestStartOnAFullDisk(t *testing.T) {
	disk := closedDisk(t)
	check(t, disk.Remove(dir+"/"+log2))
	disk.SetRoom(0)
	s := start(t, disk)
	expectRefusal(t, s.write("refused"), syscall.ENOSPC)
	disk.SetRoom(1 << 20)
	check(t, s.save(true, nil), s.write("again"))
	start(t, disk.AfterKill()).expect(t, "one two again")
}

// held starts a wait for the store's last record, and checks that it does not end by itself.
func held(t *testing.T, s *store) <-chan error {
	done, position := make(chan error, 1), s.position
	go func() { done <- s.log.Await(position, nil) }()
	synctest.Wait()
	if len(done) > 0 {
		t.Fatalf("the wait ended with %v", <-done)
	}
	return done
}

func TestFailedWriteHoldsItsClientsUntilItLands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMemory()
		s := start(t, disk)
		check(t, s.add("one"))
		disk.SetHook(failing("write", syscall.EIO))
		done := held(t, s)
		expectRefusal(t, s.add("two"), syscall.EIO)
		disk.SetHook(nil)
		check(t, s.log.Flush(), <-done, s.write("three"))
		start(t, disk.AfterKill()).expect(t, "one three")
	})
}

func TestFailedSyncNeedsANewSnapshotAndSegment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMemory()
		s := start(t, disk)
		s.log.SetSyncAlways(true)
		check(t, s.add("one"))
		disk.SetHook(failing("sync", syscall.EIO))
		done := held(t, s)
		disk.SetHook(func(call vfs.Call) error {
			if call.Op != "remove" && strings.HasSuffix(call.Path, log1) {
				t.Errorf("%v after its sync failed", call)
			}
			return nil
		})
		if s.log.Sync() == nil || !s.log.Status().NeedsSnapshot {
			t.Fatal("a second sync was believed")
		}
		check(t, s.save(true, func() {
			held(t, s)
			expectRefusal(t, s.add("two"), syscall.EIO)
		}), <-done, s.write("three"))
		start(t, disk.AfterPowerLoss(rand.New(rand.NewPCG(1, 1)))).expect(t, "one three")
	})
}

func TestCloseFailsWhatNeverLanded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMemory()
		s := start(t, disk)
		check(t, s.add("one"))
		disk.SetHook(failing("write", syscall.EIO))
		done := held(t, s)
		if closeErr, waitErr := s.Close(), <-done; !errors.Is(closeErr, syscall.EIO) || !errors.Is(waitErr, ErrClosed) {
			t.Fatal(closeErr, waitErr)
		}
	})
}

func TestClientsShareASync(t *testing.T) {
	disk := vfs.NewMemory()
	s := start(t, disk)
	s.log.SetSyncAlways(true)
	var appended, finished sync.WaitGroup
	var syncs atomic.Int32
	disk.SetHook(func(call vfs.Call) error {
		if call.Op == "sync" {
			syncs.Add(1)
			appended.Wait()
		}
		return nil
	})
	appended.Add(50)
	for range 50 {
		finished.Go(func() {
			position := s.log.Append([]byte("x"))
			appended.Done()
			if err := s.log.Await(position, nil); err != nil {
				t.Error(err)
			}
		})
	}
	finished.Wait()
	if syncs.Load() > 2 {
		t.Fatalf("50 clients took %d syncs", syncs.Load())
	}
}

func TestConcurrentClientsSyncsAndSnapshots(t *testing.T) {
	disk := vfs.NewMemory()
	s := start(t, disk)
	var keyspace sync.Mutex
	var clients sync.WaitGroup
	for client := range 8 {
		clients.Go(func() {
			for i := range 100 {
				keyspace.Lock()
				err := s.add(fmt.Sprint(client, ".", i))
				position := s.position
				keyspace.Unlock()
				if err = errors.Join(err, s.log.Await(position, nil)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	clients.Go(func() {
		for i := range 50 {
			s.log.SetSyncAlways(i%2 == 0)
			if err := s.log.Sync(); err != nil {
				t.Error(err)
			}
		}
	})
	for range 10 {
		snapshot := must(s.BeginSnapshot(true))
		keyspace.Lock()
		snapshot.Cut()
		records := slices.Clone(s.records)
		keyspace.Unlock()
		for _, record := range records {
			snapshot.Entry().Bytes([]byte(record))
		}
		must(snapshot.Publish())
	}
	clients.Wait()
	start(t, disk.AfterKill()).expect(t, strings.Join(s.records, " "))
}

func BenchmarkAppendAndAwait(b *testing.B) {
	for _, always := range []bool{false, true} {
		b.Run(fmt.Sprint("always=", always), func(b *testing.B) {
			j, _, err := Open(vfs.Disk{}, b.TempDir(), nil, quiet)
			check(b, err, j.Resume())
			defer j.Close()
			j.log.SetSyncAlways(always)
			records := make([]byte, 3000)
			b.ReportAllocs()
			for b.Loop() {
				if err := errors.Join(j.log.Admit(0, true), j.log.Await(j.log.Append(records), nil)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
