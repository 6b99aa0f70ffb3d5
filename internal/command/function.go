package command

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/script"
)

func init() {
	const reads, writes = NoScript | LockAll, NoScript | LockAll | Write
	register("scripting", []Command{
		{Name: "fcall", Arity: -3, Flags: runsScript, Keys: scriptKeys, run: fcall, Syntax: "function" + scriptSyntax, Summary: "Runs a function atomically."},
		{Name: "fcall_ro", Arity: -3, Flags: runsScript | ReadOnly, Keys: scriptKeys, run: fcall, Syntax: "function" + scriptSyntax, Summary: "Runs a function that has the no-writes flag."},
		{Name: "function|load", Arity: -3, Flags: writes | DenyOOM, run: functionLoad, Syntax: "[REPLACE] code", Summary: "Stores a library of functions."},
		{Name: "function|delete", Arity: 3, Flags: writes, run: functionDelete, Syntax: "library", Summary: "Removes a library."},
		{Name: "function|flush", Arity: -2, Flags: writes, run: functionFlush, Syntax: "[ASYNC|SYNC]", Summary: "Removes every library."},
		{Name: "function|restore", Arity: -3, Flags: writes | DenyOOM, run: functionRestore, Syntax: "payload [FLUSH|APPEND|REPLACE]", Summary: "Stores the libraries that FUNCTION DUMP returned."},
		{Name: "function|dump", Arity: 2, Flags: reads, run: functionDump, Summary: "Returns every library, in Redis's format."},
		{Name: "function|list", Arity: -2, Flags: reads, run: functionList, Syntax: "[LIBRARYNAME pattern] [WITHCODE]", Summary: "Describes libraries."},
		{Name: "function|stats", Arity: 2, Flags: NoScript | AllowBusy, run: functionStats, Summary: "Describes the running function, and counts the libraries."},
		{Name: "function|kill", Arity: 2, Flags: NoScript | AllowBusy | NoLock, run: scriptKill, Summary: "Ends a busy function that has not written."},
	})
	addInfo("Memory", func(s *Session, r *report) {
		libraries := s.engine.libraries()
		r.add("number_of_functions", countFunctions(libraries))
		r.add("number_of_libraries", len(libraries))
	})
}

// syncLibraries compiles the stored libraries, unless they are already. Every
// shard must be locked, or the Engine not yet shared.
func (e *Engine) syncLibraries() {
	extras := e.keyspace.Extras()
	if extras == e.compiledExtras {
		return
	}
	e.compiledExtras = extras
	var libraries []*script.Library
	for name, source := range ops.Libraries(extras) {
		// It loaded once, so no limit applies: a slower machine must not lose it.
		library, err := e.scripts.LoadLibrary(string(source), script.LoadOptions{BudgetBytes: script.MaxBudgetBytes})
		if err != nil {
			e.log.Error("cannot load a stored function library", "library", name, "error", err)
			continue
		}
		libraries = append(libraries, library)
	}
	if err := e.scripts.Install(libraries); err != nil {
		e.log.Error("cannot install the stored function libraries", "error", err)
	}
}

// libraries returns a copy of the list of libraries. Every shard must be locked.
func (e *Engine) libraries() []*script.Library {
	e.syncLibraries()
	return slices.Clone(e.scripts.Libraries())
}

func countFunctions(libraries []*script.Library) (count int64) {
	for _, library := range libraries {
		count += int64(len(library.Functions))
	}
	return count
}

func libraryNamed(name string) func(*script.Library) bool {
	return func(library *script.Library) bool { return library.Name == name }
}

// storeLibraries makes the given libraries the only ones.
func (s *Session) storeLibraries(libraries []*script.Library) error {
	if err := s.engine.scripts.Install(libraries); err != nil {
		return err
	}
	sources := map[string]string{}
	for _, library := range libraries {
		sources[library.Name] = library.Source
	}
	ops.SetLibraries(s.tx, sources)
	s.engine.compiledExtras = s.engine.keyspace.Extras()
	return nil
}

// loadLibrary runs a client's library, without installing it.
func (s *Session) loadLibrary(source []byte) (*script.Library, error) {
	options := script.LoadOptions{BudgetBytes: scriptBudget(s.tx.Settings()), Timeout: script.LoadTimeout}
	return s.engine.scripts.LoadLibrary(string(source), options)
}

func fcall(s *Session, args [][]byte) error {
	s.engine.syncLibraries()
	function := s.engine.scripts.Function(args[1])
	if function == nil {
		return resp.Error("ERR Function not found")
	}
	keyCount, err := keyCountArg(args, resp.Error("ERR Bad number of keys provided"))
	if err != nil {
		return err
	}
	return s.runScript(function, args, keyCount)
}

func functionLoad(s *Session, args [][]byte) error {
	options, source := args[2:len(args)-1], args[len(args)-1]
	for _, option := range options {
		if !is(option, "replace") {
			return resp.Errorf("ERR Unknown option given: %s", clip(option, maxEchoBytes))
		}
	}
	libraries := s.engine.libraries()
	if name := script.LibraryName(string(source)); len(options) == 0 && slices.ContainsFunc(libraries, libraryNamed(name)) {
		return resp.Errorf("ERR Library '%s' already exists", name)
	}
	library, err := s.loadLibrary(source)
	if err == nil {
		err = s.storeLibraries(append(libraries, library))
	}
	if err == nil {
		s.out.String(library.Name)
	}
	return err
}

func functionDelete(s *Session, args [][]byte) error {
	libraries := s.engine.libraries()
	rest := slices.DeleteFunc(libraries, libraryNamed(string(args[2])))
	if len(rest) == len(libraries) {
		return resp.Error("ERR Library not found")
	}
	return s.replyOK(s.storeLibraries(rest))
}

func tooManyFunctionArgs(args [][]byte) error {
	return resp.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try FUNCTION HELP.", args[1])
}

func functionFlush(s *Session, args [][]byte) error {
	switch {
	case len(args) > 3:
		return tooManyFunctionArgs(args)
	case !isFlushMode(args[2:]):
		return resp.Error("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	return s.replyOK(s.storeLibraries(nil))
}

func functionRestore(s *Session, args [][]byte) error {
	policy := "append"
	if len(args) > 4 {
		return tooManyFunctionArgs(args)
	} else if len(args) == 4 {
		policy = strings.ToLower(string(clip(args[3], maxEchoBytes)))
	}
	var libraries []*script.Library
	switch policy {
	case "append", "replace":
		libraries = s.engine.libraries()
	case "flush":
	default:
		return resp.Error("ERR Wrong restore policy given, value should be either FLUSH, APPEND or REPLACE.")
	}
	sources, err := rdb.RestoreLibraries(args[2])
	if errors.Is(err, rdb.ErrFooter) {
		return resp.Error("ERR DUMP payload version or checksum are wrong")
	} else if err != nil {
		return err
	}
	for _, source := range sources {
		library, err := s.loadLibrary(source)
		if err != nil {
			return err
		}
		if policy != "replace" && slices.ContainsFunc(libraries, libraryNamed(library.Name)) {
			return resp.Errorf("ERR Library %s already exists", library.Name)
		}
		libraries = append(libraries, library)
	}
	return s.replyOK(s.storeLibraries(libraries))
}

func functionDump(s *Session, _ [][]byte) error {
	var sources [][]byte
	for _, source := range ops.Libraries(s.engine.keyspace.Extras()) {
		sources = append(sources, source)
	}
	s.out.Bulk(rdb.DumpLibraries(sources))
	return nil
}

func functionList(s *Session, args [][]byte) error {
	libraries, withCode, filtered := s.engine.libraries(), false, false
	for rest := args[2:]; len(rest) > 0; rest = rest[1:] {
		switch {
		case is(rest[0], "withcode") && !withCode:
			withCode = true
		case !is(rest[0], "libraryname") || filtered:
			return resp.Errorf("ERR Unknown argument %s", clip(rest[0], maxEchoBytes))
		case len(rest) == 1:
			return resp.Error("ERR library name argument was not given")
		default:
			rest, filtered = rest[1:], true
			pattern := bytes.ToLower(rest[0])
			libraries = slices.DeleteFunc(libraries, func(library *script.Library) bool {
				return !glob.Match(pattern, []byte(strings.ToLower(library.Name)))
			})
		}
	}
	s.out.Array(int64(len(libraries)))
	for _, library := range libraries {
		describeLibrary(&s.out, library, withCode)
	}
	return nil
}

func describeLibrary(w *resp.Writer, library *script.Library, withCode bool) {
	if withCode {
		w.Map(4)
	} else {
		w.Map(3)
	}
	for _, text := range []string{"library_name", library.Name, "engine", "LUA", "functions"} {
		w.String(text)
	}
	w.Array(int64(len(library.Functions)))
	for _, function := range library.Functions {
		w.Map(3)
		w.String("name")
		w.String(function.Name)
		if w.String("description"); function.Description == nil {
			w.Null()
		} else {
			w.String(*function.Description)
		}
		w.String("flags")
		flags := function.Flags.Names()
		w.Set(int64(len(flags)))
		for _, flag := range flags {
			w.Status(flag)
		}
	}
	if withCode {
		w.String("library_code")
		w.String(library.Source)
	}
}

func functionStats(s *Session, _ [][]byte) error {
	w, running, libraries := &s.out, s.engine.scripts.Running(), s.engine.scripts.Libraries()
	if running != nil && !running.IsFunction && s.engine.keyspace.Busy() {
		return keyspace.ErrBusy
	}
	w.Map(2)
	if w.String("running_script"); running == nil || !running.IsFunction {
		w.Null()
	} else {
		w.Map(3)
		w.String("name")
		w.String(running.Name)
		w.String("command")
		w.Bulks(running.Command)
		w.String("duration_ms")
		w.Int(running.DurationMS)
	}
	w.String("engines")
	w.Map(1)
	w.String("LUA")
	w.Map(2)
	w.String("libraries_count")
	w.Int(int64(len(libraries)))
	w.String("functions_count")
	w.Int(countFunctions(libraries))
	return nil
}
