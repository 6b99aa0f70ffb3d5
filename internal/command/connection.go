package command

import (
	"crypto/sha256"
	"crypto/subtle"
	"math"

	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	const greeting = NoScript | Fast | NoAuth | AllowBusy
	register("connection", []Command{
		{Name: "ping", Arity: -1, Flags: Fast | Subscribed, run: ping, Syntax: "[message]", Summary: "Replies PONG, or the message."},
		{Name: "echo", Arity: 2, Flags: Fast, run: echo, Syntax: "message", Summary: "Replies with the message."},
		{Name: "hello", Arity: -1, Flags: greeting, run: hello, Syntax: "[2|3 [AUTH username password] [SETNAME name]]", Summary: "Chooses the protocol version, and describes the server."},
		{Name: "auth", Arity: -2, Flags: greeting, run: auth, Syntax: "[username] password", Summary: "Gives the password. The only user is default."},
		{Name: "select", Arity: 2, Flags: Fast, run: selectDatabase, Syntax: "index", Summary: "Chooses the database."},
		{Name: "reset", Arity: 1, Flags: greeting | Subscribed | Immediate, run: reset, Summary: "Makes the connection as new."},
		{Name: "quit", Arity: -1, Flags: greeting | Subscribed | Immediate, run: quit, Summary: "Closes the connection."},
	})
}

func ping(s *Session, args [][]byte) error {
	switch {
	case len(args) > 2:
		return wrongArity("ping")
	case s.listening && !s.out.RESP3:
		s.out.Array(2)
		s.out.String("pong")
		if len(args) == 1 {
			s.out.String("")
			return nil
		}
	case len(args) == 1:
		s.out.Status("PONG")
		return nil
	}
	return echo(s, args)
}

func echo(s *Session, args [][]byte) error {
	s.out.Bulk(args[1])
	return nil
}

func hello(s *Session, args [][]byte) error {
	resp3 := s.out.RESP3
	if len(args) > 1 {
		version, ok := resp.ParseInt(args[1])
		if !ok {
			return resp.Error("ERR Protocol version is not an integer or out of range")
		}
		if resp3 = version == 3; version != 2 && !resp3 {
			return resp.Error("NOPROTO unsupported protocol version")
		}
	}
	var credentials [][]byte
	name := s.name
	for rest := args[min(2, len(args)):]; len(rest) > 0; {
		switch {
		case is(rest[0], "auth") && len(rest) >= 3:
			credentials, rest = rest[1:3], rest[3:]
		case is(rest[0], "setname") && len(rest) >= 2:
			if !isLabel(rest[1]) {
				return errClientName
			}
			name, rest = string(rest[1]), rest[2:]
		default:
			return resp.Errorf("ERR Syntax error in HELLO option '%s'", clip(rest[0], maxEchoBytes))
		}
	}
	if credentials != nil {
		if err := s.authenticate(credentials[0], credentials[1]); err != nil {
			return err
		}
	}
	if s.Guest() {
		return resp.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	s.name = name
	s.setProtocol(resp3)
	s.greet()
	return nil
}

// setProtocol tells those who post to the client at once, rather than after the
// batch, and puts what they framed the old way ahead of the reply.
func (s *Session) setProtocol(resp3 bool) {
	s.out.RESP3 = resp3
	if s.publish(s.engine.keyspace.Clock().Now()); s.hasMail.Load() {
		s.takeMail()
	}
}

func (s *Session) greet() {
	w := &s.out
	w.Map(7)
	for _, text := range []string{"server", "redis", "version", RedisVersion, "proto"} {
		w.String(text)
	}
	w.Int(protocolVersion(w.RESP3))
	w.String("id")
	w.Int(s.id)
	for _, text := range []string{"mode", "standalone", "role", "master", "modules"} {
		w.String(text)
	}
	w.Array(0)
}

func protocolVersion(resp3 bool) int64 {
	if resp3 {
		return 3
	}
	return 2
}

func auth(s *Session, args [][]byte) error {
	user := []byte("default")
	switch {
	case len(args) > 3:
		return errSyntax
	case len(args) == 3:
		user = args[1]
	case s.tx.Settings().RequirePass == "":
		return resp.Error("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	}
	if err := s.authenticate(user, args[len(args)-1]); err != nil {
		return err
	}
	s.out.OK()
	return nil
}

func (s *Session) authenticate(user, password []byte) error {
	if !s.engine.AcceptsPassword(password) || string(user) != "default" {
		s.engine.Stats.AuthFailures.Add(1)
		return resp.Error("WRONGPASS invalid username-password pair or user is disabled.")
	}
	s.authenticated = true
	return nil
}

// AcceptsPassword reports whether password is the server's, or there is none. It
// compares digests, so that its time tells nothing, not even the length.
func (e *Engine) AcceptsPassword(password []byte) bool {
	required := e.settings.Get().RequirePass
	got, want := sha256.Sum256(password), sha256.Sum256([]byte(required))
	return required == "" || subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// databaseArg reads a database's number. A problem, if given, is the error for
// what is no number.
func (s *Session) databaseArg(arg []byte, problem error) (int, error) {
	db, err := rangeArg(arg, math.MinInt32, math.MaxInt32, problem)
	if err == nil && (db < 0 || db >= int64(s.engine.keyspace.Databases())) {
		err = resp.Error("ERR DB index is out of range")
	}
	return int(db), err
}

func selectDatabase(s *Session, args [][]byte) error {
	db, err := s.databaseArg(args[1], nil)
	if err != nil {
		return err
	}
	s.tx.DB = db
	s.out.OK()
	return nil
}

func reset(s *Session, _ [][]byte) error {
	s.reset()
	s.tx.DB, s.tx.NoTouch, s.noEvict = 0, false, false
	s.name, s.replies = "", repliesOn
	s.setProtocol(false)
	s.authenticated = s.tx.Settings().RequirePass == ""
	s.out.Status("RESET")
	return nil
}

func quit(s *Session, _ [][]byte) error {
	s.closing = true
	s.out.OK()
	return nil
}
