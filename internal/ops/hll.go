package ops

import (
	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/hll"
	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

var hllReplayers = replayTable{
	effectHLLAdd: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		if changed, err := hllAdd(tx, key, r.Int(), r.List()); !changed {
			return err
		}
		return nil // it may have run into damage part way, as it did the first time
	},
	effectHLLCache: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		return hllCache(tx, key, r.Int())
	},
}

// writeSketch returns a key that holds a HyperLogLog, which is empty if the key is new.
func writeSketch(tx *keyspace.Tx, key []byte) (*keyspace.Key, error) {
	k, err := tx.Create(key, value.String)
	if err != nil {
		return nil, err
	}
	if k.IsNew() {
		setSketch(k, hll.New())
	}
	return k, hll.CheckHeader(str.Of(&k.Value).Bytes())
}

func setSketch(k *keyspace.Key, sketch []byte) {
	str.Of(&k.Value).Set(sketch)
	str.Of(&k.Value).Edit(0) // Redis calls a sketch raw, however short
}

// HLLAdd adds elements to a HyperLogLog, and reports whether it changed.
func HLLAdd(tx *keyspace.Tx, key []byte, elements [][]byte) (bool, error) {
	return hllAdd(tx, key, tx.Settings().HLLSparseMaxBytes, elements)
}

func hllAdd(tx *keyspace.Tx, key []byte, maxSparseBytes int64, elements [][]byte) (bool, error) {
	k, err := writeSketch(tx, key)
	if err != nil {
		return false, err
	}
	old := str.Of(&k.Value).Edit(0)
	sketch, changed, err := hll.Add(old, elements, maxSparseBytes)
	if !changed && !k.IsNew() {
		return false, err
	}
	if len(sketch) != len(old) || &sketch[0] != &old[0] {
		setSketch(k, sketch)
	}
	tx.Changed(k, "pfadd")
	tx.Log(effectHLLAdd, key).Int(maxSparseBytes).List(elements)
	return true, err
}

// HLLCount estimates how many distinct elements some HyperLogLogs hold together.
// The count of a single one is cached in its bytes.
func HLLCount(tx *keyspace.Tx, keys [][]byte) (int64, error) {
	if len(keys) > 1 {
		return countUnion(tx, keys)
	}
	sketch, found, err := StringRead(tx, keys[0])
	if !found {
		return 0, err
	}
	count, cached, err := hll.Count(sketch)
	if err == nil && !cached && tx.Admit(len(keys[0])) == nil { // a full disk must not stop a read
		err = hllCache(tx, keys[0], count)
	}
	return count, err
}

func hllCache(tx *keyspace.Tx, key []byte, count int64) error {
	k, err := writeSketch(tx, key)
	if err == nil {
		hll.Cache(str.Of(&k.Value).Edit(0), count)
		tx.Changed(k, "")
		tx.Log(effectHLLCache, key).Int(count)
	}
	return err
}

func countUnion(tx *keyspace.Tx, keys [][]byte) (int64, error) {
	var union hll.Union
	if err := gatherSketches(tx, &union, keys); err != nil {
		return 0, err
	}
	return union.Count(), nil
}

func gatherSketches(tx *keyspace.Tx, union *hll.Union, keys [][]byte) error {
	const sketchSteps = 256
	var pacer pace.Pacer
	for _, key := range keys {
		pacer.Step(sketchSteps)
		sketch, found, err := StringRead(tx, key)
		if found {
			err = union.Add(sketch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// HLLMerge merges HyperLogLogs into the first of them.
func HLLMerge(tx *keyspace.Tx, keys [][]byte) error {
	var union hll.Union
	if err := gatherSketches(tx, &union, keys); err != nil {
		return err
	}
	const sketchBytes = 13 << 10 // the result is logged whole
	if err := tx.Admit(sketchBytes); err != nil {
		return err
	}
	k, err := writeSketch(tx, keys[0])
	if err != nil {
		return err
	}
	merged := union.Merged(str.Of(&k.Value).Bytes(), tx.Settings().HLLSparseMaxBytes)
	setSketch(k, merged)
	tx.Changed(k, "pfadd")
	tx.Log(effectStringSet, k.Name()).Int(k.Deadline()).Bytes(merged)
	tx.Log(effectStringPatch, k.Name()).Uint(0).Bytes(nil) // so that it is raw in replay too
	return nil
}
