package session

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/acl"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// Users are a store's users. A node that runs alone has those of its settings, and
// changes them in memory. In a group a change is a write, of all the users as one
// extra, and from then on every node has those of the extra, however it came. A leader
// that finds no extra writes the users that its settings declare.
type Users struct {
	*acl.Accounts
	Catalog *acl.Catalog
	Log     acl.Log

	throttle acl.Throttle
	embedded *acl.Account // of the program that embeds the store
	saving   sync.Mutex   // so that the later of two saves writes the later users

	shared atomic.Bool // set before any client comes

	mu       sync.Mutex  // orders changes; comes after the shards' locks and the settings'
	declared []*acl.User // by the settings
	stored   []byte      // the extra that was last followed
	writer   *Session    // whose change is being stored; guarded by every shard's lock
}

// usersExtra names the extra that holds a group's users, as an ACL file. It is part of the stored format.
const usersExtra = "users"

// absentCommands are Redis's that the table may lack. Rules that name them are common, and harmless.
var absentCommands = strings.Fields(`
	cluster|syncslots debug hotkeys hotkeys|get hotkeys|reset hotkeys|start hotkeys|stop lolwut
	memory|malloc-stats memory|purge migrate pfdebug pfselftest restore-asking trimslots
`)

func (e *Engine) startUsers() {
	commands := make([]acl.Command, len(e.Table.rows))
	for i, c := range e.Table.rows {
		commands[i] = acl.Command{Name: c.Name, Categories: c.Categories}
	}
	us := &e.Users
	us.Catalog = acl.NewCatalog(commands, absentCommands)
	us.Accounts = acl.NewAccounts(us.Catalog)
	us.embedded = acl.NewAccount(us.Default.User())
	us.Apply(e.asDeclared())
	e.settings.Veto(e.vetoPassword)
	e.settings.Watch(func(old, next *config.Settings) {
		if old.RequirePass != next.RequirePass {
			e.followPassword(next.RequirePass)
		}
	})
}

// UserEditor returns the editor that the settings call for.
func (e *Engine) UserEditor() acl.Editor {
	return acl.Editor{Catalog: e.Users.Catalog, AllChannels: e.settings.Get().NewUserChannels == "allchannels"}
}

// LoadUsers reads the users that the settings declare. It comes before any client.
func (e *Engine) LoadUsers() (err error) {
	us, settings := &e.Users, e.settings.Get()
	switch {
	case settings.ACLFile != "" && len(settings.Users) > 0:
		return errors.New("users are declared both by aclfile and by user lines; keep one of the two")
	case settings.ACLFile != "":
		if us.declared, err = e.readUsers(); err != nil {
			return fmt.Errorf("aclfile: %w", err)
		}
	}
	seen := map[string]bool{}
	for _, words := range settings.Users {
		u, err := e.UserEditor().Declare(words, seen)
		if err != nil {
			return err
		}
		us.declared = append(us.declared, u)
	}
	us.Apply(e.asDeclared())
	switch password, first := settings.RequirePass, us.Default.User(); {
	case password != "" && !first.Accepts([]byte(password)):
		e.Log.Warn("requirepass has no effect, since the default user is declared without that password")
	case first.Open() && first.Unrestricted && (settings.ACLFile != "" || len(us.All()) > 1):
		e.Log.Warn("any client can be the default user, who may do everything; give it a password, or turn it off")
	}
	return nil
}

// ShareUsers makes changes to users writes, and the users those of the data once it has any.
// It comes after LoadUsers, and before any client or record.
func (e *Engine) ShareUsers() {
	e.Users.shared.Store(true)
	e.keyspace.WatchExtras(e.followUsers)
	e.followUsers()
}

// asDeclared returns the change that leaves the users of the settings.
func (e *Engine) asDeclared() acl.Change {
	change := e.Users.Replaced(e.Users.declared)
	if change[acl.DefaultName] == nil {
		change[acl.DefaultName] = e.UserEditor().Default("")
	}
	return e.guarded(change)
}

// guarded gives requirepass to a default user that a file leaves open. Redis writes
// such a line into every file, where it outlives the time without a password.
func (e *Engine) guarded(change acl.Change) acl.Change {
	if first := change[acl.DefaultName]; first != nil && first.Open() {
		change[acl.DefaultName], _ = e.UserEditor().Edit(first, acl.PasswordRule(e.settings.Get().RequirePass)) // the rule is sound
	}
	return change
}

func (e *Engine) readUsers() ([]*acl.User, error) {
	path := e.settings.Get().ACLFile
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	users, err := e.UserEditor().Parse(file)
	if err != nil {
		return nil, fmt.Errorf("%s, %w", path, err)
	}
	return users, nil
}

// vetoPassword refuses a change of requirepass that could not take effect.
func (e *Engine) vetoPassword(old, next *config.Settings) error {
	e.Users.mu.Lock()
	defer e.Users.mu.Unlock()
	first := e.Users.Default.User()
	holds := first.Accepts([]byte(next.RequirePass)) && first.Open() == (next.RequirePass == "")
	if e.Users.stored != nil && old.RequirePass != next.RequirePass && !holds {
		return errors.New("this group stores its users; add the password with ACL SETUSER default first")
	}
	return nil
}

// followPassword makes a password the default user's only one.
func (e *Engine) followPassword(password string) {
	us := &e.Users
	us.mu.Lock()
	defer us.mu.Unlock()
	if change, err := us.Edited(e.UserEditor(), acl.DefaultName, "resetpass", acl.PasswordRule(password)); err == nil && us.stored == nil {
		us.Apply(change)
	}
}

// followUsers makes the users those of the extra. Every shard is locked.
func (e *Engine) followUsers() {
	us, stored := &e.Users, e.keyspace.Extras().ByName[usersExtra]
	us.mu.Lock()
	defer us.mu.Unlock()
	if bytes.Equal(stored, us.stored) {
		return
	}
	if us.stored = stored; stored == nil {
		e.applyUsers(e.asDeclared(), nil)
		return
	}
	users, err := e.UserEditor().Restore(stored, us.All())
	if err != nil {
		e.Log.Error("some of the group's users cannot log in here; this node may need an upgrade", "error", err)
	}
	change := us.Replaced(users)
	for _, u := range us.All() {
		if change[u.Name] == u {
			delete(change, u.Name)
		}
	}
	e.applyUsers(change, us.writer)
	if e.Group != nil && !e.Group.Status().Readable {
		// Its clients have logged in against users that the group may have left behind long ago.
		e.DisconnectAll(func(s *Session) bool { return change[s.User().Name] == nil })
	}
}

// storeDeclaredUsers makes a leader's declared users its group's, if that has none yet.
func (e *Engine) storeDeclaredUsers() {
	us := &e.Users
	stored := func() bool { return e.keyspace.Extras().ByName[usersExtra] != nil }
	if !us.shared.Load() || len(us.declared) == 0 || stored() || e.keyspace.Passive() != 0 {
		return
	}
	_ = e.keyspace.NewRunner().Do(keyspace.All, func(tx *keyspace.Tx) error { // the next patrol tries again
		if stored() {
			return nil
		}
		return storeUsers(tx, us.All())
	})
}

func storeUsers(tx *keyspace.Tx, users []*acl.User) error {
	file := acl.Format(users)
	err := tx.Admit(len(file))
	if err == nil {
		ops.SetExtra(tx, usersExtra, file)
	}
	return err
}

// applyUsers makes a change, and drops the clients that may not stay. The one that
// asked for it gets its reply first.
func (e *Engine) applyUsers(change acl.Change, asker *Session) {
	e.Users.Apply(change)
	for _, s := range e.Clients() {
		switch _, changed := change[s.User().Name]; {
		case !changed || s.mayStay():
		case s == asker:
			s.Quit()
		default:
			e.Disconnect(s)
		}
	}
}

// ChangeUsers makes the change that plan returns, under every lock. The running command,
// which was called with args, must have the flags NoLock and SetsUsers.
func (s *Session) ChangeUsers(args [][]byte, plan func() (acl.Change, error)) error {
	e, inGroup := s.Engine, s.Engine.Users.shared.Load()
	if !s.Nested() {
		s.runner.Finish()
		locking := *s.Command
		locking.Flags |= LockAll
		if err := s.begin(&locking, args, 0); err != nil {
			return err
		}
	}
	if !inGroup {
		e.Users.mu.Lock()
		defer e.Users.mu.Unlock()
	}
	change, err := plan()
	if err != nil {
		return err
	}
	if !inGroup {
		e.applyUsers(change, s)
		return nil
	}
	e.Users.writer = s
	defer func() { e.Users.writer = nil }()
	return storeUsers(s.Tx, e.Users.After(change))
}

// ErrNoACLFile is the error of ACL LOAD and ACL SAVE without the setting aclfile.
const ErrNoACLFile = resp.Error("ERR This Redis instance is not configured to use an ACL file. Set aclfile, or keep users in the configuration file with CONFIG REWRITE.")

// ReloadUsers is ACL LOAD.
func (s *Session) ReloadUsers(args [][]byte) error {
	e := s.Engine
	if e.settings.Get().ACLFile == "" {
		return ErrNoACLFile
	}
	users, err := e.readUsers()
	if err != nil {
		return fmt.Errorf("%w; no user was changed", err)
	}
	return s.ChangeUsers(args, func() (acl.Change, error) { return e.guarded(e.Users.Replaced(users)), nil })
}

// usersToKeep returns the users that a file must declare. One that is only requirepass is
// left out, so that the setting can still change it.
func (e *Engine) usersToKeep() []*acl.User {
	password := e.settings.Get().RequirePass
	implied := e.UserEditor().Default(password).String()
	return slices.DeleteFunc(e.Users.All(), func(u *acl.User) bool { return password != "" && u.String() == implied })
}

// SaveUsers is ACL SAVE.
func (e *Engine) SaveUsers() error {
	path := e.settings.Get().ACLFile
	if path == "" {
		return ErrNoACLFile
	}
	e.Users.saving.Lock()
	defer e.Users.saving.Unlock()
	return vfs.ReplaceFile(path, func(w io.Writer) error {
		_, err := w.Write(acl.Format(e.usersToKeep()))
		return err
	})
}

// UserDirectives returns the user lines of the configuration file, for CONFIG REWRITE.
func (e *Engine) UserDirectives() map[string][][]string {
	var lines [][]string
	untouched := e.UserEditor().Default("").String()
	for _, u := range e.usersToKeep() {
		if e.settings.Get().ACLFile == "" && u.String() != untouched {
			lines = append(lines, strings.Split(u.String(), " ")[1:])
		}
	}
	return map[string][][]string{"user": lines}
}
