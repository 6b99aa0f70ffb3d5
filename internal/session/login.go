package session

import (
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/acl"
	"github.com/sheafdb/sheaf/internal/resp"
)

// The refusals of a login. The second does not say whether the password was right.
const (
	ErrWrongPassword = resp.Error("WRONGPASS invalid username-password pair or user is disabled.")
	ErrTooManyLogins = resp.Error("ERR too many wrong passwords from this address; try again later")
)

// User returns the client's user as it is now. Any goroutine may call it.
func (s *Session) User() *acl.User { return s.rights.account.Load().User() }

// Guest reports that the client has yet to give a password.
func (s *Session) Guest() bool { return !s.rights.authenticated && !s.Engine.Open() }

// Open reports whether a client can be the default user without a password.
func (e *Engine) Open() bool { return e.Users.Default.User().Open() }

// logOut makes the client the default user, as it is when it connects.
func (s *Session) logOut() {
	s.rights.account.Store(s.Engine.Users.Default)
	s.rights.authenticated = s.Engine.Open()
}

// CheckPassword returns the account that an attempt proves, and how long the client
// must wait to learn the outcome. It fills in attempt.Right.
func (e *Engine) CheckPassword(attempt acl.Attempt, names ...string) (account *acl.Account, wait time.Duration, err error) {
	for _, name := range names {
		if account == nil {
			account = e.Users.Login(name, attempt.Password)
		}
	}
	attempt.Right = account != nil
	wait, ok := e.Users.throttle.Admit(attempt, e.keyspace.Clock().Now())
	switch {
	case !ok:
		err = ErrTooManyLogins
	case account == nil:
		err = ErrWrongPassword
	default:
		return account, wait, nil
	}
	e.Stats.AuthFailures.Add(1)
	return nil, wait, err
}

// Login makes the client a user, and then calls reply. command is the one that asks.
func (s *Session) Login(command, name, password []byte, reply func()) error {
	attempt := acl.Attempt{Name: string(name), Password: password, Impatient: s.Nested()}
	attempt.Address, _ = s.transport.Addrs()
	start := len(s.Out.Buf)
	account, wait, err := s.Engine.CheckPassword(attempt, attempt.Name)
	if err != nil {
		s.logRefusal(acl.DeniedAuth, string(command), attempt.Name)
	} else {
		s.rights.account.Store(account)
		s.rights.authenticated = true
		s.closing = s.closing || !s.mayStay()
		reply()
	}
	if wait == 0 {
		return err
	}
	held := slices.Clone(s.Out.Buf[start:])
	s.Out.Buf = s.Out.Buf[:start]
	s.Wait(Wait{TimeoutMS: wait.Milliseconds() + 1, TimeoutReply: func(w *resp.Writer) { w.Buf = held }})
	s.waiting.err = err
	return nil
}
