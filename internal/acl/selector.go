package acl

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// A Mode is a right to a key. A call that needs neither, such as one that only asks
// whether the key exists, is content with either.
type Mode uint8

// The modes.
const (
	Read Mode = 1 << iota
	Write
)

type keyPattern struct {
	glob string
	mode Mode
}

// A Selector is one set of commands, keys and channels that may be used together.
type Selector struct {
	allowed   []bool           // by command
	firstArgs map[int][]string // with which a command that is not allowed may still be called
	// commandRules, after +@all or -@all, lead to those two.
	fromAll      bool
	commandRules []string

	allKeys, allChannels bool
	keys                 []keyPattern
	channels             []string
}

func (c *Catalog) newSelector(allChannels bool) *Selector {
	return &Selector{allowed: make([]bool, len(c.commands)), firstArgs: map[int][]string{}, allChannels: allChannels}
}

func (s *Selector) clone() *Selector {
	clone := *s
	clone.allowed, clone.firstArgs, clone.commandRules = slices.Clone(s.allowed), maps.Clone(s.firstArgs), slices.Clone(s.commandRules)
	clone.keys, clone.channels = slices.Clone(s.keys), slices.Clone(s.channels)
	return &clone
}

//nolint:staticcheck // clients match on Redis's words, capitals and all
var (
	errSyntax       = errors.New("Syntax error")
	errUnknownName  = errors.New("Unknown command or category name in ACL")
	errSubFirstArg  = errors.New("Allowing first-arg of a subcommand is not supported")
	errAfterKeys    = errors.New("Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any effect. Try 'resetkeys' to start with an empty list of patterns")
	errAfterChannel = errors.New("Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have any effect. Try 'resetchannels' to start with an empty list of channels")
)

func (s *Selector) apply(c *Catalog, rule string) error {
	switch word := lower(rule); {
	case word == "allkeys", word == "~*", word == "resetkeys":
		s.allKeys, s.keys = word != "resetkeys", nil
	case word == "allchannels", word == "&*", word == "resetchannels":
		s.allChannels, s.channels = word != "resetchannels", nil
	case word == "allcommands", word == "+@all", word == "nocommands", word == "-@all":
		s.fromAll, s.commandRules = word == "allcommands" || word == "+@all", nil
		s.allow(c.covers["@all"], s.fromAll)
	case word[0] == '~', word[0] == '%':
		return s.addKeys(rule)
	case word[0] == '&':
		return s.addChannels(rule[1:])
	case word[0] == '+', word[0] == '-':
		return s.addCommands(c, word)
	default:
		return errSyntax
	}
	return nil
}

var modes = map[string]Mode{"": Read | Write, "%rw": Read | Write, "%wr": Read | Write, "%r": Read, "%w": Write}

func (s *Selector) addKeys(rule string) error {
	letters, glob, _ := strings.Cut(rule, "~")
	mode := modes[lower(letters)]
	switch {
	case s.allKeys:
		return errAfterKeys
	case mode == 0, !isWord(glob):
		return errSyntax
	}
	if at := slices.IndexFunc(s.keys, func(p keyPattern) bool { return p.glob == glob }); at >= 0 {
		s.keys[at].mode |= mode
	} else {
		s.keys = append(s.keys, keyPattern{glob, mode})
	}
	return nil
}

func (s *Selector) addChannels(glob string) error {
	switch {
	case s.allChannels:
		return errAfterChannel
	case !isWord(glob):
		return errSyntax
	case !slices.Contains(s.channels, glob):
		s.channels = append(s.channels, glob)
	}
	return nil
}

func (s *Selector) addCommands(c *Catalog, rule string) error {
	name, grant := rule[1:], rule[0] == '+'
	if covered, known := c.covers[name]; known {
		s.allow(covered, grant)
	} else if err := s.addFirstArg(c, name, grant); err != nil {
		return err
	}
	s.commandRules = append(slices.DeleteFunc(s.commandRules, func(earlier string) bool {
		rest, same := strings.CutPrefix(earlier[1:], name)
		return same && (rest == "" || rest[0] == '|')
	}), rule)
	return nil
}

// addFirstArg takes a name such as select|0.
func (s *Selector) addFirstArg(c *Catalog, name string, grant bool) error {
	bar := strings.LastIndexByte(name, '|')
	if bar < 0 || !grant || name[0] == '@' {
		return errUnknownName
	}
	command, arg := name[:bar], name[bar+1:]
	switch covered, known := c.covers[command]; {
	case !known:
		return errUnknownName
	case strings.Contains(command, "|"):
		return errSubFirstArg
	case arg == "", !isWord(arg):
		return errSyntax
	case len(covered) > 1: // it has subcommands, and this is none of them
		return errUnknownName
	case len(covered) == 1:
		s.firstArgs[covered[0]] = append(slices.Clip(s.firstArgs[covered[0]]), arg)
	}
	return nil
}

func (s *Selector) allow(commands []int, allowed bool) {
	for _, i := range commands {
		s.allowed[i] = allowed
		delete(s.firstArgs, i)
	}
}

const spaces, noBreakSpace = " \t\n\v\f\r", "\u00a0"

// isWord reports whether text would come back whole from a line of a file.
func isWord(text string) bool { return !strings.ContainsAny(text, spaces+noBreakSpace+"\x00") }

func splitWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(spaces, r) })
}

// Commands returns the rules for commands.
func (s *Selector) Commands() string {
	start := "-@all"
	if s.fromAll {
		start = "+@all"
	}
	return strings.Join(append([]string{start}, s.commandRules...), " ")
}

// Keys returns the rules for keys.
func (s *Selector) Keys() string {
	if s.allKeys {
		return "~*"
	}
	rules := make([]string, len(s.keys))
	for i, p := range s.keys {
		rules[i] = [...]string{Read: "%R~", Write: "%W~", Read | Write: "~"}[p.mode] + p.glob
		if rules[i] == "~*" && len(s.keys) > 1 { // that would be read as the only pattern
			rules[i] = "%RW~*"
		}
	}
	return strings.Join(rules, " ")
}

// Channels returns the rules for channels.
func (s *Selector) Channels() string {
	switch {
	case s.allChannels:
		return "&*"
	case len(s.channels) == 0:
		return ""
	}
	return "&" + strings.Join(s.channels, " &")
}

func (s *Selector) String() string {
	parts := []string{s.Keys(), "resetchannels", s.Channels(), s.Commands()}
	if s.allChannels {
		parts[1] = ""
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

func (s *Selector) size() int { return 1 + len(s.commandRules) + len(s.keys) + len(s.channels) }
