// Package settest has the members, the model and the checks that tests of sets share.
package settest

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/container/set"
)

// A Model is the obvious set.
type Model map[string]bool

// Shapes each turn an index into a member. They are the kinds that people store, and
// those at the edges of what reads as a number.
var Shapes = []func(i int) string{
	func(i int) string { return fmt.Sprint(i - 300) },
	func(i int) string { return fmt.Sprint("user:", i*7919) },
	func(i int) string { return fmt.Sprintf("post:%04d", i) },
	func(i int) string { return fmt.Sprint(1<<60 + uint64(i)<<22) },
	func(i int) string { return fmt.Sprint(uint64(i) * 0x9e3779b97f4a7c15) },
	func(i int) string { return fmt.Sprint("2024", 1e18+i) },
	func(i int) string { return fmt.Sprintf("tenant%d:%d", i%70, i/70) },
	func(i int) string {
		return fmt.Sprintf("%08x-1b2c-4d3e-8f90-%012x", uint32(i)*2654435761, i*40503)
	},
	func(i int) string { return fmt.Sprint(i, "th") },
	func(i int) string {
		odd := []string{"", "-", "-0", "00", "+1", "1 ", "\x00\xff7", "9223372036854775807", "9223372036854775808",
			"-9223372036854775808", "-9223372036854775809", "00000000000000000000", strings.Repeat("long", 50),
			"\xff", "\xff\xff", "\xf5short", "\xfd12345678", "1122334455667788", "\xff" + strings.Repeat("long", 50)}
		return odd[i%len(odd)]
	},
	func(i int) string { return fmt.Sprintf("sha:%x", sha256.Sum256(fmt.Append(nil, i))) },
	func(i int) string { return fmt.Sprintf("%016X", uint64(i)*0x9e3779b97f4a7c15) },
}

// universe is how many members of each shape the tests draw from.
const universe = 1500

// AnyMember returns a member that Mixed might have used.
func AnyMember(random *rand.Rand) string {
	return Shapes[random.IntN(len(Shapes))](random.IntN(universe))
}

// SetOf returns a new set of the members.
func SetOf(members ...string) set.Set {
	s := set.New()
	for _, member := range members {
		s.Add(set.DefaultLimits, []byte(member))
	}
	return s
}

// Mixed returns a set of a few shapes in unequal amounts, so that two such sets are
// likely to hold some members in different ways.
func Mixed(random *rand.Rand) (set.Set, Model) {
	s, model := set.New(), Model{}
	for range random.IntN(7) {
		shape := Shapes[random.IntN(len(Shapes))]
		for range []int{3, 12, 100, 1200}[random.IntN(4)] {
			member := shape(random.IntN(universe))
			s.Add(set.DefaultLimits, []byte(member))
			model[member] = true
		}
	}
	return s, model
}

// Expect fails the test unless s is sound and has the model's members.
func Expect(t testing.TB, s set.Set, want Model) {
	t.Helper()
	if err := s.Check(); err != nil {
		t.Fatal(err)
	}
	count := 0
	for member := range s.All {
		if count++; !want[string(member)] {
			t.Fatalf("the set has %q", member)
		}
	}
	if count != len(want) || s.Len() != int64(count) {
		t.Fatalf("the set yields %d members and claims %d, want %d", count, s.Len(), len(want))
	}
	for member := range want {
		if !s.Contains([]byte(member)) {
			t.Fatalf("the set lacks %q", member)
		}
	}
}

// ExpectUniform fails the test unless the counts pass a chi-square test for equal
// chances among size members. A fair draw fails once in a billion times.
func ExpectUniform(t testing.TB, counts map[string]int, size int) {
	t.Helper()
	if len(counts) != size {
		t.Fatalf("%d of %d members were drawn", len(counts), size)
	}
	var expected, chiSquare float64
	for _, count := range counts {
		expected += float64(count) / float64(size)
	}
	for _, count := range counts {
		chiSquare += math.Pow(float64(count)-expected, 2) / expected
	}
	// Six standard deviations, in Wilson and Hilferty's approximation.
	freedom := float64(size - 1)
	variance := 2 / (9 * freedom)
	if most := freedom * math.Pow(1-variance+6*math.Sqrt(variance), 3); chiSquare > most {
		t.Errorf("chi-square is %.0f for %d members, want at most %.0f", chiSquare, size, most)
	}
}
