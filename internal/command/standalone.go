package command

import (
	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

// standaloneCommands are Redis's commands for what Sheaf does not do. The questions get their
// true answers, and the rest a refusal that says why.
func standaloneCommands() Family {
	const (
		noCluster = "This instance has cluster support disabled"
		noModules = "Sheaf does not support modules"
	)
	rows := []Command{
		{Name: "role", Arity: 1, Flags: NoScript | Fast, Categories: category.Admin | category.Dangerous, Manage: role, Summary: "Says whether the server is a primary or a replica, and of whom."},
		{Name: "wait", Arity: 3, Flags: Blocking, Categories: category.Connection, Manage: waitForReplicas, Syntax: "replicas ms", Summary: "Waits until so many followers have all earlier writes, and returns how many do."},
		{Name: "module|list", Arity: 2, Flags: Admin | NoScript, Run: replyWith(func(w *resp.Writer) { w.Array(0) }), Summary: "Lists no modules."},
	}
	resets := func(args [][]byte) bool { return len(args) > 1 && is(args[1], "reset") }
	for reason, names := range map[string][]string{
		noCluster: {"cluster", "asking", "readonly", "readwrite"},
		noModules: {"module|load", "module|loadex", "module|unload"},

		"Sheaf does not support arrays": {
			"arcount", "ardel", "ardelrange", "arget", "argetrange", "argrep", "arinfo", "arinsert", "arlastitems",
			"arlen", "armget", "armset", "arnext", "arop", "arring", "arscan", "arseek", "arset",
		},
		"Sheaf does not support MIGRATE; use DUMP and RESTORE, or sheaf import": {"migrate"},
		"Sheaf does not support DEBUG":                                          {"debug"},
	} {
		for _, name := range names {
			refuse := func(*Call, [][]byte) error { return resp.Error("ERR " + reason) }
			row := Command{Name: name, Arity: -1, Flags: Refused | Admin | NoScript, Run: refuse, Secret: allSecret, Summary: reason + "."}
			if reason == noCluster {
				row.Flags, row.Variant = Refused, &session.Variant{When: resets, Flags: Refused | NoScript}
			}
			rows = append(rows, row)
		}
	}
	return Family{Group: "server", Rows: rows}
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
