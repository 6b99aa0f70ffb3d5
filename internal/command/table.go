// Package command turns a client's commands into operations and replies.
//
// One table row describes each command, and drives dispatch, locking, COMMAND,
// the shell's help and the reference page. Each family's file holds its rows and
// its handlers. A handler runs with its keys locked: it parses its arguments,
// calls one operation and writes one reply, or returns an error having written
// nothing. It knows nothing of sockets, which it reaches through a Transport.
package command

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/resp"
)

// A Command is one row of the table.
type Command struct {
	// Name is in lower case. A subcommand's is "parent|child".
	Name string
	// Group is the family, as COMMAND DOCS names it.
	Group string
	// Arity counts the name too. If negative, it is the least number.
	Arity int
	Flags Flags
	Keys  Keys
	// Syntax shows the arguments after the name.
	Syntax  string
	Summary string
	// Subcommands are in order of name. Their parent's row is made for them.
	Subcommands []*Command

	run handler
	id  int
	key nameKey
	// keyIsName says that no other name has that key: it is short and all letters.
	keyIsName bool
	// onlyReads, if set, spots the calls of a Write command that change nothing.
	// They run under reader, a ReadOnly copy of the row.
	onlyReads func(args [][]byte) bool
	reader    *Command
}

type handler func(s *Session, args [][]byte) error

// Flags say how a command may be used.
type Flags uint32

// The flags.
const (
	Write      Flags = 1 << iota // it may change data
	ReadOnly                     // it reads data and changes none
	DenyOOM                      // it may need memory, so is refused past maxmemory
	Admin                        // it manages the server
	PubSub                       // it belongs to publish and subscribe
	NoScript                     // a script may not call it
	Blocking                     // it may wait
	Fast                         // it takes constant or logarithmic time
	NoAuth                       // it runs before authentication
	NoMulti                      // it may not be queued in a transaction
	AllowBusy                    // it runs while a script is busy
	Subscribed                   // it runs on a RESP2 connection that has subscribed
	Immediate                    // it runs at once within MULTI, rather than queue
	LockAll                      // it locks every shard
	Script                       // it locks every shard, perhaps for long
	NoLock                       // it locks nothing, or does its own locking
	Reaches                      // it may find that it needs every shard, and lock them then
	Extension                    // Redis 8.8 does not have it
	Refused                      // Sheaf does not do it, and says why
)

// Keys says which arguments are keys. The zero Keys is none.
type Keys struct {
	// First to Last, by Step, are keys. A negative Last counts from the end.
	First, Last, Step int
	// CountAt, if not 0, is the position of a count that is followed by its keys.
	CountAt int
	// Find, if set, returns keys that stand elsewhere.
	Find func(args [][]byte) [][]byte
	// Unnamed, if set, reports whether the command may also use keys that it does not
	// name, and so must lock every shard.
	Unnamed func(args [][]byte) bool
}

// The usual positions of keys.
var (
	oneKey  = Keys{First: 1, Last: 1, Step: 1}
	twoKeys = Keys{First: 1, Last: 2, Step: 1}
	allKeys = Keys{First: 1, Last: -1, Step: 1}
)

// each visits the keys among args. A bad count names none; the handler reports it.
func (k *Keys) each(args [][]byte, visit func(key []byte)) {
	if k.First > 0 {
		last := k.Last
		if last < 0 {
			last += len(args)
		}
		for i := k.First; i <= last && i < len(args); i += k.Step {
			visit(args[i])
		}
	}
	if k.CountAt > 0 && k.CountAt < len(args) {
		rest := args[k.CountAt+1:]
		if count, ok := resp.ParseInt(args[k.CountAt]); ok && count >= 0 && count <= int64(len(rest)) {
			for _, key := range rest[:count] {
				visit(key)
			}
		}
	}
	if k.Find != nil {
		for _, key := range k.Find(args) {
			visit(key)
		}
	}
}

var (
	// commands is every row, subcommands included, by id.
	commands []*Command
	// byName is an open-addressed table of the top-level commands.
	byName [2048]*Command
)

// register adds a family's rows to the table. It is called from init.
func register(group string, rows []Command) {
	for i := range rows {
		c := &rows[i]
		c.Group, c.id = group, len(commands)
		commands = append(commands, c)
		if c.onlyReads != nil {
			reader := *c
			reader.Flags = c.Flags&^(Write|DenyOOM) | ReadOnly
			c.reader = &reader
		}
		parentName, _, isChild := strings.Cut(c.Name, "|")
		if !isChild {
			c.key = keyOfName([]byte(c.Name))
			c.keyIsName = len(c.Name) <= 16 && strings.Trim(c.Name, "abcdefghijklmnopqrstuvwxyz") == ""
			slot := nameSlot([]byte(c.Name))
			if earlier := byName[slot]; earlier != nil { // a parent whose children came first
				c.Subcommands = earlier.Subcommands
			}
			byName[slot] = c
			continue
		}
		if Lookup([]byte(parentName)) == nil {
			register(group, []Command{{Name: parentName, Arity: -2, Syntax: "subcommand [argument ...]", Summary: "Has subcommands; HELP lists them."}})
		}
		parent := Lookup([]byte(parentName))
		parent.Subcommands = append(parent.Subcommands, c)
		slices.SortFunc(parent.Subcommands, compareNames)
		if len(parent.Subcommands) == 1 {
			register(group, []Command{{Name: parentName + "|help", Arity: 2, Summary: "Lists the subcommands.", run: helpOf(parentName)}})
		}
	}
}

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
func nameSlot(name []byte) uint64 {
	key := keyOfName(name)
	for slot := (key.head*31 + key.tail) * 0x9e3779b97f4a7c15 >> 53; ; slot++ {
		slot %= uint64(len(byName))
		if c := byName[slot]; c == nil || c.key == key && (c.keyIsName || is(name, c.Name)) {
			return slot
		}
	}
}

// Lookup finds a top-level command by its name in any letter case, or returns nil.
func Lookup(name []byte) *Command { return byName[nameSlot(name)] }

// Subcommand finds a subcommand by its own name, or returns nil.
func (c *Command) Subcommand(name []byte) *Command {
	for _, sub := range c.Subcommands {
		if is(name, sub.Name[len(c.Name)+1:]) {
			return sub
		}
	}
	return nil
}

// All returns the top-level commands in order of name.
func All() []*Command {
	all := slices.DeleteFunc(slices.Clone(byName[:]), func(c *Command) bool { return c == nil })
	slices.SortFunc(all, compareNames)
	return all
}

// Title returns the name as people type it, such as CLIENT LIST.
func (c *Command) Title() string { return strings.ToUpper(strings.ReplaceAll(c.Name, "|", " ")) }

// resolve finds the row for args and checks their number. With the wrong number
// it returns both the row and an error.
func resolve(args [][]byte) (*Command, error) {
	c := Lookup(args[0])
	if c == nil {
		return nil, unknownCommand(args)
	}
	if c.Subcommands != nil && len(args) > 1 {
		sub := c.Subcommand(args[1])
		if sub == nil {
			return nil, resp.Errorf("ERR unknown subcommand '%s'. Try %s HELP.", clip(args[1], maxEchoBytes), c.Title())
		}
		c = sub
	}
	if len(args) != c.Arity && (c.Arity > 0 || len(args) < -c.Arity) {
		return c, wrongArity(c.Name)
	}
	if c.onlyReads != nil && c.onlyReads(args) {
		return c.reader, nil
	}
	return c, nil
}

// maxEchoBytes is how much of a bad argument an error repeats.
const maxEchoBytes = 128

func clip(arg []byte, sizeBytes int) []byte { return arg[:min(len(arg), sizeBytes)] }

func unknownCommand(args [][]byte) error {
	if len(args) == 1 {
		return resp.Errorf("ERR unknown command '%s'", clip(args[0], maxEchoBytes))
	}
	var echo []byte
	for _, arg := range args[1:] {
		if len(echo) >= maxEchoBytes {
			break
		}
		echo = append(append(append(echo, '\''), clip(arg, maxEchoBytes-len(echo))...), "' "...)
	}
	return resp.Errorf("ERR unknown command '%s', with args beginning with: %s", clip(args[0], maxEchoBytes), echo)
}
