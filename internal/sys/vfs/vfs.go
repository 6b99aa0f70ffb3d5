// Package vfs is the file system as the journal sees it: the real one, and one
// in memory that can lose power and fail any call.
//
// The journal may rely on this much and no more. What was written to a file
// survives power loss once File.Sync has returned; a name that was created,
// renamed or removed, once FS.SyncDir has. Until then any part may be lost, in
// any order, but a rename happens whole or not at all, and a write never harms
// bytes outside its range. After a failed Sync, a later one proves nothing about
// the bytes written before it.
package vfs

import (
	"errors"
	"io"
)

// ErrLocked means that somebody else holds a directory's lock.
var ErrLocked = errors.New("in use by another Sheaf")

// FS holds directories and files that only their owner can read.
type FS interface {
	// MakeDir creates a directory and its missing parents, durably.
	MakeDir(dir string) error
	// Lock takes a directory for the caller alone, until the result is closed or
	// the process ends. It writes nothing.
	Lock(dir string) (io.Closer, error)
	// List returns the sorted names in a directory.
	List(dir string) ([]string, error)
	// SyncDir makes the names in a directory durable.
	SyncDir(dir string) error
	// FreeBytes returns by how much the files in a directory may grow, quotas aside.
	FreeBytes(dir string) (int64, error)

	// Create makes an empty file, and fails if the name is taken.
	Create(path string) (File, error)
	// Open opens a file for reading.
	Open(path string) (File, error)
	// Edit opens a file for reading and writing.
	Edit(path string) (File, error)
	Rename(from, to string) error
	Remove(path string) error
}

// A File is an open file. Sync may run alongside its other methods.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(sizeBytes int64) error
	// Reserve grows a file from one size to another with zeros, for which it
	// claims room on the disk. If it fails, it may have done part of that.
	Reserve(fromBytes, toBytes int64) error
	// Sync makes the file's content and size durable.
	Sync() error
}

var zeros [64 << 10]byte

// WriteZeros overwrites a range of a file with zeros.
func WriteZeros(file io.WriterAt, from, to int64) error {
	for from < to {
		n, err := file.WriteAt(zeros[:min(to-from, int64(len(zeros)))], from)
		if err != nil {
			return err
		}
		from += int64(n)
	}
	return nil
}
