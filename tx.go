package sheaf

import (
	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// A Tx is a transaction. It and its handles belong to the function that Atomically
// gave it to, and are not safe for concurrent use. Once that has returned, their
// calls fail with ErrTxDone.
type Tx struct {
	db       *DB
	runner   *runner // nil once it is over
	declared map[string]struct{}
}

// Atomically runs f with the named keys locked. Nobody sees the changes that f
// makes through tx until it returns, and a crash keeps all of them or none. Time
// stands still meanwhile, and calls that would block fail with ErrNotFound. A call
// on a key that is not named fails with ErrUndeclaredKey.
//
// As in Redis, a transaction does not roll back: if f fails or panics, what it has
// changed stays changed. Atomically returns f's error, and lets its panic through.
//
// f should be quick, since other keys share these keys' locks. It must reach the
// DB through tx alone. Any other call may wait for f itself: until its context ends,
// if it has one, and otherwise for ever.
func (db *DB) Atomically(keys []string, f func(tx *Tx) error) error {
	t := &Tx{db: db, declared: make(map[string]struct{}, len(keys))}
	for _, key := range keys {
		t.declared[key] = struct{}{}
	}
	r := db.runners.Get().(*runner)
	err := r.run(call{keys: byteKeys(keys), access: gate.Reads | gate.MayWrite}, func(*keyspace.Tx) error {
		db.transactions.Add(1)
		defer db.transactions.Add(-1)
		t.runner = r
		defer func() { t.runner = nil }()
		return f(t)
	})
	db.runners.Put(r)
	return err
}

func (tx *Tx) declares(key []byte) bool {
	_, ok := tx.declared[string(key)]
	return ok
}

func (tx *Tx) run(c call, op func(*keyspace.Tx) error) error {
	if tx.runner == nil {
		return ErrTxDone
	}
	for _, key := range c.keys {
		if !tx.declares(key) {
			return ErrUndeclaredKey
		}
	}
	r := tx.runner.Runner
	if err := c.checkWrite(r.Tx().Settings()); err != nil {
		return err
	}
	if err := tx.runner.Admit(c.access, c.carrying(c.keys...).sizeBytes); err != nil {
		return err
	}
	defer r.Next()
	return op(r.Tx())
}
