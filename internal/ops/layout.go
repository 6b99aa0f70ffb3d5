package ops

import (
	"slices"
	"strconv"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// Layout says how a key's value is really held.
func Layout(k *keyspace.Key) []value.Fact {
	t := TypeOf(k.Kind())
	facts, length := t.Layout(&k.Value), t.Len(&k.Value)
	facts = append([]value.Fact{{Name: "type", Value: k.Kind().String()}}, facts...)
	// What is true of the whole key replaces the container's own account of it.
	whole := []value.Fact{
		{Name: "elements", Value: length},
		{Name: "bytes", Value: k.SizeBytes()},
		{Name: "bytes-per-element", Value: strconv.FormatFloat(float64(k.SizeBytes())/float64(max(length, 1)), 'f', 2, 64)},
	}
	for _, fact := range whole {
		facts = append(slices.DeleteFunc(facts, func(f value.Fact) bool { return f.Name == fact.Name }), fact)
	}
	return facts
}
