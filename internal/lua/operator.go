package lua

import "github.com/sheafdb/sheaf/internal/lua/number"

// maxHandlerChain bounds a chain of __index or __newindex tables.
const maxHandlerChain = 100

// Metatable returns the metatable of any value, or nil.
func (s *State) Metatable(v Value) *Table {
	if t := v.Table(); t != nil {
		return t.meta
	}
	if v.IsString() {
		return s.StringMetatable
	}
	return nil
}

// Metafield returns a field of v's metatable, or nil.
func (s *State) Metafield(v Value, name string) Value {
	if meta := s.Metatable(v); meta != nil {
		return meta.Field(name)
	}
	return Nil
}

// Index returns object[key], with metamethods.
func (s *State) Index(object, key Value) Value { return s.index(object, key, noRegister) }

func (s *State) index(object, key Value, register uint8) Value {
	for range maxHandlerChain {
		t := object.Table()
		if t != nil {
			if v := t.Get(key); !v.IsNil() || t.meta == nil {
				return v
			}
		}
		switch handler := s.Metafield(object, "__index"); {
		case handler.Function() != nil:
			return s.Call(handler, object, key)
		case !handler.IsNil():
			object, register = handler, noRegister
		case t == nil:
			s.typeError("index", object, register)
		default:
			return Nil
		}
	}
	s.raiseHere("loop in gettable")
	return Nil
}

func (s *State) setIndex(object, key, value Value, register uint8) {
	for range maxHandlerChain {
		t, handler := object.Table(), s.Metafield(object, "__newindex")
		switch {
		case t != nil && (handler.IsNil() || t.ReadOnly || !t.Get(key).IsNil()):
			s.RawSet(t, key, value)
			return
		case t != nil:
			s.checkKey(key)
		case handler.IsNil():
			s.typeError("index", object, register)
		}
		if handler.Function() != nil {
			s.Call(handler, object, key, value)
			return
		}
		object, register = handler, noRegister
	}
	s.raiseHere("loop in settable")
}

// eitherHandler returns a's handler for an event, or else b's.
func (s *State) eitherHandler(a, b Value, event string) Value {
	if handler := s.Metafield(a, event); !handler.IsNil() {
		return handler
	}
	return s.Metafield(b, event)
}

// sharedHandler returns the handler for an event if a and b have the same one.
func (s *State) sharedHandler(a, b Value, event string) Value {
	if handler := s.Metafield(a, event); RawEqual(handler, s.Metafield(b, event)) {
		return handler
	}
	return Nil
}

var arithmeticEvents = [...]string{
	opAdd: "__add", opSub: "__sub", opMul: "__mul", opDiv: "__div", opMod: "__mod", opPow: "__pow", opNegate: "__unm",
}

func (s *State) arithmetic(op opcode, a, b Value, registerA, registerB uint8) Value {
	x, numericA := a.ToNumber()
	y, numericB := b.ToNumber()
	if numericA && numericB {
		return Number(calculate(op, x, y))
	}
	handler := s.eitherHandler(a, b, arithmeticEvents[op])
	if handler.IsNil() {
		if numericA {
			a, registerA = b, registerB
		}
		s.typeError("perform arithmetic on", a, registerA)
	}
	return s.Call(handler, a, b)
}

func calculate(op opcode, x, y float64) float64 {
	switch op {
	case opAdd:
		return x + y
	case opSub:
		return x - y
	case opMul:
		return x * y
	case opDiv:
		return x / y
	case opMod:
		return number.Mod(x, y)
	case opPow:
		return number.Pow(x, y)
	}
	return -x
}

func (s *State) equal(a, b Value) bool {
	if RawEqual(a, b) {
		return true
	}
	if a.Table() == nil || b.Table() == nil {
		return false
	}
	handler := s.sharedHandler(a, b, "__eq")
	return !handler.IsNil() && s.Call(handler, a, b).Truthy()
}

// Less is Lua's < operator.
func (s *State) Less(a, b Value) bool {
	switch {
	case a.IsNumber() && b.IsNumber():
		return a.Float() < b.Float()
	case a.IsString() && b.IsString():
		return a.text() < b.text()
	}
	return s.Call(s.orderHandler(a, b), a, b).Truthy()
}

func (s *State) lessEqual(a, b Value) bool {
	if a.IsString() && b.IsString() {
		return a.text() <= b.text()
	}
	if handler := s.sharedHandler(a, b, "__le"); !handler.IsNil() {
		return s.Call(handler, a, b).Truthy()
	}
	return !s.Call(s.orderHandler(a, b), b, a).Truthy()
}

// orderHandler returns the __lt that compares a and b, or raises an error.
func (s *State) orderHandler(a, b Value) Value {
	if a.Type() != b.Type() {
		s.raiseHere("attempt to compare %v with %v", a.Type(), b.Type())
	}
	handler := s.sharedHandler(a, b, "__lt")
	if handler.IsNil() {
		s.raiseHere("attempt to compare two %v values", a.Type())
	}
	return handler
}

func joinable(v Value) bool { return v.IsString() || v.IsNumber() }

// concat joins registers from the right: each run of strings and numbers at
// once, and anything else through __concat.
func (s *State) concat(base int, first, last uint8) Value {
	for last > first {
		left, right := s.stack[base+int(last)-1], s.stack[base+int(last)]
		start := last - 1
		var joined Value
		if joinable(left) && joinable(right) {
			for start > first && joinable(s.stack[base+int(start)-1]) {
				start--
			}
			joined = s.join(s.stack[base+int(start) : base+int(last)+1])
		} else if handler := s.eitherHandler(left, right, "__concat"); !handler.IsNil() {
			joined = s.Call(handler, left, right)
		} else if joinable(left) {
			s.typeError("concatenate", right, last)
		} else {
			s.typeError("concatenate", left, start)
		}
		s.stack[base+int(start)], last = joined, start
	}
	return s.stack[base+int(first)]
}
