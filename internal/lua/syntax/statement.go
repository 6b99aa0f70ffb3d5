package syntax

func (p *parser) atBlockEnd() bool {
	switch p.token.kind {
	case "else", "elseif", "end", "until", endToken:
		return true
	}
	return false
}

// statements parses to the end of a block and leaves its locals visible.
func (p *parser) statements() []Stmt {
	p.descend()
	var body []Stmt
	for last := false; !last && !p.atBlockEnd(); {
		last = p.token.kind == "return" || p.token.kind == "break"
		body = append(body, p.statement())
		p.accept(";")
	}
	p.nesting--
	return body
}

// block parses statements in a scope of their own, which starts with vars.
func (p *parser) block(vars ...*Variable) []Stmt {
	outer := len(p.scope.locals)
	p.reveal(vars...)
	body := p.statements()
	p.conceal(outer)
	return body
}

// loopBody parses "do block end".
func (p *parser) loopBody(opener string, line int, vars ...*Variable) []Stmt {
	p.expect("do")
	p.scope.loops++
	body := p.block(vars...)
	p.scope.loops--
	p.close("end", opener, line)
	return body
}

func (p *parser) statement() Stmt {
	line := p.line
	switch {
	case p.accept("if"):
		return p.ifStatement(line)
	case p.accept("while"):
		cond := p.expression()
		return &While{cond, p.loopBody("while", line)}
	case p.accept("do"):
		body := p.block()
		p.close("end", "do", line)
		return &Do{body}
	case p.accept("for"):
		return p.forStatement(line)
	case p.accept("repeat"):
		return p.repeatStatement(line)
	case p.accept("function"):
		return p.functionStatement(line)
	case p.accept("local"):
		return p.localStatement()
	case p.accept("return"):
		if p.atBlockEnd() || p.token.kind == ";" {
			return &Return{}
		}
		return &Return{p.expressions()}
	case p.accept("break"):
		if p.scope.loops == 0 {
			p.reject("no loop to break")
		}
		return &Break{}
	}
	return p.callOrAssignment()
}

func (p *parser) ifStatement(line int) Stmt {
	s := &If{}
	for more := true; more; more = p.accept("elseif") {
		cond := p.expression()
		p.expect("then")
		s.Branches = append(s.Branches, Guarded{cond, p.block()})
	}
	if p.accept("else") {
		s.Else = p.block()
	}
	p.close("end", "if", line)
	return s
}

func (p *parser) repeatStatement(line int) Stmt {
	outer := len(p.scope.locals)
	p.scope.loops++
	body := p.statements()
	p.scope.loops--
	p.close("until", "repeat", line)
	cond := p.expression()
	p.conceal(outer)
	return &Repeat{cond, body}
}

func (p *parser) variables() []*Variable {
	var vars []*Variable
	for more := true; more; more = p.accept(",") {
		vars = append(vars, p.newVariable(p.name()))
	}
	return vars
}

func (p *parser) forStatement(line int) Stmt {
	vars := p.variables()
	if len(vars) == 1 && p.accept("=") {
		s := &NumericFor{Var: vars[0], Start: p.expression()}
		p.expect(",")
		s.Limit = p.expression()
		s.Step = &Expr{Kind: Number, Number: 1, Line: p.lastLine}
		if p.accept(",") {
			s.Step = p.expression()
		}
		s.Line = int32(p.line)
		s.Body = p.loopBody("for", line, vars...)
		return s
	}
	if len(vars) == 1 && p.token.kind != "in" {
		p.reject("'=' or 'in' expected")
	}
	p.expect("in")
	s := &GenericFor{Vars: vars, Line: int32(p.line)}
	s.Values = p.expressions()
	s.Body = p.loopBody("for", line, vars...)
	return s
}

func (p *parser) functionStatement(line int) Stmt {
	target := p.variable()
	for p.accept(".") {
		target = p.field(target)
	}
	method := p.accept(":")
	if method {
		target = p.field(target)
	}
	p.markAssigned(target)
	return &Assign{[]*Expr{target}, []*Expr{p.functionBody(line, method)}, int32(line)}
}

func (p *parser) localStatement() Stmt {
	if p.accept("function") {
		v := p.newVariable(p.name())
		p.reveal(v)
		return &DeclareFunction{v, p.functionBody(p.line, false)}
	}
	s := &Declare{Vars: p.variables()}
	if p.accept("=") {
		s.Values = p.expressions()
	}
	p.reveal(s.Vars...)
	return s
}

func (p *parser) callOrAssignment() Stmt {
	target := p.suffixed()
	if target.Kind == Call || target.Kind == Method {
		return target
	}
	s := &Assign{}
	for {
		p.markAssigned(target)
		s.Targets = append(s.Targets, target)
		if !p.accept(",") {
			break
		}
		target = p.suffixed()
	}
	p.expect("=")
	s.Values = p.expressions()
	s.Line = p.lastLine
	return s
}

func (p *parser) markAssigned(target *Expr) {
	switch target.Kind {
	case Local:
		target.Var.Assigned = true
	case Global, Index:
	default:
		p.reject("syntax error")
	}
}
