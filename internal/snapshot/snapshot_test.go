package snapshot_test

import (
	"errors"
	"io"
	"strconv"
	"testing"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/snapshot"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

const path = "backups/any name"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func take(t *testing.T, ks *keyspace.Keyspace) *snapshot.Cut {
	t.Helper()
	cut, err := snapshot.Take(ks.NewReplayRunner(), nil)
	check(t, err)
	return cut
}

// save writes a cut to path on a new disk.
func save(t *testing.T, cut *snapshot.Cut) *vfs.Memory {
	t.Helper()
	defer cut.Close()
	disk := vfs.NewMemory()
	check(t, disk.MakeDir("backups"))
	check(t, vfs.WriteFile(disk, path, "", func(out io.Writer) error {
		w := journal.NewSnapshotWriter(out, journal.BackupNumber)
		err := cut.Stream(w)
		if err == nil {
			_, err = w.Finish()
		}
		return err
	}))
	return disk
}

func install(t *testing.T, disk vfs.FS, ks *keyspace.Keyspace) {
	t.Helper()
	side := ks.NewSide()
	check(t, snapshot.Fill(side, func(loader snapshot.Loader) error {
		_, err := journal.ReadSnapshot(disk, path, loader)
		return err
	}))
	check(t, snapshot.Install(ks, side, nil))
}

func TestInstallIsAFlushAndARefillToEveryClient(t *testing.T) {
	from, to := storetest.New(t), storetest.New(t)
	from.Play(`RPUSH jobs a b => :2
		SET brief 1 PX 5000 => +OK
		RPUSH tries x => :1
		FUNCTION LOAD "#!lua name=lib\nredis.register_function('f', function() return 7 end)" => "lib"`)
	from.Client().Do("LLEASE", "1", "tries", "LEFT", "9000", "DEAD", "dead", "1")
	to.Play(`SET old 1 => +OK`)
	watcher, waiter, tracker := to.Client(), to.Client(), to.Client()
	watcher.Expect("WATCH old", "+OK")
	waiter.Send("BLPOP", "jobs", "0")
	to.AwaitBlocked(1)
	tracker.Do("HELLO", "3")
	tracker.Expect("CLIENT TRACKING ON", "+OK")
	tracker.Expect("GET old", `"1"`)
	before := take(t, to.Keyspace)

	install(t, save(t, take(t, from.Keyspace)), to.Keyspace)

	waiter.Want(`["jobs" "a"]`)
	watcher.Do("MULTI")
	watcher.Do("PING")
	watcher.Expect("EXEC", "nil")
	if push := tracker.Receive(); len(push.Items) != 2 || push.Items[0].Text != "invalidate" {
		t.Errorf("the tracking client got %v", push)
	}
	to.Play(`EXISTS old => :0
		FCALL f 0 => :7
		DBSIZE => :3
		sleep 6s`)
	peertest.Eventually(t, "the timer to expire a key", func() bool { return to.Keyspace.Stats().Expired == 1 })
	to.Play(`sleep 4s
		LRANGE dead 0 -1 => ["x"]`)

	install(t, save(t, before), to.Keyspace)
	to.Play(`KEYS * => ["old"]
		FCALL f 0 => -ERR Function not found`)
}

func TestInstallKeepsTheMemoryAccount(t *testing.T) {
	from, to := storetest.New(t), storetest.New(t)
	empty, emptyBytes := save(t, take(t, to.Keyspace)), to.Keyspace.UsedBytes()
	client := from.Client()
	for i := range 40 {
		client.Do("SETRANGE", strconv.Itoa(i), "100000", "x")
	}
	const driftBytes = 128 << 10
	install(t, save(t, take(t, from.Keyspace)), to.Keyspace)
	if got := to.Keyspace.UsedBytes() - emptyBytes; got < 4_000_000-driftBytes {
		t.Errorf("4 MB of strings count as %d bytes", got)
	}
	install(t, empty, to.Keyspace)
	if got := to.Keyspace.UsedBytes() - emptyBytes; max(got, -got) > driftBytes {
		t.Errorf("nothing counts as %d bytes", got)
	}
}

func TestReadSnapshotRefusesEveryCutAndFlip(t *testing.T) {
	s := storetest.New(t)
	s.Play("RPUSH jobs a b => :2")
	sound := save(t, take(t, s.Keyspace))
	info, err := journal.ReadSnapshot(sound, path, nil)
	check(t, err)
	for offset := range info.SizeBytes {
		for _, shorten := range []bool{true, false} {
			disk := sound.AfterKill()
			file, err := disk.Edit(path)
			check(t, err)
			var b [1]byte
			if shorten {
				err = file.Truncate(offset)
			} else if offset >= 32 && offset < 44 { // the header's claim means nothing in a snapshot
				continue
			} else if _, err = file.ReadAt(b[:], offset); err == nil {
				_, err = file.WriteAt([]byte{b[0] ^ 4}, offset)
			}
			check(t, err)
			if _, err := journal.ReadSnapshot(disk, path, nil); !errors.Is(err, journal.ErrDamaged) {
				t.Fatalf("offset %d, shortened %v: %v", offset, shorten, err)
			}
		}
	}
}
