package acl

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// A file has a line for each user: the word user, a name, and rules, parted by spaces.
// Nothing is quoted. Blank lines and those that begin with # are skipped.

var errEncoding = errors.New("this is not UTF-8 text; save the file as UTF-8")

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Parse reads a file's users, or none if any line is wrong. Its error holds no password.
func (e Editor) Parse(file []byte) (users []*User, err error) {
	seen, number := map[string]bool{}, 0
	for line := range strings.Lines(lineEnds.Replace(strings.TrimPrefix(string(file), "\ufeff"))) {
		number++
		var u *User
		switch words := splitWords(line); {
		case strings.Contains(line, "\x00"):
			err = errEncoding
		case len(words) == 0 || words[0][0] == '#':
			continue
		case slices.ContainsFunc(words, func(word string) bool { return word[0] == '>' && !utf8.ValidString(word) }):
			err = errEncoding // clients would send other bytes for that password
		case strings.Contains(line, noBreakSpace):
			err = errors.New("it has a no-break space, as text copied from a web page may; type a plain one")
		case len(words) > 2 && slices.Contains(words[2:], "#"):
			err = errors.New("a comment needs a line of its own")
		case len(words) < 2 || lower(words[0]) != "user":
			err = errors.New("it should start with the word user, and a name")
		default:
			u, err = e.Declare(words[1:], seen)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		users = append(users, u)
	}
	return users, nil
}

// Declare makes a user of a name and its rules, and adds it to the names seen. Its
// error holds no password, so it is fit for a log.
func (e Editor) Declare(words []string, seen map[string]bool) (*User, error) {
	name, rules := words[0], words[1:]
	if seen[name] {
		return nil, fmt.Errorf("Duplicate user '%s' found", name) //nolint:staticcheck // Redis's words
	}
	if seen[name] = true; len(seen) > MaxUsers {
		return nil, errTooManyUsers
	}
	// Valkey writes alldbs on every line. Here no user is kept out of a database.
	u, err := e.New(name, slices.DeleteFunc(slices.Clone(rules), func(rule string) bool { return rule == "alldbs" })...)
	var refused *RuleError
	if !errors.As(err, &refused) {
		return u, err
	}
	// Any other rule may be a password, or the second half of one that has a space.
	if strings.ContainsAny(refused.Rule[:1], "+-~%&") && !errors.Is(refused.Reason, errSyntax) {
		return nil, fmt.Errorf("user %.60q, rule %.60q: %w", name, refused.Rule, refused.Reason)
	}
	word := 1
	for word <= len(rules) && rules[word-1] != refused.Rule && !strings.HasPrefix(refused.Rule, rules[word-1]+" ") {
		word++
	}
	return nil, fmt.Errorf("user %.60q, word %d after the name: %w", name, word, refused.Reason)
}

// Format returns the file that holds users.
func Format(users []*User) (file []byte) {
	for _, u := range users {
		file = append(append(file, u.line...), '\n')
	}
	return file
}

// Restore reads a file that Format wrote, perhaps in a later version. A user whose line
// is not understood can do nothing, but keeps the line, and is reported in err. Lines
// that known users already have are not read again.
func (e Editor) Restore(file []byte, known []*User) (users []*User, err error) {
	byLine := make(map[string]*User, len(known))
	for _, u := range known {
		byLine[u.line] = u
	}
	for line := range strings.Lines(string(file)) {
		line = strings.TrimSuffix(line, "\n")
		u := byLine[line]
		if words := splitWords(line); u == nil && len(words) > 1 {
			var problem error
			if u, problem = e.Declare(words[1:], map[string]bool{}); problem != nil {
				u, err = e.nobody(words[1]), errors.Join(err, problem)
				u.line = line
			}
		}
		if u != nil {
			users = append(users, u)
		}
	}
	return users, err
}
