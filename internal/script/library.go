package script

import (
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/resp"
)

// LoadTimeout is how long a client's library may take to register its functions.
const LoadTimeout = 500 * time.Millisecond

// A Library is a named set of functions. It does not change once loaded.
type Library struct {
	Name, Source string
	Functions    []*Script // in the order of registration
	// kept has the callbacks, by name in lower case, and the descriptions, so that
	// the budget counts them.
	kept *lua.Table
}

// LoadOptions are the conditions under which a library loads.
type LoadOptions struct {
	BudgetBytes int
	Timeout     time.Duration // 0 for none
}

// LibraryName returns the name that a library's source declares, or "".
func LibraryName(source string) string {
	name, _, _ := libraryHeader(source)
	return name
}

// LoadLibrary compiles and runs a library. Its functions cannot be called until
// Install.
func (e *Engine) LoadLibrary(source string, options LoadOptions) (*Library, error) {
	name, body, err := libraryHeader(source)
	if err != nil {
		return nil, err
	}
	program, err := lua.Compile(functionChunk, body)
	if err != nil {
		return nil, resp.Error("ERR Error compiling function: " + err.Error())
	}
	in, library := e.interpreter(true), &Library{Name: name, Source: source, kept: new(lua.Table)}
	globals := in.Globals
	in.Globals, in.loading, in.BudgetBytes = in.loadGlobals, library, options.BudgetBytes
	defer func() {
		in.Globals, in.loading = globals, nil
		in.release()
	}()
	if options.Timeout > 0 {
		defer e.interruptAfter(options.Timeout, in.State)()
	}
	failure := in.Run(func(s *lua.State) {
		s.Push(library.kept.Value()) // where the budget counts it
		s.Charge(program.SizeBytes())
		s.Call(program.Function())
	})
	switch {
	case failure != nil:
		return nil, resp.Error("ERR Error registering functions: " + in.errorText(failure))
	case len(library.Functions) == 0:
		return nil, resp.Error("ERR No functions registered")
	}
	return library, nil
}

// interruptAfter returns a function that cancels the interruption, or else waits
// until it has been made, so that it cannot strike a later script.
func (e *Engine) interruptAfter(timeout time.Duration, state *lua.State) (cancel func()) {
	done := make(chan struct{})
	timer := e.clock.AfterFunc(timeout, func() {
		state.Interrupt("FUNCTION LOAD timeout")
		close(done)
	})
	return func() {
		if !timer.Stop() {
			<-done
		}
	}
}

func (in *interpreter) newLoadAPI(version string) *lua.Table {
	return in.Register(in.newCommonAPI(version), lua.Members{"register_function": in.registerFunction})
}

func (in *interpreter) registerFunction(s *lua.State) int {
	if in.loading == nil {
		in.fail("redis.register_function can only be called on FUNCTION LOAD command")
	}
	f := &Script{Flags: Declared, isFunction: true}
	switch s.ArgCount() {
	case 1:
		in.readNamedArguments(f, s.Arg(1).Table())
	case 2:
		f.Name = in.textArgument(s.Arg(1), "first argument to")
		f.code = in.functionArgument(s.Arg(2), "second argument to")
	default:
		in.fail("wrong number of arguments to redis.register_function")
	}
	key := strings.ToLower(f.Name)
	switch {
	case !validName(f.Name):
		in.fail(nameRule)
	case !in.loading.kept.Field(key).IsNil():
		in.fail("Function already exists in the library")
	}
	kept := in.loading.kept
	if s.SetField(kept, key, f.code); f.Description != nil {
		s.SetAt(kept, kept.Len()+1, lua.String(*f.Description))
	}
	in.loading.Functions = append(in.loading.Functions, f)
	return 0
}

func (in *interpreter) textArgument(v lua.Value, which string) string {
	text, ok := v.ToString()
	if !ok {
		in.fail(which + " redis.register_function must be a string")
	}
	return text
}

func (in *interpreter) functionArgument(v lua.Value, which string) lua.Value {
	if v.Function() == nil {
		in.fail(which + " redis.register_function must be a function")
	}
	return v
}

func (in *interpreter) readNamedArguments(f *Script, arguments *lua.Table) {
	if arguments == nil {
		in.fail("calling redis.register_function with a single argument is only applicable to Lua table (representing named arguments).")
	}
	named := false
	for key, v := range arguments.All() {
		switch strings.ToLower(in.textArgument(key, "named argument key given to")) {
		case "function_name":
			f.Name, named = in.textArgument(v, "function_name argument given to"), true
		case "description":
			f.Description = new(in.textArgument(v, "description argument given to"))
		case "callback":
			f.code = in.functionArgument(v, "callback argument given to")
		case "flags":
			f.Flags |= in.readFlags(v.Table())
		default:
			in.fail("unknown argument given to redis.register_function")
		}
	}
	switch {
	case !named:
		in.fail("redis.register_function must get a function name argument")
	case f.code.IsNil():
		in.fail("redis.register_function must get a callback argument")
	}
}

func (in *interpreter) readFlags(list *lua.Table) (flags Flags) {
	if list == nil {
		in.fail("flags argument to redis.register_function must be a table representing function flags")
	}
	for i := 1; !list.At(i).IsNil(); i++ {
		flag, ok := parseFlag(strings.ToLower(list.At(i).Text()))
		if !ok {
			in.fail("unknown flag given")
		}
		flags |= flag
	}
	return flags
}
