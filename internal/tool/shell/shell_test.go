package shell

import (
	"bufio"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/resp"
)

var testCommands = []Command{
	{"lpush", "key element [element ...]", "Pushes on the left.", "list"},
	{"lpos", "key element [RANK rank] [COUNT n]", "Finds an element.", "list"},
	{"config", "", "Settings.", "server"},
	{"config get", "pattern", "Reads settings.", "server"},
	{"config set", "name value", "Changes settings.", "server"},
}

// scriptedServer answers its nth command with replies[n], and hangs up after the
// last. heard returns the commands once the client has gone.
func scriptedServer(t *testing.T, replies ...string) (port string, heard func() string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	transcript := make(chan string, 1)
	go func() {
		var commands []string
		defer func() { transcript <- strings.Join(commands, "") }()
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		in := bufio.NewReader(conn)
		for _, reply := range replies {
			command, err := resp.ReadReply(in)
			if err != nil {
				return
			}
			commands = append(commands, strings.ReplaceAll(command.String(), `"`, ""))
			_, _ = conn.Write([]byte(reply)) // a client that left fails its own test
		}
	}()
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return port, func() string { return <-transcript }
}

func TestRuns(t *testing.T) {
	const ok = "+OK\r\n"
	for name, c := range map[string]struct {
		args, in       string
		screen         bool
		replies        []string
		heard          string
		out, complaint string
		status         int
	}{
		"arguments after the command are not flags": {args: "LRANGE k 0 -1", replies: []string{"*2\r\n$1\r\na\r\n:2\r\n"},
			heard: "[LRANGE k 0 -1]", out: "a\n2\n"},
		"greeting": {args: "-a pw -n 2 -3 PING", replies: []string{ok, "%0\r\n", ok, "+PONG\r\n"},
			heard: "[AUTH pw][HELLO 3][SELECT 2][PING]", out: "PONG\n"},
		"url": {args: "-u redis://me:p%40ss@127.0.0.1/3 PING", replies: []string{ok, ok, "+PONG\r\n"},
			heard: "[AUTH me p@ss][SELECT 3][PING]", out: "PONG\n"},
		"wrong password": {args: "-a pw PING", replies: []string{"-WRONGPASS no\r\n"},
			heard: "[AUTH pw]", complaint: "WRONGPASS no", status: failed},
		"last argument from input": {args: "-x SET k", in: "a b", replies: []string{ok}, heard: "[SET k a b]", out: "OK\n"},
		"script goes on after an error": {in: "\ufeffbad\r\n\r\n# note\r\nset 'a b' \"\\x41\"", replies: []string{"-ERR no\r\n", ok},
			heard: "[bad][set a b A]", out: "OK\n", complaint: "ERR no", status: failed},
		"script with an open quote": {in: "get \"a\nget b\n", replies: []string{"$-1\r\n"},
			heard: "[get b]", out: "\n", complaint: "line 1: a quote", status: failed},
		"script stops with its connection": {in: "multi\nincr a\nincr b\n", replies: []string{ok, ""},
			heard: "[multi][incr a]", out: "OK\n", complaint: "inside a transaction", status: failed},
		"or at an open quote in a transaction": {in: "multi\nset a \"1\nexec\n", replies: []string{ok, "*0\r\n"},
			heard: "[multi]", out: "OK\n", complaint: "was not run", status: failed},
		"error inside EXEC":     {args: "exec", replies: []string{"*1\r\n-ERR no\r\n"}, heard: "[exec]", out: "ERR no\n", status: failed},
		"shutdown has no reply": {args: "shutdown", replies: []string{""}, heard: "[shutdown]"},
		"subscription": {args: "-3 subscribe c", replies: []string{"%0\r\n", ">1\r\n$1\r\na\r\n>1\r\n$1\r\nb\r\n"},
			heard: "[HELLO 3][subscribe c]", out: "a\nb\n", complaint: "closed the connection", status: failed},
		"monitor": {args: "monitor", replies: []string{ok + "+1 \"ping\"\r\n"},
			heard: "[monitor]", out: "OK\n1 \"ping\"\n", complaint: "closed the connection", status: failed},
		"a reply for each channel left": {in: "unsubscribe a b\nping\n", replies: []string{"*1\r\n+a\r\n*1\r\n+b\r\n", "+PONG\r\n"},
			heard: "[unsubscribe a b][ping]", out: "a\nb\nPONG\n"},
		"bytes pass through a pipe": {args: "get k", replies: []string{"$3\r\n\x1b\xff\r\r\n"}, heard: "[get k]", out: "\x1b\xff\r\n"},
		"but not to a terminal": {args: "get k", screen: true, replies: []string{"$9\r\n\x1b\xff\"é\u009b\\\n\r\n"},
			heard: "[get k]", out: `"\x1b\xff\"é\xc2\x9b\\\n"` + "\n"},
		"even raw":       {args: "--raw get k", screen: true, replies: []string{"$4\r\n\x1b[\r\n\r\n"}, heard: "[get k]", out: `\x1b[\r` + "\n\n"},
		"or in an error": {args: "x", replies: []string{"-ERR \x1b[2J\r\n"}, heard: "[x]", complaint: `ERR \x1b[2J`, status: failed},
		"prose":          {args: "info", screen: true, replies: []string{"$7\r\na\r\nb\a\r\n\r\n"}, heard: "[info]", out: "a\nb\\a\n"},
		"user":           {args: "--user me --pass pw PING", replies: []string{ok, "+PONG\r\n"}, heard: "[AUTH me pw][PING]", out: "PONG\n"},
		"repeat":         {args: "-r 2 -i 0.001 incr n", replies: []string{":1\r\n", ":2\r\n"}, heard: "[incr n][incr n]", out: "1\n2\n"},
		"repeat for ever, until an error": {args: "-r -1 incr n", replies: []string{":1\r\n", "-ERR no\r\n"},
			heard: "[incr n][incr n]", out: "1\n", complaint: "ERR no", status: failed},
		"scan": {args: "--scan --pattern a* --count 5", replies: []string{"*2\r\n$1\r\n7\r\n*0\r\n", "*2\r\n$1\r\n0\r\n*2\r\n$2\r\na1\r\n$2\r\na2\r\n"},
			heard: "[SCAN 0 MATCH a* COUNT 5][SCAN 7 MATCH a* COUNT 5]", out: "a1\na2\n"},
		"scan refused": {args: "--scan", replies: []string{"-NOPERM no\r\n"}, heard: "[SCAN 0 MATCH * COUNT 1000]", complaint: "NOPERM no", status: failed},
		"eval":         {args: "--eval testdata/echo.lua k1 k2 , a ,", replies: []string{":1\r\n"}, heard: `[EVAL return ARGV\n 2 k1 k2 a ,]`, out: "1\n"},
		"json": {args: "--json x", heard: "[HELLO 3][x]", out: `[{"a":1.5,"7":"inf"},null,true,"\"é\u001b\udcff\u009b",{"error":"ERR no"},[]]` + "\n", status: failed,
			replies: []string{"%0\r\n", "*6\r\n%2\r\n+a\r\n,1.5\r\n:7\r\n,inf\r\n_\r\n#t\r\n$7\r\n\"é\x1b\xff\u009b\r\n-ERR no\r\n~0\r\n"}},
		"json of RESP2": {args: "--json -2 info", replies: []string{"$3\r\na\r\n\r\n"}, heard: "[info]", out: `"a\r\n"` + "\n"},
		"clear":         {args: "", in: "clear\nping\n", screen: true, replies: []string{"+PONG\r\n"}, heard: "[ping]", out: clearScreen + "PONG\n"},
		"nesting": {args: "--no-raw x", replies: []string{"*3\r\n*2\r\n:1\r\n_\r\n%2\r\n+a\r\n,1.5\r\n+b\r\n~1\r\n#t\r\n*0\r\n"}, heard: "[x]",
			out: "1) 1) (integer) 1\n   2) (nil)\n2) 1# a => (double) 1.5\n   2# b =>\n      1~ (true)\n3) (empty array)\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("SHEAFCLI_AUTH", "")
			t.Setenv("REDISCLI_AUTH", "")
			port, heard := scriptedServer(t, c.replies...)
			var out, errOut strings.Builder
			s := newSession(testCommands, &out, &errOut)
			s.screen = c.screen
			status := s.main(strings.Fields("-p "+port+" "+c.args), strings.NewReader(c.in))
			if status != c.status || out.String() != c.out || !strings.Contains(errOut.String(), c.complaint) || c.complaint == "" && errOut.Len() > 0 {
				t.Errorf("status %d, output %q, errors %q; want %d, %q, %q", status, &out, &errOut, c.status, c.out, c.complaint)
			}
			if got := heard(); got != c.heard {
				t.Errorf("the server heard %s, want %s", got, c.heard)
			}
		})
	}
}

func TestMisuse(t *testing.T) {
	for _, args := range []string{"--nonsense", "-p", "-x", "-u http://x", "-u redis://:se/cret@x", "-u redis://x/y",
		"--scan --pipe", "--scan get k", "--pattern a", "-r 2", "-i -1 ping", "--eval testdata/missing.lua"} {
		var out strings.Builder
		if status := newSession(nil, &out, &out).main(strings.Fields(args), nil); status != misused || strings.Contains(out.String(), "cret") {
			t.Errorf("%s: status %d, %q", args, status, &out)
		}
	}
}

func TestPromptFollowsTheConnection(t *testing.T) {
	s := newSession(nil, nil, nil)
	ok := resp.Reply{Type: '+'}
	for _, step := range []struct {
		line   string
		reply  resp.Reply
		prompt string
	}{
		{"select 99", resp.Reply{Type: '-'}, ""},
		{"select 1", ok, "[1]"},
		{"multi", ok, "[1](TX)"},
		{"select 2", ok, "[1](TX)"},
		{"exec", resp.Reply{Type: '*', Items: []resp.Reply{ok}}, "[2]"},
		{"reset", ok, ""},
	} {
		s.follow(strings.Fields(step.line), step.reply)
		if want := "127.0.0.1:6379" + step.prompt + "> "; s.prompt() != want {
			t.Fatalf("after %s the prompt is %q, want %q", step.line, s.prompt(), want)
		}
	}
}

func TestManual(t *testing.T) {
	m := newManual(testCommands)
	for line, want := range map[string]string{
		"lp": "lpos lpush", "LPU": "LPUSH", "config ": "GET SET", "lpos k e r": "rank", "lpos k e ": "COUNT RANK",
		"help @l": "@list", "help config g": "get", "nothing ": "",
	} {
		if got := strings.Join(m.complete(line), " "); got != want {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
	if got := m.hint("Config GET ma"); got != "CONFIG GET pattern" {
		t.Errorf("the hint is %q", got)
	}
	for topic, want := range map[string]string{
		"lpush":  "LPUSH key element [element ...]\n  Pushes on the left.\n",
		"@list":  "LPOS   Finds an element.\nLPUSH  Pushes on the left.\n",
		"config": "CONFIG GET  Reads settings.\nCONFIG SET  Changes settings.\n",
		"what":   "",
	} {
		var out strings.Builder
		if err := m.help(&out, []string{topic}); out.String() != want || (err != nil) != (want == "") {
			t.Errorf("help %s gave %q, %v", topic, &out, err)
		}
	}
}

func TestHistoryKeepsNoPassword(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	h := &history{manual: newManual(testCommands), path: path}
	for _, line := range []string{
		"lpush a 1", "lpush a 1", "AUTH secret", `"auth" "secret`, "hello 3 Auth me secret", "config set port 1 requirepass secret",
		"acl setuser me >secret", "lpush b 2\nauth secret", "auht typo",
	} {
		if err := h.add(line); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"lpush a 1", "lpush b 2", "auht typo"}; !slices.Equal(h.lines, want) {
		t.Errorf("in memory: %q, want %q", h.lines, want)
	}
	if err, want := h.load(), []string{"lpush a 1", "lpush b 2"}; err != nil || !slices.Equal(h.lines, want) {
		t.Errorf("on disk: %q, %v; want %q", h.lines, err, want)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}
