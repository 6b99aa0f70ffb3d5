//go:build unix

package pace

import (
	"os"
	"runtime"
	"sync"
	"syscall"
)

// A bell is a pipe that a goroutine rings and then waits to hear.
type bell struct {
	in, out *os.File
	poll    syscall.RawConn
}

// bells holds idle pipes; the collector closes those that it drops.
var bells sync.Pool

// Yield lets every goroutine that is runnable, or whose socket is ready, run.
func Yield() {
	b, _ := bells.Get().(*bell)
	if b == nil {
		b = newBell()
	}
	if b != nil && b.ring() {
		bells.Put(b)
	}
	runtime.Gosched() // go behind the others that the same poll woke
}

// newBell returns nil when the process is out of descriptors.
func newBell() *bell {
	in, out, err := os.Pipe()
	if err != nil {
		return nil
	}
	poll, err := in.SyscallConn()
	if err != nil {
		return nil
	}
	return &bell{in, out, poll}
}

func (b *bell) ring() bool {
	var token [1]byte
	var rung bool
	var failure error
	err := b.poll.Read(func(fd uintptr) (done bool) {
		if rung {
			_, failure = syscall.Read(int(fd), token[:])
			return true
		}
		rung = true
		_, failure = b.out.Write(token[:])
		return failure != nil
	})
	return err == nil && failure == nil
}
