package acl

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/glob"
)

// A Call is what one command would use.
type Call struct {
	// Command is its index in the Catalog.
	Command int
	// Args begin with the command's name.
	Args     [][]byte
	Keys     []Key
	Channels [][]byte
	// Patterns says that Channels are patterns, which a rule must name exactly.
	Patterns bool
	// Unnamed is what it needs of keys that it does not name, and so of every key.
	Unnamed Mode
}

// A Key is one that a call names, with the rights that it needs.
type Key struct {
	Name []byte
	Mode Mode
}

// A Reason is why something was refused. A later one got further through the check.
type Reason uint8

// The reasons.
const (
	Allowed Reason = iota
	DeniedCommand
	DeniedKey
	DeniedChannel
	DeniedAuth
)

func (r Reason) String() string { return [...]string{"", "command", "key", "channel", "auth"}[r] }

// A Verdict is the outcome of a check.
type Verdict struct {
	Reason Reason
	// Object is the key or the channel that was refused.
	Object []byte
	at     int
}

// Check allows a call if any one selector allows all of it. If none does, the
// verdict is that of the selector that came closest.
func (u *User) Check(call *Call) (closest Verdict) {
	for _, s := range u.Selectors {
		switch v := s.check(call); {
		case v.Reason == Allowed:
			return v
		case v.Reason > closest.Reason, v.Reason == closest.Reason && v.at > closest.at:
			closest = v
		}
	}
	return closest
}

var everyKey = []byte("*")

func (s *Selector) check(call *Call) Verdict {
	if !s.allowed[call.Command] && !s.allowsFirstArg(call) {
		return Verdict{Reason: DeniedCommand}
	}
	for i, key := range call.Keys {
		if !s.allowsKey(key) {
			return Verdict{DeniedKey, key.Name, i}
		}
	}
	if call.Unnamed != 0 && !s.coversAllKeys(call.Unnamed) {
		return Verdict{DeniedKey, everyKey, len(call.Keys)}
	}
	for i, channel := range call.Channels {
		if !s.allowsChannel(channel, call.Patterns) {
			return Verdict{DeniedChannel, channel, i}
		}
	}
	return Verdict{}
}

func (s *Selector) allowsFirstArg(call *Call) bool {
	allowed := s.firstArgs[call.Command]
	return allowed != nil && len(call.Args) > 1 && len(call.Args[1]) <= MaxRuleBytes && slices.Contains(allowed, lower(string(call.Args[1])))
}

func (s *Selector) allowsKey(key Key) bool {
	return s.allKeys || slices.ContainsFunc(s.keys, func(p keyPattern) bool {
		return p.mode&key.Mode == key.Mode && (p.glob == "*" || glob.Match(p.glob, key.Name))
	})
}

func (s *Selector) coversAllKeys(mode Mode) bool {
	return s.allKeys || slices.ContainsFunc(s.keys, func(p keyPattern) bool { return p.glob == "*" && p.mode&mode == mode })
}

func (s *Selector) allowsChannel(name []byte, isPattern bool) bool {
	return s.allChannels || slices.ContainsFunc(s.channels, func(rule string) bool {
		return isPattern && rule == string(name) || !isPattern && glob.Match(rule, name)
	})
}

// MayHear reports whether a subscription that was made earlier may go on.
func (u *User) MayHear(name []byte, isPattern bool) bool {
	return slices.ContainsFunc(u.Selectors, func(s *Selector) bool { return s.allowsChannel(name, isPattern) })
}

// MayUse reports whether any selector has a right to a key, whatever the command.
func (u *User) MayUse(key Key) bool {
	return slices.ContainsFunc(u.Selectors, func(s *Selector) bool { return s.allowsKey(key) })
}
