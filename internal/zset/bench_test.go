package zset

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/sheafdb/sheaf/internal/value"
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
