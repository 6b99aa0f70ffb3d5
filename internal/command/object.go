package command

import (
	"fmt"
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	register("generic", []Command{
		{Name: "object|encoding", Arity: 3, Flags: ReadOnly, Keys: subjectKey, run: object(objectEncoding), Syntax: "key", Summary: "Returns Redis's name for a value's size class."},
		{Name: "object|layout", Arity: 3, Flags: ReadOnly | Extension, Keys: subjectKey, run: object(objectLayout), Syntax: "key", Summary: "Says how a value is really held."},
		{Name: "object|idletime", Arity: 3, Flags: ReadOnly, Keys: subjectKey, run: object(objectIdleTime), Syntax: "key", Summary: "Returns the seconds since a key was used."},
		{Name: "object|freq", Arity: 3, Flags: ReadOnly, Keys: subjectKey, run: object(objectFrequency), Syntax: "key", Summary: "Returns a key's frequency counter, under an LFU policy."},
		{Name: "object|refcount", Arity: 3, Flags: ReadOnly, Keys: subjectKey, run: object(objectRefCount), Syntax: "key", Summary: "Returns 1: no value belongs to two keys."},
	})
	register("server", []Command{
		{Name: "memory|usage", Arity: -3, Flags: ReadOnly, Keys: subjectKey, run: memoryUsage, Syntax: "key [SAMPLES n]", Summary: "Returns the bytes allocated to a key. It is exact, so SAMPLES changes nothing."},
	})
}

// subjectKey is the key that follows a subcommand.
var subjectKey = Keys{First: 2, Last: 2, Step: 1}

func object(describe func(s *Session, k *keyspace.Key) error) handler {
	return func(s *Session, args [][]byte) error {
		k := s.inspect(args[2])
		if k == nil {
			s.out.Null()
			return nil
		}
		return describe(s, k)
	}
}

func objectEncoding(s *Session, k *keyspace.Key) error {
	s.out.String(ops.TypeOf(k.Kind()).Encoding(&k.Value))
	return nil
}

func objectLayout(s *Session, k *keyspace.Key) error {
	facts := ops.Layout(k)
	s.out.Map(int64(len(facts)))
	for _, fact := range facts {
		s.out.String(fact.Name)
		if n, isInt := fact.Value.(int64); isInt {
			s.out.Int(n)
		} else {
			s.out.String(fmt.Sprint(fact.Value))
		}
	}
	return nil
}

const policyCaveat = " Please note that when switching between policies at runtime LRU and LFU data will take some time to adjust."

func objectIdleTime(s *Session, k *keyspace.Key) error {
	if keyspace.CountsFrequency(s.tx.Settings()) {
		return resp.Error("ERR An LFU maxmemory policy is selected, idle time not tracked." + policyCaveat)
	}
	s.out.Int(int64(s.tx.Idle(k) / time.Second))
	return nil
}

func objectFrequency(s *Session, k *keyspace.Key) error {
	if !keyspace.CountsFrequency(s.tx.Settings()) {
		return resp.Error("ERR An LFU maxmemory policy is not selected, access frequency not tracked." + policyCaveat)
	}
	s.out.Int(s.tx.Frequency(k))
	return nil
}

func objectRefCount(s *Session, _ *keyspace.Key) error {
	s.out.Int(1)
	return nil
}

func memoryUsage(s *Session, args [][]byte) error {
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
	if k := s.tx.Peek(args[2]); k != nil {
		s.out.Int(k.SizeBytes())
	} else {
		s.out.Null()
	}
	return nil
}
