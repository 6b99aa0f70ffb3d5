// Package lua compiles and runs Lua 5.1. It knows nothing of keys, and gives a
// program no way to reach files, the network or the process. The libraries are
// in the packages below it.
//
// The design differs from the reference interpreter's in these ways:
//
//   - A Value is two words, and neither a number nor a string is boxed.
//   - The compiler sees a whole function before it emits code. A captured local
//     that is never reassigned is copied into the closure; any other lives in a
//     cell from its declaration on. So nothing points into a stack, and errors
//     and coroutines have no upvalues to close.
//   - A table keeps its keys in the order of insertion.
//   - A coroutine is a stack that the same goroutine switches to.
//   - Go's collector frees memory. A State counts what it allocates, and only
//     when the count passes its budget does it measure what is still reachable.
//
// A Lua error is a Go panic that only Protect and Run recover, so any method
// that can raise one must be called beneath Run. A State and the Programs that it
// runs belong to one goroutine at a time; only Interrupt may come from another.
package lua
