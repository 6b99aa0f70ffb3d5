package lua

// complete runs an instruction that allocates, fails or may call a metamethod.
// Such a call can move the stack and the frames, so nothing is read through f or
// r after one.
func (s *State) complete(f *frame, r *[window]Value, in *instruction) {
	p := f.function.program
	to := f.base + int(in.a)
	if in.op == opSetItems {
		s.setItems(r[in.a].Table(), int(in.x), s.stack[to+1:][:s.count(in.b, to+1)])
		return
	}
	s.top = f.base + p.registers
	var result Value
	switch in.op {
	case opNewCell:
		s.Charge(cellBytes)
		result = Value{tagCell, objectReference(&cell{value: r[in.a]})}
	case opNewTable:
		result = s.NewTable(int(in.x), int(in.b)).Value()
	case opArgTable:
		t := s.NewTable(0, 1)
		s.setItems(t, 0, s.dots())
		s.SetField(t, "n", Int(len(s.dots())))
		result = t.Value()
	case opGetGlobal:
		result = s.getField(s.Globals.Value(), p.constants[in.x], in, noRegister)
	case opGetField:
		result = s.getField(r[in.b], p.constants[in.x], in, in.b)
	case opMethod:
		object := r[in.b]
		result = s.getField(object, p.constants[in.x], in, in.b)
		s.stack[to+1] = object
	case opGetItem:
		result = s.index(r[in.b], Int(int(in.x)), in.b)
	case opGetIndex:
		result = s.index(r[in.b], r[in.c], in.b)
	case opAdd, opSub, opMul, opDiv, opMod, opPow:
		result = s.arithmetic(in.op, r[in.b], r[in.c], in.b, in.c)
	case opAddK, opSubK, opMulK, opDivK, opModK, opPowK:
		result = s.arithmetic(in.op-opAddK+opAdd, r[in.b], p.constants[in.x], in.b, noRegister)
	case opNegate:
		result = s.arithmetic(opNegate, r[in.b], r[in.b], in.b, in.b)
	case opLength:
		if !r[in.b].IsString() {
			s.typeError("get length of", r[in.b], in.b)
		}
		result = Int(len(r[in.b].text()))
	case opConcat:
		result = s.concat(f.base, in.b, in.c)
	default:
		s.completeEffect(f, r, in)
		return
	}
	s.stack[to] = result
}

// completeEffect is complete for the instructions that have no single result.
func (s *State) completeEffect(f *frame, r *[window]Value, in *instruction) {
	p := f.function.program
	switch in.op {
	case opSetGlobal:
		s.setIndex(s.Globals.Value(), p.constants[in.x], r[in.b], noRegister)
	case opSetField:
		if t := r[in.a].Table(); t != nil && t.meta == nil && !t.ReadOnly {
			in.c = uint8(s.setEntry(t, p.constants[in.x], r[in.b]))
		} else {
			s.setIndex(r[in.a], p.constants[in.x], r[in.b], in.a)
		}
	case opSetIndex:
		s.setIndex(r[in.a], r[in.c], r[in.b], in.a)
	case opIfEqual:
		s.branch(in, s.equal(r[in.a], r[in.b]))
	case opIfLess:
		s.branch(in, s.Less(r[in.a], r[in.b]))
	case opIfLessEqual:
		s.branch(in, s.lessEqual(r[in.a], r[in.b]))
	case opForStart:
		s.startCounting(r[in.a:][:3])
		f.pc = int(in.x)
	case opIterateStart:
		recognizeLoop(r[in.a:][:3])
		f.pc = int(in.x)
	case opLoop, opForNext, opIterateNext:
		s.stop()
	case opDots:
		to := f.base + int(in.a)
		s.ensure(to + len(s.dots()))
		s.deliver(to, int(in.c)-1, s.dots())
	case opClosure:
		s.newClosure(p.inner[in.x], f.function, r, in.a)
	}
}

func (s *State) branch(in *instruction, holds bool) {
	if holds == (in.c == 1) {
		s.frame().pc = int(in.x)
	}
}

// getField is index for a constant string; it renews the instruction's hint.
func (s *State) getField(object, key Value, in *instruction, register uint8) Value {
	t := object.Table()
	if object.IsString() && s.StringMetatable != nil {
		t = s.StringMetatable.Field("__index").Table()
	}
	if e := t.hinted(in.c); e != nil && identical(e.key, key) {
		return e.value
	}
	if t != nil {
		if i := t.find(key); i >= 0 && !t.entries[i].value.IsNil() {
			in.c = uint8(i)
			return t.entries[i].value
		}
		if t.meta == nil {
			return Nil
		}
	}
	return s.index(object, key, register)
}
