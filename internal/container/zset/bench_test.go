package zset

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/sheafdb/sheaf/internal/container/value"
)

func BenchmarkPopLowest(b *testing.B) {
	var v value.Value
	build := NewBuilder(&v, defaults)
	for i := range b.N {
		build.Append(strconv.AppendInt([]byte("user:"), int64(i), 10), float64(i)+rand.Float64())
	}
	build.Finish()
	b.ResetTimer()
	for range b.N {
		Of(&v).RemoveRange(0, 1)
	}
}

// benchmarkMove gives members new scores, which searches and edits runs.
func benchmarkMove(b *testing.B, size int) {
	z, members := Of(new(value.Value)), make([][]byte, size)
	for i := range members {
		members[i] = strconv.AppendInt([]byte("user:"), 10_000_000+rand.Int64N(90_000_000), 10)
		z.Add(members[i], float64(rand.IntN(1e6)), defaults)
	}
	for b.Loop() {
		z.Add(members[rand.IntN(size)], float64(rand.IntN(1e6)), defaults)
	}
}

func BenchmarkMovePacked(b *testing.B) { benchmarkMove(b, 50) }

func BenchmarkMoveLarge(b *testing.B) { benchmarkMove(b, 100_000) }
