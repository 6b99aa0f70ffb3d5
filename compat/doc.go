// Package compat shows that job libraries and clients run on Sheaf unchanged, on one server, through
// changes of a group's leader, and through a cluster's resharding. It is a module of its own, so that they
// don't become Sheaf's dependencies. It also tries package patterns and the workers in examples/ under kills.
//
// The script "run" builds what the tests need in other languages, and runs them all. The tests build
// and start the sheaf binary. To compare those of one server with another program, put its path in
// SHEAF_COMPAT_SERVER and pick them: go test -run 'Asynq|Rueidis'.
package compat
