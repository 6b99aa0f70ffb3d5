package vfs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func content(fsys FS, path string) []byte {
	file := must(fsys.Open(path))
	defer file.Close()
	return must(io.ReadAll(io.NewSectionReader(file, 0, must(file.Size()))))
}

func TestDiskAndMemoryAgree(t *testing.T) {
	for name, fsys := range map[string]FS{"disk": Disk{}, "memory": NewMemory()} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "deep", "data")
			a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
			if _, err := fsys.Lock(dir); !errors.Is(err, fs.ErrNotExist) {
				t.Fatalf("locking a missing directory: %v", err)
			}
			check(t, fsys.MakeDir(dir), fsys.MakeDir(dir))
			lock := must(fsys.Lock(dir))
			if _, err := fsys.Lock(dir); !errors.Is(err, ErrLocked) {
				t.Fatalf("second lock: %v", err)
			}
			check(t, lock.Close(), must(fsys.Lock(dir)).Close())

			file := must(fsys.Create(a))
			if _, err := fsys.Create(a); !errors.Is(err, fs.ErrExist) {
				t.Fatalf("creating twice: %v", err)
			}
			must(file.WriteAt([]byte("hello"), 1))
			check(t, file.Reserve(6, 100), file.Truncate(8), file.Sync(), file.Close(), fsys.Rename(a, b), fsys.SyncDir(dir))
			if got := content(fsys, b); string(got) != "\x00hello\x00\x00" {
				t.Fatalf("content %q", got)
			}
			file = must(fsys.Open(b))
			if _, err := file.WriteAt([]byte("x"), 0); err == nil {
				t.Fatal("wrote to a file opened for reading")
			}
			if got := must(fsys.List(dir)); !slices.Equal(got, []string{"b"}) {
				t.Fatalf("names %q", got)
			}
			check(t, file.Close(), fsys.Remove(b))
			if _, err := fsys.Edit(b); !errors.Is(err, fs.ErrNotExist) {
				t.Fatalf("opening a removed file: %v", err)
			}
		})
	}
}

func TestDiskIsPrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	check(t, Disk{}.MakeDir(dir))
	check(t, must(Disk{}.Create(filepath.Join(dir, "a"))).Close())
	for path, want := range map[string]fs.FileMode{dir: 0o700, filepath.Join(dir, "a"): 0o600} {
		if got := must(os.Stat(path)).Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", path, got, want)
		}
	}
}

func page(letter string) []byte { return bytes.Repeat([]byte(letter), pageBytes) }

// outcomes returns every different description of the disk over many losses of power.
func outcomes(m *Memory, describe func(*Memory) string) []string {
	random := rand.New(rand.NewPCG(1, 2))
	var seen []string
	for range 500 {
		seen = append(seen, describe(m.AfterPowerLoss(random)))
	}
	slices.Sort(seen)
	return slices.Compact(seen)
}

func pagesOfF(m *Memory) (letters string) {
	for page := range slices.Chunk(content(m, "d/f"), pageBytes) {
		letters += string(page[:1])
	}
	return letters
}

func syncedFile(t *testing.T) (*Memory, File) {
	m := NewMemory()
	check(t, m.MakeDir("d"))
	file := must(m.Create("d/f"))
	must(file.WriteAt(slices.Concat(page("a"), page("b"), page("c")), 0))
	check(t, file.Sync(), m.SyncDir("d"))
	return m, file
}

func TestUnsyncedPagesAreLostInAnyOrder(t *testing.T) {
	m, file := syncedFile(t)
	must(file.WriteAt(slices.Concat(page("X"), page("Y")), pageBytes))
	want := []string{"aXY", "aXc", "abY", "abc"}
	if got := outcomes(m.AfterKill(), pagesOfF); !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	check(t, file.Sync())
	if got := outcomes(m, pagesOfF); !slices.Equal(got, want[:1]) {
		t.Fatalf("after a sync: %q", got)
	}
}

func TestUnsyncedNamesAreLostInAnyOrder(t *testing.T) {
	m, _ := syncedFile(t)
	must(m.Create("d/g"))
	check(t, m.Rename("d/f", "d/h"))
	got := outcomes(m, func(m *Memory) string { return strings.Join(must(m.List("d")), "") })
	if want := []string{"f", "fg", "gh", "h"}; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestFailedSyncForgetsItsPages(t *testing.T) {
	m, file := syncedFile(t)
	must(file.WriteAt(page("X"), 0))
	m.SetHook(func(Call) error { return syscall.EIO })
	if err := file.Sync(); !errors.Is(err, syscall.EIO) {
		t.Fatal(err)
	}
	m.SetHook(nil)
	check(t, file.Sync())
	if cached, disk := pagesOfF(m), outcomes(m, pagesOfF); cached != "Xbc" || !slices.Equal(disk, []string{"abc"}) {
		t.Fatalf("cached %q, on disk %q", cached, disk)
	}
}

func TestFullDisk(t *testing.T) {
	m, file := syncedFile(t)
	m.SetRoom(10)
	if err := file.Reserve(3*pageBytes, 4*pageBytes); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("reserve: %v", err)
	}
	if n, err := file.WriteAt(page("X"), 3*pageBytes); n != 10 || !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("wrote %d: %v", n, err)
	}
	must(file.WriteAt(page("X"), 0))
}
