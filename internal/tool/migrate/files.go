package migrate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/rdb"
)

// A meter reports how much of an import's files has been read.
type meter struct {
	in          io.Reader
	done, total int64
	report      func(done, total int64)
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.in.Read(p)
	m.done += int64(n)
	m.report(m.done, m.total)
	return n, err
}

// IsLog tells by its name whether a path is an append-only file, or the manifest or
// the directory of some. Its commands expect to find the store empty.
func IsLog(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() || strings.HasSuffix(path, manifestSuffix) || strings.HasSuffix(path, ".aof")
}

// LoadFile imports an RDB file or, if isLog, an append-only file, a manifest of
// such files, or the directory that holds one.
func (im *Importer) LoadFile(path string, isLog bool) error {
	paths, load := []string{path}, im.loadRDB
	if isLog {
		var err error
		if paths, err = logFiles(path); err != nil {
			return err
		}
		im.expiredBy, load = 0, im.loadLog
	}
	progress := &meter{report: im.Progress}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		progress.total += info.Size()
	}
	for i, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		progress.in = file
		err = load(progress)
		file.Close()
		if errors.Is(err, errCutShort) && i == len(paths)-1 && im.keyspace.Settings().Get().RedisLogMayBeCut {
			im.Warn(fmt.Sprintf("%s: %v; loaded all before it", path, err))
		} else if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// logFiles returns the append-only files that path stands for, in order.
func logFiles(path string) ([]string, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		manifests, _ := filepath.Glob(filepath.Join(path, "*"+manifestSuffix))
		if len(manifests) != 1 {
			return nil, fmt.Errorf("%s holds %d manifests; name an RDB file, an append-only file or one manifest", path, len(manifests))
		}
		path = manifests[0]
	}
	if !strings.HasSuffix(path, manifestSuffix) {
		return []string{path}, nil
	}
	manifest, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	names, err := rdb.ParseManifest(manifest)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, name := range names {
		names[i] = filepath.Join(filepath.Dir(path), name)
	}
	return names, nil
}

func (im *Importer) loadRDB(in io.Reader) error {
	r, err := rdb.NewReader(in)
	if err != nil {
		return err
	}
	return im.loadRecords(r)
}

func (im *Importer) loadRecords(r *rdb.Reader) error {
	im.intake.Reset(im.keyspace)
	for {
		record, err := r.Next()
		switch {
		case errors.Is(err, io.EOF):
			return im.flush()
		case err != nil:
		case record.Library != nil:
			err = im.addLibrary(record.Library)
		default:
			err = im.add(record.DB, record.Key, record.ExpireAtMS, &record.Value)
		}
		if err != nil {
			return atByte(r.Offset(), err)
		}
	}
}

func atByte(offset int64, err error) error {
	if errors.Is(err, ErrUnsupported) {
		return err
	}
	return fmt.Errorf("at byte %d: %w", offset, err)
}

var errCutShort = errors.New("the last command or transaction is cut short")

func (im *Importer) loadLog(in io.Reader) error {
	log, err := rdb.NewLogReader(in)
	if err == nil && log.Preamble != nil {
		err = im.loadRecords(log.Preamble)
	}
	if err != nil {
		return err
	}
	if err := im.replayer.Run([][]byte{[]byte("select"), []byte("0")}); err != nil {
		return err
	}
	for {
		offset := log.Offset()
		commands, err := log.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, rdb.ErrTruncated):
			err = errCutShort
		}
		for i := 0; i < len(commands) && err == nil; i++ {
			err = im.replay(commands[i])
		}
		if err != nil {
			return atByte(offset, err)
		}
	}
}

// replay runs a command of the log. Redis logs only what succeeded, so an error
// means that Sheaf lacks the command or one of its options.
func (im *Importer) replay(args [][]byte) error {
	err := im.replayer.Run(args)
	switch {
	case err == nil:
		im.Summary.Commands++
		return nil
	case errors.Is(err, keyspace.ErrClosed):
		return err
	case bytes.EqualFold(args[0], []byte("select")):
		return fmt.Errorf("%.20q fails, and the setting databases is %d: %w", args, im.keyspace.Databases(), err)
	}
	return im.skip(fmt.Sprintf("command %.200q", bytes.Join(args[:min(2, len(args))], []byte(" "))), err)
}
