package ops

import (
	"errors"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/bitmap"
	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// Effects on bitmaps and HyperLogLogs, and their fields. Their other changes are
// logged as changes to a string.
const (
	effectBitmapCombine = bitmapHLLEffects + iota // Byte operator, List source keys
	effectHLLAdd                                  // Int hll-sparse-max-bytes, List elements
	effectHLLCache                                // Int count
)

var bitmapReplayers = replayTable{
	effectBitmapCombine: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		operator, sources := bitmap.Operator(r.Byte()), r.List()
		if operator > bitmap.One {
			return errors.New("the operator is unknown")
		}
		_, err := BitmapCombine(tx, key, operator, sources)
		return err
	},
}

// StringRead returns a string's bytes, and false if the key is missing.
func StringRead(tx *keyspace.Tx, key []byte) (content []byte, found bool, err error) {
	k, err := tx.Read(key, value.String)
	if k == nil {
		return nil, false, err
	}
	defer tx.Release(k)
	return str.Of(&k.Value).Bytes(), true, nil
}

// A FieldVerb is what a FieldStep does.
type FieldVerb uint8

// The verbs of BITFIELD.
const (
	FieldGet FieldVerb = iota
	FieldSet
	FieldAdd
)

// A FieldStep is one action on an integer in a bitmap, with room for its outcome.
type FieldStep struct {
	bitmap.Field
	Verb     FieldVerb
	Overflow bitmap.Overflow
	Operand  int64

	Result int64 // the new value after FieldAdd, otherwise the old
	Failed bool
}

// BitmapApply carries out steps in order. If any of them writes, the string first
// grows to hold all that do, even those that will fail.
func BitmapApply(tx *keyspace.Tx, key []byte, steps []FieldStep) error {
	var sizeBytes int64
	for _, step := range steps {
		if step.Verb != FieldGet {
			sizeBytes = max(sizeBytes, step.EndBytes())
		}
	}
	if sizeBytes == 0 {
		content, _, err := StringRead(tx, key)
		for i := range steps {
			steps[i].Result = steps[i].Get(content)
		}
		return err
	}
	k, err := tx.Create(key, value.String)
	if err != nil {
		return err
	}
	s := str.Of(&k.Value)
	grown, event := s.Len() < sizeBytes, ""
	if grown {
		s.Edit(int(sizeBytes))
		tx.Log(effectStringPatch, key).Uint(uint64(sizeBytes)).Bytes(nil)
	}
	for i := range steps {
		step := &steps[i]
		if n, differs := step.evaluate(s.Bytes()); differs {
			content := s.Edit(0)
			step.Set(content, n)
			tx.Log(effectStringPatch, key).Uint(uint64(step.Offset / 8)).Bytes(content[step.Offset/8 : step.EndBytes()])
			event = "setbit"
		} else if grown && step.Verb != FieldGet && !step.Failed {
			event = "setbit"
		}
	}
	if grown || event != "" {
		tx.Changed(k, event)
	}
	return nil
}

// evaluate records the step's outcome, and returns what to write if that is news.
func (step *FieldStep) evaluate(content []byte) (n int64, differs bool) {
	old, ok := step.Get(content), true
	n, step.Result = old, old
	switch step.Verb {
	case FieldSet:
		n, ok = step.Fit(step.Operand, step.Overflow)
	case FieldAdd:
		n, ok = step.Add(old, step.Operand, step.Overflow)
		step.Result = n
	}
	step.Failed = !ok
	return n, ok && n != old
}

// BitmapCombine stores a combination of strings, and returns its length. An empty
// one deletes the destination.
func BitmapCombine(tx *keyspace.Tx, destination []byte, operator bitmap.Operator, keys [][]byte) (int64, error) {
	sources, length := make([][]byte, len(keys)), 0
	for i, key := range keys {
		var err error
		if sources[i], _, err = StringRead(tx, key); err != nil {
			return 0, err
		}
		length = max(length, len(sources[i]))
	}
	if length == 0 {
		Delete(tx, destination)
		return 0, nil
	}
	var result value.Value
	bitmap.Combine(str.Of(&result).Edit(length), operator, sources)
	tx.Changed(tx.Replace(destination, value.String, result), "set")
	tx.Log(effectBitmapCombine, destination).Byte(byte(operator)).List(keys)
	return int64(length), nil
}
