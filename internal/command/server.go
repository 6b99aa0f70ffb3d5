package command

import (
	"strconv"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func serverCommands() Family {
	return Family{Group: "server", Rows: []Command{
		{Name: "time", Arity: 1, Flags: Fast, Manage: serverTime, Summary: "Returns the Unix time in seconds and microseconds."},
		{Name: "shutdown", Arity: -1, Flags: Admin | NoScript | NoMulti | AllowBusy, Manage: shutdown, Syntax: "[NOSAVE|SAVE] [NOW] [FORCE]", Summary: "Stops the server. An embedded store refuses it."},
	}}
}

func serverTime(s *Session, _ [][]byte) error {
	now := s.Time()
	s.Out.Strings(strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond()/1000))
	return nil
}

func shutdown(s *Session, args [][]byte) error {
	var mode session.ShutdownMode
	for _, arg := range args[1:] {
		switch {
		case is(arg, "save") && !mode.NoSave:
			mode.Save = true
		case is(arg, "nosave") && !mode.Save:
			mode.NoSave = true
		case is(arg, "force"):
			mode.Force = true
		case is(arg, "now"): // there are no replicas to wait for
		case is(arg, "abort") && len(args) == 2:
			return resp.Error("ERR No shutdown in progress.")
		default:
			return errSyntax
		}
	}
	switch {
	case s.Engine.Shutdown == nil:
		return resp.Error("ERR this store is embedded in a program, which decides when it stops")
	case s.Engine.Keyspace().Busy() && !mode.NoSave:
		return keyspace.ErrBusy
	}
	if mode.NoSave {
		s.Engine.Scripts.Stop(true)
	}
	s.Send() // the replies to what came before
	if err := s.Engine.Shutdown(mode); err != nil {
		s.Engine.Log.Error("not shutting down", "error", err)
		return resp.Error("ERR Errors trying to SHUTDOWN. Check logs.")
	}
	s.Quit()
	return nil
}
