package pattern

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A patience stops a search after so many polls.
type patience int

func (p *patience) Poll() {
	if *p--; *p < 0 {
		panic(p)
	}
}

func TestAgreesWithRegexp(t *testing.T) {
	classes := [][2]string{{"a", "a"}, {"b", "b"}, {".", "."}, {"%d", `\d`}, {"[^a]", "[^a]"}, {"[a-b%s]", `[a-b\s]`}}
	quantifiers := [][2]string{{"", ""}, {"*", "*"}, {"+", "+"}, {"-", "*?"}, {"?", "?"}}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var lua, re, subject string
		for range 1 + random.IntN(4) {
			class, quantifier := classes[random.IntN(len(classes))], quantifiers[random.IntN(len(quantifiers))]
			lua, re = lua+"("+class[0]+quantifier[0]+")", re+"("+class[1]+quantifier[1]+")"
		}
		if random.IntN(3) == 0 {
			lua, re = lua+"$", re+"$"
		}
		for range random.IntN(10) {
			subject += string("aab1 "[random.IntN(5)])
		}
		var m Match
		var got []int
		if found, _ := Compile(lua).Find(&m, subject, 0, false, new(patience(1e6))); found {
			for _, span := range append([]Span{m.Span}, m.Captures[:m.Count]...) {
				got = append(got, span.Start, span.End)
			}
		}
		if want := regexp.MustCompile(re).FindStringSubmatchIndex(subject); !slices.Equal(got, want) {
			t.Fatalf("%q in %q: got %v, want %v", lua, subject, got, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	for _, source := range []string{"(a*(.)%w(%s*))", "%b()", "%f[%w]%w+", "()(a)%2$", "[]-a", "[^%]]-", "a)", "(%1)", strings.Repeat("(", 40)} {
		f.Add(source, "aa (b) c")
	}
	f.Fuzz(func(t *testing.T, source, subject string) {
		limit := new(patience(1e5))
		defer func() {
			if stopped := recover(); stopped != nil && stopped != limit {
				panic(stopped)
			}
		}()
		var m Match
		if found, _ := Compile(source).Find(&m, subject, 0, false, limit); !found || m.Err() != nil {
			return
		}
		for _, c := range append(m.Captures[:m.Count:m.Count], m.Span) {
			if c.Start < m.Start || c.End > min(m.End, len(subject)) || !c.IsPosition() && c.End < c.Start {
				t.Fatalf("the capture %v lies outside the match %v", c, m.Span)
			}
		}
	})
}
