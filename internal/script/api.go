package script

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/sheafdb/sheaf/internal/lua"
	"github.com/sheafdb/sheaf/internal/lua/number"
	"github.com/sheafdb/sheaf/internal/resp"
)

var logLevels = []string{"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"}

// The targets that redis.set_repl names.
const (
	toLog      = 1
	toReplicas = 2
)

// newCommonAPI makes the part of the redis table that a loading library has too.
func (in *interpreter) newCommonAPI(version string) *lua.Table {
	api := in.Register(in.NewTable(0, 0), lua.Members{"log": in.log})
	for level, name := range logLevels {
		in.SetField(api, name, lua.Int(level))
	}
	packed := 0
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part)
		packed = packed<<8 | n
	}
	in.SetField(api, "REDIS_VERSION", lua.String(version))
	in.SetField(api, "REDIS_VERSION_NUM", lua.Int(packed))
	return api
}

func (in *interpreter) newAPI(version string, forFunctions bool) *lua.Table {
	api := in.Register(in.newCommonAPI(version), lua.Members{
		"call": in.call, "pcall": in.protectedCall, "setresp": in.setResp, "acl_check_cmd": in.checkCommand,
		"error_reply": in.errorReply, "status_reply": in.statusReply, "sha1hex": in.sha1Hex, "set_repl": in.setRepl,
	})
	in.SetField(api, "REPL_NONE", lua.Int(0))
	in.SetField(api, "REPL_AOF", lua.Int(toLog))
	in.SetField(api, "REPL_SLAVE", lua.Int(toReplicas))
	in.SetField(api, "REPL_REPLICA", lua.Int(toReplicas))
	in.SetField(api, "REPL_ALL", lua.Int(toLog|toReplicas))
	if !forFunctions {
		in.Register(api, lua.Members{
			// A script is always logged as its effects, and never runs in a debugger.
			"replicate_commands": func(s *lua.State) int { return s.Return(lua.True) },
			"breakpoint":         func(s *lua.State) int { return s.Return(lua.False) },
			"debug":              func(*lua.State) int { return 0 },
		})
	}
	return api
}

// wrap makes the table {name = v}.
func (in *interpreter) wrap(name string, v lua.Value) lua.Value {
	t := in.NewTable(0, 1)
	in.SetField(t, name, v)
	return t.Value()
}

func (in *interpreter) errorTable(message string) lua.Value {
	return in.wrap("err", in.NewString("ERR "+message))
}

func (in *interpreter) fail(message string) { in.Raise(in.errorTable(message)) }

// requireScript stops a library from calling, as it loads, a function that an
// earlier script stashed somewhere.
func (in *interpreter) requireScript() {
	if in.request == nil {
		in.fail("redis.call/pcall can only be called inside a script invocation")
	}
}

// commandArgs converts the arguments of redis.call, or returns what is wrong with them.
func (in *interpreter) commandArgs() (problem string) {
	const longestNumber = 32
	in.requireScript()
	values := in.Args()
	if len(values) == 0 {
		return "Please specify at least one argument for this redis lib call"
	}
	size := 0
	for _, v := range values {
		if !v.IsString() && !v.IsNumber() {
			return "Lua redis lib command arguments must be strings or integers"
		}
		size += max(len(v.Text()), longestNumber)
	}
	if size > cap(in.argBytes) {
		in.Charge(size)
		in.args, in.argBytes = nil, make([]byte, 0, max(size, 1024)) // stale args would keep the old bytes
	}
	buffer := in.argBytes[:0]
	in.args = slices.Grow(in.args[:0], len(values))
	for _, v := range values {
		start := len(buffer)
		switch f := v.Float(); {
		case v.IsString():
			buffer = append(buffer, v.Text()...)
		case f >= -1<<62 && f <= 1<<62 && f == float64(int64(f)):
			buffer = strconv.AppendInt(buffer, int64(f), 10)
		case number.Finite(f):
			buffer = resp.AppendFloat(buffer, f)
		default:
			buffer = number.Append(buffer, f)
		}
		in.args = append(in.args, buffer[start:len(buffer):len(buffer)])
	}
	return ""
}

// command runs the command that the arguments spell.
func (in *interpreter) command() (reply lua.Value, failed bool) {
	if problem := in.commandArgs(); problem != "" {
		return in.errorTable(problem), true
	}
	out, clientRESP3 := in.out, in.out.RESP3
	in.replyStart, out.RESP3, out.Drain = len(out.Buf), in.resp3, in.limitReply
	in.request.Host.Call(in.args)
	text, tooLong := out.Buf[in.replyStart:], out.Abandoned()
	*out = resp.Writer{Buf: out.Buf[:in.replyStart], RESP3: clientRESP3}
	if in.Poll(); tooLong {
		return in.errorTable("the command's reply is longer than " + strconv.Itoa(in.BudgetBytes) + " bytes"), true
	}
	reader := replyReader{in, text}
	return reader.value(), text[0] == '-'
}

// checkReplySize lets a command's reply grow as far as the budget, and then drops it.
func (in *interpreter) checkReplySize() bool {
	if len(in.out.Buf)-in.replyStart <= in.BudgetBytes && !in.out.Abandoned() {
		return true
	}
	in.out.Buf = in.out.Buf[:in.replyStart]
	return false
}

func (in *interpreter) call(s *lua.State) int {
	reply, failed := in.command()
	if failed {
		s.Raise(reply)
	}
	return s.Return(reply)
}

func (in *interpreter) protectedCall(s *lua.State) int {
	reply, _ := in.command()
	return s.Return(reply)
}

func (in *interpreter) checkCommand(s *lua.State) int {
	if problem := in.commandArgs(); problem != "" {
		in.fail(problem)
	}
	allowed, err := in.request.Host.Allowed(in.args)
	switch {
	case errors.Is(err, ErrArity):
		in.fail("Wrong number of args for redis.acl_check_cmd()")
	case err != nil:
		in.fail("Invalid command passed to redis.acl_check_cmd()")
	}
	return s.Return(lua.Bool(allowed))
}

const wrongArguments = "wrong number or type of arguments"

func (in *interpreter) errorReply(s *lua.State) int {
	if s.ArgCount() != 1 || !s.Arg(1).IsString() {
		return s.Return(in.errorTable(wrongArguments))
	}
	text := strings.TrimPrefix(beforeZero(s.Arg(1).Text()), "-")
	code, message, hasCode := strings.Cut(text, " ")
	if !hasCode {
		code, message = "ERR", text
	}
	return s.Return(in.wrap("err", s.NewString(code+" "+strings.Trim(message, "\r\n"))))
}

func (in *interpreter) statusReply(s *lua.State) int {
	if s.ArgCount() != 1 || !s.Arg(1).IsString() {
		return s.Return(in.errorTable(wrongArguments))
	}
	return s.Return(in.wrap("ok", s.Arg(1)))
}

func (in *interpreter) sha1Hex(s *lua.State) int {
	if s.ArgCount() != 1 {
		in.fail("wrong number of arguments")
	}
	text, _ := s.Arg(1).ToString()
	return s.Return(s.NewString(digest([]byte(text))))
}

// onlyArgument returns the one argument of the named function, as an integer.
func (in *interpreter) onlyArgument(function string) int64 {
	if in.ArgCount() != 1 {
		in.fail("redis." + function + "() requires one argument.")
	}
	f, _ := in.Arg(1).ToNumber()
	return number.Int(f)
}

func (in *interpreter) setResp(*lua.State) int {
	version := in.onlyArgument("setresp")
	if version != 2 && version != 3 {
		in.fail("RESP version must be 2 or 3.")
	}
	in.resp3 = version == 3
	return 0
}

// setRepl only checks its argument. The log holds effects, each of which builds on
// the last, so it cannot leave any out.
func (in *interpreter) setRepl(*lua.State) int {
	if in.onlyArgument("set_repl")&^(toLog|toReplicas) != 0 {
		in.fail("Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	}
	return 0
}

func (in *interpreter) log(s *lua.State) int {
	f, numeric := s.Arg(1).ToNumber()
	switch level := number.Int(f); {
	case s.ArgCount() < 2:
		in.fail("redis.log() requires two arguments or more.")
	case !numeric:
		in.fail("First argument must be a number (log level).")
	case level < 0 || level >= int64(len(logLevels)):
		in.fail("Invalid log level.")
	}
	const maxLogBytes = 1024
	var words []string
	for _, arg := range s.Args()[1:] {
		if word, ok := arg.ToString(); ok {
			words = append(words, word[:min(len(word), maxLogBytes)])
		}
	}
	message := strings.Join(words, " ")
	in.logger(int(f), message[:min(len(message), maxLogBytes)])
	return 0
}
