package pattern

import (
	"errors"
	"strings"
)

// A Span is the bytes from Start up to End.
type Span struct{ Start, End int }

// IsPosition reports whether the span is that of "()", which has only a Start.
func (s Span) IsPosition() bool { return s.End < 0 }

// A Match is where a pattern matched. It can be reused for another search.
type Match struct {
	Span
	Count    int // of Captures
	Captures [MaxCaptures]Span
	unclosed bool
}

// Err returns an error if the captures are not fit to be used.
func (m *Match) Err() error {
	if m.unclosed {
		return errors.New("unfinished capture")
	}
	return nil
}

// A Poller is asked often whether a search may go on. It stops one by panicking.
type Poller interface{ Poll() }

// Find looks for the first match that starts at from, or after it unless anchored.
func (p *Pattern) Find(m *Match, subject string, from int, anchored bool, poller Poller) (bool, error) {
	var first *byteSet
	for _, s := range p.steps {
		if s.kind == stepOne && !anchored {
			first = s.set
		}
		if s.kind != stepOpen && s.kind != stepPosition {
			break
		}
	}
	choices := make([]choice, 0, 8)
	for start := from; start <= len(subject); start++ {
		if first != nil && (start == len(subject) || !first.has(subject[start])) {
			continue
		}
		poller.Poll()
		switch end := p.matchAt(m, subject, start, choices, poller); {
		case end == reachedFailure:
			return false, p.failure
		case end != noMatch:
			m.Span, m.Count, m.unclosed = Span{start, end}, p.captures, p.unclosed
			return true, nil
		case anchored:
			return false, nil
		}
	}
	return false, nil
}

const (
	noMatch        = -1
	reachedFailure = -2
)

// A choice is a repetition that could have ended elsewhere than at.
type choice struct {
	step, start, at int
}

// matchAt returns where a match that starts at a position ends.
func (p *Pattern) matchAt(m *Match, subject string, at int, choices []choice, poller Poller) int {
	for i := 0; i < len(p.steps); i++ {
		switch s := &p.steps[i]; s.kind {
		case stepOne:
			if at < len(subject) && s.set.has(subject[at]) {
				at++
				continue
			}
		case stepOptional, stepLongest:
			start, limit := at, len(subject)
			if s.kind == stepOptional {
				limit = min(limit, at+1)
			}
			for at < limit && s.set.has(subject[at]) {
				at++
			}
			if at > start {
				choices = append(choices, choice{i, start, at})
			}
			continue
		case stepShortest:
			choices = append(choices, choice{i, at, at})
			continue
		case stepFail:
			return reachedFailure
		default:
			if at = s.special(m, subject, at); at != noMatch {
				continue
			}
		}
		poller.Poll()
		if choices = p.backtrack(choices, subject); len(choices) == 0 {
			return noMatch
		}
		i, at = choices[len(choices)-1].step, choices[len(choices)-1].at
	}
	return at
}

// backtrack moves the newest choice that has another ending, and drops those after it.
func (p *Pattern) backtrack(choices []choice, subject string) []choice {
	for ; len(choices) > 0; choices = choices[:len(choices)-1] {
		c := &choices[len(choices)-1]
		if s := &p.steps[c.step]; s.kind != stepShortest && c.at > c.start {
			c.at--
			break
		} else if s.kind == stepShortest && c.at < len(subject) && s.set.has(subject[c.at]) {
			c.at++
			break
		}
	}
	return choices
}

// special runs a step that leaves no choice, and returns the position after it.
func (s *step) special(m *Match, subject string, at int) int {
	holds := true
	switch s.kind {
	case stepOpen:
		m.Captures[s.a].Start = at
	case stepClose:
		m.Captures[s.a].End = at
	case stepPosition:
		m.Captures[s.a] = Span{at, -1}
	case stepEnd:
		holds = at == len(subject)
	case stepFrontier:
		holds = !s.set.has(byteAt(subject, at-1)) && s.set.has(byteAt(subject, at))
	case stepRepeat:
		c := m.Captures[s.a]
		holds = !c.IsPosition() && strings.HasPrefix(subject[at:], subject[c.Start:c.End])
		at += c.End - c.Start
	case stepBalance:
		return balance(subject, at, s.a, s.b)
	}
	if !holds {
		return noMatch
	}
	return at
}

func byteAt(subject string, i int) byte {
	if uint(i) < uint(len(subject)) {
		return subject[i]
	}
	return 0
}

func balance(subject string, at int, opening, closing byte) int {
	if at == len(subject) || subject[at] != opening {
		return noMatch
	}
	for depth, i := 1, at+1; i < len(subject); i++ {
		switch subject[i] {
		case closing:
			if depth--; depth == 0 {
				return i + 1
			}
		case opening:
			depth++
		}
	}
	return noMatch
}
