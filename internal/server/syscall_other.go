//go:build !linux

package server

import (
	"errors"
	"syscall"
)

func readNow(fd uintptr, p []byte) (int, syscall.Errno) { return withErrno(syscall.Read(int(fd), p)) }

func writeNow(fd uintptr, p []byte) (int, syscall.Errno) { return withErrno(syscall.Write(int(fd), p)) }

func withErrno(n int, err error) (int, syscall.Errno) {
	errno, _ := errors.AsType[syscall.Errno](err)
	return n, errno
}

func peerClosed(fd uintptr) bool {
	n, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
	return err == nil && n == 0 || errors.Is(err, syscall.ECONNRESET)
}
