package str

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A Match is a stretch that two strings share, at offset A in one and B in the other.
type Match struct{ A, B, Length int }

// CommonTableBytes is the memory that LongestCommon needs for strings of these lengths.
func CommonTableBytes(a, b int64) int64 { return min(a+1, 1<<30) * min(b+1, 1<<30) * 4 }

// LongestCommon returns a longest common subsequence of a and b, and the stretches
// that make it up, last first.
func LongestCommon(a, b []byte) (common []byte, matches []Match) {
	// lengths[i*width+j] is the answer's length for a[:i] and b[:j].
	width := len(b) + 1
	lengths := make([]uint32, (len(a)+1)*width)
	var pacer pace.Pacer
	for i, x := range a {
		above, row := lengths[i*width:][:width], lengths[(i+1)*width:][:width]
		for j, y := range b {
			if row[j+1] = max(above[j+1], row[j]); x == y {
				row[j+1] = above[j] + 1
			}
		}
		pacer.Step(width)
	}
	for i, j := len(a), len(b); i > 0 && j > 0; {
		switch {
		case a[i-1] == b[j-1]:
			if n := len(matches); n == 0 || matches[n-1].A != i || matches[n-1].B != j {
				matches = append(matches, Match{})
			}
			i, j = i-1, j-1
			last := &matches[len(matches)-1]
			*last = Match{i, j, last.Length + 1}
			common = append(common, a[i])
		case lengths[(i-1)*width+j] > lengths[i*width+j-1]:
			i--
		default:
			j--
		}
	}
	slices.Reverse(common)
	return common, matches
}
