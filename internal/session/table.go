package session

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/resp"
)

// A Family is rows that belong together.
type Family struct {
	// Group is the name that COMMAND DOCS gives its rows.
	Group string
	// Flags are those of every row, beside its own.
	Flags Flags
	// Categories are those of every row, beside the row's own and what its flags imply.
	Categories category.Mask
	Rows       []Command
}

// A Table finds commands by name. It never changes, and stores may share one.
type Table struct {
	rows   []*Command     // by ID, subcommands included
	byName [2048]*Command // the top-level commands, open-addressed
}

// NewTable makes a table of families, and keeps their rows. A command that has
// subcommands gets a HELP, and a row if it has none. A name given twice is a bug.
func NewTable(families ...Family) *Table {
	t := new(Table)
	for _, family := range families {
		for i := range family.Rows {
			t.add(&family.Rows[i], family)
		}
	}
	return t
}

func (t *Table) add(c *Command, family Family) {
	c.Group, c.Flags, c.ID = family.Group, c.Flags|family.Flags, len(t.rows)
	t.rows = append(t.rows, c)
	c.complete(family.Categories)
	parentName, childName, isChild := strings.Cut(c.Name, "|")
	parent := t.Lookup([]byte(parentName))
	if parent != nil && (!isChild || parent.Subcommand([]byte(childName)) != nil) {
		panic("session: the table has two rows for " + c.Name)
	}
	if !isChild {
		t.byName[t.nameSlot([]byte(c.Name))] = c
		return
	}
	if parent == nil {
		parent = &Command{Name: parentName, Arity: -2, Flags: c.Flags & Extension, Syntax: "subcommand [argument ...]", Summary: "Has subcommands; HELP lists them."}
		t.add(parent, Family{Group: family.Group})
	}
	parent.Subcommands = append(parent.Subcommands, c)
	slices.SortFunc(parent.Subcommands, compareNames)
	if len(parent.Subcommands) == 1 {
		t.add(&Command{Name: parentName + "|help", Arity: 2, Flags: parent.Flags & Extension, Summary: "Lists the subcommands.", Run: parent.help}, family)
	}
}

func (c *Command) help(call *Call, _ [][]byte) error {
	call.Out.Array(int64(1 + 2*len(c.Subcommands)))
	call.Out.Status(c.Title() + " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:")
	for _, sub := range c.Subcommands {
		call.Out.Status(strings.TrimSpace(sub.Title()[len(c.Name)+1:] + " " + sub.Syntax))
		call.Out.Status("    " + sub.Summary)
	}
	return nil
}

// Rows returns every row, subcommands included, by ID. The slice is shared.
func (t *Table) Rows() []*Command { return t.rows }

func compareNames(a, b *Command) int { return cmp.Compare(a.Name, b.Name) }

// A nameKey is a name's length, and its first and last bytes with the bit that
// tells letter case set. Comparing two takes no loop.
type nameKey struct {
	head, tail uint64
	length     int
}

func keyOfName(name []byte) nameKey {
	const caseBits = 0x2020202020202020
	var head, tail uint64
	switch n := len(name); {
	case n >= 8:
		head, tail = binary.LittleEndian.Uint64(name), binary.LittleEndian.Uint64(name[n-8:])
	case n >= 4:
		head, tail = uint64(binary.LittleEndian.Uint32(name)), uint64(binary.LittleEndian.Uint32(name[n-4:]))
	case n > 0:
		head, tail = uint64(name[0])|uint64(name[n/2])<<8, uint64(name[n-1])
	}
	return nameKey{head | caseBits, tail | caseBits, len(name)}
}

// nameSlot returns where a name is in byName, or would be.
func (t *Table) nameSlot(name []byte) uint64 {
	key := keyOfName(name)
	for slot := (key.head*31 + key.tail) * 0x9e3779b97f4a7c15 >> 53; ; slot++ {
		slot %= uint64(len(t.byName))
		if c := t.byName[slot]; c == nil || c.key == key && (c.keyIsName || resp.Is(name, c.Name)) {
			return slot
		}
	}
}

// Lookup finds a top-level command by its name in any letter case, or returns nil.
func (t *Table) Lookup(name []byte) *Command { return t.byName[t.nameSlot(name)] }

// All returns the top-level commands in order of name.
func (t *Table) All() []*Command {
	all := slices.DeleteFunc(slices.Clone(t.byName[:]), func(c *Command) bool { return c == nil })
	slices.SortFunc(all, compareNames)
	return all
}

// Resolve finds the row for args and checks their number. With the wrong number
// it returns both the row and an error.
func (t *Table) Resolve(args [][]byte) (*Command, error) {
	c := t.Lookup(args[0])
	if c == nil {
		return nil, unknownCommand(args)
	}
	if c.Subcommands != nil && len(args) > 1 {
		sub := c.Subcommand(args[1])
		if sub == nil {
			return nil, resp.Errorf("ERR unknown subcommand '%s'. Try %s HELP.", resp.Clip(args[1], resp.MaxEchoBytes), c.Title())
		}
		c = sub
	}
	if len(args) != c.Arity && (c.Arity > 0 || len(args) < -c.Arity) {
		return c, WrongArity(c.Name)
	}
	if c.Variant != nil && c.Variant.When(args) {
		return c.Variant.row, nil
	}
	return c, nil
}

func unknownCommand(args [][]byte) error {
	if len(args) == 1 {
		return resp.Errorf("ERR unknown command '%s'", resp.Clip(args[0], resp.MaxEchoBytes))
	}
	var echo []byte
	for _, arg := range args[1:] {
		if len(echo) >= resp.MaxEchoBytes {
			break
		}
		echo = append(append(append(echo, '\''), resp.Clip(arg, resp.MaxEchoBytes-len(echo))...), "' "...)
	}
	return resp.Errorf("ERR unknown command '%s', with args beginning with: %s", resp.Clip(args[0], resp.MaxEchoBytes), echo)
}

// WrongArity is the error for a command with too many arguments or too few.
func WrongArity(name string) error {
	return resp.Errorf("ERR wrong number of arguments for '%s' command", name)
}
