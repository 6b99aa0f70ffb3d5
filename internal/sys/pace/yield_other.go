//go:build !unix

package pace

import "runtime"

// Yield lets every runnable goroutine run.
func Yield() { runtime.Gosched() }
