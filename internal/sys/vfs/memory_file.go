package vfs

import (
	"bytes"
	"io"
	"io/fs"
	"slices"
	"syscall"
)

// pageBytes is far smaller than a real page, so that short tests tear often.
const pageBytes = 64

// An inode is the content of one file of a Memory.
type inode struct {
	cached   []byte // as a process sees it
	disk     []byte // as of the last sync
	unsynced []pageChange
}

// A pageChange is one version of a page or, without content, a new size.
type pageChange struct {
	offset  int64
	content []byte
}

func (n *inode) clone() *inode {
	return &inode{slices.Clone(n.cached), slices.Clone(n.disk), slices.Clone(n.unsynced)}
}

func resized(content []byte, size int64) []byte {
	return append(content, make([]byte, max(size-int64(len(content)), 0))...)[:size]
}

// onDisk returns the synced content with the later changes that survive.
func (n *inode) onDisk(survives func() bool) []byte {
	return n.applyTo(slices.Clone(n.disk), survives)
}

func (n *inode) applyTo(content []byte, survives func() bool) []byte {
	for _, change := range n.unsynced {
		switch {
		case !survives():
		case change.content == nil:
			content = resized(content, change.offset)
		case change.offset < int64(len(content)):
			copy(content[change.offset:], change.content)
		}
	}
	return content
}

func (n *inode) resize(size int64) {
	n.cached = resized(n.cached, size)
	n.unsynced = append(n.unsynced, pageChange{offset: size})
}

func (n *inode) write(data []byte, offset int64) {
	end := offset + int64(len(data))
	if end > int64(len(n.cached)) {
		n.resize(end)
	}
	copy(n.cached[offset:], data)
	first := offset - offset%pageBytes
	pages := bytes.Clone(n.cached[first:min(end+(-end&(pageBytes-1)), int64(len(n.cached)))])
	for page := range slices.Chunk(pages, pageBytes) {
		n.unsynced = append(n.unsynced, pageChange{first, page})
		first += pageBytes
	}
}

type memoryFile struct {
	m *Memory
	*inode
	path             string
	writable, closed bool
}

func (f *memoryFile) ReadAt(data []byte, offset int64) (n int, err error) {
	err = f.m.do("read", f.path, func() error {
		if f.closed {
			return fs.ErrClosed
		}
		n = copy(data, f.cached[min(offset, int64(len(f.cached))):])
		return nil
	})
	if err == nil && n < len(data) {
		err = io.EOF
	}
	return n, err
}

// largest returns the size that the file can grow to.
func (f *memoryFile) largest() int64 {
	return int64(len(f.cached)) + max(f.m.capacityBytes-f.m.usedBytes(), 0)
}

// change runs a call that alters the file.
func (f *memoryFile) change(op string, action func() error, failure func()) error {
	return f.m.doOrElse(op, f.path, func() error {
		switch {
		case f.closed:
			return fs.ErrClosed
		case !f.writable:
			return syscall.EBADF
		}
		return action()
	}, failure)
}

func (f *memoryFile) WriteAt(data []byte, offset int64) (n int, err error) {
	writeAtMost := func(limit int) {
		if n = int(max(min(int64(limit), f.largest()-offset), 0)); n > 0 {
			f.write(data[:n], offset)
		}
	}
	err = f.change("write", func() error {
		if writeAtMost(len(data)); n < len(data) {
			return syscall.ENOSPC
		}
		return nil
	}, func() { writeAtMost(len(data) / 2) })
	return n, err
}

func (f *memoryFile) Size() (size int64, err error) {
	err = f.m.do("size", f.path, func() error {
		size = int64(len(f.cached))
		return nil
	})
	return size, err
}

func (f *memoryFile) Truncate(sizeBytes int64) error {
	return f.change("truncate", func() error {
		f.resize(sizeBytes)
		return nil
	}, func() {})
}

func (f *memoryFile) Reserve(_, toBytes int64) error {
	return f.change("reserve", func() error {
		if toBytes > f.largest() {
			return syscall.ENOSPC
		}
		f.resize(max(toBytes, int64(len(f.cached))))
		return nil
	}, func() {})
}

func (f *memoryFile) Sync() error {
	return f.change("sync", func() error {
		f.disk, f.unsynced = f.applyTo(f.disk, func() bool { return true }), nil
		return nil
	}, func() {
		f.unsynced = slices.DeleteFunc(f.unsynced, func(change pageChange) bool { return change.content != nil })
	})
}

func (f *memoryFile) Close() error {
	f.m.mu.Lock()
	defer f.m.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	f.closed = true
	return nil
}
