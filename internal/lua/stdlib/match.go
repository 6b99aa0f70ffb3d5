package stdlib

import (
	"strings"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/lua/pattern"
)

// patterns has the functions that match, and the patterns they compiled lately.
type patterns struct {
	compiled map[string]*pattern.Pattern
	// last is the latest match. Any call into Lua may overwrite it.
	last pattern.Match
}

func (p *patterns) compile(source string) *pattern.Pattern {
	const maxCached, maxCachedBytes = 256, 256
	compiled := p.compiled[source]
	if compiled != nil {
		return compiled
	}
	compiled = pattern.Compile(source)
	if len(source) <= maxCachedBytes {
		if p.compiled == nil || len(p.compiled) == maxCached {
			p.compiled = map[string]*pattern.Pattern{}
		}
		p.compiled[strings.Clone(source)] = compiled
	}
	return compiled
}

func (p *patterns) search(s *lua.State, compiled *pattern.Pattern, subject string, from int, anchored bool) bool {
	found, err := compiled.Find(&p.last, subject, from, anchored, s)
	if err != nil {
		s.Errorf("%v", err)
	}
	return found
}

// capture returns the span of capture i of the last match. Without captures, the
// whole match stands in for the first.
func (p *patterns) capture(s *lua.State, i int) pattern.Span {
	switch {
	case p.last.Err() != nil:
		s.Errorf("%v", p.last.Err())
	case i == 0 && p.last.Count == 0:
		return p.last.Span
	case i >= p.last.Count:
		s.Errorf("%v", pattern.ErrCaptureIndex)
	}
	return p.last.Captures[i]
}

func captured(s *lua.State, subject string, span pattern.Span) lua.Value {
	if span.IsPosition() {
		return lua.Int(span.Start + 1)
	}
	return s.NewString(subject[span.Start:span.End])
}

func (p *patterns) pushCaptures(s *lua.State, subject string, atLeast int) int {
	count := max(p.last.Count, atLeast)
	for i := range count {
		s.Push(captured(s, subject, p.capture(s, i)))
	}
	return count
}

func searchArgs(s *lua.State) (subject, source string, from int) {
	subject, source = s.CheckString(1), s.CheckString(2)
	return subject, source, max(position(s, 3, len(subject), 1), 1) - 1
}

func (p *patterns) find(s *lua.State) int {
	subject, source, from := searchArgs(s)
	if s.Arg(4).Truthy() || !strings.ContainsAny(beforeZero(source), "^$*+?.([%-") {
		at := strings.Index(subject[from:], source)
		if at < 0 {
			return s.Return(lua.Nil)
		}
		return s.Return(lua.Int(from+at+1), lua.Int(from+at+len(source)))
	}
	source, anchored := strings.CutPrefix(source, "^")
	if !p.search(s, p.compile(source), subject, from, anchored) {
		return s.Return(lua.Nil)
	}
	return s.Return(lua.Int(p.last.Start+1), lua.Int(p.last.End)) + p.pushCaptures(s, subject, 0)
}

func (p *patterns) match(s *lua.State) int {
	subject, source, from := searchArgs(s)
	source, anchored := strings.CutPrefix(source, "^")
	if !p.search(s, p.compile(source), subject, from, anchored) {
		return s.Return(lua.Nil)
	}
	return p.pushCaptures(s, subject, 1)
}

func (p *patterns) gmatch(s *lua.State) int {
	return s.Return(s.NewFunction(p.nextMatch, lua.String(s.CheckString(1)), lua.String(s.CheckString(2)), lua.Int(0)))
}

func (p *patterns) nextMatch(s *lua.State) int {
	kept := s.Upvalues()
	subject, source, from := kept[0].Text(), kept[1].Text(), &kept[2]
	if !p.search(s, p.compile(source), subject, int(from.Float()), false) {
		return 0
	}
	*from = lua.Int(max(p.last.End, p.last.Start+1))
	return p.pushCaptures(s, subject, 1)
}

func (p *patterns) gsub(s *lua.State) int {
	subject := s.CheckString(1)
	source, anchored := strings.CutPrefix(s.CheckString(2), "^")
	limit, replacement := s.OptInt(4, len(subject)+1), s.Arg(3)
	template, isTemplate := replacement.ToString()
	if !isTemplate && replacement.Table() == nil && replacement.Function() == nil {
		s.ArgError(3, "string/function/table expected")
	}
	if anchored {
		limit = min(limit, 1)
	}
	compiled, out := p.compile(source), s.NewBuffer()
	count, copied := 0, 0
	for from := 0; count < limit && p.search(s, compiled, subject, from, anchored); count++ {
		match := p.last.Span
		out.Add(subject[copied:match.Start])
		if isTemplate {
			p.expand(s, out, subject, template)
		} else if v := p.substitute(s, subject, replacement); !v.Truthy() {
			out.Add(subject[match.Start:match.End])
		} else if !out.AddValue(v) {
			s.Errorf("invalid replacement value (a %v)", v.Type())
		}
		copied, from = match.End, max(match.End, match.Start+1)
	}
	out.Add(subject[copied:])
	return s.Return(out.Finish(), lua.Int(count))
}

// substitute asks a table or a function what replaces the last match.
func (p *patterns) substitute(s *lua.State, subject string, replacement lua.Value) lua.Value {
	if replacement.Table() != nil {
		return s.Index(replacement, captured(s, subject, p.capture(s, 0)))
	}
	s.Push(replacement)
	return s.CallTop(p.pushCaptures(s, subject, 1))
}

// expand appends a template with its %0 to %9 filled in from the last match.
func (p *patterns) expand(s *lua.State, out lua.Buffer, subject, template string) {
	for {
		plain, rest, escaped := strings.Cut(template, "%")
		if out.Add(plain); !escaped {
			return
		}
		if rest == "" {
			rest = "\x00" // what C reads past the end
		}
		switch code := rest[0]; {
		case code == '0':
			out.Add(subject[p.last.Start:p.last.End])
		case code-'0' > 9:
			out.AddBytes(code)
		default:
			if span := p.capture(s, int(code-'1')); span.IsPosition() {
				out.AddValue(lua.Int(span.Start + 1))
			} else {
				out.Add(subject[span.Start:span.End])
			}
		}
		template = rest[1:]
	}
}
