package acl

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// MaxUsers bounds a server's users.
const MaxUsers = 100_000

var errTooManyUsers = fmt.Errorf("there may be no more than %d users", MaxUsers)

// An Account is what a client logs in to. It follows a user through every edit, until
// the user is deleted: then it can do nothing, even if the name is used again.
type Account struct {
	user    atomic.Pointer[User]
	deleted atomic.Bool
}

// User returns the user as it is now.
func (a *Account) User() *User { return a.user.Load() }

// Deleted reports whether the user has been deleted.
func (a *Account) Deleted() bool { return a.deleted.Load() }

// NewAccount returns an account that no list has, so that it never changes.
func NewAccount(u *User) *Account {
	a := new(Account)
	a.user.Store(u)
	return a
}

// Accounts are a server's users. The default user is always among them.
type Accounts struct {
	// Default is the default user's.
	Default *Account

	catalog *Catalog
	mu      sync.RWMutex
	byName  map[string]*Account
}

// NewAccounts returns only a default user, who is open and unrestricted.
func NewAccounts(catalog *Catalog) *Accounts {
	first := NewAccount(Editor{Catalog: catalog}.Default(""))
	return &Accounts{Default: first, catalog: catalog, byName: map[string]*Account{DefaultName: first}}
}

// Find returns a user's account, or nil.
func (as *Accounts) Find(name string) *Account {
	as.mu.RLock()
	defer as.mu.RUnlock()
	return as.byName[name]
}

// Login returns the account of a user who accepts the password, or nil.
func (as *Accounts) Login(name string, password []byte) *Account {
	a := as.Find(name)
	// A name that is unknown takes as long as one that is known.
	if !cmp.Or(a, as.Default).User().Accepts(password) {
		return nil
	}
	return a
}

// A Change has users by name, with nil for one that is to be deleted.
type Change map[string]*User

// Edited returns the change that applies rules to a user, who may be new.
func (as *Accounts) Edited(e Editor, name string, rules ...string) (Change, error) {
	as.mu.RLock()
	a, count := as.byName[name], len(as.byName)
	as.mu.RUnlock()
	var u *User
	var err error
	switch {
	case a != nil:
		u, err = e.Edit(a.User(), rules...)
	case count >= MaxUsers:
		err = errTooManyUsers
	default:
		u, err = e.New(name, rules...)
	}
	return Change{name: u}, err
}

// Replaced returns the change that leaves only the given users. If they lack a
// default user, that one is left as it is.
func (as *Accounts) Replaced(users []*User) Change {
	as.mu.RLock()
	defer as.mu.RUnlock()
	change := Change{}
	for name := range as.byName {
		if name != DefaultName {
			change[name] = nil
		}
	}
	for _, u := range users {
		change[u.Name] = u
	}
	return change
}

// After returns the users, in order of name, as a change would leave them.
func (as *Accounts) After(change Change) []*User {
	as.mu.RLock()
	all := make(Change, len(as.byName))
	for name, a := range as.byName {
		all[name] = a.User()
	}
	as.mu.RUnlock()
	maps.Copy(all, change)
	maps.DeleteFunc(all, func(_ string, u *User) bool { return u == nil })
	return slices.SortedFunc(maps.Values(all), func(a, b *User) int { return cmp.Compare(a.Name, b.Name) })
}

// All returns the users in order of name.
func (as *Accounts) All() []*User { return as.After(nil) }

// Apply makes a change, which must not delete the default user.
func (as *Accounts) Apply(change Change) {
	as.mu.Lock()
	defer as.mu.Unlock()
	for name, u := range change {
		switch a := as.byName[name]; {
		case u != nil && a != nil:
			a.user.Store(u)
		case u != nil:
			as.byName[name] = NewAccount(u)
		case a != nil:
			a.deleted.Store(true)
			a.user.Store(Editor{Catalog: as.catalog}.nobody(name))
			delete(as.byName, name)
		}
	}
}
