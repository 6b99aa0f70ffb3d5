package command

import (
	"github.com/sheafdb/sheaf/internal/resp"
)

func monitorCommands() Family {
	return Family{Group: "server", Rows: []Command{
		{Name: "monitor", Arity: 1, Flags: Admin | NoScript | Lasting, Manage: monitor, Summary: "Streams every command that the server runs, without passwords."},
	}}
}

func monitor(s *Session, _ [][]byte) error {
	if s.Nested() {
		return resp.Error("ERR MONITOR isn't allowed for DENY BLOCKING client")
	}
	s.SetMonitoring(true)
	s.Out.OK()
	return nil
}
