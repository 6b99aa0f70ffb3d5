package lua

import (
	"reflect"
	"strconv"
)

// What objects take on a 64-bit machine.
const (
	valueBytes     = 16
	cellBytes      = 24
	functionBytes  = 48
	frameBytes     = 48
	tableBytes     = 96
	coroutineBytes = 112
	programBytes   = 208
	labelBytes     = 40
	codeBytes      = 12 // an instruction and its line
)

func entriesBytes(capacity int) int { return capacity*2*valueBytes + indexSize(capacity)*4 }

// A ledger counts allocations. They only bound the memory in use from above, so
// when they could have exhausted the budget, the State takes a census.
type ledger struct {
	allocated int // ever
	// atAnchor is allocated at the last moment when everything in use was known to
	// be reachable from the stack. A Go function may hold what came after.
	atAnchor int
	atSweep  int // allocated when Reset last cleared the stack
	garbage  int // how much of allocated the last census wrote off
	census   uint32
}

func (l *ledger) anchor() { l.atAnchor = l.allocated }

// Charge counts memory that is about to be allocated, and raises an error if that
// would exceed the budget.
func (s *State) Charge(bytes int) {
	if s.memory.allocated+bytes-s.memory.garbage > s.BudgetBytes {
		s.audit(bytes)
	}
	s.memory.allocated += bytes
}

func (s *State) audit(bytes int) {
	s.Poll()
	m := &s.memory
	used := s.UsedBytes()
	if len(s.frames) == 0 || s.frame().function.IsNative() {
		used += m.allocated - m.atAnchor
	}
	if used+bytes > s.BudgetBytes {
		s.Raise(String(s.Where(0) + "not enough memory: a script may hold " + strconv.Itoa(s.BudgetBytes) + " bytes"))
	}
	// The budget may be overdrawn by an eighth, so that a program that lives
	// close to it does not pay for a census at every step.
	m.garbage = m.allocated - min(used, s.BudgetBytes-s.BudgetBytes/8-bytes)
}

// UsedBytes measures the memory that the State can reach, in time proportional
// to the number of objects.
func (s *State) UsedBytes() int {
	s.tables.tables, s.tables.used = nil, 0 // the pool must not keep garbage alive
	s.memory.census++
	c := census{id: s.memory.census, bytes: cap(s.scratch), texts: map[uintptr]int{}}
	c.visit(s.Globals.Value())
	c.visit(s.Kept...)
	c.thread(&s.thread)
	for co := s.running; co != nil; co = co.resumer {
		c.visit(co.Value())
	}
	c.drain()
	return c.bytes
}

// A census walks the objects that are reachable, marking each with its id.
type census struct {
	id      uint32
	bytes   int
	pending []Value
	texts   map[uintptr]int // the length counted for each long string, by address
}

// first marks an object and reports whether it was unmarked.
func (c *census) first(mark *uint32) bool {
	unmarked := *mark != c.id
	*mark = c.id
	return unmarked
}

func (c *census) visit(values ...Value) {
	for _, v := range values {
		var mark *uint32
		switch v.bits {
		case tagTable:
			mark = &v.Table().mark
		case tagFunction:
			if f := v.Function(); f.program != nil || f.upvalues != nil { // others may be shared between States
				mark = &f.mark
			}
		case tagCell:
			mark = &v.cell().mark
		case tagCoroutine:
			mark = &v.Coroutine().mark
		default:
			c.text(v)
		}
		if mark != nil && c.first(mark) {
			c.pending = append(c.pending, v)
		}
	}
}

// text counts a short string at every use, since remembering it would cost more
// than it does.
func (c *census) text(v Value) {
	const longBytes = 128
	size := len(v.Text())
	if size < longBytes {
		c.bytes += size
		return
	}
	address := reflect.ValueOf(v.ref).Pointer()
	if counted := c.texts[address]; size > counted {
		c.texts[address] = size
		c.bytes += size - counted
	}
}

func (c *census) drain() {
	for len(c.pending) > 0 {
		v := c.pending[len(c.pending)-1]
		c.pending = c.pending[:len(c.pending)-1]
		switch v.bits {
		case tagTable:
			c.table(v.Table())
		case tagFunction:
			f := v.Function()
			c.bytes += functionBytes + len(f.upvalues)*valueBytes
			c.visit(f.upvalues...)
			c.program(f.program)
		case tagCell:
			c.bytes += cellBytes
			c.visit(v.cell().value)
		case tagCoroutine:
			c.bytes += coroutineBytes
			c.thread(&v.Coroutine().parked)
		}
	}
}

func (c *census) table(t *Table) {
	c.bytes += tableBytes + cap(t.array)*valueBytes + entriesBytes(cap(t.entries))
	c.visit(t.array...)
	for _, e := range t.entries {
		c.visit(e.key, e.value)
	}
	if t.meta != nil {
		c.visit(t.meta.Value())
	}
}

// thread also counts the slots above the calls under way. They are stale, but
// they do keep their values alive.
func (c *census) thread(t *thread) {
	clear(t.frames[len(t.frames):cap(t.frames)]) // calls that have ended must not keep theirs
	c.bytes += len(t.stack)*valueBytes + cap(t.frames)*frameBytes
	c.visit(t.stack...)
}

func (c *census) program(p *Program) {
	if p == nil || !c.first(&p.mark) {
		return
	}
	c.bytes += p.ownBytes()
	c.visit(p.constants...)
	for _, l := range p.labels {
		c.text(String(l.name))
	}
	for _, inner := range p.inner {
		c.program(inner)
	}
}

func (p *Program) ownBytes() int {
	return programBytes + cap(p.code)*codeBytes + cap(p.constants)*valueBytes + cap(p.labels)*labelBytes
}

// SizeBytes returns about how much memory p takes.
func (p *Program) SizeBytes() int {
	size := p.ownBytes()
	for _, constant := range p.constants {
		size += len(constant.Text())
	}
	for _, inner := range p.inner {
		size += inner.SizeBytes()
	}
	return size
}
