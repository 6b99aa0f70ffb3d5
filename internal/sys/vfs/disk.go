package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
)

// Disk is the operating system's file system.
type Disk struct{}

// MakeDir implements FS.
func (d Disk) MakeDir(dir string) error {
	dir = filepath.Clean(dir)
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := d.MakeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return d.SyncDir(parent)
}

// Lock implements FS. The lock is on the directory itself, so there is no lock
// file to go stale or to be deleted by mistake.
func (Disk) Lock(dir string) (io.Closer, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	lock := dirLock{&diskFile{File: file}}
	err = lock.dir.call("lock", func(fd int) error {
		if err := syscall.Flock(fd, syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			return err
		}
		return ErrLocked
	})
	if err != nil {
		file.Close()
		return nil, err
	}
	return lock, nil
}

type dirLock struct{ dir *diskFile }

// Close unlocks explicitly, since a child process that is just starting shares
// the descriptor and would keep the lock.
func (l dirLock) Close() error {
	err := l.dir.call("unlock", func(fd int) error { return syscall.Flock(fd, syscall.LOCK_UN) })
	return errors.Join(err, l.dir.Close())
}

// List implements FS.
func (Disk) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// SyncDir implements FS.
func (Disk) SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer file.Close()
	return dirSyncError(file.Sync())
}

// dirSyncError forgives the file systems, such as some that share a host's folder with a
// virtual machine, that cannot sync a directory. There is nothing better to do on them.
func dirSyncError(err error) error {
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EBADF) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// Create implements FS.
func (Disk) Create(path string) (File, error) { return open(path, os.O_RDWR|os.O_CREATE|os.O_EXCL) }

// Open implements FS. It does not wait if the path turns out to name a pipe.
func (Disk) Open(path string) (File, error) { return open(path, os.O_RDONLY|syscall.O_NONBLOCK) }

// Edit implements FS.
func (Disk) Edit(path string) (File, error) { return open(path, os.O_RDWR) }

// Rename implements FS.
func (Disk) Rename(from, to string) error { return os.Rename(from, to) }

// Remove implements FS.
func (Disk) Remove(path string) error { return os.Remove(path) }

func open(path string, flags int) (File, error) {
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	return &diskFile{File: file}, nil
}

type diskFile struct {
	*os.File
	busyUntil atomic.Int64 // on Linux: until then, another sync is likely to be quick
}

func (f *diskFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f *diskFile) Reserve(fromBytes, toBytes int64) error {
	err := f.allocate(fromBytes, toBytes)
	if errors.Is(err, errors.ErrUnsupported) {
		return WriteZeros(f, fromBytes, toBytes)
	}
	return err
}

// call makes a system call that package os lacks, again if a signal interrupts it.
func (f *diskFile) call(name string, do func(fd int) error) error {
	for {
		err := do(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, syscall.EINTR) {
			return &fs.PathError{Op: name, Path: f.Name(), Err: err}
		}
	}
}
