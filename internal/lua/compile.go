package lua

import (
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/lua/syntax"
)

const (
	maxRegisters = 250
	// maxTreeDepth bounds chains such as a+b+c or a.b.c, which the parser reads
	// in a loop and the compiler walks by recursion.
	maxTreeDepth = 20_000
	// all, as a count of values, means however many there are.
	all = -1
)

// Compile compiles source text. The name prefixes its error messages.
func Compile(name, source string) (program *Program, err error) {
	chunk, err := syntax.Parse(name, source)
	if err != nil {
		return nil, err
	}
	defer syntax.Catch(&err)
	return compileFunction(name, chunk, 0), nil
}

// A compiler emits the code of one function. Registers are used as a stack:
// locals at the bottom, then temporaries, up to free.
type compiler struct {
	*Program
	function  *syntax.Function
	homes     map[*syntax.Variable]uint8 // the register of each local
	constants map[constantKey]int32
	free      uint8
	breaks    []int // jumps out of the innermost loop
	line      int32
	depth     int
}

type constantKey struct {
	bits uint64
	text string
}

func compileFunction(chunk string, f *syntax.Function, depth int) *Program {
	c := compiler{
		Program:   &Program{chunk: chunk, params: len(f.Params), variadic: f.Variadic, registers: 1},
		function:  f,
		homes:     map[*syntax.Variable]uint8{},
		constants: map[constantKey]int32{},
		line:      int32(max(f.Line, 1)),
		depth:     depth,
	}
	c.declare(c.reserve(len(f.Params)), f.Params...)
	if f.Arg != nil && f.Arg.Used {
		if f.UsesDots {
			c.emit(instruction{op: opNil, a: c.free, x: 1})
		} else {
			c.emit(instruction{op: opArgTable, a: c.free})
		}
		c.declare(c.reserve(1), f.Arg)
	}
	c.block(f.Body)
	c.line = int32(f.EndLine)
	c.emit(instruction{op: opReturn, b: 1})
	return c.Program
}

func (c *compiler) tooComplex() {
	panic(&syntax.Error{Chunk: c.chunk, Line: int(c.line), Message: "function or expression too complex"})
}

func (c *compiler) descend() {
	if c.depth++; c.depth > maxTreeDepth {
		c.tooComplex()
	}
}

// reserve takes n registers and returns the first.
func (c *compiler) reserve(n int) uint8 {
	first, end := c.free, int(c.free)+n
	if end > maxRegisters {
		c.tooComplex()
	}
	c.free = uint8(end)
	c.registers = max(c.registers, end+1) // an expression may be built in free itself
	return first
}

// inCell reports whether closures must share v rather than copy it.
func inCell(v *syntax.Variable) bool { return v.Captured && v.Assigned }

// declare turns the values in registers from first on into variables.
func (c *compiler) declare(first uint8, vars ...*syntax.Variable) {
	for i, v := range vars {
		c.homes[v] = first + uint8(i)
		if inCell(v) {
			c.emit(instruction{op: opNewCell, a: c.homes[v]})
		}
	}
}

func (c *compiler) upvalue(v *syntax.Variable) uint8 {
	return uint8(slices.Index(c.function.Upvalues, v))
}

func (c *compiler) emit(in instruction) (pc int) {
	c.code = append(c.code, in)
	c.lines = append(c.lines, c.line)
	return len(c.code) - 1
}

func (c *compiler) move(to, from uint8) {
	if to != from {
		c.emit(instruction{op: opMove, a: to, b: from})
	}
}

func (c *compiler) here() int32 { return int32(len(c.code)) }

// land points jumps at the next instruction.
func (c *compiler) land(jumps ...int) {
	for _, pc := range jumps {
		c.code[pc].x = c.here()
	}
}

func (c *compiler) constant(v Value) int32 {
	key := constantKey{v.bits, v.Text()}
	index, ok := c.constants[key]
	if !ok {
		index = int32(len(c.Program.constants))
		c.constants[key] = index
		c.Program.constants = append(c.Program.constants, v)
	}
	return index
}

// literal returns the value of e, if e is a literal.
func literal(e *syntax.Expr) (Value, bool) {
	switch e.Kind {
	case syntax.Nil:
		return Nil, true
	case syntax.True, syntax.False:
		return Bool(e.Kind == syntax.True), true
	case syntax.Number:
		return Number(e.Number), true
	case syntax.String:
		return String(e.Text), true
	}
	return Nil, false
}

// describe notes that the next instruction finds e in a register, so that an
// error can name it.
func (c *compiler) describe(register uint8, e *syntax.Expr) {
	l := label{pc: c.here(), register: register}
	switch e.Kind {
	case syntax.Paren:
		c.describe(register, e.Left)
		return
	case syntax.Global:
		l.role, l.name = "global", e.Text
	case syntax.Local:
		l.role, l.name = "upvalue", e.Var.Name
		if e.Var.Owner == c.function {
			l.role = "local"
		}
	case syntax.Index:
		l.role, l.name = "field", "?"
		if e.Right.Kind == syntax.String {
			l.name = e.Right.Text
		}
	default:
		return
	}
	c.labels = append(c.labels, l)
}

func (c *compiler) closure(f *syntax.Function, to uint8) {
	inner := compileFunction(c.chunk, f, c.depth)
	for _, v := range f.Upvalues {
		if v.Owner == c.function {
			inner.captures = append(inner.captures, capture{true, c.homes[v]})
		} else {
			inner.captures = append(inner.captures, capture{false, c.upvalue(v)})
		}
	}
	c.emit(instruction{op: opClosure, a: to, x: int32(len(c.inner))})
	c.inner = append(c.inner, inner)
}

// itemIndex returns the positive whole number that e is, if it is one.
func itemIndex(e *syntax.Expr) (int32, bool) {
	if e.Kind != syntax.Number || e.Number < 1 || e.Number > math.MaxInt32 {
		return 0, false
	}
	return int32(e.Number), e.Number == math.Trunc(e.Number)
}
