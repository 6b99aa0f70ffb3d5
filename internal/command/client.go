package command

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func clientCommands() Family {
	return Family{Group: "connection", Flags: KeepsMark, Categories: category.Connection, Rows: []Command{
		{Name: "client|id", Arity: 2, Flags: NoScript | Lasting, Manage: clientID, Summary: "Returns the connection's id."},
		{Name: "client|setname", Arity: 3, Flags: NoScript | Lasting, Manage: clientSetName, Syntax: "name", Summary: "Names the connection."},
		{Name: "client|getname", Arity: 2, Flags: NoScript | Lasting, Manage: clientGetName, Summary: "Returns the connection's name."},
		{Name: "client|setinfo", Arity: 4, Flags: NoScript | Lasting, Manage: clientSetInfo, Syntax: "<LIB-NAME name|LIB-VER version>", Summary: "Records which library the client uses."},
		{Name: "client|info", Arity: 2, Flags: NoScript | Lasting, Manage: clientDescribe, Summary: "Describes the connection."},
		{Name: "client|list", Arity: -2, Flags: NoScript | Admin, Manage: clientList, Syntax: "[TYPE NORMAL|PUBSUB] [ID id [id ...]]", Summary: "Describes connections."},
		{Name: "client|kill", Arity: -3, Flags: NoScript | Admin, Manage: clientKill, Syntax: "addr|<ID id|ADDR addr|LADDR addr|TYPE <NORMAL|PUBSUB|MASTER|REPLICA>|USER name|MAXAGE seconds|SKIPME YES|NO ...>", Summary: "Closes connections."},
		{Name: "client|unblock", Arity: -3, Flags: NoScript | Admin, Manage: clientUnblock, Syntax: "id [TIMEOUT|ERROR]", Summary: "Ends another client's blocking command."},
		{Name: "client|reply", Arity: 3, Flags: NoScript | Lasting, Manage: clientReply, Syntax: "ON|OFF|SKIP", Summary: "Turns replies on or off."},
		{Name: "client|no-evict", Arity: 3, Flags: NoScript | Admin, Manage: clientSwitch(func(s *Session) *bool { return &s.NoEvict }), Syntax: "ON|OFF", Summary: "Exempts the connection from maxmemory-clients."},
		{Name: "client|no-touch", Arity: 3, Flags: NoScript | Lasting, Manage: clientSwitch(func(s *Session) *bool { return &s.Tx.NoTouch }), Syntax: "ON|OFF", Summary: "Keeps the connection's commands from counting as use, for eviction."},
	}}
}

const errClientName = resp.Error("ERR Client names cannot contain spaces, newlines or special characters.")

// isLabel reports whether text can stand in a line of CLIENT LIST.
func isLabel(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b < '!' || b > '~' })
}

func clientID(s *Session, _ [][]byte) error {
	s.Out.Int(s.ID)
	return nil
}

func clientSetName(s *Session, args [][]byte) error {
	if !isLabel(args[2]) {
		return errClientName
	}
	s.Name = string(args[2])
	s.Out.OK()
	return nil
}

func clientGetName(s *Session, _ [][]byte) error {
	if s.Name == "" {
		s.Out.Null()
	} else {
		s.Out.String(s.Name)
	}
	return nil
}

func clientSetInfo(s *Session, args [][]byte) error {
	field := &s.LibName
	if is(args[2], "lib-ver") {
		field = &s.LibVersion
	} else if !is(args[2], "lib-name") {
		return resp.Errorf("ERR Unrecognized option '%s'", echoed(args[2]))
	}
	if !isLabel(args[3]) {
		return resp.Errorf("ERR %s cannot contain spaces, newlines or special characters.", args[2])
	}
	*field = string(args[3])
	s.Out.OK()
	return nil
}

func clientDescribe(s *Session, _ [][]byte) error {
	s.Out.Verbatim("txt", s.Describe([]*Session{s}))
	return nil
}

type clientFilter func(other *Session) bool

func clientsWhere(e *session.Engine, filters []clientFilter) []*Session {
	return slices.DeleteFunc(e.Clients(), func(other *Session) bool {
		return slices.ContainsFunc(filters, func(keep clientFilter) bool { return !keep(other) })
	})
}

func typeFilter(arg []byte) (clientFilter, error) {
	switch name := strings.ToLower(string(echoed(arg))); name {
	case "normal", "pubsub":
		return func(other *Session) bool { return other.Listening() == (name == "pubsub") }, nil
	case "master", "replica", "slave":
		return func(*Session) bool { return false }, nil
	}
	return nil, resp.Errorf("ERR Unknown client type '%s'", echoed(arg))
}

func clientList(s *Session, args [][]byte) error {
	var sessions []*Session
	switch {
	case len(args) == 2:
		sessions = s.Engine.Clients()
	case len(args) == 4 && is(args[2], "type"):
		filter, err := typeFilter(args[3])
		if err != nil {
			return err
		}
		sessions = clientsWhere(s.Engine, []clientFilter{filter})
	case len(args) > 3 && is(args[2], "id"):
		for _, arg := range args[3:] {
			id, ok := resp.ParseInt(arg)
			if !ok {
				return resp.Error("ERR Invalid client ID")
			}
			if other := s.Engine.Client(id); other != nil {
				sessions = append(sessions, other)
			}
		}
	default:
		return errSyntax
	}
	s.Out.Verbatim("txt", s.Describe(sessions))
	return nil
}

func killFilter(s *Session, name, arg []byte) (clientFilter, error) {
	switch {
	case is(name, "id"):
		id, err := rangeArg(arg, 1, math.MaxInt64, resp.Error("ERR client-id should be greater than 0"))
		return func(other *Session) bool { return other.ID == id }, err
	case is(name, "addr"), is(name, "laddr"):
		return func(other *Session) bool {
			remote, local := other.Addrs()
			return is(name, "addr") && remote == string(arg) || is(name, "laddr") && local == string(arg)
		}, nil
	case is(name, "type"):
		return typeFilter(arg)
	case is(name, "user"):
		if s.Engine.Users.Find(string(arg)) == nil {
			return nil, resp.Errorf("ERR No such user '%s'", echoed(arg))
		}
		return func(other *Session) bool { return other.User().Name == string(arg) }, nil
	case is(name, "maxage"):
		age, ok := resp.ParseInt(arg)
		if !ok {
			return nil, resp.Error("ERR maxage is not an integer or out of range")
		}
		if age <= 0 {
			return nil, resp.Error("ERR maxage should be greater than 0")
		}
		return func(other *Session) bool { return int64(other.Age()/time.Second) >= age }, nil
	}
	return nil, errSyntax
}

func clientKill(s *Session, args [][]byte) error {
	options, oldForm := args[2:], len(args) == 3
	if oldForm {
		options = [][]byte{[]byte("addr"), args[2]}
	}
	var filters []clientFilter
	skipMe := !oldForm
	for option := range slices.Chunk(options, 2) {
		if len(option) < 2 {
			return errSyntax
		}
		if is(option[0], "skipme") && (is(option[1], "yes") || is(option[1], "no")) {
			skipMe = is(option[1], "yes")
			continue
		}
		filter, err := killFilter(s, option[0], option[1])
		if err != nil {
			return err
		}
		filters = append(filters, filter)
	}
	var killed int64
	for _, other := range clientsWhere(s.Engine, filters) {
		if other != s {
			s.Engine.Disconnect(other)
		} else if skipMe {
			continue
		} else {
			s.Quit()
		}
		killed++
	}
	switch {
	case !oldForm:
		s.Out.Int(killed)
	case killed == 0:
		return resp.Error("ERR No such client")
	default:
		s.Out.OK()
	}
	return nil
}

func clientUnblock(s *Session, args [][]byte) error {
	if len(args) > 4 {
		return badSubcommandOptions(args)
	}
	withError := len(args) == 4 && is(args[3], "error")
	if len(args) == 4 && !withError && !is(args[3], "timeout") {
		return resp.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := intArg(args[2])
	if err != nil {
		return err
	}
	other := s.Engine.Client(id)
	s.Out.Flag(other != nil && other.Unblock(withError))
	return nil
}

func clientReply(s *Session, args [][]byte) error {
	switch {
	case is(args[2], "on"):
		s.SetReplies(true)
	case is(args[2], "off"):
		s.SetReplies(false)
	case is(args[2], "skip"):
		s.SkipNextReply()
	default:
		return errSyntax
	}
	s.Out.OK()
	return nil
}

// switchArg reads ON or OFF.
func switchArg(arg []byte) (on bool, err error) {
	if !is(arg, "on") && !is(arg, "off") {
		return false, errSyntax
	}
	return is(arg, "on"), nil
}

func clientSwitch(field func(s *Session) *bool) manager {
	return func(s *Session, args [][]byte) error {
		on, err := switchArg(args[2])
		if err == nil {
			*field(s) = on
		}
		return s.ReplyOK(err)
	}
}
