package command

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/pubsub"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	register("connection", []Command{
		{Name: "client|id", Arity: 2, Flags: NoScript, run: clientID, Summary: "Returns the connection's id."},
		{Name: "client|setname", Arity: 3, Flags: NoScript, run: clientSetName, Syntax: "name", Summary: "Names the connection."},
		{Name: "client|getname", Arity: 2, Flags: NoScript, run: clientGetName, Summary: "Returns the connection's name."},
		{Name: "client|setinfo", Arity: 4, Flags: NoScript, run: clientSetInfo, Syntax: "LIB-NAME name|LIB-VER version", Summary: "Records which library the client uses."},
		{Name: "client|info", Arity: 2, Flags: NoScript, run: clientDescribe, Summary: "Describes the connection."},
		{Name: "client|list", Arity: -2, Flags: NoScript | Admin, run: clientList, Syntax: "[TYPE NORMAL|PUBSUB] [ID id [id ...]]", Summary: "Describes connections."},
		{Name: "client|kill", Arity: -3, Flags: NoScript | Admin, run: clientKill, Syntax: "addr|[ID id] [ADDR addr] [LADDR addr] [TYPE type] [USER name] [MAXAGE seconds] [SKIPME YES|NO]", Summary: "Closes connections."},
		{Name: "client|unblock", Arity: -3, Flags: NoScript | Admin, run: clientUnblock, Syntax: "id [TIMEOUT|ERROR]", Summary: "Ends another client's blocking command."},
		{Name: "client|reply", Arity: 3, Flags: NoScript, run: clientReply, Syntax: "ON|OFF|SKIP", Summary: "Turns replies on or off."},
		{Name: "client|no-evict", Arity: 3, Flags: NoScript | Admin, run: clientSwitch(func(s *Session) *bool { return &s.noEvict }), Syntax: "ON|OFF", Summary: "Exempts the connection from maxmemory-clients."},
		{Name: "client|no-touch", Arity: 3, Flags: NoScript, run: clientSwitch(func(s *Session) *bool { return &s.tx.NoTouch }), Syntax: "ON|OFF", Summary: "Keeps the connection's commands from counting as use, for eviction."},
	})
}

const errClientName = resp.Error("ERR Client names cannot contain spaces, newlines or special characters.")

// isLabel reports whether text can stand in a line of CLIENT LIST.
func isLabel(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b < '!' || b > '~' })
}

func clientID(s *Session, _ [][]byte) error {
	s.out.Int(s.id)
	return nil
}

func clientSetName(s *Session, args [][]byte) error {
	if !isLabel(args[2]) {
		return errClientName
	}
	s.name = string(args[2])
	s.out.OK()
	return nil
}

func clientGetName(s *Session, _ [][]byte) error {
	if s.name == "" {
		s.out.Null()
	} else {
		s.out.String(s.name)
	}
	return nil
}

func clientSetInfo(s *Session, args [][]byte) error {
	field := &s.libName
	if is(args[2], "lib-ver") {
		field = &s.libVersion
	} else if !is(args[2], "lib-name") {
		return resp.Errorf("ERR Unrecognized option '%s'", clip(args[2], maxEchoBytes))
	}
	if !isLabel(args[3]) {
		return resp.Errorf("ERR %s cannot contain spaces, newlines or special characters.", args[2])
	}
	*field = string(args[3])
	s.out.OK()
	return nil
}

type namedFlag struct {
	set  bool
	name string
}

func namesOfSet(flags []namedFlag) (names []string) {
	for _, flag := range flags {
		if flag.set {
			names = append(names, flag.name)
		}
	}
	return names
}

// describe appends the session's line of CLIENT LIST.
func (s *Session) describe(line []byte, now time.Time) []byte {
	info := s.snapshot()
	t := info.tracking
	flags := cmp.Or(strings.Join(namesOfSet([]namedFlag{
		{info.monitoring, "O"}, {info.listening, "P"}, {info.queued >= 0, "x"}, {info.blocked, "b"},
		{t != nil, "t"}, {t != nil && t.broadcast, "B"}, {info.noEvict, "e"}, {info.noTouch, "T"},
	}), ""), "N")
	command := "NULL"
	if info.command != nil {
		command = info.command.Name
	}
	var topics [3]int64
	if info.subscriber != nil {
		topics = [3]int64{info.subscriber.Count(pubsub.Channel), info.subscriber.Count(pubsub.Pattern), info.subscriber.Count(pubsub.Shard)}
	}
	backlog, events := s.transport.Backlog(), "r"
	if backlog > 0 {
		events = "rw"
	}
	remote, local := s.transport.Addrs()
	// Clients insist on all of Redis's fields. Here no descriptor is shown, arguments
	// stay in the query buffer, and all unread output is in a list of chunks.
	line = fmt.Appendf(line, "id=%d addr=%s laddr=%s fd=-1 name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d watch=%d ",
		s.id, remote, local, info.name, now.Sub(s.created)/time.Second, now.Sub(info.lastActive)/time.Second, flags,
		info.db, topics[0], topics[1], topics[2], info.queued, info.watched)
	line = fmt.Appendf(line, "qbuf=%d qbuf-free=%d argv-mem=0 multi-mem=%d obl=0 oll=%d omem=%d tot-mem=%d events=%s ",
		max(s.waitingInputBytes.Load()-info.queuedBytes, 0), info.spareInputBytes, info.queuedBytes,
		(backlog+streamBytes-1)/streamBytes, backlog, s.bufferedBytes()+info.spareInputBytes, events)
	return fmt.Appendf(line, "cmd=%s user=default redir=%d resp=%d lib-name=%s lib-ver=%s tot-net-in=%d tot-net-out=%d tot-cmds=%d\n",
		command, t.redirection(), protocolVersion(info.resp3), info.libName, info.libVersion, info.inputBytes, info.outputBytes, info.commandCount)
}

func (s *Session) describeAll(sessions []*Session) {
	now := s.engine.keyspace.Clock().Now()
	s.publish(now)
	var text []byte
	for _, other := range sessions {
		text = other.describe(text, now)
	}
	s.out.Verbatim("txt", string(text))
}

func clientDescribe(s *Session, _ [][]byte) error {
	s.describeAll([]*Session{s})
	return nil
}

type clientFilter func(other *Session) bool

func (e *Engine) clientsWhere(filters []clientFilter) []*Session {
	return slices.DeleteFunc(e.clients(), func(other *Session) bool {
		return slices.ContainsFunc(filters, func(keep clientFilter) bool { return !keep(other) })
	})
}

func typeFilter(arg []byte) (clientFilter, error) {
	switch name := strings.ToLower(string(clip(arg, maxEchoBytes))); name {
	case "normal", "pubsub":
		return func(other *Session) bool { return other.snapshot().listening == (name == "pubsub") }, nil
	case "master", "replica", "slave":
		return func(*Session) bool { return false }, nil
	}
	return nil, resp.Errorf("ERR Unknown client type '%s'", clip(arg, maxEchoBytes))
}

func clientList(s *Session, args [][]byte) error {
	var sessions []*Session
	switch {
	case len(args) == 2:
		sessions = s.engine.clients()
	case len(args) == 4 && is(args[2], "type"):
		filter, err := typeFilter(args[3])
		if err != nil {
			return err
		}
		sessions = s.engine.clientsWhere([]clientFilter{filter})
	case len(args) > 3 && is(args[2], "id"):
		for _, arg := range args[3:] {
			id, ok := resp.ParseInt(arg)
			if !ok {
				return resp.Error("ERR Invalid client ID")
			}
			if other := s.engine.client(id); other != nil {
				sessions = append(sessions, other)
			}
		}
	default:
		return errSyntax
	}
	s.describeAll(sessions)
	return nil
}

func (s *Session) killFilter(name, arg []byte) (clientFilter, error) {
	switch {
	case is(name, "id"):
		id, err := rangeArg(arg, 1, math.MaxInt64, resp.Error("ERR client-id should be greater than 0"))
		return func(other *Session) bool { return other.id == id }, err
	case is(name, "addr"), is(name, "laddr"):
		return func(other *Session) bool {
			remote, local := other.transport.Addrs()
			return is(name, "addr") && remote == string(arg) || is(name, "laddr") && local == string(arg)
		}, nil
	case is(name, "type"):
		return typeFilter(arg)
	case is(name, "user"):
		if string(arg) != "default" {
			return nil, resp.Errorf("ERR No such user '%s'", clip(arg, maxEchoBytes))
		}
		return func(*Session) bool { return true }, nil
	case is(name, "maxage"):
		age, ok := resp.ParseInt(arg)
		if !ok {
			return nil, resp.Error("ERR maxage is not an integer or out of range")
		}
		if age <= 0 {
			return nil, resp.Error("ERR maxage should be greater than 0")
		}
		now := s.engine.keyspace.Clock().Now()
		return func(other *Session) bool { return int64(now.Sub(other.created)/time.Second) >= age }, nil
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
		filter, err := s.killFilter(option[0], option[1])
		if err != nil {
			return err
		}
		filters = append(filters, filter)
	}
	var killed int64
	for _, other := range s.engine.clientsWhere(filters) {
		if other != s {
			other.Kill()
			s.engine.forget(other)
		} else if skipMe {
			continue
		} else {
			s.closing = true
		}
		killed++
	}
	switch {
	case !oldForm:
		s.out.Int(killed)
	case killed == 0:
		return resp.Error("ERR No such client")
	default:
		s.out.OK()
	}
	return nil
}

func clientUnblock(s *Session, args [][]byte) error {
	if len(args) > 4 {
		return resp.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try CLIENT HELP.", args[1])
	}
	withError := len(args) == 4 && is(args[3], "error")
	if len(args) == 4 && !withError && !is(args[3], "timeout") {
		return resp.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := intArg(args[2])
	if err != nil {
		return err
	}
	other := s.engine.client(id)
	s.out.Flag(other != nil && other.unblock(withError))
	return nil
}

func clientReply(s *Session, args [][]byte) error {
	switch {
	case is(args[2], "on"):
		s.replies = repliesOn
	case is(args[2], "off"):
		s.replies = repliesOff
	case !is(args[2], "skip"):
		return errSyntax
	case s.replies != repliesOff:
		s.replies = skipNextReply
	}
	s.out.OK()
	return nil
}

// switchArg reads ON or OFF.
func switchArg(arg []byte) (on bool, err error) {
	if !is(arg, "on") && !is(arg, "off") {
		return false, errSyntax
	}
	return is(arg, "on"), nil
}

func clientSwitch(field func(s *Session) *bool) handler {
	return func(s *Session, args [][]byte) error {
		on, err := switchArg(args[2])
		if err == nil {
			*field(s) = on
		}
		return s.replyOK(err)
	}
}
