//go:build !purego

package numbers

import "github.com/klauspost/cpuid/v2"

//go:generate go run -C gen . -out ../avx2_amd64.s -stubs ../avx2_amd64.go -pkg numbers

// Each function here checks the bounds that its vector kernel trusts, gives the
// kernel all the whole vectors, and leaves the rest to the scalar twin.

var hasAVX2 = cpuid.CPU.Supports(cpuid.AVX2, cpuid.POPCNT)

func unpack(out []uint64, data []byte, base uint64, width int) {
	whole := 0
	if hasAVX2 {
		whole = len(out) &^ 3
		unpackAVX2(out[:whole], data[:whole*width+slackBytes], base, width)
	}
	unpackScalar(out[whole:], data[whole*width:], base, width)
}

func pack(data []byte, sorted []uint64, base uint64, width int) {
	whole := 0
	if hasAVX2 {
		whole = len(sorted) &^ 3
		packAVX2(data[:whole*width+slackBytes], sorted[:whole], base, width)
	}
	packScalar(data[whole*width:], sorted[whole:], base, width)
}

func countLess(data []byte, count int, target uint64, width int) int {
	if !hasAVX2 || count < 16 || count > 2*reachCount || width == 8 {
		return countLessScalar(data, count, target, width)
	}
	whole := count &^ 3
	less := countLessAVX2(data[:whole*width+slackBytes], whole, target, width)
	if less < whole {
		return less
	}
	return whole + countLessScalar(data[whole*width:], count-whole, target, width)
}

func filter(out, a, b []uint64, held bool) int {
	if !hasAVX2 || len(a) < 8 || len(b) < 8 {
		return filterScalar(out, a, b, held)
	}
	n, i, j := filterAVX2(out[:len(a)+overrunCount], a, b, uint64(0xff*bit(!held)))
	// The kernel forgets what it matched in its last, unfinished vector of a.
	for i < len(a) && j > 0 && b[j-1] >= a[i] {
		j--
	}
	return n + filterScalar(out[n:], a[i:], b[j:], held)
}

func unite(out, a, b []uint64) int {
	if !hasAVX2 || len(a) < 8 || len(b) < 8 || !sameSign(min(a[0], b[0]), max(a[len(a)-1], b[len(b)-1])) {
		return uniteScalar(out, a, b)
	}
	n, i, j := uniteAVX2(out[:len(a)+len(b)+overrunCount], a, b, min(a[0], b[0])-1)
	// The kernel takes from a first, so it may stop between a number and its like in b.
	if j < len(b) && b[j] == out[n-1] {
		j++
	}
	return n + uniteScalar(out[n:], a[i:], b[j:])
}

// sameSign reports whether AVX2, which compares only signed numbers, orders
// everything from low to high rightly.
func sameSign(low, high uint64) bool { return (low^high)>>63 == 0 }
