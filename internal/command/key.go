package command

import (
	"math"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func keyCommands() Family {
	return Family{Group: "generic", Categories: category.Keyspace, Rows: []Command{
		{Name: "del", Arity: -2, Flags: Write, Keys: allKeys(Removes), Run: del, Syntax: "key [key ...]", Summary: "Deletes keys, in constant time whatever their size."},
		{Name: "unlink", Arity: -2, Flags: Write | Fast, Keys: allKeys(Removes), Run: del, Syntax: "key [key ...]", Summary: "The same as DEL."},
		{Name: "exists", Arity: -2, Flags: ReadOnly | Fast, Keys: allKeys(Inspects), Run: exists, Syntax: "key [key ...]", Summary: "Counts the keys that exist."},
		{Name: "touch", Arity: -2, Flags: ReadOnly | Fast, Keys: allKeys(Inspects), Run: touch, Syntax: "key [key ...]", Summary: "Marks keys as used, and counts those that exist."},
		{Name: "type", Arity: 2, Flags: ReadOnly | Fast, Keys: oneKey(Inspects), Run: typeOf, Syntax: "key", Summary: "Returns a key's type."},
		{Name: "rename", Arity: 3, Flags: Write, Keys: twoKeys(Reads|Deletes, Overwrites), Run: rename, Syntax: "key newkey", Summary: "Renames a key, replacing any of that name."},
		{Name: "renamenx", Arity: 3, Flags: Write | Fast, Keys: twoKeys(Reads|Deletes, Creates), Run: renameNX, Syntax: "key newkey", Summary: "Renames a key if the name is free."},
		{Name: "copy", Arity: -3, Flags: Write | DenyOOM, Keys: twoKeys(Reads, Overwrites), Run: copyKey, Syntax: "source destination [DB index] [REPLACE]", Summary: "Copies a key, in constant time."},
		{Name: "move", Arity: 3, Flags: Write | Fast, Keys: oneKey(Reads | Updates), Run: move, Syntax: "key index", Summary: "Moves a key to another database."},
		{Name: "keys", Arity: 2, Flags: ReadOnly | LockAll, Categories: category.Dangerous, Run: keysMatching, Syntax: "pattern", Summary: "Lists the keys that match, as of one instant, holding nobody up."},
		{Name: "scan", Arity: -2, Flags: ReadOnly | NoLock, Run: scan, Syntax: "cursor [MATCH pattern] [COUNT n] [TYPE type]", Summary: "Lists keys a page at a time."},
		{Name: "randomkey", Arity: 1, Flags: ReadOnly | LockAll, Run: randomKey, Summary: "Returns some key."},
	}}
}

func databaseCommands() Family {
	return Family{Group: "server", Rows: []Command{
		{Name: "dbsize", Arity: 1, Flags: ReadOnly | Fast | NoLock, Categories: category.Keyspace, Run: dbSize, Summary: "Counts the database's keys."},
		{Name: "flushdb", Arity: -1, Flags: Write | LockAll, Categories: category.Keyspace | category.Dangerous, Run: flush(ops.Flush), Syntax: "[ASYNC|SYNC]", Summary: "Empties the database, in constant time."},
		{Name: "flushall", Arity: -1, Flags: Write | LockAll, Categories: category.Keyspace | category.Dangerous, Run: flush(ops.FlushAll), Syntax: "[ASYNC|SYNC]", Summary: "Empties every database, in constant time."},
		{Name: "swapdb", Arity: 3, Flags: Write | Fast | LockAll, Categories: category.Keyspace | category.Dangerous, Run: swapDB, Syntax: "index index", Summary: "Exchanges two databases."},
	}}
}

func countKeys(c *Call, keys [][]byte, counts func(key []byte) bool) error {
	var count int64
	for _, key := range keys {
		if counts(key) {
			count++
		}
	}
	c.Out.Int(count)
	return nil
}

// inspect is Read for a command that does not count as using the key.
func inspect(c *Call, key []byte) *keyspace.Key { return readAny(c, key, true) }

func readAny(c *Call, key []byte, noTouch bool) *keyspace.Key {
	noTouch, c.Tx.NoTouch = c.Tx.NoTouch, noTouch
	k, _ := c.Tx.Read(key, value.None)
	c.Tx.NoTouch = noTouch
	return k
}

func countPresent(c *Call, keys [][]byte, noTouch bool) error {
	return countKeys(c, keys, func(key []byte) bool {
		k := readAny(c, key, noTouch)
		c.Tx.Release(k)
		return k != nil
	})
}

func del(c *Call, args [][]byte) error {
	return countKeys(c, args[1:], func(key []byte) bool { return ops.Delete(c.Tx, key) })
}

func exists(c *Call, args [][]byte) error { return countPresent(c, args[1:], true) }

func touch(c *Call, args [][]byte) error { return countPresent(c, args[1:], false) }

func typeOf(c *Call, args [][]byte) error {
	kind := value.None
	if k := inspect(c, args[1]); k != nil {
		kind = k.Kind()
	}
	c.Out.Status(kind.String())
	return nil
}

func rename(c *Call, args [][]byte) error {
	_, err := ops.Rename(c.Tx, args[1], args[2], true)
	return c.ReplyOK(err)
}

func renameNX(c *Call, args [][]byte) error {
	return c.ReplyFlag(ops.Rename(c.Tx, args[1], args[2], false))
}

func copyKey(c *Call, args [][]byte) (err error) {
	db, overwrite := c.Tx.DB, false
	for rest := args[3:]; len(rest) > 0; rest = rest[1:] {
		switch {
		case is(rest[0], "replace"):
			overwrite = true
		case is(rest[0], "db") && len(rest) > 1:
			rest = rest[1:]
			if db, err = databaseArg(c, rest[0], nil); err != nil {
				return err
			}
		default:
			return errSyntax
		}
	}
	return c.ReplyFlag(ops.Copy(c.Tx, args[1], db, args[2], overwrite))
}

func move(c *Call, args [][]byte) error {
	if err := notInCluster(c, "MOVE"); err != nil {
		return err
	}
	db, err := databaseArg(c, args[2], nil)
	if err != nil {
		return err
	}
	return c.ReplyFlag(ops.Move(c.Tx, args[1], db))
}

func keysMatching(c *Call, args [][]byte) error {
	// The reply starts with the count, so the names are gathered first, in blocks
	// that never need copying.
	var blocks [][]byte
	var block codec.Writer
	var count, sizeBytes int64
	c.EachKeyName(func(name []byte) {
		if glob.Match(args[1], name) {
			count, sizeBytes = count+1, sizeBytes+int64(len(name))
			if len(block.Bytes(name).Buffered()) >= session.StreamBytes {
				blocks, block = append(blocks, block.Buffered()), codec.Writer{}
			}
		}
	})
	blocks = append(blocks, block.Buffered())
	c.Out.Array(count)
	c.Stream(sizeBytes, func(w *resp.Writer) {
		for i := 0; i < len(blocks) && !w.Abandoned(); i++ {
			for r := codec.NewReader(blocks[i]); r.More(); {
				w.Bulk(r.Bytes())
			}
			blocks[i] = nil
		}
	})
	return nil
}

func scan(c *Call, args [][]byte) error {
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
	var page codec.Writer
	var count int64
	cursor, err := c.Scan(options.cursor, options.count, func(k *keyspace.Key) {
		if (typeName == nil || is(typeName, k.Kind().String())) && options.matches(k.Name()) {
			page.Bytes(k.Name())
			count++
		}
	})
	if err == nil {
		startPage(c, cursor)
		c.Out.Array(count)
		for names := codec.NewReader(page.Buffered()); names.More(); {
			c.Out.Bulk(names.Bytes())
		}
	}
	return err
}

func randomKey(c *Call, _ [][]byte) error {
	if k := c.Tx.Global().RandomKey(); k != nil {
		c.Out.Bulk(k.Name())
	} else {
		c.Out.Null()
	}
	return nil
}

func dbSize(c *Call, _ [][]byte) error {
	var counts [1]keyspace.Census
	err := c.Census(c.Tx.DB, counts[:])
	if c.LogIsFailing() {
		c.ReplyWithoutLog()
	}
	return c.ReplyInt(counts[0].Keys, err)
}

func flush(empty func(*keyspace.Tx)) handler {
	return func(c *Call, args [][]byte) error {
		if len(args) > 2 || len(args) == 2 && !is(args[1], "sync") && !is(args[1], "async") {
			return errSyntax
		}
		empty(c.Tx)
		c.Out.OK()
		return nil
	}
}

func swapDB(c *Call, args [][]byte) error {
	if err := notInCluster(c, "SWAPDB"); err != nil {
		return err
	}
	for i, which := range []string{"first", "second"} {
		if _, err := rangeArg(args[1+i], math.MinInt32, math.MaxInt32, resp.Error("ERR invalid "+which+" DB index")); err != nil {
			return err
		}
	}
	a, err := databaseArg(c, args[1], nil)
	if err != nil {
		return err
	}
	b, err := databaseArg(c, args[2], nil)
	if err != nil {
		return err
	}
	ops.Swap(c.Tx, a, b)
	c.Out.OK()
	return nil
}
