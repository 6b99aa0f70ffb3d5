package command

import (
	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func pauseCommands() Family {
	return Family{Group: "connection", Flags: KeepsMark, Categories: category.Connection, Rows: []Command{
		{Name: "client|pause", Arity: -3, Flags: Admin | NoScript | LockAll, Manage: clientPause, Syntax: "ms [WRITE|ALL]", Summary: "Holds clients' writes, or all their commands, for a time."},
		{Name: "client|unpause", Arity: 2, Flags: Admin | NoScript | LockAll, Manage: clientUnpause, Summary: "Ends a pause."},
	}}
}

func clientPause(s *Session, args [][]byte) error {
	if len(args) > 4 {
		return badSubcommandOptions(args)
	}
	if len(args) == 4 && !is(args[3], "write") && !is(args[3], "all") {
		return resp.Error("ERR CLIENT PAUSE mode must be WRITE or ALL")
	}
	ms, err := millisecondsArg(&s.Call, args[2])
	if err != nil {
		return err
	}
	scope := gate.AllCalls
	if len(args) == 4 && is(args[3], "write") {
		scope = gate.AllWrites
	}
	s.Engine.Gate.Pause(scope, session.Duration(ms))
	s.Out.OK()
	return nil
}

func clientUnpause(s *Session, _ [][]byte) error {
	s.Engine.Gate.Unpause()
	s.Out.OK()
	return nil
}

// pauseInfo has Valkey's fields: Redis does not report a pause.
func pauseInfo(s *Session, r *report) {
	scope, left := s.Engine.Gate.Paused()
	actions := "none"
	switch scope {
	case gate.AllWrites:
		actions = "write"
	case gate.AllCalls:
		actions = "all"
	}
	r.add("paused_actions", actions)
	r.add("paused_timeout_milliseconds", left.Milliseconds())
}
