package lua

// The iterators of pairs and ipairs. A for loop that is given one of them walks
// the table itself instead of calling it.
var (
	NextIterator  = (&Function{native: next}).Value()
	ArrayIterator = (&Function{native: nextItem}).Value()
)

func next(s *State) int {
	t := s.CheckTable(1)
	cursor, ok := t.cursorAfter(s.Arg(2))
	if !ok {
		s.raiseHere("invalid key to 'next'")
	}
	key, value, _ := t.advance(cursor)
	if key.IsNil() {
		return s.Return(Nil)
	}
	return s.Return(key, value)
}

func nextItem(s *State) int {
	i := s.CheckInt(2) + 1
	value := s.CheckTable(1).At(i)
	if value.IsNil() {
		return 0
	}
	return s.Return(Int(i), value)
}

// recognizeLoop looks at a loop's iterator, table and control value. For pairs,
// it replaces the control value with a cursor.
func recognizeLoop(loop []Value) {
	switch {
	case loop[1].Table() == nil:
	case identical(loop[0], NextIterator) && loop[2].IsNil():
		loop[0], loop[2] = Value{bits: tagPairsLoop}, Int(0)
	case identical(loop[0], ArrayIterator) && identical(loop[2], Int(0)):
		loop[0] = Value{bits: tagIpairsLoop}
	}
}

// stepLoop sets the variables of a loop that recognizeLoop took over.
func stepLoop(r *[window]Value, in *instruction) {
	t, position := r[in.a+1].Table(), int(r[in.a+2].Float())
	var key, value Value
	if r[in.a].bits == tagPairsLoop {
		key, value, position = t.advance(position)
		r[in.a+2] = Int(position)
	} else if value = t.At(position + 1); !value.IsNil() {
		key = Int(position + 1)
	}
	r[in.a+3], r[in.a+4] = key, value
	for i := uint8(2); i < in.c-1; i++ {
		r[in.a+3+i] = Value{}
	}
}

// startCounting converts a loop's counter, limit and step to numbers, and sets
// the counter one step back.
func (s *State) startCounting(loop []Value) {
	for i, role := range [...]string{"initial value", "limit", "step"} {
		f, ok := loop[i].ToNumber()
		if !ok {
			s.raiseHere("'for' %s must be a number", role)
		}
		loop[i] = computed(f)
	}
	loop[0] = computed(loop[0].Float() - loop[2].Float())
}
