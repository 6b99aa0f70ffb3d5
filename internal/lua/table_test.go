package lua

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestTableAgreesWithMap(t *testing.T) {
	for seed := range uint64(60) {
		random, s := rand.New(rand.NewPCG(seed, 0)), New(1<<30)
		table, model := s.NewTable(random.IntN(4), random.IntN(12)), map[string]float64{}
		name := func(key Value) string { return key.Type().String() + key.String() }
		span, head := 4<<(seed%8), 1
		for step := range 3000 {
			key, value := Int(random.IntN(span)), Int(step)
			switch random.IntN(8) {
			case 0:
				key = String(strconv.Itoa(random.IntN(span)))
			case 1:
				key = Number(key.Float() / 2)
			case 2, 3:
				key = Int(table.Len() + 1)
			case 4:
				key, value = Int(table.Len()), Nil
			case 5:
				key, value, head = Int(head), Nil, head%span+1
			case 6:
				value = Nil
			}
			s.RawSet(table, key, value)
			if model[name(key)] = value.Float(); value.IsNil() {
				delete(model, name(key))
			}
			if got := table.Get(key); !identical(got, value) {
				t.Fatalf("seed %d: [%v] is %v, want %v", seed, key, got, value)
			}
			if n := table.Len(); n > 0 && table.At(n).IsNil() || !table.At(n+1).IsNil() {
				t.Fatalf("seed %d: %d is no border", seed, n)
			}
		}

		// Walk as next does, deleting along the way.
		seen := map[string]float64{}
		for key := Nil; ; {
			cursor, ok := table.cursorAfter(key)
			if !ok {
				t.Fatalf("seed %d: lost the place of %v", seed, key)
			}
			var value Value
			if key, value, _ = table.advance(cursor); key.IsNil() {
				break
			}
			seen[name(key)] += value.Float()
			s.RawSet(table, key, Nil)
		}
		if !maps.Equal(seen, model) {
			t.Fatalf("seed %d: walked %v, want %v", seed, seen, model)
		}
	}
}

func TestTableUsedAsQueueStaysSmall(t *testing.T) {
	s := New(1 << 30)
	queue := s.NewTable(0, 0)
	for i := 1; i <= 100_000; i++ {
		s.SetAt(queue, i, True)
		s.SetAt(queue, i-10, Nil)
	}
	if room := cap(queue.array) + cap(queue.entries); room > 200 {
		t.Errorf("a queue of 10 has room for %d", room)
	}
}
