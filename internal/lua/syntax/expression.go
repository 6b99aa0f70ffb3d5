package syntax

// An operator binds its left operand with one strength and its right with
// another; a weaker right makes it associate to the right.
type operator struct {
	kind        Kind
	left, right int
}

const unaryStrength = 8

var binaryOperators = map[string]operator{
	"or": {Or, 1, 1}, "and": {And, 2, 2},
	"==": {Equal, 3, 3}, "~=": {NotEqual, 3, 3},
	"<": {Less, 3, 3}, "<=": {LessEqual, 3, 3}, ">": {Greater, 3, 3}, ">=": {GreaterEqual, 3, 3},
	"..": {Concat, 5, 4},
	"+":  {Add, 6, 6}, "-": {Sub, 6, 6},
	"*": {Mul, 7, 7}, "/": {Div, 7, 7}, "%": {Mod, 7, 7},
	"^": {Pow, 10, 9},
}

var unaryOperators = map[string]Kind{"not": Not, "-": Negate, "#": Length}

var keywordValues = map[string]Kind{"nil": Nil, "true": True, "false": False}

func (p *parser) expressions() []*Expr {
	list := []*Expr{p.expression()}
	for p.accept(",") {
		list = append(list, p.expression())
	}
	return list
}

func (p *parser) expression() *Expr { return p.operation(0) }

// operation parses an expression whose operators all bind harder than floor.
func (p *parser) operation(floor int) *Expr {
	p.descend()
	e := p.unary()
	for {
		op := binaryOperators[p.token.kind]
		if op.left <= floor {
			break
		}
		p.advance()
		right := p.operation(op.right)
		e = &Expr{Kind: op.kind, Left: e, Right: right, Line: p.lastLine}
	}
	p.nesting--
	return e
}

func (p *parser) unary() *Expr {
	kind, ok := unaryOperators[p.token.kind]
	if !ok {
		return p.simple()
	}
	p.advance()
	operand := p.operation(unaryStrength)
	if kind == Negate && operand.Kind == Number {
		operand.Number = -operand.Number
		return operand
	}
	return &Expr{Kind: kind, Left: operand, Line: p.lastLine}
}

func (p *parser) simple() *Expr {
	switch p.token.kind {
	case numberToken:
		return p.literal(Number)
	case stringToken:
		return p.literal(String)
	case "nil", "true", "false":
		return p.literal(keywordValues[p.token.kind])
	case "...":
		if !p.scope.function.Variadic {
			p.reject("cannot use '...' outside a vararg function")
		}
		p.scope.function.UsesDots = true
		return p.literal(Dots)
	case "{":
		return p.table()
	case "function":
		p.advance()
		return p.functionBody(p.line, false)
	}
	return p.suffixed()
}

// literal makes an expression of the current token.
func (p *parser) literal(kind Kind) *Expr {
	e := &Expr{Kind: kind, Number: p.token.number, Text: p.token.text, Line: int32(p.line)}
	p.advance()
	return e
}

func (p *parser) variable() *Expr {
	name := p.name()
	if v := p.resolve(name); v != nil {
		return &Expr{Kind: Local, Var: v, Line: p.lastLine}
	}
	return &Expr{Kind: Global, Text: name, Line: p.lastLine}
}

// key reads a name that stands for a string.
func (p *parser) key() *Expr {
	name := p.name()
	return &Expr{Kind: String, Text: name, Line: p.lastLine}
}

func (p *parser) field(table *Expr) *Expr {
	key := p.key()
	return &Expr{Kind: Index, Left: table, Right: key, Line: key.Line}
}

func (p *parser) primary() *Expr {
	line := p.line
	if p.token.kind == nameToken {
		return p.variable()
	}
	if !p.accept("(") {
		p.reject("unexpected symbol")
	}
	e := p.expression()
	p.close(")", "(", line)
	if e.Multiple() || e.Kind == Local || e.Kind == Global || e.Kind == Index {
		return &Expr{Kind: Paren, Left: e, Line: p.lastLine}
	}
	return e
}

// suffixed parses a primary expression with any indexes and calls after it.
func (p *parser) suffixed() *Expr {
	e := p.primary()
	for {
		switch p.token.kind {
		case ".":
			p.advance()
			e = p.field(e)
		case "[":
			key := p.bracketedKey()
			e = &Expr{Kind: Index, Left: e, Right: key, Line: p.lastLine}
		case ":":
			p.advance()
			e = p.arguments(&Expr{Kind: Method, Left: e, Text: p.name()})
		case "(", "{", stringToken:
			e = p.arguments(&Expr{Kind: Call, Left: e})
		default:
			return e
		}
	}
}

func (p *parser) bracketedKey() *Expr {
	p.expect("[")
	key := p.expression()
	p.expect("]")
	return key
}

func (p *parser) arguments(call *Expr) *Expr {
	line := p.line
	call.Line = int32(line)
	switch p.token.kind {
	case "{", stringToken:
		call.List = []*Expr{p.simple()}
	case "(":
		if call.Line != p.lastLine {
			p.reject("ambiguous syntax (function call x new statement)")
		}
		if p.advance(); p.token.kind != ")" {
			call.List = p.expressions()
		}
		p.close(")", "(", line)
	default:
		p.reject("function arguments expected")
	}
	return call
}

func (p *parser) table() *Expr {
	line := p.line
	e := &Expr{Kind: Table, Line: int32(line)}
	p.expect("{")
	for more := true; more && p.token.kind != "}"; more = p.accept(",") || p.accept(";") {
		e.List = append(e.List, p.tableItem())
	}
	p.close("}", "{", line)
	return e
}

func (p *parser) tableItem() *Expr {
	var key *Expr
	switch ahead := p.scanner; {
	case p.token.kind == "[":
		key = p.bracketedKey()
	case p.token.kind == nameToken && ahead.scan().kind == "=":
		key = p.key()
	default:
		return p.expression()
	}
	p.expect("=")
	value := p.expression()
	return &Expr{Kind: Pair, Left: key, Right: value, Line: p.lastLine}
}
