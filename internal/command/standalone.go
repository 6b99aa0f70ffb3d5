package command

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

// standaloneCommands are Redis's commands for what Sheaf does not do. The questions get their
// true answers, and the rest a refusal that says why.
func standaloneCommands() Family {
	rows := []Command{
		{Name: "role", Arity: 1, Flags: NoScript | Fast, Categories: category.Admin | category.Dangerous, Manage: role, Summary: "Says whether the server is a primary or a replica, and of whom."},
		{Name: "wait", Arity: 3, Flags: Blocking, Categories: category.Connection, Manage: waitForReplicas, Syntax: "replicas ms", Summary: "Waits until so many followers have all earlier writes, and returns how many do."},
		{Name: "module|list", Arity: 2, Flags: Admin | NoScript, Run: replyWith(func(w *resp.Writer) { w.Array(0) }), Summary: "Lists no modules."},
	}
	return Family{Group: "server", Rows: slices.Concat(rows, refusedRows())}
}

// refusedRows have Redis's categories, so that a user who may give one there learns why it fails here.
func refusedRows() (rows []Command) {
	refuse := func(reason string, like Command, names ...string) {
		like.Arity, like.Flags, like.Secret, like.Summary = -1, like.Flags|Refused, allSecret, reason+"."
		like.Run = func(*Call, [][]byte) error { return resp.Error("ERR " + reason) }
		for _, like.Name = range names {
			rows = append(rows, like)
		}
	}
	const noArrays = "Sheaf does not support arrays"
	refuse("Sheaf does not support modules", Command{Flags: Admin | NoScript}, "module|load", "module|loadex", "module|unload")
	refuse("Sheaf does not support DEBUG", Command{Flags: Admin | NoScript}, "debug")
	refuse("Sheaf does not support MIGRATE; use DUMP and RESTORE, or sheaf import",
		Command{Flags: NoScript, Categories: category.Keyspace | category.Write | category.Dangerous}, "migrate")

	reads, writes := category.Array|category.Read, category.Array|category.Write
	refuse(noArrays, Command{Flags: Fast, Categories: reads}, "arcount", "arget", "arlen", "armget", "arnext")
	refuse(noArrays, Command{Categories: reads}, "argetrange", "argrep", "arinfo", "arlastitems", "arop", "arscan")
	refuse(noArrays, Command{Flags: Fast, Categories: writes}, "ardel", "arinsert", "armset", "arseek", "arset")
	refuse(noArrays, Command{Categories: writes}, "ardelrange", "arring")
	return rows
}

func replyWith(write func(w *resp.Writer)) handler {
	return func(c *Call, _ [][]byte) error {
		write(&c.Out)
		return nil
	}
}

func role(c *Session, _ [][]byte) error {
	if c.Engine.Group != nil {
		groupRole(c)
		return nil
	}
	if link, follows := c.Engine.Link(); follows {
		replicaRole(&c.Out, link)
		return nil
	}
	c.Out.Array(3)
	c.Out.String("master")
	c.Out.Int(0)
	c.Out.Array(0)
	return nil
}

func waitForReplicas(s *Session, args [][]byte) error {
	c := &s.Call
	replicas, err := intArg(args[1])
	if err != nil {
		return err
	}
	timeoutMS, err := millisecondsArg(c, args[2])
	if err != nil {
		return err
	}
	if s.Engine.Group != nil {
		copies, _, err := awaitCopies(s, replicas, timeoutMS)
		return c.ReplyInt(copies, err)
	}
	if replicas <= 0 || c.Nested() {
		return c.ReplyInt(0, nil)
	}
	c.Wait(session.Wait{TimeoutMS: timeoutMS, TimeoutReply: func(w *resp.Writer) { w.Int(0) }})
	return nil
}
