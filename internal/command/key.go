package command

import (
	"math"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	register("generic", []Command{
		{Name: "del", Arity: -2, Flags: Write, Keys: allKeys, run: del, Syntax: "key [key ...]", Summary: "Deletes keys, in constant time whatever their size."},
		{Name: "unlink", Arity: -2, Flags: Write | Fast, Keys: allKeys, run: del, Syntax: "key [key ...]", Summary: "The same as DEL."},
		{Name: "exists", Arity: -2, Flags: ReadOnly | Fast, Keys: allKeys, run: exists, Syntax: "key [key ...]", Summary: "Counts the keys that exist."},
		{Name: "touch", Arity: -2, Flags: ReadOnly | Fast, Keys: allKeys, run: touch, Syntax: "key [key ...]", Summary: "Marks keys as used, and counts those that exist."},
		{Name: "type", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey, run: typeOf, Syntax: "key", Summary: "Returns a key's type."},
		{Name: "rename", Arity: 3, Flags: Write, Keys: twoKeys, run: rename, Syntax: "key newkey", Summary: "Renames a key, replacing any of that name."},
		{Name: "renamenx", Arity: 3, Flags: Write | Fast, Keys: twoKeys, run: renameNX, Syntax: "key newkey", Summary: "Renames a key if the name is free."},
		{Name: "copy", Arity: -3, Flags: Write | DenyOOM, Keys: twoKeys, run: copyKey, Syntax: "source destination [DB index] [REPLACE]", Summary: "Copies a key, in constant time."},
		{Name: "move", Arity: 3, Flags: Write | Fast, Keys: oneKey, run: move, Syntax: "key index", Summary: "Moves a key to another database."},
		{Name: "keys", Arity: 2, Flags: ReadOnly | LockAll, run: keysMatching, Syntax: "pattern", Summary: "Lists the keys that match, as of one instant, holding nobody up."},
		{Name: "scan", Arity: -2, Flags: ReadOnly | LockAll, run: scan, Syntax: "cursor [MATCH pattern] [COUNT n] [TYPE type]", Summary: "Lists keys a page at a time."},
		{Name: "randomkey", Arity: 1, Flags: ReadOnly | LockAll, run: randomKey, Summary: "Returns some key."},
	})
	register("server", []Command{
		{Name: "dbsize", Arity: 1, Flags: ReadOnly | Fast | LockAll, run: dbSize, Summary: "Counts the database's keys."},
		{Name: "flushdb", Arity: -1, Flags: Write | LockAll, run: flush(ops.Flush), Syntax: "[ASYNC|SYNC]", Summary: "Empties the database, in constant time."},
		{Name: "flushall", Arity: -1, Flags: Write | LockAll, run: flush(ops.FlushAll), Syntax: "[ASYNC|SYNC]", Summary: "Empties every database, in constant time."},
		{Name: "swapdb", Arity: 3, Flags: Write | Fast | LockAll, run: swapDB, Syntax: "index index", Summary: "Exchanges two databases."},
	})
}

func (s *Session) countKeys(keys [][]byte, counts func(key []byte) bool) error {
	var count int64
	for _, key := range keys {
		if counts(key) {
			count++
		}
	}
	s.out.Int(count)
	return nil
}

// inspect is Read for a command that does not count as using the key.
func (s *Session) inspect(key []byte) *keyspace.Key { return s.readAny(key, true) }

func (s *Session) readAny(key []byte, noTouch bool) *keyspace.Key {
	noTouch, s.tx.NoTouch = s.tx.NoTouch, noTouch
	k, _ := s.tx.Read(key, value.None)
	s.tx.NoTouch = noTouch
	return k
}

func (s *Session) countPresent(keys [][]byte, noTouch bool) error {
	return s.countKeys(keys, func(key []byte) bool {
		k := s.readAny(key, noTouch)
		s.tx.Release(k)
		return k != nil
	})
}

func del(s *Session, args [][]byte) error {
	return s.countKeys(args[1:], func(key []byte) bool { return ops.Delete(s.tx, key) })
}

func exists(s *Session, args [][]byte) error { return s.countPresent(args[1:], true) }

func touch(s *Session, args [][]byte) error { return s.countPresent(args[1:], false) }

func typeOf(s *Session, args [][]byte) error {
	kind := value.None
	if k := s.inspect(args[1]); k != nil {
		kind = k.Kind()
	}
	s.out.Status(kind.String())
	return nil
}

func rename(s *Session, args [][]byte) error {
	_, err := ops.Rename(s.tx, args[1], args[2], true)
	return s.replyOK(err)
}

func renameNX(s *Session, args [][]byte) error {
	return s.replyFlag(ops.Rename(s.tx, args[1], args[2], false))
}

func copyKey(s *Session, args [][]byte) (err error) {
	db, overwrite := s.tx.DB, false
	for rest := args[3:]; len(rest) > 0; rest = rest[1:] {
		switch {
		case is(rest[0], "replace"):
			overwrite = true
		case is(rest[0], "db") && len(rest) > 1:
			rest = rest[1:]
			if db, err = s.databaseArg(rest[0], nil); err != nil {
				return err
			}
		default:
			return errSyntax
		}
	}
	return s.replyFlag(ops.Copy(s.tx, args[1], db, args[2], overwrite))
}

func move(s *Session, args [][]byte) error {
	db, err := s.databaseArg(args[2], nil)
	if err != nil {
		return err
	}
	return s.replyFlag(ops.Move(s.tx, args[1], db))
}

func keysMatching(s *Session, args [][]byte) error {
	walk, now := s.tx.Global().WalkNames(), s.tx.Now()
	if s.depth == 0 {
		s.runner.Finish()
		s.runner.Unlock()
	}
	// The reply starts with the count, so the names are gathered first, in blocks
	// that never need copying.
	var blocks [][]byte
	var block codec.Writer
	var count, sizeBytes int64
	for item := range walk.Items(s.runner) {
		if (item.Deadline == 0 || item.Deadline > now) && glob.Match(args[1], item.Name) {
			count, sizeBytes = count+1, sizeBytes+int64(len(item.Name))
			if len(block.Bytes(item.Name).Buffered()) >= streamBytes {
				blocks, block = append(blocks, block.Buffered()), codec.Writer{}
			}
		}
	}
	walk.Close(s.runner)
	blocks = append(blocks, block.Buffered())
	s.out.Array(count)
	s.stream(sizeBytes, func(w *resp.Writer) {
		for i := 0; i < len(blocks) && !w.Abandoned(); i++ {
			for r := codec.NewReader(blocks[i]); r.More(); {
				w.Bulk(r.Bytes())
			}
			blocks[i] = nil
		}
	})
	return nil
}

func scan(s *Session, args [][]byte) error {
	var typeName []byte
	options, err := scanArgs(args[1:], func(rest [][]byte) int {
		if !is(rest[0], "type") || len(rest) < 2 {
			return 0
		}
		typeName = rest[1]
		return 2
	})
	if err != nil {
		return err
	}
	var names [][]byte
	cursor := s.tx.Global().Scan(options.cursor, options.count, func(k *keyspace.Key) {
		if (typeName == nil || is(typeName, k.Kind().String())) && options.matches(k.Name()) {
			names = append(names, k.Name())
		}
	})
	s.startPage(cursor)
	s.out.Bulks(names)
	return nil
}

func randomKey(s *Session, _ [][]byte) error {
	if k := s.tx.Global().RandomKey(); k != nil {
		s.out.Bulk(k.Name())
	} else {
		s.out.Null()
	}
	return nil
}

func dbSize(s *Session, _ [][]byte) error {
	s.out.Int(s.tx.Global().Census(s.tx.DB).Keys)
	return nil
}

func flush(empty func(*keyspace.Tx)) handler {
	return func(s *Session, args [][]byte) error {
		if len(args) > 2 || len(args) == 2 && !is(args[1], "sync") && !is(args[1], "async") {
			return errSyntax
		}
		empty(s.tx)
		s.out.OK()
		return nil
	}
}

func swapDB(s *Session, args [][]byte) error {
	for i, which := range []string{"first", "second"} {
		if _, err := rangeArg(args[1+i], math.MinInt32, math.MaxInt32, resp.Error("ERR invalid "+which+" DB index")); err != nil {
			return err
		}
	}
	a, err := s.databaseArg(args[1], nil)
	if err != nil {
		return err
	}
	b, err := s.databaseArg(args[2], nil)
	if err != nil {
		return err
	}
	ops.Swap(s.tx, a, b)
	s.out.OK()
	return nil
}
