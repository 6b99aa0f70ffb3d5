package shell

import (
	"errors"
	"flag"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/tool/remote"
)

const usage = `Usage: sheaf cli [flags] [command [argument ...]]

Runs one command, or those on standard input, or on a terminal starts a shell.

  -h HOST          the server's host (127.0.0.1)
  -p PORT          its port (6379)
  -s PATH          its Unix socket
  -u URL           redis://[[user:]password@]host[:port][/db]; rediss:// for TLS
  -a PASSWORD      also --pass; safer in $SHEAFCLI_AUTH or $REDISCLI_AUTH
  --pass-file FILE a file that holds it; also $SHEAFCLI_AUTH_FILE
  --user NAME      the user, for a server that has users
  -n NUMBER        the database
  -c               follow a cluster's redirections
  -3               speak RESP3
  -x               take the last argument from standard input
  -r COUNT         run the command COUNT times, or with -1 for ever
  -i SECONDS       wait between those runs, or between the pages of --scan
  --scan           list the keys
  --pattern GLOB   only those that match
  --count NUMBER   how many to look at for each page (1000)
  --pipe           send standard input at full speed, and print only the errors
  --eval FILE      run a script, given: [key ...] [, argument ...]
  --json           print each reply as a line of JSON; speaks RESP3 unless -2
  --raw            print bare values, the default unless printing to a terminal
  --no-raw         print quoted and numbered values
  --tls            connect with TLS
  --cacert FILE    the authorities to trust, in place of the system's
  --cert FILE      a client certificate
  --key FILE       and its private key
  --sni NAME       the name to expect in the server's certificate
  --insecure       accept any certificate
`

// A job is what the command line asks for.
type job struct {
	command    []string
	runs       int // negative for ever
	pause      time.Duration
	scan, pipe bool
	pattern    string
	count      string
}

// parseFlags sets the session up, and returns its job.
func (s *session) parseFlags(args []string, in io.Reader) (j job, err error) {
	e := &s.endpoint
	*e = remote.EndpointFromEnvironment()
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	var url, script string
	for name, text := range map[string]*string{
		"h": &e.Host, "p": &e.Port, "s": &e.Socket, "a": &e.Password, "pass": &e.Password, "user": &e.User, "n": &e.DB,
		"u": &url, "eval": &script, "pattern": &j.pattern, "count": &j.count,
	} {
		flags.StringVar(text, name, *text, "")
	}
	var noRaw, resp2, lastFromInput bool
	for name, on := range map[string]*bool{
		"2": &resp2, "3": &e.RESP3, "tls": &e.TLS, "raw": &s.raw, "no-raw": &noRaw, "json": &s.json,
		"c": &s.redirects, "x": &lastFromInput, "scan": &j.scan, "pipe": &j.pipe,
		// Scripts pass these to redis-cli for what this shell always does.
		"e": new(bool), "no-auth-warning": new(bool),
	} {
		flags.BoolVar(on, name, false, "")
	}
	flags.IntVar(&j.runs, "r", 1, "")
	flags.Func("i", "", func(seconds string) error {
		if j.pause, err = time.ParseDuration(seconds + "s"); err != nil || j.pause < 0 {
			return errors.New("not a number of seconds")
		}
		return nil
	})
	e.AddFlags(flags)
	if err := flags.Parse(args); err != nil {
		return j, err
	}
	if url != "" {
		if err := e.SetURL(url); err != nil {
			return j, err
		}
	}
	s.raw = !noRaw && (s.raw || !s.screen)
	e.RESP3 = e.RESP3 || s.json && !resp2
	if j.command = flags.Args(); script != "" {
		if j.command, err = evalCommand(script, j.command); err != nil {
			return j, err
		}
	}
	switch hasCommand := len(j.command) > 0; {
	case j.scan && j.pipe, hasCommand && (j.scan || j.pipe):
		return j, errors.New("give only one of --scan, --pipe, --eval and a command")
	case s.redirects && (j.scan || j.pipe):
		return j, errors.New("--scan and --pipe work on one node, so they do not go with -c")
	case !j.scan && j.pattern+j.count != "":
		return j, errors.New("--pattern and --count go with --scan")
	case !hasCommand && (lastFromInput || j.runs != 1):
		return j, errors.New("-x and -r need a command")
	case lastFromInput:
		last, err := io.ReadAll(in)
		j.command = append(j.command, string(last))
		return j, err
	}
	return j, nil
}

// evalCommand makes an EVAL of a file, and of words in which a comma parts keys from arguments.
func evalCommand(path string, words []string) ([]string, error) {
	source, err := os.ReadFile(path)
	keys, args := words, []string(nil)
	if comma := slices.Index(words, ","); comma >= 0 {
		keys, args = words[:comma], words[comma+1:]
	}
	return slices.Concat([]string{"EVAL", strings.TrimPrefix(string(source), "\ufeff"), strconv.Itoa(len(keys))}, keys, args), err
}
