// Package query parses expressions over sets, such as ($1 | $2) - $3, and answers
// questions about them while building as little as it can. SINTER, SUNION and SDIFF
// are the expressions of one operator.
package query

import (
	"github.com/sheafdb/sheaf/internal/codec"
)

// An Operator joins operands. Its value is its sign, which is also stored in the log.
type Operator byte

// The operators. Except takes all later operands away from the first.
const (
	Both   Operator = '&'
	Either Operator = '|'
	Except Operator = '-'

	keyed Operator = '$' // a set by itself
)

// An Expr is a key's set, or an operator over two or more expressions.
type Expr struct {
	operator Operator
	key      int // from 0
	operands []Expr
}

// Chain returns the expression that joins the given number of keys, at least one,
// with one operator.
func Chain(operator Operator, keys int) Expr {
	operands := make([]Expr, keys)
	for i := range operands {
		operands[i] = Expr{operator: keyed, key: i}
	}
	return join(operator, operands)
}

func join(operator Operator, operands []Expr) Expr {
	if len(operands) == 1 {
		return operands[0]
	}
	return Expr{operator: operator, operands: operands}
}

func (o Operator) joins() bool { return o == Both || o == Either || o == Except }

// Encode writes the expression for the log:
//
//	Byte '$', Uint key from 0                       or
//	Byte operator, Uint count, then each operand
func (e Expr) Encode(w *codec.Writer) {
	if w.Byte(byte(e.operator)); e.operator == keyed {
		w.Uint(uint64(e.key))
		return
	}
	w.Uint(uint64(len(e.operands)))
	for _, operand := range e.operands {
		operand.Encode(w)
	}
}

// Decode reads what Encode wrote, for the given number of keys. Faults are left in r.Err.
func Decode(r *codec.Reader, keys int) Expr { return decode(r, keys, 0) }

func decode(r *codec.Reader, keys, depth int) Expr {
	e, n := Expr{operator: Operator(r.Byte())}, r.Uint()
	switch {
	case e.operator == keyed && n < uint64(keys):
		e.key = int(n)
	case e.operator.joins() && n >= 2 && depth <= MaxLevels:
		for ; n > 0 && r.Err() == nil; n-- {
			e.operands = append(e.operands, decode(r, keys, depth+1))
		}
	default:
		r.Failf("a set expression is malformed")
	}
	return e
}
