package command

import (
	"bytes"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	register("server", []Command{
		{Name: "command", Arity: -1, run: commandInfo, Syntax: "[subcommand [argument ...]]", Summary: "Describes every command."},
		{Name: "command|count", Arity: 2, run: commandCount, Summary: "Returns the number of commands."},
		{Name: "command|info", Arity: -2, run: commandInfo, Syntax: "[name ...]", Summary: "Gives commands' arity, flags and key positions."},
		{Name: "command|docs", Arity: -2, run: commandDocs, Syntax: "[name ...]", Summary: "Gives commands' summary, group and syntax."},
		{Name: "command|getkeys", Arity: -3, run: commandGetKeys, Syntax: "command [argument ...]", Summary: "Picks the keys out of a command."},
		{Name: "command|list", Arity: -2, run: commandList, Syntax: "[FILTERBY PATTERN pattern|ACLCAT category|MODULE name]", Summary: "Lists the names of commands."},
	})
}

func helpOf(parentName string) handler {
	return func(s *Session, _ [][]byte) error {
		parent := Lookup([]byte(parentName))
		s.out.Array(int64(1 + 2*len(parent.Subcommands)))
		s.out.Status(parent.Title() + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:")
		for _, sub := range parent.Subcommands {
			s.out.Status(strings.TrimSpace(sub.Title()[len(parentName)+1:] + " " + sub.Syntax))
			s.out.Status("    " + sub.Summary)
		}
		return nil
	}
}

// lookupFullName finds "name" or "name|subcommand".
func lookupFullName(name []byte) *Command {
	parent, child, isChild := bytes.Cut(name, []byte("|"))
	c := Lookup(parent)
	if c != nil && isChild {
		return c.Subcommand(child)
	}
	return c
}

// namedCommands returns the commands that args name, with nil for an unknown
// name, or all of them.
func namedCommands(args [][]byte) []*Command {
	if len(args) <= 2 {
		return All()
	}
	var named []*Command
	for _, name := range args[2:] {
		named = append(named, lookupFullName(name))
	}
	return named
}

func commandCount(s *Session, _ [][]byte) error {
	s.out.Int(int64(len(All())))
	return nil
}

func commandInfo(s *Session, args [][]byte) error {
	writeInfos(&s.out, namedCommands(args))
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
		writeStatuses(w, c.flagNames())
		w.Int(int64(c.Keys.First))
		w.Int(int64(c.Keys.Last))
		w.Int(int64(c.Keys.Step))
		writeStatuses(w, c.categories())
		w.Set(0) // tips
		c.writeKeySpecs(w)
		writeInfos(w, c.Subcommands)
	}
}

func writeStatuses(w *resp.Writer, names []string) {
	w.Set(int64(len(names)))
	for _, name := range names {
		w.Status(name)
	}
}

type flagName struct {
	flag Flags
	name string
}

func (c *Command) namesOf(flags ...flagName) (names []string) {
	for _, f := range flags {
		if c.Flags&f.flag != 0 {
			names = append(names, f.name)
		}
	}
	return names
}

func (c *Command) flagNames() []string {
	names := c.namesOf([]flagName{
		{Write, "write"}, {ReadOnly, "readonly"}, {DenyOOM, "denyoom"}, {Admin, "admin"}, {PubSub, "pubsub"},
		{NoScript, "noscript"}, {Blocking, "blocking"}, {Fast, "fast"}, {NoAuth, "no_auth"}, {NoMulti, "no_multi"},
		{AllowBusy, "allow_busy"},
	}...)
	if c.Keys.CountAt != 0 || c.Keys.Find != nil {
		names = append(names, "movablekeys")
	}
	return names
}

// groupCategories are the groups whose ACL category has another name, or none.
var groupCategories = map[string]string{"generic": "keyspace", "sorted-set": "sortedset", "transactions": "transaction", "server": ""}

func (c *Command) categories() []string {
	names := c.namesOf([]flagName{{Write, "@write"}, {ReadOnly, "@read"}, {Admin, "@admin"}, {Admin, "@dangerous"}}...)
	if category, renamed := groupCategories[c.Group]; !renamed {
		names = append(names, "@"+c.Group)
	} else if category != "" {
		names = append(names, "@"+category)
	}
	if c.Flags&Fast == 0 {
		names = append(names, "@slow")
	}
	return append(names, c.namesOf([]flagName{{Fast, "@fast"}, {Blocking, "@blocking"}}...)...)
}

func (c *Command) writeKeySpecs(w *resp.Writer) {
	type number struct {
		name  string
		value int
	}
	type search struct {
		kind    string
		numbers []number
	}
	var specs [][2]search
	if k := c.Keys; k.First > 0 {
		if k.Last > 0 {
			k.Last -= k.First
		}
		specs = append(specs, [2]search{{"index", []number{{"index", k.First}}}, {"range", []number{{"lastkey", k.Last}, {"keystep", k.Step}, {"limit", 0}}}})
	}
	if at := c.Keys.CountAt; at > 0 {
		specs = append(specs, [2]search{{"index", []number{{"index", at}}}, {"keynum", []number{{"keynumidx", 0}, {"firstkey", 1}, {"keystep", 1}}}})
	}
	if c.Keys.Find != nil {
		specs = append(specs, [2]search{{kind: "unknown"}, {kind: "unknown"}})
	}
	access := "RW"
	if c.Flags&ReadOnly != 0 {
		access = "RO"
	}
	w.Set(int64(len(specs)))
	for _, spec := range specs {
		w.Map(3)
		w.String("flags")
		writeStatuses(w, []string{access})
		for i, step := range []string{"begin_search", "find_keys"} {
			w.String(step)
			w.Map(2)
			w.String("type")
			w.String(spec[i].kind)
			w.String("spec")
			w.Map(int64(len(spec[i].numbers)))
			for _, n := range spec[i].numbers {
				w.String(n.name)
				w.Int(int64(n.value))
			}
		}
	}
}

func commandDocs(s *Session, args [][]byte) error {
	writeDocs(&s.out, slices.DeleteFunc(namedCommands(args), func(c *Command) bool { return c == nil }))
	return nil
}

func writeDocs(w *resp.Writer, commands []*Command) {
	w.Map(int64(len(commands)))
	for _, c := range commands {
		w.String(c.Name)
		w.Map(int64(3 + min(len(c.Subcommands), 1)))
		for _, text := range []string{"summary", c.Summary, "group", c.Group, "syntax", c.Syntax} {
			w.String(text)
		}
		if len(c.Subcommands) > 0 {
			w.String("subcommands")
			writeDocs(w, c.Subcommands)
		}
	}
}

func commandGetKeys(s *Session, args [][]byte) error {
	c, err := resolve(args[2:])
	switch {
	case c == nil:
		return resp.Error("ERR Invalid command specified")
	case c.Keys.First == 0 && c.Keys.CountAt == 0 && c.Keys.Find == nil:
		return resp.Error("ERR The command has no key arguments")
	case err != nil:
		return resp.Error("ERR Invalid number of arguments specified for command")
	}
	var keys [][]byte
	c.Keys.each(args[2:], func(key []byte) { keys = append(keys, key) })
	if len(keys) == 0 && c.Flags&Script == 0 {
		return resp.Error("ERR Invalid arguments specified for command")
	}
	s.out.Bulks(keys)
	return nil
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
			keep = func(c *Command) bool { return slices.Contains(c.categories(), "@"+wanted) }
		case is(args[3], "module"):
			keep = func(*Command) bool { return false }
		default:
			return errSyntax
		}
	}
	var names []string
	for _, parent := range All() {
		for _, c := range append([]*Command{parent}, parent.Subcommands...) {
			if keep(c) {
				names = append(names, c.Name)
			}
		}
	}
	s.out.Strings(names...)
	return nil
}
