package command

import (
	"github.com/sheafdb/sheaf/internal/acl/category"
)

func multiCommands() Family {
	const control = NoScript | Fast | AllowBusy | Immediate | Lasting
	return Family{Group: "transactions", Categories: category.Transaction, Rows: []Command{
		{Name: "multi", Arity: 1, Flags: control, Manage: multi, Summary: "Starts a transaction."},
		{Name: "exec", Arity: 1, Flags: NoScript | Immediate | RunsQueue | Lasting, Manage: exec, Summary: "Runs the queued commands as one, unless a watched key has changed."},
		{Name: "discard", Arity: 1, Flags: control, Manage: discard, Summary: "Drops the queued commands."},
		{Name: "watch", Arity: -2, Flags: control, Keys: allKeys(Inspects), Manage: watch, Syntax: "key [key ...]", Summary: "Makes the next transaction depend on keys staying unchanged."},
		{Name: "unwatch", Arity: 1, Flags: NoScript | Fast | AllowBusy | Lasting, Manage: unwatch, Summary: "Forgets the watched keys."},
	}}
}

func multi(s *Session, _ [][]byte) error { return s.ReplyOK(s.Multi()) }

func exec(s *Session, _ [][]byte) error { return s.Exec() }

func discard(s *Session, _ [][]byte) error { return s.ReplyOK(s.Discard()) }

func watch(s *Session, args [][]byte) error { return s.ReplyOK(s.Watch(args[1:])) }

func unwatch(s *Session, _ [][]byte) error {
	s.Unwatch()
	return s.ReplyOK(nil)
}
