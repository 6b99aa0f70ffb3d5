// Package acl holds users and their rights, in the rule language of Redis 8.8. It
// knows of commands only what a Catalog tells it, and nothing of connections.
//
// A User never changes: an edit makes a new one, and an Account points to the latest, so
// a check takes no lock. A password is hashed as it is read, and only the hash is kept.
// A User's text reads back as the same User, whatever the settings.
package acl

import (
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/acl/category"
)

// A Command is what rules can know of one.
type Command struct {
	// Name is in lower case. A subcommand's is "parent|child".
	Name       string
	Categories category.Mask
}

// A Catalog is the commands that rules can name. A command's index in it is its number in a Call.
type Catalog struct {
	commands []Command
	// covers has the commands that each name in a rule stands for: a command with its
	// subcommands, one subcommand, or @category.
	covers map[string][]int
}

// NewCatalog returns the catalog of commands. Rules may also name those in absent, to no
// effect, so that rules written for a server which has them still load.
func NewCatalog(commands []Command, absent []string) *Catalog {
	c := &Catalog{commands: commands, covers: map[string][]int{}}
	for _, name := range absent {
		c.covers[name] = nil
	}
	for _, name := range category.All.Names() {
		c.covers["@"+name] = nil
	}
	for i, command := range commands {
		names := []string{command.Name, "@all"}
		if parent, _, isChild := strings.Cut(command.Name, "|"); isChild {
			names = append(names, parent)
		}
		for _, name := range command.Categories.Names() {
			names = append(names, "@"+name)
		}
		for _, name := range names {
			c.covers[name] = append(c.covers[name], i)
		}
	}
	return c
}

// InCategory returns the names of a category's commands, or false if there is no such category.
func (c *Catalog) InCategory(name string) (names []string, ok bool) {
	name = lower(name)
	for _, i := range c.covers["@"+name] {
		names = append(names, c.commands[i].Name)
	}
	slices.Sort(names)
	return names, category.Named(name) != 0
}

// lower changes only ASCII letters, and keeps bytes that are not UTF-8.
func lower(text string) string {
	out := []byte(text)
	for i, b := range out {
		if 'A' <= b && b <= 'Z' {
			out[i] += 'a' - 'A'
		}
	}
	return string(out)
}
