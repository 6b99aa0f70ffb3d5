package persist_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// serve runs a whole store on a disk in memory.
func serve(t *testing.T, disk vfs.FS, settings ...string) *storetest.Store {
	t.Helper()
	fake := clock.NewFake(storetest.Epoch)
	s := storetest.Open(t, store.Options{Settings: settingsOf(settings...), Clock: fake, FS: disk})
	s.Clock = fake
	return s
}

// awaitInfo lets time pass until INFO has the given line.
func awaitInfo(t *testing.T, s *storetest.Store, line string) {
	t.Helper()
	client := s.Client()
	peertest.Eventually(t, line, func() bool {
		s.Clock.Advance(100 * time.Millisecond)
		return strings.Contains(client.Do("INFO", "persistence").Text, line+"\r\n")
	})
}

func failOn(disk *vfs.Memory, op, pathSuffix string) {
	disk.SetHook(func(call vfs.Call) error {
		if call.Op == op && strings.HasSuffix(call.Path, pathSuffix) {
			return syscall.EIO
		}
		return nil
	})
}

// holdSnapshots stops a snapshot before each frame, until it is sent a value or the test ends.
func holdSnapshots(t *testing.T, disk *vfs.Memory) chan<- struct{} {
	frames := make(chan struct{})
	disk.SetHook(func(call vfs.Call) error {
		if call.Op == "write" && strings.HasSuffix(call.Path, ".snapshot.tmp") {
			select {
			case <-frames:
			case <-t.Context().Done():
			}
		}
		return nil
	})
	return frames
}

func TestSettingsNeverGovernReading(t *testing.T) {
	disk := vfs.NewMemory()
	serve(t, disk).Play("SET a 1 => +OK\nSAVE => +OK\nSET b 2 => +OK")
	disk = disk.AfterKill()
	files := must(disk.List(dir))
	s := serve(t, disk, "appendonly", "no")
	s.Play("MGET a b => [\"1\" \"2\"]\nSET c 3 => +OK")
	if err := s.Close(); err != nil || !slices.Equal(must(disk.List(dir)), files) {
		t.Fatal(err, must(disk.List(dir)))
	}
	serve(t, disk).Play("EXISTS a b c => :2")
}

func TestTurningTheLogOnTakesASnapshotFirst(t *testing.T) {
	disk := vfs.NewMemory()
	s := serve(t, disk, "appendonly", "no")
	s.Play("SET before 1 => +OK")
	if _, err := disk.List(dir); err == nil {
		t.Fatal("the directory was created")
	}
	failOn(disk, "sync", ".snapshot.tmp")
	s.Play(`CONFIG SET appendonly yes => -ERR CONFIG SET failed (possibly related to argument 'appendonly') - Unable to turn on AOF...
		CONFIG GET appendonly => ["appendonly" "no"]
		SET between 1 => +OK`)
	disk.SetHook(nil)
	s.Play("CONFIG SET appendonly yes => +OK\nSET after 1 => +OK\nCONFIG SET appendonly no => +OK\nSET unlogged 1 => +OK")
	serve(t, disk.AfterKill()).Play("EXISTS before between after => :3\nEXISTS unlogged => :0")

	s.Play("MULTI => +OK\nCONFIG SET appendonly yes => +QUEUED\nEXEC => [+OK]")
	awaitInfo(t, s, "aof_rewrites:3")
	serve(t, disk.AfterKill()).Play("EXISTS unlogged => :1")
}

func TestFullDiskRefusesWritesAndServesReads(t *testing.T) {
	disk := vfs.NewMemory()
	s := serve(t, disk)
	client := s.Client()
	const mortals = 500 // their expiry takes more room than is reserved
	mortal := func(i int) string { return strings.Repeat("k", 200) + strconv.Itoa(i) }
	for i := range mortals {
		client.Do("SET", mortal(i), "x", "EX", "5")
	}
	disk.SetRoom(0)
	written := 0
	for client.Do("APPEND", "filler", "0123456789").Type != '-' {
		written += 10
	}
	s.Play(`APPEND filler 0123456789 => -MISCONF Errors writing to the AOF file: no space left on device
		MULTI => +OK
		APPEND filler 0123456789 => +QUEUED
		EXEC => -EXECABORT Transaction discarded because of: MISCONF...
		sleep 10s`)
	for i := range mortals {
		client.Expect("EXISTS "+mortal(i), ":0")
	}
	awaitInfo(t, s, "aof_last_write_status:err")
	client.Expect("STRLEN filler", ":"+strconv.Itoa(written))

	disk.SetRoom(1 << 20)
	awaitInfo(t, s, "aof_last_write_status:ok")
	client.Expect("APPEND filler x", ":"+strconv.Itoa(written+1))
	serve(t, disk.AfterKill()).Play("DBSIZE => :1\nSTRLEN filler => :" + strconv.Itoa(written+1))
}

func TestNobodySeesAChangeUntilItIsLogged(t *testing.T) {
	disk := vfs.NewMemory()
	s := serve(t, disk)
	writer, reader := s.Client(), s.Client()
	failOn(disk, "write", ".log")
	writer.Send("SET", "a", "1")
	peertest.Eventually(t, "the write to fail", func() bool { return s.Engine.Disk.Status().Log.Fault != nil })

	var mended, early atomic.Bool
	hits, answered := s.Keyspace.Stats().Hits, make(chan string)
	reader.Send("GET", "a")
	go func() {
		reply, _ := reader.TryReceive()
		early.Store(!mended.Load())
		answered <- reply.Text
	}()
	peertest.Eventually(t, "the read to run", func() bool { return s.Keyspace.Stats().Hits > hits })
	s.Play("PING => +PONG")
	mended.Store(true)
	disk.SetHook(nil)
	peertest.Eventually(t, "the write to land", func() bool {
		s.Clock.Advance(100 * time.Millisecond)
		return s.Engine.Disk.Status().Log.Fault == nil
	})
	if got := <-answered; got != "1" || early.Load() {
		t.Fatalf("read %q, early: %v", got, early.Load())
	}
	writer.Want("+OK")
}

func TestWritingResumesByItselfAfterAFailedSync(t *testing.T) {
	disk := vfs.NewMemory()
	s := serve(t, disk)
	s.Play("SET a 1 => +OK")
	failOn(disk, "sync", "")
	awaitInfo(t, s, "aof_last_bgrewrite_status:err")
	s.Play("SET b 2 => -MISCONF Errors writing to the AOF file: input/output error\nGET a => \"1\"\nWAITAOF 1 0 0 => [:0 :0]")
	disk.SetHook(nil)
	awaitInfo(t, s, "aof_last_write_status:ok")
	s.Play("SET b 2 => +OK\nWAITAOF 1 0 0 => [:1 :0]")
	if slices.Contains(must(disk.List(dir)), "sheaf-00000001.log") {
		t.Fatal("the segment whose sync failed is still in use")
	}
}

func TestSnapshotsStartByThemselves(t *testing.T) {
	s := serve(t, vfs.NewMemory(), "save", "60 2", "auto-aof-rewrite-min-size", "2kb")
	ended := func() [2]int64 {
		s.Disk.Maintain()
		status := s.Engine.Disk.Status()
		return [2]int64{status.Saves.Ended, status.Rewrites.Ended}
	}
	for _, step := range []struct {
		script string
		want   [2]int64
	}{
		{"SET a 1 => +OK\nsleep 61s", [2]int64{0, 0}},
		{"SET b 2 => +OK", [2]int64{1, 0}},
		{"LASTSAVE => :2000000061\nSET c " + strings.Repeat("x", 5000) + " => +OK", [2]int64{1, 1}},
		{"SET d " + strings.Repeat("x", 4000) + " => +OK", [2]int64{1, 1}},
		{"SET e " + strings.Repeat("x", 2000) + " => +OK", [2]int64{1, 2}},
	} {
		if s.Play(step.script); ended() != step.want {
			t.Fatalf("after %.40q: %v saves and rewrites, want %v", step.script, ended(), step.want)
		}
	}
}

func TestSnapshotCommands(t *testing.T) {
	disk := vfs.NewMemory()
	s := serve(t, disk)
	frames := holdSnapshots(t, disk)
	s.Play(`BGSAVE now => -ERR syntax error
		BGSAVE => +Background saving started
		BGSAVE SCHEDULE => -ERR Background save already in progress
		SAVE => -ERR Background save already in progress
		BGREWRITEAOF => +Background append only file rewriting scheduled
		BGREWRITEAOF => -ERR Background append only file rewriting already in progress
		SET a 1 => +OK
		WAITAOF 2 0 0 => -ERR value is out of range, value must between 0 and 1
		WAITAOF 1 1 0 => -ERR Sheaf has no replicas to wait for`)
	awaitInfo(t, s, "rdb_bgsave_in_progress:1")
	awaitInfo(t, s, "aof_rewrite_scheduled:1")
	close(frames)
	awaitInfo(t, s, "aof_rewrites:1")
	awaitInfo(t, s, "rdb_changes_since_last_save:0")

	storetest.New(t).Play(`SAVE => -ERR this store lives in memory...
		BGSAVE => -ERR this store lives in memory...
		CONFIG SET appendonly yes => -ERR CONFIG SET failed...
		WAITAOF 1 0 0 => -ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.
		WAITAOF 0 0 0 => [:0 :0]`)
}

func TestShutdownModes(t *testing.T) {
	for _, c := range []struct {
		save string
		mode session.ShutdownMode
		kept string
	}{
		{"", session.ShutdownMode{}, "0"},
		{"", session.ShutdownMode{Save: true}, "1"},
		{"3600 1", session.ShutdownMode{}, "1"},
		{"3600 1", session.ShutdownMode{NoSave: true}, "0"},
	} {
		disk := vfs.NewMemory()
		s := serve(t, disk, "appendonly", "no", "save", c.save)
		s.Play("SET a 1 => +OK")
		if err := errors.Join(s.Finish(c.mode), s.Close()); err != nil {
			t.Fatal(err)
		}
		serve(t, disk).Play("EXISTS a => :" + c.kept)
	}
}

func TestShutdownIsRefusedIfItCannotSave(t *testing.T) {
	disk := vfs.NewMemory()
	s := serve(t, disk, "appendonly", "no", "save", "3600 1")
	failOn(disk, "rename", "")
	if err := s.Finish(session.ShutdownMode{}); !errors.Is(err, syscall.EIO) {
		t.Fatal(err)
	}
	s.Play("SET a 1 => +OK")
	disk.SetHook(nil)
	if err := s.Finish(session.ShutdownMode{}); err != nil {
		t.Fatal(err)
	}
	s.Play("SET lost 1 => -ERR the store is closed")

	s = serve(t, disk.AfterKill(), "appendonly", "no")
	s.Play("EXISTS a => :1")
}

func TestWritersWaitForASnapshotThatPinsTooMuch(t *testing.T) {
	disk := vfs.NewMemory()
	s := serve(t, disk, "appendonly", "no")
	client := s.Client()
	const keys = 1200
	rewrite := func() {
		for i := range keys {
			client.Do("SETRANGE", strconv.Itoa(i), "9999", "x")
		}
	}
	rewrite()
	frames := holdSnapshots(t, disk)
	s.Play("BGSAVE => +Background saving started")
	frames <- struct{}{} // the header
	frames <- struct{}{}
	rewrite()
	frames <- struct{}{} // after which the saver finds 12 MB of old values on its hands
	frames <- struct{}{}

	var writes atomic.Int64
	done := make(chan struct{})
	go func() {
		defer close(done)
		for range 100 {
			client.Do("INCR", "counter")
			writes.Add(1)
		}
	}()
	reader := s.Client()
	for range 200 {
		reader.Expect("STRLEN 0", ":10000")
	}
	if n := writes.Load(); n > 1 {
		t.Errorf("%d writes went through for one frame", n)
	}
	disk.SetHook(nil)
	close(frames)
	<-done
}

func TestTooFewDatabasesIsNotDamage(t *testing.T) {
	for _, script := range []string{"", "SAVE => +OK"} {
		disk := vfs.NewMemory()
		serve(t, disk, "databases", "9").Play("SELECT 8 => +OK\nSET a 1 => +OK\n" + script)
		_, err := load(disk.AfterKill(), settingsOf(), storetest.Epoch)
		if err == nil || errors.Is(err, journal.ErrDamaged) || !strings.Contains(err.Error(), "uses database 8, but the setting databases is 2") {
			t.Fatal(err)
		}
		if found, err := persist.Check(disk.AfterKill(), dir, false, quiet); err != nil || found.Keys != 1 || len(found.Losses) > 0 {
			t.Fatal(found, err)
		}
	}
}
