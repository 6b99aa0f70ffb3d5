package lua

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/lua/syntax"
)

// block compiles statements and frees the locals that they declare.
func (c *compiler) block(body []syntax.Stmt) {
	free := c.free
	c.statements(body)
	c.free = free
}

func (c *compiler) statements(body []syntax.Stmt) {
	for _, s := range body {
		switch s := s.(type) {
		case *syntax.Declare:
			first := c.free
			c.pushList(s.Values, len(s.Vars))
			c.declare(first, s.Vars...)
		case *syntax.DeclareFunction:
			c.declareFunction(s)
		default:
			free := c.free
			c.statement(s)
			c.free = free
		}
	}
}

func (c *compiler) statement(s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.Expr:
		c.spread(s, 0)
	case *syntax.Assign:
		c.assign(s)
	case *syntax.Do:
		c.block(s.Body)
	case *syntax.If:
		c.ifStatement(s)
	case *syntax.Return:
		c.returnStatement(s.Values)
	case *syntax.Break:
		c.breaks = append(c.breaks, c.emit(instruction{op: opJump}))
	default:
		outer := c.breaks
		c.breaks = nil
		c.loop(s)
		c.land(c.breaks...)
		c.breaks = outer
	}
}

func (c *compiler) declareFunction(s *syntax.DeclareFunction) {
	home := c.reserve(1)
	if inCell(s.Var) {
		c.emit(instruction{op: opNil, a: home, x: 1})
	}
	c.declare(home, s.Var)
	c.assignLocal(s.Var, s.Value)
	c.free = home + 1
}

func (c *compiler) assignLocal(v *syntax.Variable, value *syntax.Expr) {
	if v.Owner == c.function && !inCell(v) {
		c.compute(value, c.homes[v])
	} else {
		c.store(v, c.operand(value))
	}
}

func (c *compiler) store(v *syntax.Variable, from uint8) {
	switch {
	case v.Owner != c.function:
		c.emit(instruction{op: opSetUpCell, a: c.upvalue(v), b: from})
	case inCell(v):
		c.emit(instruction{op: opSetCell, a: c.homes[v], b: from})
	default:
		c.move(c.homes[v], from)
	}
}

// A place is the target of an assignment, with the registers of its table and
// key if it has them.
type place struct {
	*syntax.Expr
	table, key uint8
}

// locate computes the table and key of a target with the given method.
func locate(target *syntax.Expr, operand func(*syntax.Expr) uint8) place {
	p := place{Expr: target}
	if target.Kind == syntax.Index {
		p.table = operand(target.Left)
		if target.Right.Kind != syntax.String {
			p.key = operand(target.Right)
		}
	}
	return p
}

func (c *compiler) storeAt(p place, from uint8) {
	switch {
	case p.Kind == syntax.Local:
		c.store(p.Var, from)
	case p.Kind == syntax.Global:
		c.emit(instruction{op: opSetGlobal, b: from, x: c.constant(String(p.Text))})
	case p.Right.Kind == syntax.String:
		c.describe(p.table, p.Left)
		c.emit(instruction{op: opSetField, a: p.table, b: from, x: c.constant(String(p.Right.Text))})
	default:
		c.describe(p.table, p.Left)
		c.emit(instruction{op: opSetIndex, a: p.table, b: from, c: p.key})
	}
}

func (c *compiler) assign(s *syntax.Assign) {
	if len(s.Targets) > 1 || len(s.Values) > 1 {
		c.assignMany(s)
		return
	}
	target := s.Targets[0]
	if target.Kind == syntax.Local {
		c.assignLocal(target.Var, s.Values[0])
		return
	}
	p := locate(target, c.promise)
	value := c.operand(s.Values[0])
	if target.Kind == syntax.Index {
		c.fulfil(target.Left, p.table)
		c.fulfil(target.Right, p.key)
	}
	c.line = s.Line
	c.storeAt(p, value)
}

// assignMany copies every table, key and value before it stores any of them.
func (c *compiler) assignMany(s *syntax.Assign) {
	places := make([]place, len(s.Targets))
	for i, target := range s.Targets {
		places[i] = locate(target, c.push)
	}
	first := c.free
	c.pushList(s.Values, len(places))
	c.line = s.Line
	for i, p := range slices.Backward(places) {
		c.storeAt(p, first+uint8(i))
	}
}

func (c *compiler) ifStatement(s *syntax.If) {
	var done []int
	for i, branch := range s.Branches {
		skip := c.jumpIf(branch.Cond, false, nil)
		c.block(branch.Body)
		if i < len(s.Branches)-1 || len(s.Else) > 0 {
			done = append(done, c.emit(instruction{op: opJump}))
		}
		c.land(skip...)
	}
	c.block(s.Else)
	c.land(done...)
}

func (c *compiler) returnStatement(values []*syntax.Expr) {
	first, count := c.free, all
	switch {
	case len(values) != 1 || values[0].Kind == syntax.Dots:
		count = c.pushList(values, all)
	case values[0].Multiple():
		c.call(opTailCall, values[0], all)
	default:
		first, count = c.operand(values[0]), 1
	}
	c.emit(instruction{op: opReturn, a: first, b: uint8(count + 1)})
}

func (c *compiler) loop(s syntax.Stmt) {
	top, state := c.here(), c.free
	switch s := s.(type) {
	case *syntax.While:
		c.breaks = c.jumpIf(s.Cond, false, nil)
		c.block(s.Body)
		c.emit(instruction{op: opLoop, x: top})
	case *syntax.Repeat:
		c.statements(s.Body)
		c.breaks = c.jumpIf(s.Cond, true, c.breaks)
		c.emit(instruction{op: opLoop, x: top})
	case *syntax.NumericFor:
		c.pushList([]*syntax.Expr{s.Start, s.Limit, s.Step}, 3)
		top = c.forBody(instruction{op: opForStart, a: state}, s.Line, s.Body, s.Var)
		c.emit(instruction{op: opForNext, a: state, x: top})
	case *syntax.GenericFor:
		c.pushList(s.Values, 3)
		top = c.forBody(instruction{op: opIterateStart, a: state}, s.Line, s.Body, s.Vars...)
		c.reserve(2) // the call takes three registers, however few the variables
		c.emit(instruction{op: opIterate, a: state, c: uint8(len(s.Vars) + 1)})
		c.emit(instruction{op: opIterateNext, a: state, x: top})
	}
}

// forBody emits the jump that starts a loop, then the body that it jumps over,
// and returns where the body begins.
func (c *compiler) forBody(start instruction, line int32, body []syntax.Stmt, vars ...*syntax.Variable) int32 {
	c.line = line
	jump := c.emit(start)
	c.declare(c.reserve(len(vars)), vars...)
	c.block(body)
	c.land(jump)
	c.line = line
	return int32(jump + 1)
}
