package script

import (
	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/lua/cjson"
	"github.com/sheafdb/sheaf/internal/lua/cmsgpack"
	"github.com/sheafdb/sheaf/internal/lua/stdlib"
	"github.com/sheafdb/sheaf/internal/resp"
)

// An interpreter is a sandboxed Lua state, with what the script in it is using.
type interpreter struct {
	*lua.State
	logger Logger
	// Methods, bound once.
	runRequest func(*lua.State)
	limitReply func() bool

	keys, argv *lua.Value // the globals KEYS and ARGV, which functions lack

	// loadGlobals is all that a library sees while it loads.
	loadGlobals *lua.Table
	loading     *Library

	request   *Request // nil between scripts
	out       *resp.Writer
	hostError bool
	resp3     bool // as redis.setresp chose

	args       [][]byte // of the command being called
	argBytes   []byte
	replyStart int // where in out its reply begins
}

func newInterpreter(version string, logger Logger, forFunctions bool) *interpreter {
	in := &interpreter{State: lua.New(MaxBudgetBytes), logger: logger}
	in.runRequest, in.limitReply = in.run, in.checkReplySize
	failure := in.Run(func(s *lua.State) {
		stdlib.Open(s)
		cjson.Open(s)
		cmsgpack.Open(s)
		s.Register(s.Globals, lua.Members{"pcall": pcall})
		if !forFunctions {
			s.SetField(s.Globals, "KEYS", lua.False)
			s.SetField(s.Globals, "ARGV", lua.False)
		}
		in.seal(s.Globals, in.newAPI(version, forFunctions))
		lock(s.StringMetatable)
		if forFunctions {
			api := in.newLoadAPI(version)
			in.guard(api)
			in.loadGlobals = s.NewTable(0, 2)
			in.seal(in.loadGlobals, api)
		}
	})
	if failure != nil {
		panic(failure)
	}
	if !forFunctions {
		in.keys, in.argv = in.Globals.Slot("KEYS"), in.Globals.Slot("ARGV")
		in.Isolate()
	}
	return in
}

// seal gives globals the API under both its names, and makes them read-only.
func (in *interpreter) seal(globals, api *lua.Table) {
	in.SetField(globals, "redis", api.Value())
	in.SetField(globals, "server", api.Value())
	in.guard(globals)
	lock(globals)
}

// guard makes it an error to read a name that t lacks.
func (in *interpreter) guard(t *lua.Table) {
	in.SetMetatable(t, in.Register(in.NewTable(0, 1), lua.Members{"__index": func(s *lua.State) int {
		name, ok := s.Arg(2).ToString()
		if !ok {
			s.Errorf("Second argument to luaProtectedTableError must be a string or number")
		}
		s.Errorf("Script attempted to access nonexistent global variable '%s'", beforeZero(name))
		return 0
	}}))
}

// lock makes t, and every table that can be reached from it, read-only.
func lock(t *lua.Table) {
	if t == nil || t.ReadOnly {
		return
	}
	t.ReadOnly = true
	lock(t.Metatable())
	for _, v := range t.All() {
		lock(v.Table())
	}
}

// pcall hands a script the text of a failed command's error, not its table.
func pcall(s *lua.State) int {
	count := stdlib.Pcall(s)
	if results := s.Top(count); !results[0].Truthy() && results[1].Table() != nil {
		if text := s.Index(results[1], lua.String("err")); text.IsString() || text.IsNumber() {
			return s.Return(lua.False, text)
		}
	}
	return count
}

// release lets go of everything that belonged to the last script.
func (in *interpreter) release() {
	const retainedBytes, retainedArgs = 64 << 10, 1024
	if in.keys != nil {
		*in.keys, *in.argv = lua.False, lua.False
	}
	in.Reset()
	in.request, in.out = nil, nil
	if cap(in.argBytes) > retainedBytes || cap(in.args) > retainedArgs {
		in.args, in.argBytes = nil, nil
	}
}
