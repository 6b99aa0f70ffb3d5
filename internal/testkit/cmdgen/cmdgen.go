// Package cmdgen makes random commands, good and bad, for the tests that compare
// Sheaf with a real Redis and with itself after a crash. Each family has a file
// of templates, which New lists.
package cmdgen

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// A Template makes one sort of command.
type Template struct {
	// Weight is how often, relative to others; 0 counts as 1.
	Weight int
	Make   func(r *Rand) []string
	Traits Traits
}

// Traits say what a test may expect of a command.
type Traits uint8

// The traits.
const (
	// Unordered replies may have their elements in any order.
	Unordered Traits = 1 << iota
	// UnorderedPairs replies are a map, whose pairs may come in any order.
	UnorderedPairs
	// Unpredictable commands depend on chance or the clock, so two servers differ.
	Unpredictable
	// SheafOnly commands are extensions.
	SheafOnly
	// Timed replies may hold the Unix time in milliseconds, and are otherwise predictable.
	Timed
)

// Rand is a seeded source of commands and of their parts.
type Rand struct {
	*rand.Rand
	templates []Template // each as often as its weight
}

// New returns the source for a seed.
func New(seed uint64) *Rand {
	r := &Rand{Rand: rand.New(rand.NewPCG(seed, 0))}
	for _, t := range slices.Concat(
		bitmapTemplates(), geoTemplates(), hashTemplates(), hllTemplates(), keyTemplates(), listTemplates(),
		scriptTemplates(), setTemplates(), sortTemplates(), streamTemplates(), stringTemplates(), zsetTemplates(),
	) {
		r.templates = append(r.templates, slices.Repeat([]Template{t}, max(t.Weight, 1))...)
	}
	return r
}

// Next returns a command that has none of the unwanted traits.
func (r *Rand) Next(unwanted Traits) ([]string, Traits) {
	for {
		if t := r.templates[r.IntN(len(r.templates))]; t.Traits&unwanted == 0 {
			return t.Make(r), t.Traits
		}
	}
}

// KeyFamilies are the prefixes of keys, each mostly used for one type.
var KeyFamilies = []string{"string", "list", "set", "hash", "zset", "stream", "hll"}

// KeysPerFamily is how many keys have each prefix.
const KeysPerFamily = 4

// Key returns one of a family's keys or, now and then, another family's.
func (r *Rand) Key(family string) string {
	if r.IntN(30) == 0 {
		return r.AnyKey()
	}
	return family + strconv.Itoa(r.IntN(KeysPerFamily))
}

// AnyKey returns a key of any family.
func (r *Rand) AnyKey() string { return r.Pick(KeyFamilies...) + strconv.Itoa(r.IntN(KeysPerFamily)) }

// Pick returns one of the choices.
func (r *Rand) Pick(choices ...string) string { return choices[r.IntN(len(choices))] }

// Maybe returns the words half of the time.
func (r *Rand) Maybe(words ...string) []string {
	if r.IntN(2) == 0 {
		return nil
	}
	return words
}

// Many returns from one to most results of one.
func (r *Rand) Many(most int, one func() string) []string {
	words := make([]string, 1+r.IntN(most))
	for i := range words {
		words[i] = one()
	}
	return words
}

// Counted returns a keyword, the number of groups of width words, and the words.
func (r *Rand) Counted(keyword string, width int, words []string) []string {
	return Words(keyword, strconv.Itoa(len(words)/width), words)
}

// Mangle now and then drops or repeats one of the words.
func (r *Rand) Mangle(words []string) []string {
	if len(words) == 0 || r.IntN(8) != 0 {
		return words
	}
	i := r.IntN(len(words))
	if r.IntN(2) == 0 {
		return Words(words[:i], words[i+1:])
	}
	return Words(words[:i+1], words[i:])
}

// Between returns an integer from low to high.
func (r *Rand) Between(low, high int) string { return strconv.Itoa(low + r.IntN(high-low+1)) }

// Integer is mostly Between, but also gives the ends of int64 and what is no integer.
func (r *Rand) Integer(low, high int) string {
	if r.IntN(15) == 0 {
		return r.Pick("9223372036854775807", "-9223372036854775808", "9223372036854775808", "", "x", "1.5", "01", "+1", "-0")
	}
	return r.Between(low, high)
}

// Element returns a value of some shape, from few enough that they repeat.
func (r *Rand) Element() string {
	switch n := r.Between(0, 20); r.IntN(12) {
	case 0, 1, 2:
		return n
	case 3, 4, 5:
		return "user:" + n
	case 6:
		return r.Pick("", "-1", "007", "a b", "\x00\xff\r\n", "9223372036854775807")
	case 7:
		return strings.Repeat(n, 10*r.IntN(12))
	default:
		return "e" + n + "x"
	}
}

// Words joins strings and slices of strings into a command.
func Words(parts ...any) (words []string) {
	for _, part := range parts {
		if word, ok := part.(string); ok {
			words = append(words, word)
		} else {
			words = append(words, part.([]string)...)
		}
	}
	return words
}
