package journal

import (
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

const dir = "data"

var quiet = slog.New(slog.DiscardHandler)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// A store is the simplest user of a journal: its data is the list of its records.
type store struct {
	*Journal
	report   Report
	records  []string
	position uint64
}

func (s *store) LoadEntries(r *codec.Reader) error {
	for r.More() {
		if entry := r.Bytes(); r.Err() == nil {
			s.records = append(s.records, string(entry))
		}
	}
	return r.Err()
}

func (s *store) Replay(record []byte) error {
	s.records = append(s.records, string(record))
	return nil
}

func load(fsys vfs.FS) (s *store, err error) {
	s = &store{}
	s.Journal, s.report, err = Open(fsys, dir, s, quiet)
	return s, err
}

func start(t testing.TB, fsys vfs.FS) *store {
	t.Helper()
	s, err := load(fsys)
	check(t, err)
	check(t, s.Resume())
	return s
}

func (s *store) add(record string) error {
	if err := s.log.Admit(len(record), true); err != nil {
		return err
	}
	defer s.log.Unclaim(len(record))
	s.records, s.position = append(s.records, record), s.log.Append([]byte(record))
	return nil
}

// impatient cancels any wait that the caller cannot end by writing.
var impatient = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

func (s *store) write(records ...string) error {
	for _, record := range records {
		if err := s.add(record); err != nil {
			return err
		}
		if err := s.log.Await(s.position, impatient); err != nil {
			return err
		}
	}
	return nil
}

// save takes a snapshot, and calls meanwhile between the cut and publishing.
func (s *store) save(logged bool, meanwhile func()) error {
	snapshot, err := s.BeginSnapshot(logged)
	if err != nil {
		return err
	}
	snapshot.Cut()
	for _, record := range s.records {
		snapshot.Entry().Bytes([]byte(record))
	}
	if meanwhile != nil {
		meanwhile()
	}
	_, err = snapshot.Publish()
	return err
}

func (s *store) expect(t testing.TB, want string) {
	t.Helper()
	if got := strings.Join(s.records, " "); got != want {
		t.Fatalf("recovered %q, want %q", got, want)
	}
}

func readFile(fsys vfs.FS, name string) []byte {
	file := must(fsys.Open(dir + "/" + name))
	defer file.Close()
	return must(io.ReadAll(io.NewSectionReader(file, 0, must(file.Size()))))
}

// edited returns a copy of a disk with one file changed.
func edited(disk *vfs.Memory, name string, edit func([]byte) []byte) *vfs.Memory {
	disk = disk.AfterKill()
	content := edit(readFile(disk, name))
	file := must(disk.Edit(dir + "/" + name))
	must(file.WriteAt(content, 0))
	must(0, errors.Join(file.Truncate(int64(len(content))), file.Close()))
	return disk
}

func flip(offset int) func([]byte) []byte {
	return func(content []byte) []byte {
		content[offset] ^= 1 << (offset % 8)
		return content
	}
}

func failing(op string, err error) func(vfs.Call) error {
	return func(call vfs.Call) error {
		if call.Op == op {
			return err
		}
		return nil
	}
}
