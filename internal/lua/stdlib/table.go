package stdlib

import "github.com/sheafdb/sheaf/internal/lua"

func openTable(s *lua.State) {
	s.NewLibrary("table", lua.Members{
		"concat": concat, "foreach": forEach, "foreachi": forEachItem, "getn": getN, "insert": insert,
		"maxn": maxN, "remove": remove, "setn": setN, "sort": sortTable,
	})
}

func getN(s *lua.State) int { return s.Return(lua.Int(s.CheckTable(1).Len())) }

func setN(s *lua.State) int {
	s.CheckTable(1)
	s.Errorf("'setn' is obsolete")
	return 0
}

func maxN(s *lua.State) int {
	largest := 0.0
	for key := range s.CheckTable(1).All() {
		if key.IsNumber() {
			largest = max(largest, key.Float())
		}
	}
	return s.Return(lua.Number(largest))
}

func forEach(s *lua.State) int {
	t, f := s.CheckTable(1), s.CheckType(2, lua.TypeFunction)
	for key, value := range t.All() {
		if result := s.Call(f, key, value); !result.IsNil() {
			return s.Return(result)
		}
	}
	return 0
}

func forEachItem(s *lua.State) int {
	t, f := s.CheckTable(1), s.CheckType(2, lua.TypeFunction)
	for i := range t.Len() {
		if result := s.Call(f, lua.Int(i+1), t.At(i+1)); !result.IsNil() {
			return s.Return(result)
		}
	}
	return 0
}

func concat(s *lua.State) int {
	separator, t := s.OptString(2, ""), s.CheckTable(1)
	first, last := s.OptInt(3, 1), s.OptInt(4, t.Len())
	out := s.NewBuffer()
	for i := first; i <= last; i++ {
		if i > first {
			out.Add(separator)
		}
		if !out.AddValue(t.At(i)) {
			s.Errorf("invalid value (%v) at index %d in table for 'concat'", t.At(i).Type(), i)
		}
	}
	return s.Return(out.Finish())
}

func insert(s *lua.State) int {
	t := s.CheckTable(1)
	at := t.Len() + 1
	switch s.ArgCount() {
	case 2:
	case 3:
		end := at
		at = s.CheckInt(2)
		for i := end; i > at; i-- {
			s.Poll() // the position may be far below 1
			s.SetAt(t, i, t.At(i-1))
		}
	default:
		s.Errorf("wrong number of arguments to 'insert'")
	}
	s.SetAt(t, at, s.Arg(s.ArgCount()))
	return 0
}

func remove(s *lua.State) int {
	t := s.CheckTable(1)
	last := t.Len()
	at := s.OptInt(2, last)
	if at < 1 || at > last {
		return 0
	}
	removed := t.At(at)
	for i := at; i < last; i++ {
		s.SetAt(t, i, t.At(i+1))
	}
	s.SetAt(t, last, lua.Nil)
	return s.Return(removed)
}
