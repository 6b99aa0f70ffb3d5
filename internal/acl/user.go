package acl

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	// DefaultName is the user that a client is until it names another.
	DefaultName = "default"
	// MaxRules bounds one user's passwords, selectors, patterns and rules for commands, together.
	MaxRules = 10_000
	// MaxRuleBytes bounds a user's name and each of its rules.
	MaxRuleBytes = 64 << 10
)

type digest = [sha256.Size]byte

// A User is a name, the ways to prove it, and its rights.
type User struct {
	// Unrestricted says that Check would refuse nothing.
	Unrestricted bool
	Name         string
	// Selectors begin with the one that the rules outside parentheses make.
	Selectors []*Selector

	enabled, noPassword bool
	skipSanitize        bool // only repeated back: RESTORE always checks its payload
	passwords           []digest
	line                string
}

// A RuleError says which rule was refused, and why.
type RuleError struct {
	Rule   string
	Reason error
}

func (e *RuleError) Error() string {
	if errors.Is(e.Reason, errUnmatched) {
		return fmt.Sprintf("Unmatched parenthesis in acl selector starting at '%s'.", e.Rule)
	}
	return fmt.Sprintf("Error in ACL SETUSER modifier '%.1000s': %v", e.Rule, e.Reason)
}

//nolint:staticcheck // clients match on Redis's words, capitals and all
var (
	errUnmatched  = errors.New("Unmatched parenthesis in acl selector")
	errName       = errors.New("Usernames can't contain spaces or null characters")
	errNameLength = fmt.Errorf("A username must have from 1 to %d bytes", MaxRuleBytes)
	errHash       = errors.New("The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters")
	errNoSuchPass = errors.New("The password you are trying to remove from the user does not exist")
	errTooMuch    = fmt.Errorf("A user may have %d rules, of %d bytes each", MaxRules, MaxRuleBytes)
)

// An Editor applies rules.
type Editor struct {
	Catalog *Catalog
	// AllChannels is whether a new user or selector starts with every channel, or with none.
	AllChannels bool
}

// New returns what rules make of a user who can do nothing.
func (e Editor) New(name string, rules ...string) (*User, error) {
	switch {
	case !isWord(name):
		return nil, errName
	case name == "" || len(name) > MaxRuleBytes:
		return nil, errNameLength
	}
	return e.Edit(&User{Name: name, Selectors: []*Selector{e.Catalog.newSelector(e.AllChannels)}}, rules...)
}

func (e Editor) nobody(name string) *User {
	u := &User{Name: name, Selectors: []*Selector{e.Catalog.newSelector(false)}}
	u.line = u.describe()
	return u
}

// Default returns the default user of a server that has only a password, or not even that.
func (e Editor) Default(password string) *User {
	u, _ := e.New(DefaultName, "on", "~*", "&*", "+@all", PasswordRule(password)) // these are sound
	return u
}

// PasswordRule returns the rule that adds a password by its hash, or for an empty one that needs none.
func PasswordRule(password string) string {
	if password == "" {
		return "nopass"
	}
	return fmt.Sprintf("#%x", sha256.Sum256([]byte(password)))
}

// Edit returns what rules make of a user. A selector may be spread over several.
func (e Editor) Edit(old *User, rules ...string) (*User, error) {
	u := *old
	u.passwords, u.Selectors = slices.Clone(u.passwords), slices.Clone(u.Selectors)
	u.Selectors[0] = u.Selectors[0].clone()
	for len(rules) > 0 {
		words := 1
		if strings.HasPrefix(rules[0], "(") {
			if words += slices.IndexFunc(rules, func(rule string) bool { return strings.HasSuffix(rule, ")") }); words == 0 {
				return nil, &RuleError{rules[0], errUnmatched}
			}
		}
		rule := strings.Join(rules[:words], " ")
		if err := e.apply(&u, rule); err != nil {
			return nil, &RuleError{rule, err}
		} else if u.size() > MaxRules {
			return nil, &RuleError{rule, errTooMuch}
		}
		rules = rules[words:]
	}
	u.Unrestricted = slices.ContainsFunc(u.Selectors, func(s *Selector) bool {
		return s.coversAllKeys(Read|Write) && s.allChannels && !slices.Contains(s.allowed, false)
	})
	u.line = u.describe()
	return &u, nil
}

func (u *User) size() int {
	size := len(u.passwords)
	for _, s := range u.Selectors {
		size += s.size()
	}
	return size
}

func (e Editor) apply(u *User, rule string) error {
	switch word := lower(rule); {
	case word == "":
	case word[0] == '(':
		return e.addSelector(u, splitWords(rule[1:len(rule)-1]))
	case len(word) > MaxRuleBytes:
		return errTooMuch
	case word == "on", word == "off":
		u.enabled = word == "on"
	case word == "nopass", word == "resetpass":
		u.noPassword, u.passwords = word == "nopass", nil
	case word == "sanitize-payload", word == "skip-sanitize-payload":
		u.skipSanitize = word != "sanitize-payload"
	case word == "clearselectors":
		u.Selectors = u.Selectors[:1]
	case word == "reset":
		*u = User{Name: u.Name, Selectors: []*Selector{e.Catalog.newSelector(e.AllChannels)}}
	case word[0] == '>', word[0] == '<':
		return u.setPassword(sha256.Sum256([]byte(rule[1:])), word[0] == '>')
	case word[0] == '#', word[0] == '!':
		hash, err := hex.DecodeString(rule[1:])
		if err != nil || len(hash) != sha256.Size || word != rule {
			return errHash
		}
		return u.setPassword(digest(hash), word[0] == '#')
	default:
		return u.Selectors[0].apply(e.Catalog, rule)
	}
	return nil
}

func (e Editor) addSelector(u *User, rules []string) error {
	s := e.Catalog.newSelector(e.AllChannels)
	for _, rule := range rules {
		if strings.HasSuffix(rule, ")") { // in a file it would end the selector
			return errSyntax
		}
		if len(rule) > MaxRuleBytes || s.size() > MaxRules {
			return errTooMuch
		}
		if err := s.apply(e.Catalog, rule); err != nil {
			return err
		}
	}
	u.Selectors = append(u.Selectors, s)
	return nil
}

func (u *User) setPassword(hash digest, valid bool) error {
	switch at := slices.Index(u.passwords, hash); {
	case valid && at < 0:
		u.passwords, u.noPassword = append(u.passwords, hash), false
	case !valid && at < 0:
		return errNoSuchPass
	case !valid:
		u.passwords = slices.Delete(u.passwords, at, at+1)
	}
	return nil
}

// Open reports whether anyone may be this user, with any password.
func (u *User) Open() bool { return u.enabled && u.noPassword }

// Accepts reports whether the user is on and has this password. It compares every
// digest whole, so that its time tells nothing, not even the length.
func (u *User) Accepts(password []byte) bool {
	given, matches := sha256.Sum256(password), 0
	for i := range u.passwords {
		matches |= subtle.ConstantTimeCompare(given[:], u.passwords[i][:])
	}
	return u.enabled && (u.noPassword || matches == 1)
}

// Flags returns the rules that are neither passwords nor rights.
func (u *User) Flags() []string {
	flags := []string{"off"}
	if u.enabled {
		flags[0] = "on"
	}
	if u.noPassword {
		flags = append(flags, "nopass")
	}
	if u.skipSanitize {
		return append(flags, "skip-sanitize-payload")
	}
	return append(flags, "sanitize-payload")
}

// Hashes returns the SHA-256 of each password, in hexadecimal.
func (u *User) Hashes() []string {
	hashes := make([]string, len(u.passwords))
	for i := range u.passwords {
		hashes[i] = hex.EncodeToString(u.passwords[i][:])
	}
	return hashes
}

// String returns the user's line in ACL LIST and in a file.
func (u *User) String() string { return u.line }

func (u *User) describe() string {
	words := append([]string{"user", u.Name}, u.Flags()...)
	for _, hash := range u.Hashes() {
		words = append(words, "#"+hash)
	}
	words = append(words, u.Selectors[0].String())
	for _, s := range u.Selectors[1:] {
		words = append(words, "("+s.String()+")")
	}
	return strings.Join(words, " ")
}
