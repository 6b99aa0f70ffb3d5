package sheaf

import (
	"errors"

	"github.com/sheafdb/sheaf/internal/keyspace"
)

// Errors to test for with errors.Is. A call on a handle that fails with one changed
// nothing, unless Close overtook it.
var (
	// ErrClosed means that the DB is closed.
	ErrClosed error = keyspace.ErrClosed
	// ErrWrongType means that the key holds another type of value.
	ErrWrongType error = keyspace.ErrWrongType
	// ErrOutOfMemory means that the data has reached the setting maxmemory.
	ErrOutOfMemory error = keyspace.ErrOutOfMemory
	// ErrNotFound means that there is no such element: the list or set is empty,
	// the index is out of range, or the pivot or the key is missing.
	ErrNotFound = errors.New("sheaf: not found")
	// ErrFull means that a list had no room for the elements given to PushIfRoom.
	ErrFull = errors.New("sheaf: the list is full")
	// ErrInvalidQuery is wrapped by the error that says where an expression is wrong.
	ErrInvalidQuery = errors.New("sheaf: bad query")
	// ErrUndeclaredKey means that a transaction used a key that it had not named.
	ErrUndeclaredKey = errors.New("sheaf: the transaction did not name this key")
	// ErrTxDone means that a transaction's handle was used after its end.
	ErrTxDone = errors.New("sheaf: the transaction is over")
)
