package query

import (
	"fmt"
	"strings"
)

// The limits of an expression. A level is a pair of parentheses.
const (
	MaxOperands = 1024
	MaxLevels   = 64
)

// A SyntaxError says why an expression was refused, and where.
type SyntaxError struct {
	Offset int // in bytes, from 0
	Reason string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid expression at offset %d: %s", e.Offset, e.Reason)
}

// Parse reads an expression over the given number of keys. Its error is a *SyntaxError.
//
//	chain    operand, then any number of: operator operand, all with one operator
//	operand  $ and a key's number from 1, or a chain in parentheses
func Parse(text []byte, keys int) (Expr, error) {
	p := parser{text: text, keys: keys}
	e, err := p.chain(0)
	if err == nil && p.more() {
		err = p.failf("expected &, |, - or the end")
	}
	return e, err
}

type parser struct {
	text     []byte
	at       int
	keys     int
	operands int
}

func (p *parser) failf(format string, args ...any) error {
	return &SyntaxError{p.at, fmt.Sprintf(format, args...)}
}

// more skips white space and reports whether anything follows.
func (p *parser) more() bool {
	for p.at < len(p.text) && strings.IndexByte(" \t\r\n", p.text[p.at]) >= 0 {
		p.at++
	}
	return p.at < len(p.text)
}

// sees reports whether c comes next.
func (p *parser) sees(c byte) bool { return p.more() && p.text[p.at] == c }

func (p *parser) chain(level int) (Expr, error) {
	var (
		operator Operator
		operands []Expr
	)
	for {
		operand, err := p.operand(level)
		if err != nil {
			return Expr{}, err
		}
		operands = append(operands, operand)
		if !p.more() || !Operator(p.text[p.at]).joins() {
			return join(operator, operands), nil
		}
		next := Operator(p.text[p.at])
		if len(operands) > 1 && next != operator {
			return Expr{}, p.failf("use parentheses to mix %c and %c", operator, next)
		}
		operator = next
		p.at++
	}
}

func (p *parser) operand(level int) (Expr, error) {
	switch {
	case p.sees('$'):
		return p.key()
	case !p.sees('('):
		return Expr{}, p.failf("expected ( or a key such as $1")
	case level == MaxLevels:
		return Expr{}, p.failf("more than %d levels of parentheses", MaxLevels)
	}
	p.at++
	e, err := p.chain(level + 1)
	if err != nil {
		return Expr{}, err
	}
	if !p.sees(')') {
		return Expr{}, p.failf("expected &, |, - or )")
	}
	p.at++
	return e, nil
}

func (p *parser) key() (Expr, error) {
	if p.operands++; p.operands > MaxOperands {
		return Expr{}, p.failf("more than %d operands", MaxOperands)
	}
	number, end := 0, p.at+1
	for ; end < len(p.text) && p.text[end]-'0' <= 9 && number <= p.keys; end++ {
		number = 10*number + int(p.text[end]-'0')
	}
	if number < 1 || number > p.keys {
		return Expr{}, p.failf("expected a key from $1 to $%d", p.keys)
	}
	p.at = end
	return Expr{operator: keyed, key: number - 1}, nil
}
