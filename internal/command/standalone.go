package command

import "github.com/sheafdb/sheaf/internal/resp"

// These are Redis's commands for what Sheaf does not do. The questions get their
// true answers, and the rest a refusal that says why.
func init() {
	const (
		noCluster     = "This instance has cluster support disabled"
		noReplication = "Sheaf does not support replication"
		noUsers       = "Sheaf does not support ACL users; use requirepass"
		noModules     = "Sheaf does not support modules"
	)
	rows := []Command{
		{Name: "role", Arity: 1, Flags: NoScript | Fast, run: role, Summary: "Says that the server is a primary with no replicas."},
		{Name: "wait", Arity: 3, Flags: Blocking, run: waitForReplicas, Syntax: "replicas ms", Summary: "Returns 0, as there are no replicas; after the timeout, if any were asked for."},
		{Name: "module|list", Arity: 2, Flags: Admin | NoScript, run: replyWith(func(w *resp.Writer) { w.Array(0) }), Summary: "Lists no modules."},
		{Name: "acl|whoami", Arity: 2, Flags: NoScript, run: replyWith(func(w *resp.Writer) { w.String("default") }), Summary: "Returns the only user's name."},
		{Name: "acl|users", Arity: 2, Flags: NoScript, run: replyWith(func(w *resp.Writer) { w.Strings("default") }), Summary: "Lists the only user."},
	}
	for reason, names := range map[string][]string{
		noCluster:     {"cluster", "asking", "readonly", "readwrite"},
		noReplication: {"replicaof", "slaveof", "sync", "psync", "replconf", "failover"},
		noUsers:       {"acl|setuser", "acl|deluser", "acl|getuser", "acl|list", "acl|load", "acl|save", "acl|log", "acl|cat", "acl|dryrun", "acl|genpass"},
		noModules:     {"module|load", "module|loadex", "module|unload"},

		"Sheaf does not support MIGRATE; use DUMP and RESTORE, or sheaf import": {"migrate"},
		"Sheaf does not support DEBUG":                                          {"debug"},
		"Sheaf never rewrites its configuration file; edit it instead":          {"config|rewrite"},
	} {
		for _, name := range names {
			refuse := func(*Session, [][]byte) error { return resp.Error("ERR " + reason) }
			row := Command{Name: name, Arity: -1, Flags: Refused | Admin | NoScript, run: refuse, Summary: reason + "."}
			if reason == noCluster {
				row.Flags = Refused
			}
			rows = append(rows, row)
		}
	}
	register("server", rows)
}

func replyWith(write func(w *resp.Writer)) handler {
	return func(s *Session, _ [][]byte) error {
		write(&s.out)
		return nil
	}
}

func role(s *Session, _ [][]byte) error {
	s.out.Array(3)
	s.out.String("master")
	s.out.Int(0)
	s.out.Array(0)
	return nil
}

func waitForReplicas(s *Session, args [][]byte) error {
	replicas, err := intArg(args[1])
	if err != nil {
		return err
	}
	timeoutMS, err := s.millisecondsArg(args[2])
	if err != nil {
		return err
	}
	if replicas <= 0 || !s.canBlock() {
		return s.replyInt(0, nil)
	}
	s.await(blocking{timeoutMS: timeoutMS})
	s.waiting.reply.Int(0)
	return nil
}
