// Package syntax reads the notation in which a row of the command table shows its
// arguments, so that COMMAND DOCS can describe them with no second description to keep true.
//
//	word        a value, whose type follows from the word
//	WORD        a keyword; so is anything without letters
//	[a b]       optional
//	<a b>       a group
//	[a b ...]   any number of times; after a b, it makes that at least once
//	a|b         a choice
//
// Within brackets a bar parts whole alternatives, as in [EX seconds|KEEPTTL]. It joins just
// its two neighbours outside them, and after a keyword that does not open its
// alternative, as in [AGGREGATE SUM|MIN].
package syntax

import (
	"fmt"
	"slices"
	"strings"
)

// A Type is what an argument is, by the name that COMMAND DOCS gives it.
type Type string

// The types.
const (
	String   Type = "string"
	Key      Type = "key"
	Pattern  Type = "pattern"
	Integer  Type = "integer"
	Double   Type = "double"
	UnixTime Type = "unix-time"
	Keyword  Type = "pure-token"
	Choice   Type = "oneof"
	Block    Type = "block"
)

// typeOf types the words that mean the same wherever they stand. Any other is a String.
func typeOf(word string) Type {
	switch word {
	case "key", "source", "destination", "newkey", "deadkey", "streamkey", "idset":
		return Key
	case "pattern":
		return Pattern
	case "n", "count", "index", "offset", "length", "limit", "maxlen", "rank", "tries", "cursor", "bits", "decrement",
		"seconds", "ms", "numkeys", "numlocal", "numreplicas", "replicas", "port":
		return Integer
	case "score", "weight", "timeout", "longitude", "latitude", "lon", "lat", "radius", "width", "height":
		return Double
	case "unix-seconds", "unix-ms":
		return UnixTime
	}
	if strings.HasSuffix(word, "-ms") {
		return Integer
	}
	return String
}

// An Argument is a value, a keyword, or several of those.
type Argument struct {
	Name string
	Type Type
	// Token is the keyword itself, or else the one that comes first.
	Token    string
	Optional bool
	// Multiple says that it may be repeated, and MultipleToken that its Token is too.
	Multiple, MultipleToken bool
	// Parts are those of a Choice or a Block.
	Parts []Argument
}

// Parse reads a row's syntax.
func Parse(text string) ([]Argument, error) {
	spaced := strings.NewReplacer("[", " [ ", "]", " ] ", "<", " < ", ">", " > ", "|", " | ").Replace(text)
	p := parser{words: strings.Fields(spaced)}
	arguments := p.sequence(false)
	if p.broken || len(p.words) > 0 {
		return nil, fmt.Errorf("cannot read the syntax %q", text)
	}
	return arguments, nil
}

type parser struct {
	words  []string // that are left
	broken bool
}

func (p *parser) take(word string) bool {
	found := len(p.words) > 0 && p.words[0] == word
	if found {
		p.words = p.words[1:]
	}
	return found
}

func (p *parser) atTerm() bool {
	return len(p.words) > 0 && !slices.Contains([]string{"]", ">", "|", "..."}, p.words[0])
}

func (p *parser) sequence(inBrackets bool) (all []Argument) {
	for p.atTerm() {
		choices := []Argument{p.term()}
		for (!inBrackets || len(all) > 0 && choices[0].Type == Keyword) && p.take("|") {
			choices = append(choices, p.term())
		}
		all = foldRepeat(all, join(Choice, choices))
	}
	return attachTokens(all)
}

func (p *parser) term() Argument {
	switch {
	case p.take("["):
		a := p.group("]")
		a.Optional = true
		return a
	case p.take("<"):
		return p.group(">")
	case !p.atTerm():
		p.broken = true
		return Argument{}
	}
	word := p.words[0]
	p.words = p.words[1:]
	if word == strings.ToUpper(word) {
		return Argument{Name: strings.ToLower(word), Type: Keyword, Token: word}
	}
	return Argument{Name: word, Type: typeOf(word)}
}

func (p *parser) group(closing string) Argument {
	var choices []Argument
	for more := true; more; more = p.take("|") {
		parts := p.sequence(true)
		if len(parts) == 0 {
			p.broken = true
			return Argument{}
		}
		choices = append(choices, join(Block, parts))
	}
	a := join(Choice, choices)
	if p.take("...") {
		a.Multiple, a.MultipleToken = true, a.Token != ""
	}
	p.broken = p.broken || !p.take(closing)
	return a
}

// join makes one argument of several.
func join(t Type, parts []Argument) Argument {
	if len(parts) == 1 {
		return parts[0]
	}
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = part.Name
	}
	return Argument{Name: strings.Join(names, map[Type]string{Choice: "-or-", Block: "-"}[t]), Type: t, Parts: parts}
}

// foldRepeat appends next to all, unless it only says that their last may be repeated.
func foldRepeat(all []Argument, next Argument) []Argument {
	repeated := []Argument{next}
	if next.Type == Block {
		repeated = next.Parts
	}
	from := len(all) - len(repeated)
	same := func(a, b Argument) bool { return a.Name == b.Name && a.Token == b.Token && !a.Optional }
	if next.Optional && next.Multiple && from >= 0 && slices.EqualFunc(all[from:], repeated, same) {
		all, next.Optional = all[:from], false
	}
	return append(all, next)
}

// attachTokens makes each keyword the token of the value or the choice that must follow it.
func attachTokens(all []Argument) (attached []Argument) {
	for _, a := range all {
		if last := len(attached) - 1; last >= 0 && attached[last].Type == Keyword && !attached[last].Optional && a.Token == "" && !a.Optional {
			a.Token, attached = attached[last].Token, attached[:last]
		}
		attached = append(attached, a)
	}
	return attached
}
