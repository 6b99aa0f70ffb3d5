package keyspace

import (
	"math/rand/v2"
	"testing"
)

func TestFewKeysAreTakenForOneOfAMillionTargets(t *testing.T) {
	const probes = 100_000
	r, filter := rand.New(rand.NewPCG(1, 0)), new(targets)
	next := func() address { return address{shard: uint16(r.Uint32N(shardCount)), hash: r.Uint32() | 1} }
	for range 1_000_000 {
		at := next()
		if filter.add(at); !filter.mayHold(at) {
			t.Fatalf("%v was lost", at)
		}
	}
	mistaken := 0
	for range probes {
		if filter.mayHold(next()) {
			mistaken++
		}
	}
	if mistaken > probes/100 {
		t.Errorf("%d of %d were mistaken", mistaken, probes)
	}
}
