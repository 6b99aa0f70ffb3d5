package journal

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

const (
	log1      = "sheaf-00000001.log"
	log2      = "sheaf-00000002.log"
	snapshot2 = "sheaf-00000002.snapshot"
)

// closedDisk holds a snapshot and a segment, after a clean shutdown.
func closedDisk(t testing.TB) *vfs.Memory {
	disk := vfs.NewMemory()
	s := start(t, disk)
	check(t, s.write("one", "two"), s.save(true, nil), s.write("three", "four"), s.Close())
	return disk
}

func expectDamage(t *testing.T, disk *vfs.Memory, name string, notAfter int) {
	t.Helper()
	_, err := load(disk)
	damage, ok := errors.AsType[*Damage](err)
	if !ok || damage.Path != dir+"/"+name || damage.Offset > int64(notAfter) {
		t.Fatalf("got %v, want damage in %s at or before %d", err, name, notAfter)
	}
}

func TestCleanShutdownLeavesOnlyWhatIsNeeded(t *testing.T) {
	disk := closedDisk(t)
	for range 2 {
		s := start(t, disk)
		s.expect(t, "one two three four")
		check(t, s.Close())
		if names := must(disk.List(dir)); !slices.Equal(names, []string{log2, snapshot2}) {
			t.Fatalf("files %q", names)
		}
	}
}

func TestAfterCleanShutdownAnyFlipOrCutIsDamage(t *testing.T) {
	disk := closedDisk(t)
	for _, name := range []string{log2, snapshot2} {
		for offset := range len(readFile(disk, name)) {
			expectDamage(t, edited(disk, name, func(b []byte) []byte { return b[:offset] }), name, offset)
			if flipped := edited(disk, name, flip(offset)); offset >= claimOffset && offset < headerBytes {
				start(t, flipped).expect(t, "one two three four")
			} else {
				expectDamage(t, flipped, name, offset)
			}
		}
	}
	zeroed := edited(disk, log2, func(b []byte) []byte { clear(b[headerBytes:]); return b })
	expectDamage(t, zeroed, log2, headerBytes)
}

func TestDamageInTheLastSyncedFrameIsNoTornTail(t *testing.T) {
	disk := vfs.NewMemory()
	s := start(t, disk)
	s.log.SetSyncAlways(true)
	check(t, s.write("one", "last"))
	end := bytes.Index(readFile(disk, log1), []byte("last")) + len("last")
	for offset := headerBytes; offset < end; offset++ {
		expectDamage(t, edited(disk, log1, flip(offset)), log1, offset)
	}
}

func TestTornTailIsSetAside(t *testing.T) {
	disk := vfs.NewMemory()
	s := start(t, disk)
	check(t, s.write("synced"), s.log.Sync(), s.write("kept", "torn", "after"))
	disk = edited(disk, log1, flip(bytes.Index(readFile(disk, log1), []byte("torn"))))
	disk.SetRoom(0)

	var logged bytes.Buffer
	s = &store{}
	j, report, err := Open(disk, dir, s, slog.New(slog.NewTextHandler(&logged, nil)))
	check(t, err, j.Resume())
	s.Journal = j
	s.expect(t, "synced kept")
	aside := fmt.Sprintf("%s.torn-at-%d", log1, report.Torn[0].Offset)
	if tail := readFile(disk, aside); !bytes.HasSuffix(tail, []byte("after")) || !strings.Contains(logged.String(), aside) {
		t.Fatalf("set aside %q and logged %q", tail, &logged)
	}
	// A record of the same size must not bring the one after the hole back to life.
	check(t, s.write("next"))
	start(t, disk.AfterKill()).expect(t, "synced kept next")
}

func TestValueThatLooksLikeTheLogClaimsNothing(t *testing.T) {
	disk := vfs.NewMemory()
	s := start(t, disk)
	const at = headerBytes + frameHeadBytes + 1
	forged := make([]byte, frameHeadBytes)
	new(framer).seal(forged, frameRecords, at, at)
	check(t, s.write(string(forged)))
	start(t, edited(disk, log1, flip(headerBytes))).expect(t, "")
}

func TestMissingFilesAreDamage(t *testing.T) {
	disk := closedDisk(t)
	check(t, disk.Remove(dir+"/"+snapshot2))
	if _, err := load(disk); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), snapshot2) {
		t.Fatalf("without the snapshot: %v", err)
	}

	disk = vfs.NewMemory()
	s := start(t, disk)
	check(t, s.write("one"))
	snapshot := must(s.BeginSnapshot(true))
	snapshot.Cut()
	snapshot.Abort()
	check(t, s.write("two"), s.Close())
	start(t, disk.AfterKill()).expect(t, "one two")
	for _, name := range []string{log1, log2} {
		without := disk.AfterKill()
		check(t, without.Remove(dir+"/"+name))
		expectDamage(t, without, name, 0)
	}
}

func TestSnapshotAloneIsABackup(t *testing.T) {
	disk := closedDisk(t)
	check(t, disk.Remove(dir+"/"+log2))
	check(t, start(t, disk).write("five"))
	start(t, disk.AfterKill()).expect(t, "one two five")
}

func TestNewerFormatIsRefusedByName(t *testing.T) {
	for _, name := range []string{log2, snapshot2} {
		disk := edited(closedDisk(t), name, func(b []byte) []byte {
			le.PutUint32(b[8:], 7)
			le.PutUint32(b[28:], checksum(b[:28]))
			return b
		})
		_, err := load(disk)
		_, _, salvageErr := Salvage(disk, dir, &store{}, quiet)
		for _, err := range []error{err, salvageErr} {
			if !errors.Is(err, ErrNewerFormat) || !strings.Contains(err.Error(), name+" is in a newer format, version 7") {
				t.Fatal(err)
			}
		}
	}
}

func TestReadErrorIsNeitherDamageNorATornTail(t *testing.T) {
	disk := closedDisk(t)
	disk.SetHook(failing("read", syscall.EIO))
	if _, _, err := Salvage(disk, dir, &store{}, quiet); !errors.Is(err, syscall.EIO) || errors.Is(err, ErrDamaged) {
		t.Fatal(err)
	}
}

func TestReadingWritesNothing(t *testing.T) {
	torn := edited(closedDisk(t), log2, func(b []byte) []byte { return append(b, "torn"...) })
	for _, disk := range []*vfs.Memory{vfs.NewMemory(), torn} {
		disk.SetHook(func(call vfs.Call) error {
			if !slices.Contains([]string{"lock", "list", "open", "size", "read"}, call.Op) {
				t.Errorf("%v", call)
			}
			return nil
		})
		check(t, must(load(disk)).Close())
	}
}

func TestOneJournalToADirectory(t *testing.T) {
	disk := vfs.NewMemory()
	late := must(load(disk))
	s := start(t, disk)
	if _, err := load(disk); !errors.Is(err, vfs.ErrLocked) {
		t.Fatal(err)
	}
	check(t, s.write("one"), s.Close())
	if err := late.save(false, nil); err == nil {
		t.Fatal("a snapshot replaced data that its journal had never seen")
	}
	start(t, disk).expect(t, "one")
}

func TestLongRecoveryLogsProgress(t *testing.T) {
	defer func(was time.Duration) { progressInterval = was }(progressInterval)
	progressInterval = 0
	var logged bytes.Buffer
	_, _, err := Open(closedDisk(t), dir, &store{}, slog.New(slog.NewTextHandler(&logged, nil)))
	if err != nil || !strings.Contains(logged.String(), log2+" percent=100") {
		t.Fatal(err, &logged)
	}
}

func TestSalvageSkipsOnlyTheDamagedStretch(t *testing.T) {
	disk := vfs.NewMemory()
	s := start(t, disk)
	for _, letter := range []string{"a", "b", "c"} {
		check(t, s.write(strings.Repeat(letter, 200_000)))
	}
	check(t, s.save(true, nil), s.write("kept", "damaged", "lost"), s.Close())
	disk = edited(disk, snapshot2, flip(250_000))
	disk = edited(disk, log2, flip(bytes.Index(readFile(disk, log2), []byte("damaged"))))
	original := readFile(disk, log2)

	s = &store{}
	j, report, err := Salvage(disk, dir, s, quiet)
	check(t, err)
	s.Journal = j
	copyDir := must(s.KeepCopy())
	check(t, s.save(false, nil), s.Close())
	if len(report.Losses) != 2 || copyDir != dir+"/before-repair" || !bytes.Equal(readFile(disk, "before-repair/"+log2), original) {
		t.Fatalf("dropped %q, copy in %s", report.Losses, copyDir)
	}
	if got := start(t, disk).records; len(got) != 3 || got[0][0] != 'a' || got[1][0] != 'c' || got[2] != "kept" {
		t.Fatalf("recovered %.8q", got)
	}
}

// FuzzFiles feeds the readers arbitrary files. Whatever they make of them, what
// Open accepts stays the same once mended, and Salvage accepts everything.
func FuzzFiles(f *testing.F) {
	disk := closedDisk(f)
	f.Add(readFile(disk, snapshot2), readFile(disk, log2), false)
	f.Add(readFile(disk, snapshot2), readFile(disk, log2), true)
	f.Fuzz(func(t *testing.T, snapshot, log []byte, reseal bool) {
		disk := disk
		for name, content := range map[string][]byte{snapshot2: snapshot, log2: log} {
			if reseal {
				content = resealed(content)
			}
			disk = edited(disk, name, func([]byte) []byte { return content })
		}
		if _, _, err := Salvage(disk.AfterKill(), dir, &store{}, quiet); err != nil && !errors.Is(err, ErrNewerFormat) {
			t.Fatal(err)
		}
		s, err := load(disk)
		if errors.Is(err, ErrDamaged) || errors.Is(err, ErrNewerFormat) {
			return
		}
		check(t, err, s.Resume(), s.write("more"))
		start(t, disk.AfterKill()).expect(t, strings.Join(s.records, " "))
	})
}

// resealed puts a file's checksums right, so that the fuzzer gets past them.
func resealed(content []byte) []byte {
	if content = bytes.Clone(content); len(content) < headerBytes {
		return content
	}
	le.PutUint32(content[28:], checksum(content[:28]))
	f := framer{salt: le.Uint64(content[20:])}
	for offset := headerBytes; offset+frameHeadBytes <= len(content); {
		frame := content[offset:]
		frame = frame[:min(frameHeadBytes+le.Uint64(frame)>>8, uint64(len(frame)))]
		f.seal(frame, frame[0], int64(offset), int64(le.Uint64(frame[8:])))
		offset += len(frame)
	}
	return content
}
