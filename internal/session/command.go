package session

import (
	"strings"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/script"
)

// A Command is one row of the table.
type Command struct {
	// Name is in lower case. A subcommand's is "parent|child".
	Name string
	// Arity counts the name too. If negative, it is the least number.
	Arity int
	Flags Flags
	Keys  Keys
	// Unnamed, if set, reports whether a call may also read keys that it does not
	// name, and so must lock every shard.
	Unnamed  func(args [][]byte) bool
	Channels Channels
	// Categories need hold only those that neither the family nor the flags give. The
	// table adds the rest.
	Categories category.Mask

	// Run is the handler. A command that manages the connection or the server has
	// Manage instead, from which the table makes Run.
	Run    func(c *Call, args [][]byte) error
	Manage func(s *Session, args [][]byte) error

	// Script, for a row with that flag, returns the script that a call would run, or
	// nil, so that the gate can go by what it declares. It is called without locks.
	Script func(e *Engine, args [][]byte) *script.Script
	// Variant, if set, gives some calls other flags.
	Variant *Variant
	// Secret, if set, says whether argument i, which is past the name, may be a
	// password. Neither monitors nor the slow log show those.
	Secret func(args [][]byte, i int) bool

	// Syntax shows the arguments after the name.
	Syntax  string
	Summary string

	// The table sets the rest.

	// ID is the row's index in Table.Rows.
	ID int
	// Group is the family, as COMMAND DOCS names it.
	Group string
	// Subcommands are in order of name.
	Subcommands []*Command

	access gate.Access
	key    nameKey
	// keyIsName says that no other name has that key: it is short and all letters.
	keyIsName bool
	// firstKeyOnly says that the first argument is the only key.
	firstKeyOnly bool
}

// A Variant is the calls of a command that run with other flags, such as those of a
// Write command that change nothing. They get a copy of its row, with the same ID.
type Variant struct {
	When  func(args [][]byte) bool
	Flags Flags

	row *Command
}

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
	Spreads                      // it is no Write, but waits in a pause of writes, and a read-only script may not call it
	Lasting                      // it makes sense only on a lasting connection
	RunsQueue                    // it runs the transaction, whose commands stand in for it
	KeepsMark                    // what CLIENT CACHING asked for passes over it, to the command after
	Followed                     // it is no Write, but a Redis sends it to its replicas
	Resets                       // it ends the client's own monitoring, and so is not shown to it
	SetsUsers                    // it changes users, which in a group is a write
	Extension                    // Redis 8.8 does not have it
	Refused                      // Sheaf does not do it, and says why
)

// access is what the gate needs to know of the flags.
func (f Flags) access() (a gate.Access) {
	for flag, access := range map[Flags]gate.Access{
		ReadOnly: gate.Reads, Write: gate.Writes, Spreads: gate.Spreads, DenyOOM: gate.Grows,
		Script: gate.Reads | gate.Long, AllowBusy: gate.WhileBusy,
	} {
		if f&flag != 0 {
			a |= access
		}
	}
	if f&(Script|ReadOnly) == Script {
		a |= gate.MayWrite
	}
	return a
}

// flagFacts are the flags that COMMAND shows, in its order, and the categories that they imply.
var flagFacts = [...]struct {
	flag    Flags
	name    string
	implies category.Mask
}{
	{Write, "write", category.Write},
	{ReadOnly, "readonly", category.Read},
	{DenyOOM, "denyoom", 0},
	{Admin, "admin", category.Admin | category.Dangerous},
	{PubSub, "pubsub", category.PubSub},
	{NoScript, "noscript", 0},
	{Blocking, "blocking", category.Blocking},
	{Fast, "fast", category.Fast},
	{NoAuth, "no_auth", 0},
	{NoMulti, "no_multi", 0},
	{AllowBusy, "allow_busy", 0},
}

// complete works out what follows from a row as it was written.
func (c *Command) complete(ofFamily category.Mask) {
	c.Categories |= ofFamily
	for _, fact := range flagFacts {
		if c.Flags&fact.flag != 0 {
			c.Categories |= fact.implies
		}
	}
	if c.Flags&Fast == 0 {
		c.Categories |= category.Slow
	}
	if c.Flags&Script != 0 { // the commands that it calls are what read
		c.Categories &^= category.Read
	}
	if manage := c.Manage; manage != nil {
		c.Run = func(call *Call, args [][]byte) error { return manage(call.session, args) }
	}
	c.access = c.Flags.access()
	c.key = keyOfName([]byte(c.Name))
	c.keyIsName = len(c.Name) <= 16 && strings.Trim(c.Name, "abcdefghijklmnopqrstuvwxyz") == ""
	c.firstKeyOnly = len(c.Keys) == 1 && c.Keys[0].First == 1 && c.Keys[0].Last == 1
	if c.Variant != nil {
		row := *c
		row.Flags, row.access, row.Variant = c.Variant.Flags, c.Variant.Flags.access(), nil
		c.Variant.row = &row
	}
}

// FlagNames returns the flags as COMMAND gives them.
func (c *Command) FlagNames() (names []string) {
	for _, fact := range flagFacts {
		if c.Flags&fact.flag != 0 {
			names = append(names, fact.name)
		}
	}
	if c.Keys.movable() {
		names = append(names, "movablekeys")
	}
	return names
}

// Subcommand finds a subcommand by its own name, or returns nil.
func (c *Command) Subcommand(name []byte) *Command {
	for _, sub := range c.Subcommands {
		if resp.Is(name, sub.Name[len(c.Name)+1:]) {
			return sub
		}
	}
	return nil
}

// Title returns the name as people type it, such as CLIENT LIST.
func (c *Command) Title() string { return strings.ToUpper(strings.ReplaceAll(c.Name, "|", " ")) }
