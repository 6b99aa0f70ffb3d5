// Package pattern matches Lua 5.1's string patterns.
//
// A pattern compiles to a flat list of steps. Patterns have no alternation, so
// the capture that each parenthesis belongs to is known in advance, and the
// matcher backtracks with a stack of at most one entry a step, never by
// recursion. As in Lua, a malformed part is an error only if a match reaches it.
package pattern

import (
	"errors"
	"strings"
)

// Limits on a pattern.
const (
	MaxCaptures = 32
	MaxBytes    = 1 << 20
)

// ErrCaptureIndex is the error for a reference to a capture that is not there.
var ErrCaptureIndex = errors.New("invalid capture index")

// A Pattern is immutable.
type Pattern struct {
	steps    []step
	captures int
	unclosed bool
	failure  error // of the stepFail that ends steps, if one does
}

type step struct {
	set  *byteSet
	kind stepKind
	a, b byte // a capture's number, or the two delimiters of %b
}

type stepKind uint8

const (
	stepOne      stepKind = iota
	stepOptional          // ?
	stepLongest           // *
	stepShortest          // -
	stepOpen
	stepClose
	stepPosition // ()
	stepRepeat   // %1
	stepBalance  // %b
	stepFrontier // %f
	stepEnd      // $
	stepFail
)

// Compile compiles a pattern from which the caller has taken any leading "^".
// A zero byte ends it.
func Compile(source string) *Pattern {
	c := compiler{Pattern: &Pattern{}}
	c.rest, _, _ = strings.Cut(source, "\x00")
	if len(c.rest) > MaxBytes {
		c.failure = errors.New("pattern too complex")
	}
	for c.rest != "" && c.failure == nil {
		c.failure = c.item()
	}
	if c.failure != nil {
		c.add(step{kind: stepFail})
	}
	c.unclosed = len(c.open) > 0
	return c.Pattern
}

type compiler struct {
	*Pattern
	rest string
	open []byte // captures that wait for their ")"
}

func (c *compiler) add(s step) { c.steps = append(c.steps, s) }

func (c *compiler) accept(prefix string) (ok bool) {
	c.rest, ok = strings.CutPrefix(c.rest, prefix)
	return ok
}

func (c *compiler) item() error {
	switch {
	case c.accept("("):
		return c.openCapture()
	case c.accept(")"):
		last := len(c.open) - 1
		if last < 0 {
			return errors.New("invalid pattern capture")
		}
		c.add(step{kind: stepClose, a: c.open[last]})
		c.open = c.open[:last]
	case c.rest == "$":
		c.add(step{kind: stepEnd})
		c.rest = ""
	case c.accept("%b"):
		if len(c.rest) < 2 {
			return errors.New("unbalanced pattern")
		}
		c.add(step{kind: stepBalance, a: c.rest[0], b: c.rest[1]})
		c.rest = c.rest[2:]
	case c.accept("%f"):
		return c.frontier()
	case len(c.rest) >= 2 && c.rest[0] == '%' && c.rest[1]-'0' < 10:
		capture := c.rest[1] - '1'
		if int(capture) >= c.captures || strings.IndexByte(string(c.open), capture) >= 0 {
			return ErrCaptureIndex
		}
		c.add(step{kind: stepRepeat, a: capture})
		c.rest = c.rest[2:]
	default:
		return c.repetition()
	}
	return nil
}

func (c *compiler) openCapture() error {
	if c.captures == MaxCaptures {
		return errors.New("too many captures")
	}
	s := step{kind: stepPosition, a: byte(c.captures)}
	if c.captures++; !c.accept(")") {
		s.kind = stepOpen
		c.open = append(c.open, s.a)
	}
	c.add(s)
	return nil
}

func (c *compiler) frontier() error {
	if !c.accept("[") {
		return errors.New("missing '[' after '%f' in pattern")
	}
	set, err := c.bracket()
	if err == nil {
		c.add(step{kind: stepFrontier, set: set})
	}
	return err
}

// repetition compiles a class and the quantifier after it.
func (c *compiler) repetition() error {
	set, err := c.class()
	if err != nil {
		return err
	}
	kind := stepOne
	switch {
	case c.accept("?"):
		kind = stepOptional
	case c.accept("*"):
		kind = stepLongest
	case c.accept("-"):
		kind = stepShortest
	case c.accept("+"):
		c.add(step{kind: stepOne, set: set})
		kind = stepLongest
	}
	c.add(step{kind: kind, set: set})
	return nil
}

func (c *compiler) class() (*byteSet, error) {
	sets := &literals
	switch {
	case c.accept("."):
		return &anyByte, nil
	case c.accept("["):
		return c.bracket()
	case c.rest == "%":
		return nil, errors.New("malformed pattern (ends with '%')")
	case c.accept("%"):
		sets = &escapes
	}
	set := &sets[c.rest[0]]
	c.rest = c.rest[1:]
	return set, nil
}

// bracket compiles what follows a "[". A "]" that comes first is a member.
func (c *compiler) bracket() (*byteSet, error) {
	negated := c.accept("^")
	end := 0
	for ; end < len(c.rest) && (end == 0 || c.rest[end] != ']'); end++ {
		if c.rest[end] == '%' {
			end++
		}
	}
	if end >= len(c.rest) {
		return nil, errors.New("malformed pattern (missing ']')")
	}
	set := new(byteSet)
	for i := 0; i < end; i++ {
		switch {
		case c.rest[i] == '%':
			i++
			set.include(&escapes[c.rest[i]])
		case c.rest[i+1] == '-' && i+2 < end:
			set.addRange(c.rest[i], c.rest[i+2])
			i += 2
		default:
			set.include(&literals[c.rest[i]])
		}
	}
	c.rest = c.rest[end+1:]
	if negated {
		*set = set.complement()
	}
	return set, nil
}
