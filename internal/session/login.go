package session

import (
	"crypto/sha256"
	"crypto/subtle"

	"github.com/sheafdb/sheaf/internal/resp"
)

// Guest reports that the client has yet to give the password.
func (s *Session) Guest() bool {
	return !s.authenticated && s.Engine.settings.Get().RequirePass != ""
}

// Authenticate logs the client in.
func (s *Session) Authenticate(user, password []byte) error {
	if !s.Engine.AcceptsPassword(password) || string(user) != "default" {
		s.Engine.Stats.AuthFailures.Add(1)
		return resp.Error("WRONGPASS invalid username-password pair or user is disabled.")
	}
	s.authenticated = true
	return nil
}

// AcceptsPassword reports whether password is the server's, or there is none. It
// compares digests, so that its time tells nothing, not even the length.
func (e *Engine) AcceptsPassword(password []byte) bool {
	required := e.settings.Get().RequirePass
	got, want := sha256.Sum256(password), sha256.Sum256([]byte(required))
	return required == "" || subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
