package lua

import (
	"cmp"
	"fmt"
	"slices"
)

// A Program is a compiled function.
type Program struct {
	code      []instruction
	constants []Value
	inner     []*Program
	captures  []capture
	params    int
	registers int
	variadic  bool
	mark      uint32

	// The rest is for error messages.
	chunk  string
	lines  []int32 // of each instruction
	labels []label // in the order of pc
}

// A capture says where a new closure finds one of its upvalues in its parent.
type capture struct {
	inRegister bool // else among the parent's upvalues
	index      uint8
}

// A label names what an instruction finds in a register, such as "local 'x'".
type label struct {
	pc         int32
	register   uint8
	role, name string
}

func (l label) String() string { return fmt.Sprintf("%s '%s'", l.role, l.name) }

func (p *Program) label(pc int, register uint8) (label, bool) {
	i, _ := slices.BinarySearchFunc(p.labels, int32(pc), func(l label, pc int32) int { return cmp.Compare(l.pc, pc) })
	for ; i < len(p.labels) && p.labels[i].pc == int32(pc); i++ {
		if p.labels[i].register == register {
			return p.labels[i], true
		}
	}
	return label{}, false
}

// An instruction's a, b and c usually name registers, and x a constant or the
// instruction to jump to.
type instruction struct {
	op      opcode
	a, b, c uint8
	x       int32
}

type opcode uint8

// R is the registers, K the constants and U the upvalues. A count written n+1 is
// 0 for "up to the top of the stack". A hint is the position in a table's entries
// where the instruction last found its key; the machine rewrites it.
const (
	opMove       opcode = iota // R[a] = R[b]
	opConstant                 // R[a] = K[x]
	opNil                      // x registers from R[a] = nil
	opFalseSkip                // R[a] = false; skip the next instruction
	opNewCell                  // R[a] = a cell that holds R[a]
	opGetCell                  // R[a] = the contents of R[b]
	opSetCell                  // the contents of R[a] = R[b]
	opGetUpvalue               // R[a] = U[b]
	opGetUpCell                // R[a] = the contents of U[b]
	opSetUpCell                // the contents of U[a] = R[b]
	opGetGlobal                // R[a] = globals[K[x]]; hint c
	opSetGlobal                // globals[K[x]] = R[b]
	opGetField                 // R[a] = R[b][K[x]]; hint c
	opSetField                 // R[a][K[x]] = R[b]; hint c
	opGetItem                  // R[a] = R[b][x]
	opGetIndex                 // R[a] = R[b][R[c]]
	opSetIndex                 // R[a][R[c]] = R[b]
	opMethod                   // R[a+1] = R[b]; R[a] = R[b][K[x]]; hint c
	opNewTable                 // R[a] = a table with room for x items and b fields
	opSetItems                 // R[a][x+1], ... = R[a+1], ...; b is n+1

	opAdd // R[a] = R[b] + R[c]
	opSub
	opMul
	opDiv
	opMod
	opPow
	opAddK // R[a] = R[b] + K[x], a number
	opSubK
	opMulK
	opDivK
	opModK
	opPowK
	opNegate // R[a] = -R[b]
	opNot    // R[a] = not R[b]
	opLength // R[a] = #R[b]
	opConcat // R[a] = R[b] .. ... .. R[c]

	opJump        // to x, which lies ahead
	opLoop        // to x, unless interrupted
	opIfTrue      // jump if R[a] is truthy
	opIfFalse     // jump unless R[a] is truthy
	opIfEqual     // jump if (R[a] == R[b]) == (c == 1)
	opIfEqualK    // jump if (R[a] == K[b]) == (c == 1)
	opIfLess      // jump if (R[a] < R[b]) == (c == 1)
	opIfLessEqual // jump if (R[a] <= R[b]) == (c == 1)

	// A loop keeps three values from R[a] on, and its variables after them.
	opForStart     // check counter, limit and step; jump to the opForNext
	opForNext      // step, and jump back to x while within the limit
	opIterateStart // recognize pairs and ipairs; jump to the opIterate
	opIterate      // call the iterator for c-1 values
	opIterateNext  // jump back to x unless the first value is nil

	opCall     // R[a], ... = R[a](R[a+1], ...); b is arguments+1, c is results+1
	opTailCall // the same in place of the running function, if the callee is Lua
	opReturn   // return R[a], ...; b is n+1
	opDots     // R[a], ... = ...; c is n+1
	opArgTable // R[a] = {n = select('#', ...), ...}
	opClosure  // R[a] = a closure of inner[x]
)
