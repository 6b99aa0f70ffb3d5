// Package compat shows that job libraries and clients run on Sheaf unchanged. It is a module of
// its own, so that they don't become Sheaf's dependencies.
//
// The tests build and start the sheaf binary. To compare with another server, put the path of
// its program in SHEAF_COMPAT_SERVER. The script "run" also runs the BullMQ tests, which need Node.js.
package compat
