package vfs

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
)

// A Call names one call on a Memory or its files.
type Call struct {
	Op   string // mkdir, lock, list, syncdir, create, open, rename, remove, read, write, size, truncate, reserve or sync
	Path string
}

// ErrPretend, returned by a hook, makes a sync or a syncdir report success and
// do nothing.
var ErrPretend = errors.New("pretend to succeed")

// Memory is a file system for tests. It keeps what is on the disk apart from
// what is only in the kernel, and is as unkind as the package's contract allows.
type Memory struct {
	mu            sync.Mutex
	hook          func(Call) error
	capacityBytes int64
	dirs          map[string]bool   // true while locked
	names         map[string]*inode // as a process sees them
	diskNames     map[string]*inode
	unsynced      []nameChange
}

// A nameChange takes one name away, gives another to a file, or does both at once.
type nameChange struct {
	from, to string
	file     *inode
}

func (c nameChange) apply(names map[string]*inode) {
	delete(names, c.from)
	if c.to != "" {
		names[c.to] = c.file
	}
}

// NewMemory returns an empty file system of unlimited capacity.
func NewMemory() *Memory {
	return &Memory{
		capacityBytes: math.MaxInt64,
		dirs:          map[string]bool{},
		names:         map[string]*inode{},
		diskNames:     map[string]*inode{},
	}
}

// SetHook has hook run before every call, which fails with the error that hook
// returns. A failed write writes half of its bytes, and a failed sync forgets
// that it had anything to write, as Linux does. The hook may use m.
func (m *Memory) SetHook(hook func(Call) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hook = hook
}

// SetRoom sets by how many bytes the files may still grow.
func (m *Memory) SetRoom(roomBytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.capacityBytes = m.usedBytes() + roomBytes
}

func (m *Memory) usedBytes() (total int64) {
	for _, file := range m.names {
		total += int64(len(file.cached))
	}
	return total
}

// AfterKill returns what the next process would find if this one were killed
// now. What was not synced is all there, and still not synced.
func (m *Memory) AfterKill() *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	after := m.sameDirs()
	copies := map[*inode]*inode{nil: nil}
	copyOf := func(file *inode) *inode {
		if _, ok := copies[file]; !ok {
			copies[file] = file.clone()
		}
		return copies[file]
	}
	for name, file := range m.names {
		after.names[name] = copyOf(file)
	}
	for name, file := range m.diskNames {
		after.diskNames[name] = copyOf(file)
	}
	for _, change := range m.unsynced {
		after.unsynced = append(after.unsynced, nameChange{change.from, change.to, copyOf(change.file)})
	}
	return after
}

// AfterPowerLoss returns what might be on the disk if the power failed now: all
// that was synced, and a random choice of the other pages, sizes and names.
func (m *Memory) AfterPowerLoss(random *rand.Rand) *Memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	chooser := func() func() bool {
		share := []float64{0, 0.5, 0.9, 1}[random.IntN(4)]
		return func() bool { return random.Float64() < share }
	}
	names, survives := maps.Clone(m.diskNames), chooser()
	for _, change := range m.unsynced {
		if survives() {
			change.apply(names)
		}
	}
	after := m.sameDirs()
	for _, name := range slices.Sorted(maps.Keys(names)) {
		content := names[name].onDisk(chooser())
		after.names[name] = &inode{cached: slices.Clone(content), disk: content}
	}
	after.diskNames = maps.Clone(after.names)
	return after
}

func (m *Memory) sameDirs() *Memory {
	after := NewMemory()
	for dir := range m.dirs {
		after.dirs[dir] = false
	}
	return after
}

// do consults the hook, and unless that objects runs action under the lock.
func (m *Memory) do(op, path string, action func() error) error {
	return m.doOrElse(op, path, action, func() {})
}

func (m *Memory) doOrElse(op, path string, action func() error, failure func()) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if hook := m.hook; hook != nil {
		m.mu.Unlock()
		func() {
			defer m.mu.Lock()
			err = hook(Call{op, path})
		}()
	}
	switch {
	case errors.Is(err, ErrPretend):
		return nil
	case err != nil:
		failure()
	default:
		err = action()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

// inDir is do for a call that needs a directory to exist.
func (m *Memory) inDir(op, path, dir string, action func() error) error {
	return m.do(op, path, func() error {
		if _, ok := m.dirs[dir]; !ok {
			return fs.ErrNotExist
		}
		return action()
	})
}

// onFile is do for a call that needs a file to exist.
func (m *Memory) onFile(op, path string, action func(*inode)) error {
	return m.do(op, path, func() error {
		file := m.names[path]
		if file == nil {
			return fs.ErrNotExist
		}
		action(file)
		return nil
	})
}

func (m *Memory) changeName(change nameChange) {
	change.apply(m.names)
	m.unsynced = append(m.unsynced, change)
}

// MakeDir implements FS.
func (m *Memory) MakeDir(dir string) error {
	return m.do("mkdir", dir, func() error {
		if _, ok := m.dirs[dir]; !ok {
			m.dirs[dir] = false
		}
		return nil
	})
}

// Lock implements FS.
func (m *Memory) Lock(dir string) (lock io.Closer, err error) {
	err = m.inDir("lock", dir, dir, func() error {
		if m.dirs[dir] {
			return ErrLocked
		}
		m.dirs[dir], lock = true, memoryLock{m, dir}
		return nil
	})
	return lock, err
}

type memoryLock struct {
	m   *Memory
	dir string
}

func (l memoryLock) Close() error {
	l.m.mu.Lock()
	defer l.m.mu.Unlock()
	l.m.dirs[l.dir] = false
	return nil
}

// List implements FS.
func (m *Memory) List(dir string) (names []string, err error) {
	err = m.inDir("list", dir, dir, func() error {
		for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(m.names)), maps.Keys(m.dirs)) {
			if filepath.Dir(path) == dir {
				names = append(names, filepath.Base(path))
			}
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// SyncDir implements FS.
func (m *Memory) SyncDir(dir string) error {
	return m.inDir("syncdir", dir, dir, func() error {
		m.unsynced = slices.DeleteFunc(m.unsynced, func(change nameChange) bool {
			here := filepath.Dir(change.from) == dir || filepath.Dir(change.to) == dir
			if here {
				change.apply(m.diskNames)
			}
			return here
		})
		return nil
	})
}

// FreeBytes implements FS. It does not consult the hook.
func (m *Memory) FreeBytes(string) (int64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return max(m.capacityBytes-m.usedBytes(), 0), nil
}

// Create implements FS.
func (m *Memory) Create(path string) (file File, err error) {
	err = m.inDir("create", path, filepath.Dir(path), func() error {
		if m.names[path] != nil {
			return fs.ErrExist
		}
		m.changeName(nameChange{to: path, file: &inode{}})
		file = &memoryFile{m: m, inode: m.names[path], path: path, writable: true}
		return nil
	})
	return file, err
}

// Open implements FS.
func (m *Memory) Open(path string) (File, error) { return m.open(path, false) }

// Edit implements FS.
func (m *Memory) Edit(path string) (File, error) { return m.open(path, true) }

func (m *Memory) open(path string, writable bool) (file File, err error) {
	err = m.onFile("open", path, func(found *inode) {
		file = &memoryFile{m: m, inode: found, path: path, writable: writable}
	})
	return file, err
}

// Rename implements FS.
func (m *Memory) Rename(from, to string) error {
	return m.onFile("rename", from, func(file *inode) { m.changeName(nameChange{from, to, file}) })
}

// Remove implements FS.
func (m *Memory) Remove(path string) error {
	return m.onFile("remove", path, func(*inode) { m.changeName(nameChange{from: path}) })
}
