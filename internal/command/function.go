package command

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/script"
	"github.com/sheafdb/sheaf/internal/session"
)

func functionCommands() Family {
	const reads, writes = NoScript | LockAll, NoScript | LockAll | Write
	return Family{Group: "scripting", Categories: category.Scripting, Rows: []Command{
		{Name: "fcall", Arity: -3, Flags: runsScript, Keys: countedKeys(2, Reads|Updates), Manage: fcall, Script: namedFunction, Syntax: "function" + scriptSyntax, Summary: "Runs a function atomically."},
		{Name: "fcall_ro", Arity: -3, Flags: runsScript | ReadOnly, Keys: countedKeys(2, Reads), Manage: fcall, Script: namedFunction, Syntax: "function" + scriptSyntax, Summary: "Runs a function that has the no-writes flag."},
		{Name: "function|load", Arity: -3, Flags: writes | DenyOOM, Manage: functionLoad, Syntax: "[REPLACE] code", Summary: "Stores a library of functions."},
		{Name: "function|delete", Arity: 3, Flags: writes, Manage: functionDelete, Syntax: "library", Summary: "Removes a library."},
		{Name: "function|flush", Arity: -2, Flags: writes, Manage: functionFlush, Syntax: "[ASYNC|SYNC]", Summary: "Removes every library."},
		{Name: "function|restore", Arity: -3, Flags: writes | DenyOOM, Manage: functionRestore, Syntax: "payload [FLUSH|APPEND|REPLACE]", Summary: "Stores the libraries that FUNCTION DUMP returned."},
		{Name: "function|dump", Arity: 2, Flags: reads, Manage: functionDump, Summary: "Returns every library, in Redis's format."},
		{Name: "function|list", Arity: -2, Flags: reads, Manage: functionList, Syntax: "[LIBRARYNAME pattern] [WITHCODE]", Summary: "Describes libraries."},
		{Name: "function|stats", Arity: 2, Flags: NoScript | AllowBusy, Manage: functionStats, Summary: "Describes the running function, and counts the libraries."},
		{Name: "function|kill", Arity: 2, Flags: NoScript | AllowBusy | NoLock, Manage: scriptKill, Summary: "Ends a busy function that has not written."},
	}}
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

func namedFunction(e *session.Engine, args [][]byte) *script.Script {
	return e.Scripts.Function(args[1])
}

func fcall(s *Session, args [][]byte) error {
	s.Engine.SyncLibraries()
	function := s.Engine.Scripts.Function(args[1])
	if function == nil {
		return resp.Error("ERR Function not found")
	}
	keyCount, err := keyCountArg(args, resp.Error("ERR Bad number of keys provided"))
	if err != nil {
		return err
	}
	return s.RunScript(function, args, keyCount)
}

func functionLoad(s *Session, args [][]byte) error {
	options, source := args[2:len(args)-1], args[len(args)-1]
	for _, option := range options {
		if !is(option, "replace") {
			return resp.Errorf("ERR Unknown option given: %s", echoed(option))
		}
	}
	libraries := s.Engine.Libraries()
	if name := script.LibraryName(string(source)); len(options) == 0 && slices.ContainsFunc(libraries, libraryNamed(name)) {
		return resp.Errorf("ERR Library '%s' already exists", name)
	}
	library, err := s.LoadLibrary(source)
	if err == nil {
		err = s.SetLibraries(append(libraries, library))
	}
	if err == nil {
		s.Out.String(library.Name)
	}
	return err
}

func functionDelete(s *Session, args [][]byte) error {
	libraries := s.Engine.Libraries()
	rest := slices.DeleteFunc(libraries, libraryNamed(string(args[2])))
	if len(rest) == len(libraries) {
		return resp.Error("ERR Library not found")
	}
	return s.ReplyOK(s.SetLibraries(rest))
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
	return s.ReplyOK(s.SetLibraries(nil))
}

func functionRestore(s *Session, args [][]byte) error {
	policy := "append"
	if len(args) > 4 {
		return tooManyFunctionArgs(args)
	} else if len(args) == 4 {
		policy = strings.ToLower(string(echoed(args[3])))
	}
	var libraries []*script.Library
	switch policy {
	case "append", "replace":
		libraries = s.Engine.Libraries()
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
		library, err := s.LoadLibrary(source)
		if err != nil {
			return err
		}
		if policy != "replace" && slices.ContainsFunc(libraries, libraryNamed(library.Name)) {
			return resp.Errorf("ERR Library %s already exists", library.Name)
		}
		libraries = append(libraries, library)
	}
	return s.ReplyOK(s.SetLibraries(libraries))
}

func functionDump(s *Session, _ [][]byte) error {
	var sources [][]byte
	for _, source := range ops.Libraries(s.Engine.Keyspace().Extras()) {
		sources = append(sources, source)
	}
	s.Out.Bulk(rdb.DumpLibraries(sources))
	return nil
}

func functionList(s *Session, args [][]byte) error {
	libraries, withCode, filtered := s.Engine.Libraries(), false, false
	for rest := args[2:]; len(rest) > 0; rest = rest[1:] {
		switch {
		case is(rest[0], "withcode") && !withCode:
			withCode = true
		case !is(rest[0], "libraryname") || filtered:
			return resp.Errorf("ERR Unknown argument %s", echoed(rest[0]))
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
	s.Out.Array(int64(len(libraries)))
	for _, library := range libraries {
		describeLibrary(&s.Out, library, withCode)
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
	w, running, libraries := &s.Out, s.Engine.Scripts.Running(), s.Engine.Scripts.Libraries()
	if running != nil && !running.IsFunction && s.Engine.Keyspace().Busy() {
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

func functionMemoryInfo(s *Session, r *report) {
	libraries := s.Engine.Libraries()
	r.add("number_of_functions", countFunctions(libraries))
	r.add("number_of_libraries", len(libraries))
}
