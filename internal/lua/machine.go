package lua

import "github.com/sheafdb/sheaf/internal/lua/number"

// execute runs Lua frames until only floor frames are left, and reports false if
// the coroutine yields first.
//
// A case that finishes its instruction continues the inner loop. One that meets
// anything unusual falls out of the switch, to complete, which may call back into
// Lua and move the stack; the outer loop then finds everything afresh.
func (s *State) execute(floor int) (finished bool) {
frames:
	for {
		f := s.frame()
		code, k := f.function.program.code, f.function.program.constants
		r := (*[window]Value)(s.stack[f.base:])
		pc := f.pc
		for {
			in := &code[pc]
			pc++
			switch in.op {
			case opMove:
				r[in.a] = r[in.b]
				continue
			case opConstant:
				r[in.a] = k[in.x]
				continue
			case opNil:
				for i := range uint8(in.x) {
					r[in.a+i] = Value{}
				}
				continue
			case opFalseSkip:
				r[in.a] = Bool(false)
				pc++
				continue
			case opGetCell:
				r[in.a] = r[in.b].cell().value
				continue
			case opSetCell:
				r[in.a].cell().value = r[in.b]
				continue
			case opGetUpvalue:
				r[in.a] = f.function.upvalues[in.b]
				continue
			case opGetUpCell:
				r[in.a] = f.function.upvalues[in.b].cell().value
				continue
			case opSetUpCell:
				f.function.upvalues[in.a].cell().value = r[in.b]
				continue

			case opGetGlobal:
				if e := s.Globals.hinted(in.c); e != nil && identical(e.key, k[in.x]) {
					r[in.a] = e.value
					continue
				}
			case opGetField:
				if e := r[in.b].Table().hinted(in.c); e != nil && identical(e.key, k[in.x]) {
					r[in.a] = e.value
					continue
				}
			case opSetField:
				t := r[in.a].Table()
				if e := t.hinted(in.c); e != nil && !t.ReadOnly && identical(e.key, k[in.x]) {
					e.value = r[in.b]
					continue
				}
			case opGetItem:
				if item := r[in.b].Table().item(int(in.x)); item != nil {
					r[in.a] = *item
					continue
				}
			case opGetIndex:
				if i, ok := r[in.c].integer(); ok {
					if item := r[in.b].Table().item(i); item != nil {
						r[in.a] = *item
						continue
					}
				}
			case opSetIndex:
				t := r[in.a].Table()
				if i, ok := r[in.c].integer(); ok && t != nil && !t.ReadOnly && !r[in.b].IsNil() {
					if item := t.item(i); item != nil {
						*item = r[in.b]
						continue
					}
					if i-1 == len(t.array) && i <= cap(t.array) && t.meta == nil && len(t.entries) == 0 {
						t.array = t.array[:i]
						t.array[i-1] = r[in.b]
						continue
					}
				}

			case opAdd:
				if b, c := r[in.b], r[in.c]; b.IsNumber() && c.IsNumber() {
					r[in.a] = computed(b.Float() + c.Float())
					continue
				}
			case opSub:
				if b, c := r[in.b], r[in.c]; b.IsNumber() && c.IsNumber() {
					r[in.a] = computed(b.Float() - c.Float())
					continue
				}
			case opMul:
				if b, c := r[in.b], r[in.c]; b.IsNumber() && c.IsNumber() {
					r[in.a] = computed(b.Float() * c.Float())
					continue
				}
			case opDiv:
				if b, c := r[in.b], r[in.c]; b.IsNumber() && c.IsNumber() {
					r[in.a] = computed(b.Float() / c.Float())
					continue
				}
			case opMod:
				if b, c := r[in.b], r[in.c]; b.IsNumber() && c.IsNumber() {
					r[in.a] = computed(number.Mod(b.Float(), c.Float()))
					continue
				}
			case opAddK:
				if b := r[in.b]; b.IsNumber() {
					r[in.a] = computed(b.Float() + k[in.x].Float())
					continue
				}
			case opSubK:
				if b := r[in.b]; b.IsNumber() {
					r[in.a] = computed(b.Float() - k[in.x].Float())
					continue
				}
			case opMulK:
				if b := r[in.b]; b.IsNumber() {
					r[in.a] = computed(b.Float() * k[in.x].Float())
					continue
				}
			case opDivK:
				if b := r[in.b]; b.IsNumber() {
					r[in.a] = computed(b.Float() / k[in.x].Float())
					continue
				}
			case opModK:
				if b := r[in.b]; b.IsNumber() {
					r[in.a] = computed(number.Mod(b.Float(), k[in.x].Float()))
					continue
				}
			case opNot:
				r[in.a] = Bool(!r[in.b].Truthy())
				continue
			case opLength:
				if t := r[in.b].Table(); t != nil {
					r[in.a] = Int(t.Len())
					continue
				}

			case opJump:
				pc = int(in.x)
				continue
			case opLoop:
				if s.interrupt.Load() == nil {
					pc = int(in.x)
					continue
				}
			case opIfTrue:
				if r[in.a].Truthy() {
					pc = int(in.x)
				}
				continue
			case opIfFalse:
				if !r[in.a].Truthy() {
					pc = int(in.x)
				}
				continue
			case opIfEqual:
				if a, b := r[in.a], r[in.b]; a.bits != tagTable {
					if RawEqual(a, b) == (in.c == 1) {
						pc = int(in.x)
					}
					continue
				}
			case opIfEqualK:
				if RawEqual(r[in.a], k[in.b]) == (in.c == 1) {
					pc = int(in.x)
				}
				continue
			case opIfLess:
				if a, b := r[in.a], r[in.b]; a.IsNumber() && b.IsNumber() {
					if (a.Float() < b.Float()) == (in.c == 1) {
						pc = int(in.x)
					}
					continue
				}
			case opIfLessEqual:
				if a, b := r[in.a], r[in.b]; a.IsNumber() && b.IsNumber() {
					if (a.Float() <= b.Float()) == (in.c == 1) {
						pc = int(in.x)
					}
					continue
				}

			case opForNext:
				if s.interrupt.Load() == nil {
					limit, step := r[in.a+1].Float(), r[in.a+2].Float()
					if i := r[in.a].Float() + step; step > 0 && i <= limit || !(step > 0) && i >= limit {
						r[in.a].bits, r[in.a+3] = computed(i).bits, computed(i)
						pc = int(in.x)
					}
					continue
				}
			case opIterate:
				if r[in.a].bits == tagPairsLoop || r[in.a].bits == tagIpairsLoop {
					stepLoop(r, in)
					continue
				}
				f.pc = pc
				copy(r[in.a+3:], r[in.a:in.a+3])
				if s.enter(f.base+int(in.a)+3, 2, int(in.c)-1, noRegister) == yielded {
					return false
				}
				continue frames
			case opIterateNext:
				if s.interrupt.Load() == nil {
					if first := r[in.a+3]; !first.IsNil() {
						if r[in.a].bits != tagPairsLoop {
							r[in.a+2] = first
						}
						pc = int(in.x)
					}
					continue
				}

			case opCall:
				f.pc = pc
				slot := f.base + int(in.a)
				if s.enter(slot, s.count(in.b, slot+1), int(in.c)-1, in.a) == yielded {
					return false
				}
				continue frames
			case opTailCall:
				f.pc = pc
				slot := f.base + int(in.a)
				if s.tailCall(slot, s.count(in.b, slot+1), in.a) == yielded {
					return false
				}
				continue frames
			case opReturn:
				first := f.base + int(in.a)
				s.leave(first, s.count(in.b, first))
				if len(s.frames) == floor {
					return true
				}
				continue frames
			}
			f.pc = pc
			s.complete(f, r, in)
			continue frames
		}
	}
}

// count decodes the number of values that start at a slot.
func (s *State) count(encoded uint8, slot int) int {
	if encoded == 0 {
		return s.top - slot
	}
	return int(encoded) - 1
}

// hinted returns the entry at a position if it is set. The table may be nil.
func (t *Table) hinted(position uint8) *entry {
	if t == nil || int(position) >= len(t.entries) || t.entries[position].value.IsNil() {
		return nil
	}
	return &t.entries[position]
}

// item returns where t[i] is if it is set and in the array. The table may be nil.
func (t *Table) item(i int) *Value {
	if t == nil || uint(i-1) >= uint(len(t.array)) || t.array[i-1].IsNil() {
		return nil
	}
	return &t.array[i-1]
}
