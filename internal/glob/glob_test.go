package glob

import (
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"", "", true},
		{"", "a", false},
		{"*", "", true},
		{"org*", "org/7/tags", true},
		{"h?llo", "hello", true},
		{"h?llo", "hllo", false},
		{"h[ae]llo", "hallo", true},
		{"h[^e]llo", "hello", false},
		{"h[z-a]llo", "hmllo", true},
		{`h[\]]llo`, "h]llo", true},
		{"a[bc", "ab", true},
		{"a[]", "a]", false},
		{`a\*`, "a*", true},
		{`a\*`, "ab", false},
		{`a\`, `a\`, true},
		{"*a*b", "xaxaxb", true},
		{"*a*b", "xaxaxbx", false},
		{strings.Repeat("*?", 1000), strings.Repeat("a", 1000), true},
		{strings.Repeat("*?", 1001), strings.Repeat("a", 1001), false},
		{"a**", "a", true},
		{"\xff?", "\xff\x00", true},
		{strings.Repeat("a*", 200) + "b", strings.Repeat("a", 5000), false},
	} {
		if got := Match(c.pattern, []byte(c.text)); got != c.want {
			t.Errorf("Match(%.40q, %.40q) = %v", c.pattern, c.text, got)
		}
	}
}
