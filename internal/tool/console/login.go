package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sheafdb/sheaf/internal/acl"
	"github.com/sheafdb/sheaf/internal/session"
)

type userKey struct{}

// userOf returns who made a request that has passed needUser.
func userOf(r *http.Request) *acl.User { return r.Context().Value(userKey{}).(*acl.User) }

// needUser takes a user's name and password by basic authentication, or the default
// user's password with any name.
func (c *Console) needUser(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, err := c.logIn(r); {
		case errors.Is(err, session.ErrTooManyLogins):
			w.Header().Set("Retry-After", fmt.Sprint(acl.MaxQueue.Seconds()))
			http.Error(w, "Too many wrong passwords came from this address. Try again later.", http.StatusTooManyRequests)
		case err != nil:
			w.Header().Set("WWW-Authenticate", `Basic realm="Sheaf", charset="UTF-8"`)
			http.Error(w, "Give a user's name and password, or the server's password with any name.", http.StatusUnauthorized)
		case user.Open() && !isLoopback(hostOf(r.RemoteAddr)):
			http.Error(w, "Without a password the console serves only this machine.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), userKey{}, user)))
		}
	})
}

func (c *Console) logIn(r *http.Request) (*acl.User, error) {
	name, password, given := r.BasicAuth()
	if first := c.engine.Users.Default.User(); !given && first.Open() {
		return first, nil
	} else if !given {
		return nil, session.ErrWrongPassword
	}
	// Whatever the name, it is also a guess at the default user's password.
	attempt := acl.Attempt{Address: r.RemoteAddr, Name: acl.DefaultName, Password: []byte(password)}
	account, wait, err := c.engine.CheckPassword(attempt, name, acl.DefaultName)
	if err != nil {
		c.logRefusal(r, acl.DeniedAuth, "auth", cmp.Or(name, acl.DefaultName))
	}
	if wait > 0 && !c.rest(r.Context(), wait) { // a client that has shut only its own side still reads the answer
		return nil, session.ErrTooManyLogins
	}
	if err != nil {
		return nil, err
	}
	return account.User(), nil
}

func (c *Console) logRefusal(r *http.Request, reason acl.Reason, object, user string) {
	c.engine.LogRefusal(acl.Refusal{Reason: reason, Context: "toplevel", Object: object, User: user}, "addr="+r.RemoteAddr+" name=console")
}

// permit refuses a request unless its user may run the command that would tell or do as much.
func (c *Console) permit(r *http.Request, command string, args ...string) error {
	user := userOf(r)
	if c.engine.Allows(user, append(strings.Fields(command), args...)...) {
		return nil
	}
	c.logRefusal(r, acl.DeniedCommand, strings.ToLower(strings.ReplaceAll(command, " ", "|")), user.Name)
	return refuse(http.StatusForbidden, "this user may not run %s", strings.TrimSpace(command+" "+shown(strings.Join(args, " "))))
}

func (c *Console) needs(next http.Handler, command string, args ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := c.permit(r, command, args...); err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// sees returns the test of whether a request may be told of a key: its user must be
// able to list keys, and to read that one.
func (c *Console) sees(r *http.Request) func(key []byte) bool {
	user := userOf(r)
	mayList := c.engine.Allows(user, "SCAN", "0")
	return func(key []byte) bool { return mayList && user.MayUse(acl.Key{Name: key, Mode: acl.Read}) }
}

// mayOpen reports whether a request may be told of a key that it has the name of.
func (c *Console) mayOpen(r *http.Request, name keyName) bool {
	user := userOf(r)
	return user.MayUse(acl.Key{Name: name.key, Mode: acl.Read}) &&
		(c.engine.Allows(user, "SCAN", "0") || c.engine.Allows(user, "TYPE", string(name.key)))
}
