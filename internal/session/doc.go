// Package session runs a client's commands, whatever they are: package command has
// the rows and the handlers.
//
// An Engine is what all the clients of a store share, and a Session is one client's
// state. For each command a Session finds the row, asks whether it may run, locks the
// shards of its keys, calls its handler, and sends the reply once the log holds all
// that the reply tells of. Transactions and scripts come back through the same steps.
//
// A handler of data sees only a Call. One that manages the connection or the server
// sees the Session. Nothing here tests a command's name: what sets one apart is in its
// row. Nothing here knows of sockets either, which it reaches through a Transport.
package session
