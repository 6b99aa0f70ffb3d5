package command

import (
	"fmt"
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func objectCommands() Family {
	return Family{Group: "generic", Categories: category.Keyspace, Rows: []Command{
		{Name: "object|encoding", Arity: 3, Flags: ReadOnly, Keys: keyAt(2, Inspects), Run: object(objectEncoding), Syntax: "key", Summary: "Returns Redis's name for a value's size class."},
		{Name: "object|layout", Arity: 3, Flags: ReadOnly | Extension, Keys: keyAt(2, Inspects), Run: object(objectLayout), Syntax: "key", Summary: "Says how a value is really held."},
		{Name: "object|idletime", Arity: 3, Flags: ReadOnly, Keys: keyAt(2, Inspects), Run: object(objectIdleTime), Syntax: "key", Summary: "Returns the seconds since a key was used."},
		{Name: "object|freq", Arity: 3, Flags: ReadOnly, Keys: keyAt(2, Inspects), Run: object(objectFrequency), Syntax: "key", Summary: "Returns a key's frequency counter, under an LFU policy."},
		{Name: "object|refcount", Arity: 3, Flags: ReadOnly, Keys: keyAt(2, Inspects), Run: object(objectRefCount), Syntax: "key", Summary: "Returns 1: no value belongs to two keys."},
	}}
}

func memoryCommands() Family {
	return Family{Group: "server", Rows: []Command{
		{Name: "memory|doctor", Arity: 2, Manage: memoryDoctor, Summary: "Says what stands out in the use of memory."},
		{Name: "memory|stats", Arity: 2, Flags: LockAll, Manage: memoryStats, Summary: "Returns the bytes that the data takes, now and at its peak, and for each key."},
		{Name: "memory|usage", Arity: -3, Flags: ReadOnly, Keys: keyAt(2, Inspects), Run: memoryUsage, Syntax: "key [SAMPLES n]", Summary: "Returns the bytes allocated to a key. It is exact, so SAMPLES changes nothing."},
	}}
}

func object(describe func(c *Call, k *keyspace.Key) error) handler {
	return func(c *Call, args [][]byte) error {
		k := inspect(c, args[2])
		if k == nil {
			c.Out.Null()
			return nil
		}
		return describe(c, k)
	}
}

func objectEncoding(c *Call, k *keyspace.Key) error {
	c.Out.String(ops.TypeOf(k.Kind()).Encoding(&k.Value))
	return nil
}

func objectLayout(c *Call, k *keyspace.Key) error {
	facts := ops.Layout(k)
	c.Out.Map(int64(len(facts)))
	for _, fact := range facts {
		c.Out.String(fact.Name)
		if n, isInt := fact.Value.(int64); isInt {
			c.Out.Int(n)
		} else {
			c.Out.String(fmt.Sprint(fact.Value))
		}
	}
	return nil
}

const policyCaveat = " Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust."

func objectIdleTime(c *Call, k *keyspace.Key) error {
	if keyspace.CountsFrequency(c.Tx.Settings()) {
		return resp.Error("ERR An LFU maxmemory policy is selected, idle time not tracked." + policyCaveat)
	}
	c.Out.Int(int64(c.Tx.Idle(k) / time.Second))
	return nil
}

func objectFrequency(c *Call, k *keyspace.Key) error {
	if !keyspace.CountsFrequency(c.Tx.Settings()) {
		return resp.Error("ERR An LFU maxmemory policy is not selected, access frequency not tracked." + policyCaveat)
	}
	c.Out.Int(c.Tx.Frequency(k))
	return nil
}

func objectRefCount(c *Call, _ *keyspace.Key) error {
	c.Out.Int(1)
	return nil
}

func memoryUsage(c *Call, args [][]byte) error {
	for option := range slices.Chunk(args[3:], 2) {
		if len(option) < 2 || !is(option[0], "samples") {
			return errSyntax
		}
		if samples, err := intArg(option[1]); err != nil {
			return err
		} else if samples < 0 {
			return errSyntax
		}
	}
	if k := c.Tx.Peek(args[2]); k != nil {
		c.Out.Int(k.SizeBytes())
	} else {
		c.Out.Null()
	}
	return nil
}
