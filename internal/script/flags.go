package script

import (
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/resp"
)

// Flags are what a script declares about itself.
type Flags uint8

// The flags. The one without a name here concerns replicas.
const (
	NoWrites Flags = 1 << iota
	AllowOOM
	_
	NoCluster
	AllowCrossSlot
	// Declared marks a function, or a script with a shebang. What it may do is
	// decided before it starts; any other script is checked command by command.
	Declared
)

var flagNames = []string{"no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys"}

func parseFlag(name string) (flag Flags, ok bool) {
	i := slices.Index(flagNames, name)
	if i < 0 {
		return 0, false
	}
	return 1 << i, true
}

// Names returns the flags as a script spells them.
func (f Flags) Names() (names []string) {
	for i, name := range flagNames {
		if f&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

// cutShebang splits source into the words of its first line and the rest, which
// keeps the line break so that line numbers stay true.
func cutShebang(source string) (words []string, body string, ok bool) {
	end := strings.IndexByte(source, '\n')
	if end < 0 {
		return nil, "", false
	}
	split, ok := resp.SplitLine([]byte(source[:end]))
	for _, word := range split {
		words = append(words, string(word))
	}
	return words, source[end:], ok
}

// scriptHeader reads the optional first line of an EVAL script: #!lua flags=a,b.
func scriptHeader(source string) (flags Flags, body string, err error) {
	if !strings.HasPrefix(source, "#!") {
		return 0, source, nil
	}
	words, body, ok := cutShebang(source)
	switch {
	case !ok:
		return 0, "", resp.Error("ERR Invalid script shebang")
	case words[0] != "#!lua":
		return 0, "", resp.Error("ERR Unexpected engine in script shebang: " + words[0])
	}
	for _, word := range words[1:] {
		list, ok := strings.CutPrefix(word, "flags=")
		if !ok {
			return 0, "", resp.Error("ERR Unknown lua shebang option: " + word)
		}
		for name := range strings.SplitSeq(list, ",") {
			flag, ok := parseFlag(name)
			if !ok && list != "" {
				return 0, "", resp.Error("ERR Unexpected flag in script shebang: " + name)
			}
			flags |= flag
		}
	}
	return flags | Declared, body, nil
}

// libraryHeader reads the first line of a library: #!lua name=x.
func libraryHeader(source string) (name, body string, err error) {
	if !strings.HasPrefix(source, "#!") {
		return "", "", resp.Error("ERR Missing library metadata")
	}
	words, body, ok := cutShebang(source)
	if !ok {
		return "", "", resp.Error("ERR Invalid library metadata")
	}
	const option = "name="
	for i, word := range words[1:] {
		if len(word) < len(option) || !strings.EqualFold(word[:len(option)], option) {
			return "", "", resp.Error("ERR Invalid metadata value given: " + word)
		}
		if name = word[len(option):]; i > 0 {
			return "", "", resp.Error("ERR Invalid metadata value, name argument was given multiple times")
		}
	}
	switch engine := words[0][len("#!"):]; {
	case len(words) == 1:
		return "", "", resp.Error("ERR Library name was not given")
	case !validName(name):
		return "", "", resp.Error("ERR " + nameRule)
	case !strings.EqualFold(engine, "lua"):
		return "", "", resp.Error("ERR Engine '" + engine + "' not found")
	}
	return name, body, nil
}

const nameRule = "Library names can only contain letters, numbers, or underscores(_) and must be at least one character long"

func validName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	return name != "" && strings.Trim(name, allowed) == ""
}
