package numbers

import "encoding/binary"

// These are the kernels in plain Go. They serve on every processor, finish what
// the vector kernels leave over, and are the twins that those are tested against.

// overrunCount is how far past its result a kernel may scribble on its output.
const overrunCount = 8

// unpackScalar fills out from offsets of the given width.
func unpackScalar(out []uint64, data []byte, base uint64, width int) {
	mask := maskOf(width)
	for i := range out {
		out[i] = base + binary.LittleEndian.Uint64(data[i*width:])&mask
	}
}

// packScalar is the inverse of unpackScalar.
func packScalar(data []byte, sorted []uint64, base uint64, width int) {
	for i, n := range sorted {
		binary.LittleEndian.PutUint64(data[i*width:], n-base)
	}
}

// countLessScalar returns how many of count ascending offsets are less than target.
func countLessScalar(data []byte, count int, target uint64, width int) (rank int) {
	mask := maskOf(width)
	for size := count + 1; size > 1; {
		half := size >> 1
		rank += half & -bit(binary.LittleEndian.Uint64(data[(rank+half-1)*width:])&mask < target)
		size -= half
	}
	return rank
}

// filterScalar writes the numbers of a that b holds, or those that it lacks, and
// returns how many. Like uniteScalar it doesn't branch on the numbers, since half
// of such branches would be mispredicted.
func filterScalar(out, a, b []uint64, held bool) int {
	i, j, n := 0, 0, 0
	if held {
		for i < len(a) && j < len(b) {
			x, y := a[i], b[j]
			out[n] = x
			n, i, j = n+bit(x == y), i+bit(x <= y), j+bit(y <= x)
		}
		return n
	}
	for i < len(a) && j < len(b) {
		x, y := a[i], b[j]
		out[n] = x
		n, i, j = n+bit(x < y), i+bit(x <= y), j+bit(y <= x)
	}
	return n + copy(out[n:], a[i:])
}

// uniteScalar writes the numbers of a and b, each once, and returns how many.
func uniteScalar(out, a, b []uint64) int {
	i, j, n := 0, 0, 0
	for i < len(a) && j < len(b) {
		x, y := a[i], b[j]
		out[n] = min(x, y)
		n, i, j = n+1, i+bit(x <= y), j+bit(y <= x)
	}
	n += copy(out[n:], a[i:])
	return n + copy(out[n:], b[j:])
}
