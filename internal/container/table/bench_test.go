package table

import (
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"testing"
)

// numbered makes key the i-th of a series of 24-byte keys, at almost no cost.
func numbered(key *[24]byte, i int) []byte {
	binary.LittleEndian.PutUint64(key[:], uint64(i))
	return key[:]
}

func series(from, to int) *Table {
	var (
		t   Table
		key [24]byte
	)
	for i := from; i < to; i++ {
		t.Add(numbered(&key, i))
	}
	return &t
}

const million = 1_000_000

func BenchmarkAddMillion(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		b.ReportMetric(float64(series(0, million).SizeBytes())/million, "B/member")
	}
}

func BenchmarkLoadMillion(b *testing.B) {
	var key [24]byte
	for b.Loop() {
		var loader Loader
		for i := range million {
			loader.Add(numbered(&key, i), nil)
		}
		loader.Table()
	}
}

func BenchmarkContains(b *testing.B) {
	var key [24]byte
	t := series(0, million)
	for b.Loop() {
		t.Contains(numbered(&key, rand.IntN(million)))
	}
}

func BenchmarkAlgebra(b *testing.B) {
	x, y := series(0, 100_000), series(50_000, 150_000)
	for name, operation := range map[string]func(a, b *Table) *Table{
		"Intersect": Intersect, "Union": Union, "Difference": Difference,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				operation(x, y)
			}
		})
	}
}

func BenchmarkIntersectUnequal(b *testing.B) {
	huge := series(0, million)
	for _, size := range []int{1000, 400_000} {
		small := series(million-size/2, million+size/2)
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			for b.Loop() {
				Intersect(small, huge)
			}
		})
	}
}
