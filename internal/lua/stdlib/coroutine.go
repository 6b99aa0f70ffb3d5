package stdlib

import "github.com/sheafdb/sheaf/internal/lua"

func openCoroutine(s *lua.State) {
	s.NewLibrary("coroutine", lua.Members{
		"create": create, "resume": resume, "running": running, "status": status, "wrap": wrap, "yield": lua.Yield,
	})
}

func newCoroutine(s *lua.State) lua.Value {
	body := s.Arg(1).Function()
	if body == nil || body.IsNative() {
		s.ArgError(1, "Lua function expected")
	}
	return s.NewCoroutine(body).Value()
}

func checkCoroutine(s *lua.State) *lua.Coroutine {
	co := s.Arg(1).Coroutine()
	if co == nil {
		s.ArgError(1, "coroutine expected")
	}
	return co
}

func create(s *lua.State) int { return s.Return(newCoroutine(s)) }

func status(s *lua.State) int { return s.Return(lua.String(string(checkCoroutine(s).Status()))) }

func running(s *lua.State) int {
	if co := s.Running(); co != nil {
		return s.Return(co.Value())
	}
	return s.Return(lua.Nil)
}

func resume(s *lua.State) int {
	co := checkCoroutine(s)
	count, failure := s.Resume(co, s.Args()[1:])
	if failure != nil {
		return s.Return(lua.False, failure.Value)
	}
	return succeed(s, count)
}

func wrap(s *lua.State) int { return s.Return(s.NewFunction(resumeWrapped, newCoroutine(s))) }

func resumeWrapped(s *lua.State) int {
	count, failure := s.Resume(s.Upvalues()[0].Coroutine(), s.Args())
	if failure != nil {
		if text, ok := failure.Value.ToString(); ok {
			s.Errorf("%s", text)
		}
		s.Raise(failure.Value)
	}
	return count
}
