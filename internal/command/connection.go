package command

import (
	"cmp"
	"errors"
	"github.com/sheafdb/sheaf/internal/acl"
	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func connectionCommands() Family {
	const greeting = NoScript | Fast | NoAuth | AllowBusy | Lasting
	return Family{Group: "connection", Categories: category.Connection, Rows: []Command{
		{Name: "ping", Arity: -1, Flags: Fast | Subscribed, Manage: ping, Syntax: "[message]", Summary: "Replies PONG, or the message."},
		{Name: "echo", Arity: 2, Flags: Fast, Run: echo, Syntax: "message", Summary: "Replies with the message."},
		{Name: "hello", Arity: -1, Flags: greeting, Manage: hello, Secret: followsAuth, Syntax: "[2|3 [AUTH username password] [SETNAME name]]", Summary: "Chooses the protocol version, and describes the server."},
		{Name: "auth", Arity: -2, Flags: greeting, Manage: auth, Secret: allSecret, Syntax: "[username] password", Summary: "Logs in, as the default user if none is named."},
		{Name: "select", Arity: 2, Flags: Fast | Lasting | Followed, Run: selectDatabase, Syntax: "index", Summary: "Chooses the database."},
		{Name: "reset", Arity: 1, Flags: greeting | Subscribed | Immediate | Resets, Manage: reset, Summary: "Makes the connection as new."},
		{Name: "quit", Arity: -1, Flags: greeting | Subscribed | Immediate, Manage: quit, Summary: "Closes the connection."},
	}}
}

func ping(s *Session, args [][]byte) error {
	switch {
	case len(args) > 2:
		return session.WrongArity("ping")
	case s.Subscribed():
		s.Out.Array(2)
		s.Out.String("pong")
		if len(args) == 1 {
			s.Out.String("")
			return nil
		}
	case len(args) == 1:
		s.Out.Status("PONG")
		return nil
	}
	return echo(&s.Call, args)
}

func echo(c *Call, args [][]byte) error {
	c.Out.Bulk(args[1])
	return nil
}

func hello(s *Session, args [][]byte) error {
	resp3 := s.Out.RESP3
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
	name := s.Name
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
			return resp.Errorf("ERR Syntax error in HELLO option '%s'", echoed(rest[0]))
		}
	}
	welcome := func() {
		s.Name = name
		s.SetProtocol(resp3)
		greet(s)
	}
	if credentials != nil {
		return s.Login(args[0], credentials[0], credentials[1], welcome)
	}
	if s.Guest() {
		return resp.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")
	}
	welcome()
	return nil
}

func greet(s *Session) {
	w := &s.Out
	w.Map(7)
	for _, text := range []string{"server", "redis", "version", session.RedisVersion, "proto"} {
		w.String(text)
	}
	w.Int(s.Protocol())
	w.String("id")
	w.Int(s.ID)
	for _, text := range []string{"mode", modeOf(s), "role", roleOf(s), "modules"} {
		w.String(text)
	}
	w.Array(0)
}

func auth(s *Session, args [][]byte) error {
	user := []byte(acl.DefaultName)
	switch {
	case len(args) > 3:
		return errSyntax
	case len(args) == 3:
		user = args[1]
	case s.Engine.Open():
		return resp.Error("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	}
	return s.Login(args[0], user, args[len(args)-1], s.Out.OK)
}

func selectDatabase(c *Call, args [][]byte) error {
	db, err := databaseArg(c, args[1], nil)
	if errors.Is(err, errNoSuchDatabase) {
		err = cmp.Or(notInCluster(c, "SELECT"), err)
	}
	if err != nil {
		return err
	}
	c.Tx.DB = db
	c.Out.OK()
	return nil
}

func reset(s *Session, _ [][]byte) error {
	s.Reset()
	s.Out.Status("RESET")
	return nil
}

func quit(s *Session, _ [][]byte) error {
	s.Quit()
	s.Out.OK()
	return nil
}

func allSecret([][]byte, int) bool { return true }

func followsAuth(args [][]byte, i int) bool {
	return i > 1 && (is(args[i-1], "auth") || is(args[i-2], "auth"))
}
