//go:build !amd64 || purego

package numbers

func unpack(out []uint64, data []byte, base uint64, width int) { unpackScalar(out, data, base, width) }

func pack(data []byte, sorted []uint64, base uint64, width int) {
	packScalar(data, sorted, base, width)
}

func filter(out, a, b []uint64, held bool) int { return filterScalar(out, a, b, held) }

func unite(out, a, b []uint64) int { return uniteScalar(out, a, b) }

func countLess(data []byte, count int, target uint64, width int) int {
	return countLessScalar(data, count, target, width)
}
