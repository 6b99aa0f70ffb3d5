package command

import (
	"crypto/rand"
	"encoding/hex"

	"github.com/sheafdb/sheaf/internal/acl"
	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/resp"
)

func aclCommands() Family {
	const manages = Admin | NoScript
	// In a group, the locks make a reader wait until what it saw is committed.
	const reads, changes = manages | LockAll, manages | NoLock | SetsUsers
	afterName := func(_ [][]byte, i int) bool { return i > 2 }
	return Family{Group: "server", Rows: []Command{
		{Name: "acl|setuser", Arity: -3, Flags: changes, Manage: aclSetUser, Secret: afterName, Syntax: "username [rule [rule ...]]", Summary: "Makes a user, or changes one; all of the rules or none."},
		{Name: "acl|deluser", Arity: -3, Flags: changes, Manage: aclDeleteUsers, Syntax: "username [username ...]", Summary: "Deletes users, and closes their connections."},
		{Name: "acl|getuser", Arity: 3, Flags: reads, Manage: aclGetUser, Syntax: "username", Summary: "Describes a user."},
		{Name: "acl|list", Arity: 2, Flags: reads, Manage: listUsers((*acl.User).String), Summary: "Returns each user as a line of an ACL file."},
		{Name: "acl|users", Arity: 2, Flags: reads, Manage: listUsers(func(u *acl.User) string { return u.Name }), Summary: "Lists the users' names."},
		{Name: "acl|load", Arity: 2, Flags: changes, Manage: aclLoad, Summary: "Replaces the users with those of aclfile."},
		{Name: "acl|save", Arity: 2, Flags: manages, Manage: aclSave, Summary: "Writes the users to aclfile."},
		{Name: "acl|log", Arity: -2, Flags: manages, Manage: aclLog, Syntax: "[count|RESET]", Summary: "Returns the latest refusals, or forgets them."},
		{Name: "acl|dryrun", Arity: -4, Flags: reads, Manage: aclDryRun, Syntax: "username command [arg [arg ...]]", Summary: "Says whether a user may run a command."},
		{Name: "acl|whoami", Arity: 2, Flags: NoScript, Manage: aclWhoAmI, Summary: "Returns the connection's user."},
		{Name: "acl|cat", Arity: -2, Flags: NoScript, Manage: aclCategories, Syntax: "[category]", Summary: "Lists the categories, or the commands in one."},
		{Name: "acl|genpass", Arity: -2, Flags: NoScript, Run: aclGeneratePassword, Syntax: "[bits]", Summary: "Returns a random password."},
	}}
}

func aclSetUser(s *Session, args [][]byte) error {
	rules := make([]string, len(args)-3)
	for i := range rules {
		rules[i] = string(args[3+i])
	}
	return s.ReplyOK(s.ChangeUsers(args, func() (acl.Change, error) {
		return s.Engine.Users.Edited(s.Engine.UserEditor(), string(args[2]), rules...)
	}))
}

func aclDeleteUsers(s *Session, args [][]byte) error {
	change := acl.Change{}
	err := s.ChangeUsers(args, func() (acl.Change, error) {
		for _, name := range args[2:] {
			if string(name) == acl.DefaultName {
				return nil, resp.Error("ERR The 'default' user cannot be removed")
			}
			if s.Engine.Users.Find(string(name)) != nil {
				change[string(name)] = nil
			}
		}
		return change, nil
	})
	return s.ReplyInt(int64(len(change)), err)
}

func aclGetUser(s *Session, args [][]byte) error {
	account, w := s.Engine.Users.Find(string(args[2])), &s.Out
	if account == nil {
		w.Null()
		return nil
	}
	writeRights := func(selector *acl.Selector) {
		for _, text := range []string{"commands", selector.Commands(), "keys", selector.Keys(), "channels", selector.Channels()} {
			w.String(text)
		}
	}
	u := account.User()
	w.Map(6)
	w.String("flags")
	w.Set(int64(len(u.Flags())))
	for _, flag := range u.Flags() {
		w.String(flag)
	}
	w.String("passwords")
	w.Strings(u.Hashes()...)
	writeRights(u.Selectors[0])
	w.String("selectors")
	w.Array(int64(len(u.Selectors) - 1))
	for _, selector := range u.Selectors[1:] {
		w.Map(3)
		writeRights(selector)
	}
	return nil
}

func listUsers(show func(*acl.User) string) func(*Session, [][]byte) error {
	return func(s *Session, _ [][]byte) error {
		users := s.Engine.Users.All()
		s.Out.Array(int64(len(users)))
		for _, u := range users {
			s.Out.String(show(u))
		}
		return nil
	}
}

func aclLoad(s *Session, args [][]byte) error { return s.ReplyOK(s.ReloadUsers(args)) }

func aclSave(s *Session, _ [][]byte) error { return s.ReplyOK(s.Engine.SaveUsers()) }

func aclWhoAmI(s *Session, _ [][]byte) error {
	s.Out.String(s.User().Name)
	return nil
}

// aclOption returns the one argument that some subcommands may have, or nil.
func aclOption(args [][]byte) ([]byte, error) {
	switch len(args) {
	case 2:
		return nil, nil
	case 3:
		return append([]byte{}, args[2]...), nil
	}
	return nil, badSubcommandOptions(args)
}

func aclLog(s *Session, args [][]byte) error {
	count := int64(10)
	option, err := aclOption(args)
	if is(option, "reset") {
		s.Engine.Users.Log.Reset()
		return s.ReplyOK(nil)
	} else if option != nil {
		count, err = intArg(option)
	}
	if err != nil {
		return err
	}
	entries, now, w := s.Engine.Users.Log.Latest(count), s.Engine.Keyspace().Clock().Now(), &s.Out
	w.Array(int64(len(entries)))
	for _, entry := range entries {
		w.Map(10)
		w.String("count")
		w.Int(entry.Count)
		for _, text := range []string{"reason", entry.Reason.String(), "context", entry.Context, "object", entry.Object, "username", entry.User, "age-seconds"} {
			w.String(text)
		}
		w.Float(float64(now.Sub(entry.Updated).Milliseconds()) / 1000)
		for _, text := range []string{"client-info", entry.Client, "entry-id"} {
			w.String(text)
		}
		w.Int(entry.ID)
		w.String("timestamp-created")
		w.Int(entry.Created.UnixMilli())
		w.String("timestamp-last-updated")
		w.Int(entry.Updated.UnixMilli())
	}
	return nil
}

func aclDryRun(s *Session, args [][]byte) error {
	account := s.Engine.Users.Find(string(args[2]))
	if account == nil {
		return resp.Errorf("ERR User '%s' not found", echoed(args[2]))
	}
	c, err := s.Engine.Table.Resolve(args[3:])
	if c == nil {
		return resp.Errorf("ERR Command '%s' not found", echoed(args[3]))
	} else if err != nil {
		return err
	}
	u := account.User()
	if verdict := c.Check(u, args[3:]); verdict.Reason != acl.Allowed {
		s.Out.String(c.Explain(u, verdict, true))
		return nil
	}
	return s.ReplyOK(nil)
}

func aclCategories(s *Session, args [][]byte) error {
	option, err := aclOption(args)
	if err != nil {
		return err
	}
	names, known := category.All.Names(), true
	if option != nil {
		names, known = s.Engine.Users.Catalog.InCategory(string(echoed(option)))
	}
	if !known {
		return resp.Errorf("ERR Unknown category '%s'", echoed(option))
	}
	s.Out.Strings(names...)
	return nil
}

func aclGeneratePassword(c *Call, args [][]byte) error {
	const maxBits = 4096
	bits := int64(256)
	option, err := aclOption(args)
	if option != nil {
		bits, err = intArg(option)
	}
	if err != nil {
		return err
	}
	if bits <= 0 || bits > maxBits {
		return resp.Errorf("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to %d", maxBits)
	}
	random := make([]byte, (bits+7)/8)
	rand.Read(random)
	c.Out.String(hex.EncodeToString(random)[:(bits+3)/4])
	return nil
}
