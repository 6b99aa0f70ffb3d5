package set

import (
	"strconv"
	"strings"
	"testing"
)

func TestSplitStopsAtEveryOtherByte(t *testing.T) {
	const digits = "9182736450918273645"
	for b := range 256 {
		for n := 1; n <= len(digits) && (b < '0' || b > '9'); n++ {
			prefix := strings.Repeat("7", 9) + string([]byte{byte(b)})
			want, _ := strconv.ParseUint(digits[:n], 10, 64)
			if m, ok := split([]byte(prefix + digits[:n])); !ok || string(m.prefix) != prefix || m.number != want {
				t.Fatalf("%q split into %q and %d", prefix+digits[:n], m.prefix, m.number)
			}
		}
	}
}
