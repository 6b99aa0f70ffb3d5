package command

import (
	"bytes"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/pubsub"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func introspectCommands() Family {
	return Family{Group: "server", Categories: category.Connection, Rows: []Command{
		{Name: "command", Arity: -1, Manage: commandInfo, Syntax: "[subcommand [argument ...]]", Summary: "Describes every command."},
		{Name: "command|count", Arity: 2, Manage: commandCount, Summary: "Returns the number of commands."},
		{Name: "command|info", Arity: -2, Manage: commandInfo, Syntax: "[name ...]", Summary: "Gives commands' arity, flags and key positions."},
		{Name: "command|docs", Arity: -2, Manage: commandDocs, Syntax: "[name ...]", Summary: "Gives commands' summary, group and arguments."},
		{Name: "command|getkeys", Arity: -3, Manage: commandGetKeys(false), Syntax: "command [argument ...]", Summary: "Picks the keys out of a command."},
		{Name: "command|getkeysandflags", Arity: -3, Manage: commandGetKeys(true), Syntax: "command [argument ...]", Summary: "Picks out the keys, with what is done to each."},
		{Name: "command|list", Arity: -2, Manage: commandList, Syntax: "[FILTERBY <PATTERN pattern|ACLCAT category|MODULE name>]", Summary: "Lists the names of commands."},
	}}
}

// lookupFullName finds "name" or "name|subcommand".
func lookupFullName(table *session.Table, name []byte) *Command {
	parent, child, isChild := bytes.Cut(name, []byte("|"))
	c := table.Lookup(parent)
	if c != nil && isChild {
		return c.Subcommand(child)
	}
	return c
}

// namedCommands returns the commands that args name, with nil for an unknown
// name, or all of them.
func namedCommands(table *session.Table, args [][]byte) []*Command {
	if len(args) <= 2 {
		return table.All()
	}
	var named []*Command
	for _, name := range args[2:] {
		named = append(named, lookupFullName(table, name))
	}
	return named
}

func commandCount(s *Session, _ [][]byte) error {
	s.Out.Int(int64(len(s.Engine.Table.All())))
	return nil
}

func commandInfo(s *Session, args [][]byte) error {
	writeInfos(&s.Out, namedCommands(s.Engine.Table, args))
	return nil
}

func writeInfos(w *resp.Writer, commands []*Command) {
	w.Array(int64(len(commands)))
	for _, c := range commands {
		if c == nil {
			w.Null()
			continue
		}
		w.Array(10)
		w.String(c.Name)
		w.Int(int64(c.Arity))
		writeStatuses(w, c.FlagNames())
		first, last, step := c.Keys.Span()
		if ch := c.Channels; ch.Kind == pubsub.Shard { // a cluster routes them as keys
			first, last, step = 1, ch.Last, 1
		}
		w.Int(int64(first))
		w.Int(int64(last))
		w.Int(int64(step))
		writeStatuses(w, categoryNames(c))
		w.Set(0) // tips
		writeKeySpecs(w, c)
		writeInfos(w, c.Subcommands)
	}
}

func writeStatuses(w *resp.Writer, names []string) {
	w.Set(int64(len(names)))
	for _, name := range names {
		w.Status(name)
	}
}

// A keyUse is a key, and what one call does with it.
type keyUse struct {
	key  []byte
	mode session.KeyMode
}

// keysOfCall returns the keys that a call names, without running it.
func keysOfCall(table *session.Table, args [][]byte) (uses []keyUse, err error) {
	c, err := table.Resolve(args)
	switch {
	case c == nil:
		return nil, resp.Error("ERR Invalid command specified")
	case len(c.Keys) == 0:
		return nil, resp.Error("ERR The command has no key arguments")
	case err != nil:
		return nil, resp.Error("ERR Invalid number of arguments specified for command")
	}
	c.Keys.EachWithMode(args, func(key []byte, mode session.KeyMode) { uses = append(uses, keyUse{key, mode}) })
	if len(uses) == 0 && c.Flags&Script == 0 {
		return nil, resp.Error("ERR Invalid arguments specified for command")
	}
	return uses, nil
}

func commandGetKeys(withModes bool) manager {
	return func(s *Session, args [][]byte) error {
		uses, err := keysOfCall(s.Engine.Table, args[2:])
		if err != nil {
			return err
		}
		s.Out.Array(int64(len(uses)))
		for _, use := range uses {
			if withModes {
				s.Out.Array(2)
			}
			if s.Out.Bulk(use.key); withModes {
				writeStatuses(&s.Out, use.mode.Names())
			}
		}
		return nil
	}
}

func commandList(s *Session, args [][]byte) error {
	keep := func(*Command) bool { return true }
	if len(args) > 2 {
		if len(args) != 5 || !is(args[2], "filterby") {
			return errSyntax
		}
		switch wanted := strings.ToLower(string(args[4])); {
		case is(args[3], "pattern"):
			keep = func(c *Command) bool { return glob.Match(wanted, c.Name) }
		case is(args[3], "aclcat"):
			keep = func(c *Command) bool { return slices.Contains(categoryNames(c), "@"+wanted) }
		case is(args[3], "module"):
			keep = func(*Command) bool { return false }
		default:
			return errSyntax
		}
	}
	var names []string
	for _, parent := range s.Engine.Table.All() {
		for _, c := range append([]*Command{parent}, parent.Subcommands...) {
			if keep(c) {
				names = append(names, c.Name)
			}
		}
	}
	s.Out.Strings(names...)
	return nil
}

func categoryNames(c *Command) []string {
	names := c.Categories.Names()
	for i, name := range names {
		names[i] = "@" + name
	}
	return names
}
