package persist_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// onSmallDisks runs a test on a simulated disk of the given size, and on a real one. reopen
// closes the store and starts another on its files.
func onSmallDisks(t *testing.T, sizeBytes int64, settings []string, test func(t *testing.T, s *storetest.Store, reopen func() *storetest.Store)) {
	run := func(t *testing.T, fsys vfs.FS, path string) {
		open := func() *storetest.Store {
			fake := clock.NewFake(storetest.Epoch)
			s := storetest.Open(t, store.Options{Settings: settingsOf(append(settings, "dir", path)...), Clock: fake, FS: fsys})
			s.Clock = fake
			return s
		}
		s := open()
		test(t, s, func() *storetest.Store {
			must(0, s.Close())
			return open()
		})
	}
	t.Run("simulated", func(t *testing.T) {
		disk := vfs.NewMemory()
		disk.SetRoom(sizeBytes)
		run(t, disk, dir)
	})
	t.Run("tmpfs", func(t *testing.T) { run(t, vfs.Disk{}, mountSmallDisk(t, sizeBytes)) })
}

// fillDisk has eight clients set keys until each is refused, and returns those that were not.
func fillDisk(t *testing.T, s *storetest.Store, valueBytes int, options ...string) (keys []string) {
	var clients sync.WaitGroup
	var mu sync.Mutex
	value := strings.Repeat("x", valueBytes)
	for c := range 8 {
		client := s.Client()
		clients.Go(func() {
			for i := 0; ; i++ {
				key := fmt.Sprint(c, "-", i)
				client.Send(append([]string{"SET", key, value}, options...)...)
				if reply, err := client.TryReceive(); reply.Text != "OK" {
					if !strings.HasPrefix(reply.Text, "MISCONF") {
						t.Errorf("SET got %v, %v", reply, err)
					}
					return
				}
				mu.Lock()
				keys = append(keys, key)
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	return keys
}

func TestEveryWriteToAFillingDiskIsAnswered(t *testing.T) {
	for _, percentage := range []string{"0", "100"} {
		onSmallDisks(t, 6<<20, []string{"auto-aof-rewrite-percentage", percentage}, func(t *testing.T, s *storetest.Store, reopen func() *storetest.Store) {
			keys := fillDisk(t, s, 400_000)
			if len(keys) < 4 {
				t.Errorf("only %d values fitted", len(keys))
			}
			count := "DBSIZE => :" + strconv.Itoa(len(keys))
			s.Play(count)
			reopen().Play(count)
		})
	}
}

// A slowClock keeps each command that reads it between its admission and its record for a while.
type slowClock struct{ clock.Clock }

func (c slowClock) Now() time.Time {
	time.Sleep(5 * time.Millisecond)
	return c.Clock.Now()
}

// On few cores, writers seldom overlap of their own accord.
func TestWritesThatOverlapOnAFillingDiskAreAnswered(t *testing.T) {
	disk := vfs.NewMemory()
	disk.SetRoom(1 << 20)
	settings := settingsOf("dir", dir, "auto-aof-rewrite-percentage", "0")
	s := storetest.Open(t, store.Options{Settings: settings, Clock: slowClock{clock.NewFake(storetest.Epoch)}, FS: disk})
	keys := fillDisk(t, s, 400_000, "EX", "1000")
	if len(keys) == 0 || len(keys) > 2 {
		t.Errorf("%d values fitted", len(keys))
	}
	s.Play("DBSIZE => :" + strconv.Itoa(len(keys)))
}

// The log must count what it has admitted, and not only what has been appended.
func TestRoomIsClaimed(t *testing.T) {
	disk := vfs.NewMemory()
	r := must(load(disk, settingsOf("auto-aof-rewrite-percentage", "0"), storetest.Epoch))
	must(0, r.Resume(false))
	disk.SetRoom(1 << 20)
	first, second := r.ks.NewRunner(), r.ks.NewRunner()
	must(0, errors.Join(first.Begin(1), second.Begin(2), first.Tx().Admit(600_000)))
	if second.Tx().Admit(600_000) == nil {
		t.Error("the same room was promised twice")
	}
	first.Unlock()
	must(0, second.Tx().Admit(600_000))
}

func TestAQueueRunsForEverOnASmallDisk(t *testing.T) {
	onSmallDisks(t, 2<<20, nil, func(t *testing.T, s *storetest.Store, reopen func() *storetest.Store) {
		client, job := s.Client(), strings.Repeat("j", 50_000)
		for i := range 200 {
			if reply := client.Do("RPUSH", "q", job); reply.Type == '-' {
				t.Fatalf("push %d: %s", i, reply.Text)
			}
			client.Expect("LTRIM q -3 -1", "+OK")
		}
		client.Expect("SAVE", "+OK")
		reopen().Play("LLEN q => :3")
	})
}

func TestAStoreThatFillsItsDiskCanBeSavedAndDrained(t *testing.T) {
	onSmallDisks(t, 4<<20, nil, func(t *testing.T, s *storetest.Store, reopen func() *storetest.Store) {
		keys := fillDisk(t, s, 20_000)
		if len(keys) < 60 {
			t.Errorf("only %d values fitted", len(keys))
		}
		s = reopen()
		client := s.Client()
		client.Expect("SAVE", "+OK")
		for _, key := range keys {
			client.Expect("DEL "+key, ":1")
		}
		if again := fillDisk(t, s, 20_000); len(again) < len(keys)*3/4 {
			t.Errorf("%d values fitted at first, and then %d", len(keys), len(again))
		}
	})
}

func TestARecordThatOutgrowsTheDiskLandsInASnapshot(t *testing.T) {
	onSmallDisks(t, 2<<20, nil, func(t *testing.T, s *storetest.Store, reopen func() *storetest.Store) {
		client := s.Client()
		client.Send("EVAL", "for i = 1, 30 do redis.call('SET', 'k', string.rep('x', 100000 + i)) end return 1", "0")
		peertest.Eventually(t, "a snapshot to hold the key", func() bool {
			s.Clock.Advance(100 * time.Millisecond)
			return s.Disk.Status().SnapshotBytes > 100_000
		})
		client.Want(":1")
		reopen().Play("STRLEN k => :100030")
	})
}

func TestAFullDiskRefusesWhatLogsMoreThanItsArguments(t *testing.T) {
	disk := vfs.NewMemory()
	s := serve(t, disk, "auto-aof-rewrite-percentage", "0")
	s.Play(`EVAL "for i = 1, 20000 do redis.call('XADD', 's', '*', 'f', i) end" 0 => nil
		XGROUP CREATE s g 0 => +OK
		XREADGROUP GROUP g first STREAMS s > => [...
		SAVE => +OK
		SET room 1 => +OK`)
	disk.SetRoom(0)
	s.Play(`XAUTOCLAIM s g second 0 0 COUNT 20000 JUSTID => -MISCONF...
		XAUTOCLAIM s g second 0 0 COUNT 2 JUSTID => [...`)
}

func TestFailedSnapshotsDoNotPileUpLogs(t *testing.T) {
	for name, c := range map[string]struct {
		spoil    func(*vfs.Memory)
		segments int
	}{
		"full":    {func(disk *vfs.Memory) { disk.SetRoom(400_000) }, 1},
		"failing": {func(disk *vfs.Memory) { failOn(disk, "sync", ".snapshot.tmp") }, 2}, // the first comes as a surprise
	} {
		disk := vfs.NewMemory()
		s := serve(t, disk, "auto-aof-rewrite-percentage", "0")
		s.Play("SETRANGE big 1000000 x => :1000001")
		c.spoil(disk)
		for i := range 5 {
			s.Play("SAVE => -ERR...\nINCR n => :" + strconv.Itoa(i+1))
		}
		if files := must(disk.List(dir)); len(files) != c.segments {
			t.Errorf("%s: %v", name, files)
		}
		serve(t, disk.AfterKill()).Play(`GET n => "5"`)
		disk.SetHook(nil)
		disk.SetRoom(1 << 30)
		s.Play("SAVE => +OK")
		if files := must(disk.List(dir)); len(files) != 2 {
			t.Errorf("%s, once mended: %v", name, files)
		}
	}
}

func TestCountsAreToldWhileTheLogIsStuck(t *testing.T) {
	disk := vfs.NewMemory()
	s := serve(t, disk)
	failOn(disk, "write", ".log")
	writer := s.Client()
	writer.Send("SET", "a", "1")
	peertest.Eventually(t, "the write to fail", func() bool { return s.Disk.Status().Log.Stuck })
	s.Play("DBSIZE => :1\nPING => +PONG")
	if info := s.Client().Do("INFO").Text; !slices.Contains(strings.Fields(info), "aof_last_write_status:err") {
		t.Error(info)
	}
	disk.SetHook(nil)
	awaitInfo(t, s, "aof_last_write_status:ok")
	writer.Want("+OK")
}
