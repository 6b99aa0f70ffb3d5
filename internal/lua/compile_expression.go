package lua

import (
	"math"

	"github.com/sheafdb/sheaf/internal/lua/syntax"
)

// push computes e in a new register.
func (c *compiler) push(e *syntax.Expr) uint8 {
	c.compute(e, c.free)
	return c.reserve(1)
}

// pushList computes a list in new registers, cut or padded to want values. When
// want is all, it returns how many there are, which may again be all.
func (c *compiler) pushList(list []*syntax.Expr, want int) int {
	first := c.free
	for i, e := range list {
		if i < len(list)-1 || !e.Multiple() {
			c.push(e)
			continue
		}
		if want == all {
			c.spread(e, all)
			return all
		}
		c.spread(e, max(0, want-i))
	}
	have := int(c.free - first)
	if want == all {
		return have
	}
	if have < want {
		c.emit(instruction{op: opNil, a: c.reserve(want - have), x: int32(want - have)})
	}
	c.free = first + uint8(want)
	return want
}

// spread computes a call or "..." into want new registers.
func (c *compiler) spread(e *syntax.Expr, want int) {
	first := c.free
	if e.Kind == syntax.Dots {
		c.emit(instruction{op: opDots, a: first, c: uint8(want + 1)})
	} else {
		c.call(opCall, e, want)
	}
	c.free = first
	c.reserve(max(0, want))
}

func (c *compiler) call(op opcode, e *syntax.Expr, want int) {
	first, implicit := c.free, 0
	if e.Kind == syntax.Method {
		receiver := c.operand(e.Left)
		c.describe(receiver, e.Left)
		c.line = e.Line
		c.emit(instruction{op: opMethod, a: first, b: receiver, x: c.constant(String(e.Text))})
		c.free, implicit = first, 1
		c.reserve(2)
	} else {
		c.push(e.Left)
	}
	count := c.pushList(e.List, all)
	if count != all {
		count += implicit
	}
	if e.Kind == syntax.Method {
		c.labels = append(c.labels, label{c.here(), first, "method", e.Text})
	} else {
		c.describe(first, e.Left)
	}
	c.line = e.Line
	c.emit(instruction{op: op, a: first, b: uint8(count + 1), c: uint8(want + 1)})
}

// ownLocal returns the local of this function that e names, or nil.
func (c *compiler) ownLocal(e *syntax.Expr) *syntax.Variable {
	for e.Kind == syntax.Paren {
		e = e.Left
	}
	if e.Kind == syntax.Local && e.Var.Owner == c.function {
		return e.Var
	}
	return nil
}

// operand returns a register that holds e: its own, if it is a plain local.
func (c *compiler) operand(e *syntax.Expr) uint8 {
	if v := c.ownLocal(e); v != nil && !inCell(v) {
		return c.homes[v]
	}
	return c.push(e)
}

// Lua reads a local operand only when the operation runs, so in "a + f()" it sees
// what f did to a. For a local in a cell, promise picks the register and fulfil
// loads it.
func (c *compiler) promise(e *syntax.Expr) uint8 {
	if v := c.ownLocal(e); v != nil && inCell(v) {
		return c.reserve(1)
	}
	return c.operand(e)
}

func (c *compiler) fulfil(e *syntax.Expr, register uint8) {
	if v := c.ownLocal(e); v != nil && inCell(v) {
		c.load(v, register)
	}
}

func (c *compiler) operands(e *syntax.Expr) (left, right uint8) {
	left, right = c.promise(e.Left), c.operand(e.Right)
	c.fulfil(e.Left, left)
	c.line = e.Line
	return left, right
}

func (c *compiler) load(v *syntax.Variable, to uint8) {
	switch own := v.Owner == c.function; {
	case own && inCell(v):
		c.emit(instruction{op: opGetCell, a: to, b: c.homes[v]})
	case own:
		c.move(to, c.homes[v])
	case inCell(v):
		c.emit(instruction{op: opGetUpCell, a: to, b: c.upvalue(v)})
	default:
		c.emit(instruction{op: opGetUpvalue, a: to, b: c.upvalue(v)})
	}
}

// compute puts the value of e in a register: either free, or a local's, which is
// written only once e has no more use for its old value.
func (c *compiler) compute(e *syntax.Expr, to uint8) {
	c.descend()
	free := c.free
	c.line = e.Line
	switch e.Kind {
	case syntax.Nil, syntax.True, syntax.False, syntax.Number, syntax.String:
		v, _ := literal(e)
		c.emit(instruction{op: opConstant, a: to, x: c.constant(v)})
	case syntax.Paren:
		c.compute(e.Left, to)
	case syntax.Local:
		c.load(e.Var, to)
	case syntax.Global:
		c.emit(instruction{op: opGetGlobal, a: to, x: c.constant(String(e.Text))})
	case syntax.Index:
		c.index(e, to)
	case syntax.Closure:
		c.closure(e.Func, to)
	case syntax.Dots, syntax.Call, syntax.Method:
		c.spread(e, 1)
		c.move(to, free)
	case syntax.Table:
		c.table(e)
		c.move(to, free)
	case syntax.And, syntax.Or:
		c.logical(e)
		c.move(to, free)
	case syntax.Not, syntax.Negate, syntax.Length:
		c.unary(e, to)
	case syntax.Add, syntax.Sub, syntax.Mul, syntax.Div, syntax.Mod, syntax.Pow:
		c.arithmetic(e, to)
	case syntax.Concat:
		c.concat(e, to)
	default:
		holds := c.jumpIf(e, true, nil)
		c.emit(instruction{op: opFalseSkip, a: to})
		c.land(holds...)
		c.emit(instruction{op: opConstant, a: to, x: c.constant(True)})
	}
	c.free = free
	c.depth--
}

func (c *compiler) index(e *syntax.Expr, to uint8) {
	in := instruction{op: opGetIndex, a: to}
	if item, ok := itemIndex(e.Right); ok {
		in.op, in.b, in.x = opGetItem, c.operand(e.Left), item
	} else if e.Right.Kind == syntax.String {
		in.op, in.b, in.x = opGetField, c.operand(e.Left), c.constant(String(e.Right.Text))
	} else {
		in.b, in.c = c.operands(e)
	}
	c.describe(in.b, e.Left)
	c.line = e.Line
	c.emit(in)
}

var unaryOpcodes = map[syntax.Kind]opcode{syntax.Not: opNot, syntax.Negate: opNegate, syntax.Length: opLength}

func (c *compiler) unary(e *syntax.Expr, to uint8) {
	operand := c.operand(e.Left)
	c.describe(operand, e.Left)
	c.line = e.Line
	c.emit(instruction{op: unaryOpcodes[e.Kind], a: to, b: operand})
}

func (c *compiler) arithmetic(e *syntax.Expr, to uint8) {
	in := instruction{op: opAdd + opcode(e.Kind-syntax.Add), a: to}
	if e.Right.Kind == syntax.Number {
		in.op += opAddK - opAdd
		in.b, in.x = c.operand(e.Left), c.constant(Number(e.Right.Number))
	} else {
		in.b, in.c = c.operands(e)
		c.describe(in.c, e.Right)
	}
	c.describe(in.b, e.Left)
	c.line = e.Line
	c.emit(in)
}

// concat joins a whole chain a..b..c in one instruction.
func (c *compiler) concat(e *syntax.Expr, to uint8) {
	var parts []*syntax.Expr
	rest := e
	for ; rest.Kind == syntax.Concat; rest = rest.Right {
		parts = append(parts, rest.Left)
	}
	parts = append(parts, rest)
	first := c.free
	c.pushList(parts, len(parts))
	for i, part := range parts {
		c.describe(first+uint8(i), part)
	}
	c.line = e.Line
	c.emit(instruction{op: opConcat, a: to, b: first, c: c.free - 1})
}

// logical computes "and" or "or" in the free register.
func (c *compiler) logical(e *syntax.Expr) {
	c.compute(e.Left, c.free)
	decided := c.emit(instruction{op: testOpcode(e.Kind == syntax.Or), a: c.free})
	c.compute(e.Right, c.free)
	c.land(decided)
}

func testOpcode(truth bool) opcode {
	if truth {
		return opIfTrue
	}
	return opIfFalse
}

// table builds a constructor in a new register.
func (c *compiler) table(e *syntax.Expr) {
	const batch = 32 // items held in registers before they are stored
	fields := 0
	for _, item := range e.List {
		if item.Kind == syntax.Pair {
			fields++
		}
	}
	table := c.reserve(1)
	c.emit(instruction{op: opNewTable, a: table, b: uint8(min(fields, math.MaxUint8)), x: int32(len(e.List) - fields)})
	stored, held := 0, 0
	for i, item := range e.List {
		last := i == len(e.List)-1
		switch {
		case item.Kind == syntax.Pair:
			c.tableField(table, item)
		case last && item.Multiple():
			c.spread(item, all)
			held = all
		default:
			c.push(item)
			held++
		}
		if held == batch || last && held != 0 {
			c.emit(instruction{op: opSetItems, a: table, b: uint8(held + 1), x: int32(stored)})
			stored, held, c.free = stored+held, 0, table+1
		}
	}
}

func (c *compiler) tableField(table uint8, pair *syntax.Expr) {
	free := c.free
	if pair.Left.Kind == syntax.String {
		value := c.operand(pair.Right)
		c.emit(instruction{op: opSetField, a: table, b: value, x: c.constant(String(pair.Left.Text))})
	} else {
		key, value := c.operands(pair)
		c.emit(instruction{op: opSetIndex, a: table, b: value, c: key})
	}
	c.free = free
}

// jumpIf emits code that jumps when the truth of e is as given, and otherwise
// falls through. It adds the jumps to a list, for the caller to land.
func (c *compiler) jumpIf(e *syntax.Expr, truth bool, jumps []int) []int {
	c.descend()
	free := c.free
	switch e.Kind {
	case syntax.Nil, syntax.True, syntax.False, syntax.Number, syntax.String:
		if v, _ := literal(e); v.Truthy() == truth {
			jumps = append(jumps, c.emit(instruction{op: opJump}))
		}
	case syntax.Not:
		jumps = c.jumpIf(e.Left, !truth, jumps)
	case syntax.And, syntax.Or:
		if decisive := e.Kind == syntax.Or; decisive == truth {
			jumps = c.jumpIf(e.Right, truth, c.jumpIf(e.Left, truth, jumps))
		} else {
			decided := c.jumpIf(e.Left, decisive, nil)
			jumps = c.jumpIf(e.Right, truth, jumps)
			c.land(decided...)
		}
	case syntax.Equal, syntax.NotEqual, syntax.Less, syntax.LessEqual, syntax.Greater, syntax.GreaterEqual:
		jumps = append(jumps, c.compare(e, truth))
	default:
		jumps = append(jumps, c.emit(instruction{op: testOpcode(truth), a: c.operand(e)}))
	}
	c.free = free
	c.depth--
	return jumps
}

func (c *compiler) compare(e *syntax.Expr, truth bool) (pc int) {
	in := instruction{op: opIfEqual}
	if truth != (e.Kind == syntax.NotEqual) {
		in.c = 1
	}
	switch e.Kind {
	case syntax.Less, syntax.Greater:
		in.op = opIfLess
	case syntax.LessEqual, syntax.GreaterEqual:
		in.op = opIfLessEqual
	default:
		if v, ok := literal(e.Right); ok && c.constant(v) <= math.MaxUint8 {
			in.op, in.a, in.b = opIfEqualK, c.operand(e.Left), uint8(c.constant(v))
			return c.emit(in)
		}
	}
	in.a, in.b = c.operands(e)
	if e.Kind == syntax.Greater || e.Kind == syntax.GreaterEqual {
		in.a, in.b = in.b, in.a
	}
	return c.emit(in)
}
