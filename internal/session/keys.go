package session

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/pubsub"
	"github.com/sheafdb/sheaf/internal/resp"
)

// A KeyMode says what a command does with a key, in the terms of Redis's key
// specifications.
type KeyMode uint8

// The modes, which may be combined.
const (
	Reads    KeyMode = 1 << iota // it returns or copies what the key holds
	Updates                      // it may replace what the key holds
	Inserts                      // it only adds to it
	Deletes                      // it takes from it
	Rewrites                     // it changes only how that is stored
	whole                        // it never looks at the old value

	Inspects   KeyMode = 0               // it sees only such things as a length, a type or membership
	Overwrites         = whole | Updates // it puts a new value in the key
	Creates            = whole | Inserts // the same, but only if there is none
	Removes            = whole | Deletes // it deletes the key
)

// Changes reports whether the mode needs the right to write.
func (m KeyMode) Changes() bool { return m&(Updates|Inserts|Deletes) != 0 }

// Names returns the mode's flags as COMMAND gives them.
func (m KeyMode) Names() []string {
	names := []string{"RO"}
	switch {
	case m == Removes:
		names[0] = "RM"
	case m&whole != 0:
		names[0] = "OW"
	case m&^Reads != 0:
		names[0] = "RW"
	}
	for i, name := range [...]string{"access", "update", "insert", "delete"} {
		if m&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// A KeySpec says where some of a command's keys stand, by First, CountAt or Find. With
// none of those it stands for keys that the command does not name.
type KeySpec struct {
	Mode KeyMode
	// ModeOf, if set, narrows Mode for one call.
	ModeOf func(args [][]byte) KeyMode

	// First to Last, by Step, are keys. A negative Last counts from the end.
	First, Last, Step int
	// CountAt is the position of a count that is followed by that many keys, by Step.
	CountAt int
	// Find returns keys that stand elsewhere.
	Find func(args [][]byte) [][]byte

	// Keyword, if set, lets clients do roughly what Find does. They look for it from
	// position KeywordFrom on, and take the argument after it or, if Last is -1, the
	// first 1/Limit of all that follow.
	Keyword            string
	KeywordFrom, Limit int
}

// Each visits the keys among args. A bad count names none; the handler reports it.
func (k *KeySpec) Each(args [][]byte, visit func(key []byte)) {
	step := max(k.Step, 1)
	switch {
	case k.First > 0:
		last := k.Last
		if last < 0 {
			last += len(args)
		}
		for i := k.First; i <= last && i < len(args); i += step {
			visit(args[i])
		}
	case k.CountAt > 0 && k.CountAt < len(args):
		rest := args[k.CountAt+1:]
		if count, ok := resp.ParseInt(args[k.CountAt]); ok && count >= 0 && count <= int64(len(rest)/step) {
			for i := range int(count) {
				visit(rest[i*step])
			}
		}
	case k.Find != nil:
		for _, key := range k.Find(args) {
			visit(key)
		}
	}
}

// Keys says which arguments are keys, and what is done with each.
type Keys []KeySpec

// And returns these keys and more.
func (keys Keys) And(more Keys) Keys { return slices.Concat(keys, more) }

// Each visits the keys among args.
func (keys Keys) Each(args [][]byte, visit func(key []byte)) {
	for i := range keys {
		keys[i].Each(args, visit)
	}
}

// EachWithMode visits the keys among args, with what this call does to each.
func (keys Keys) EachWithMode(args [][]byte, visit func(key []byte, mode KeyMode)) {
	for i := range keys {
		mode := keys[i].Mode
		if modeOf := keys[i].ModeOf; modeOf != nil {
			mode = modeOf(args)
		}
		keys[i].Each(args, func(key []byte) { visit(key, mode) })
	}
}

// Span returns the keys at fixed positions as one range, for clients that know nothing of specifications.
func (keys Keys) Span() (first, last, step int) {
	for _, k := range keys {
		if first == 0 && k.First > 0 {
			first, last, step = k.First, k.Last, k.Step
		} else if k.First > 0 {
			last = k.Last
		}
	}
	return first, last, step
}

func (keys Keys) movable() bool {
	return slices.ContainsFunc(keys, func(k KeySpec) bool { return k.First == 0 })
}

// Channels says which arguments name channels or patterns: from the first to Last, which
// is -1 for all. The zero Channels is none.
type Channels struct {
	Kind pubsub.Kind
	Last int
	// Leaves says that the command only stops listening, which needs no right.
	Leaves bool
}

// Among returns the channels among args.
func (ch Channels) Among(args [][]byte) [][]byte {
	if ch.Last < 0 {
		return args[1:]
	}
	return args[1 : 1+ch.Last]
}
