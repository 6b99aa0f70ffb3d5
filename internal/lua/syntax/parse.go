package syntax

import (
	"fmt"
	"slices"
)

// Parse reads a chunk. The name prefixes its error messages.
func Parse(name, source string) (chunk *Function, err error) {
	defer Catch(&err)
	p := parser{scanner: scanner{chunk: name, source: source, line: 1, texts: map[string]string{}}}
	p.scope, p.visible = &scope{function: &Function{Variadic: true}}, map[string][]*Variable{}
	p.advance()
	p.scope.function.Body = p.statements()
	p.expect(endToken)
	p.scope.function.EndLine = p.line
	return p.scope.function, nil
}

type parser struct {
	scanner
	token    token
	lastLine int32 // of the token before this one
	tokens   int
	nesting  int
	scope    *scope
	visible  map[string][]*Variable // the locals of each name, innermost last
}

// A scope is a function that is being parsed.
type scope struct {
	function *Function
	outer    *scope
	locals   []*Variable // those now visible, oldest first
	loops    int
}

func (p *parser) advance() {
	if p.tokens++; p.tokens > MaxTokens {
		p.fail("chunk has more than %d tokens", MaxTokens)
	}
	p.lastLine = int32(p.line)
	p.token = p.scan()
}

func (p *parser) reject(format string, args ...any) {
	p.failNear(fmt.Sprintf(format, args...), p.token.quoted)
}

func (p *parser) accept(kind string) bool {
	if p.token.kind != kind {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(kind string) {
	if !p.accept(kind) {
		p.reject("'%s' expected", kind)
	}
}

// close expects the token that ends what opener began on the given line.
func (p *parser) close(kind, opener string, line int) {
	if p.token.kind != kind && line != p.line {
		p.reject("'%s' expected (to close '%s' at line %d)", kind, opener, line)
	}
	p.expect(kind)
}

func (p *parser) name() string {
	text := p.token.text
	p.expect(nameToken)
	return text
}

func (p *parser) descend() {
	if p.nesting++; p.nesting > MaxNesting {
		p.fail("chunk has too many syntax levels")
	}
}

func (p *parser) checkLimit(f *Function, count, limit int, what string) {
	switch {
	case count <= limit:
	case f.Line == 0:
		p.fail("main function has more than %d %s", limit, what)
	default:
		p.fail("function at line %d has more than %d %s", f.Line, limit, what)
	}
}

func (p *parser) newVariable(name string) *Variable {
	return &Variable{Name: name, Owner: p.scope.function}
}

// reveal makes variables visible until the end of the block.
func (p *parser) reveal(vars ...*Variable) {
	p.scope.locals = append(p.scope.locals, vars...)
	p.checkLimit(p.scope.function, len(p.scope.locals), MaxLocals, "local variables")
	for _, v := range vars {
		p.visible[v.Name] = append(p.visible[v.Name], v)
	}
}

// conceal ends the scope of all but the function's first few locals.
func (p *parser) conceal(keep int) {
	for _, v := range p.scope.locals[keep:] {
		p.visible[v.Name] = p.visible[v.Name][:len(p.visible[v.Name])-1]
	}
	p.scope.locals = p.scope.locals[:keep]
}

// resolve finds the local that name means, or nil for a global, and makes it an
// upvalue of every function between here and its owner.
func (p *parser) resolve(name string) *Variable {
	candidates := p.visible[name]
	if len(candidates) == 0 {
		return nil
	}
	v := candidates[len(candidates)-1]
	v.Used = true
	for s := p.scope; s.function != v.Owner && !slices.Contains(s.function.Upvalues, v); s = s.outer {
		v.Captured = true
		s.function.Upvalues = append(s.function.Upvalues, v)
		p.checkLimit(s.function, len(s.function.Upvalues), MaxUpvalues, "upvalues")
	}
	return v
}

// functionBody parses from the parameter list to "end".
func (p *parser) functionBody(line int, method bool) *Expr {
	f := &Function{Line: line}
	p.scope = &scope{function: f, outer: p.scope}
	if method {
		f.Params = append(f.Params, p.newVariable("self"))
	}
	p.expect("(")
	for more := p.token.kind != ")"; more; more = !f.Variadic && p.accept(",") {
		switch {
		case p.accept("..."):
			f.Variadic = true
		case p.token.kind == nameToken:
			f.Params = append(f.Params, p.newVariable(p.name()))
		default:
			p.reject("<name> or '...' expected")
		}
	}
	p.reveal(f.Params...)
	if f.Variadic {
		f.Arg = p.newVariable("arg")
		p.reveal(f.Arg)
	}
	p.expect(")")
	f.Body = p.statements()
	f.EndLine = p.line
	p.close("end", "function", line)
	p.conceal(0)
	p.scope = p.scope.outer
	return &Expr{Kind: Closure, Func: f, Line: p.lastLine}
}
