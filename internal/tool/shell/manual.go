package shell

import (
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
)

// A Command is what the shell knows of a command or a subcommand.
type Command struct {
	// Name is such as "LPUSH" or "CONFIG GET".
	Name string
	// Syntax describes the arguments, with keywords in capitals.
	Syntax  string
	Summary string
	Group   string
}

func (c Command) usage() string { return strings.TrimSpace(c.Name + " " + c.Syntax) }

// A manual is the commands in order of name, in capitals.
type manual []Command

func newManual(commands []Command) manual {
	m := slices.Clone(commands)
	for i := range m {
		m[i].Name = strings.ToUpper(m[i].Name)
	}
	slices.SortFunc(m, func(a, b Command) int { return strings.Compare(a.Name, b.Name) })
	return m
}

// find returns the subcommand, or else the command, that words begin with.
func (m manual) find(words []string) (Command, bool) {
	for n := min(2, len(words)); n > 0; n-- {
		name := strings.ToUpper(strings.Join(words[:n], " "))
		if at := slices.IndexFunc(m, func(c Command) bool { return c.Name == name }); at >= 0 {
			return m[at], true
		}
	}
	return Command{}, false
}

// subcommands returns those of a command.
func (m manual) subcommands(name string) manual {
	prefix := strings.ToUpper(name) + " "
	return slices.DeleteFunc(slices.Clone(m), func(c Command) bool { return !strings.HasPrefix(c.Name, prefix) })
}

func (m manual) groups() []string {
	groups := map[string]bool{}
	for _, c := range m {
		groups["@"+c.Group] = true
	}
	return slices.Sorted(maps.Keys(groups))
}

// hint returns the syntax of the command being typed.
func (m manual) hint(line string) string {
	c, _ := m.find(strings.Fields(line))
	return c.usage()
}

var keywordPattern = regexp.MustCompile(`\b[A-Z][A-Z0-9_-]+`)

// complete returns the words that may stand in place of the last one of line, in
// the letter case that it was begun in.
func (m manual) complete(line string) []string {
	cut := strings.LastIndexAny(line, " \t") + 1
	before, begun := strings.Fields(line[:cut]), line[cut:]
	var words []string
	if len(before) > 0 && strings.EqualFold(before[0], "help") {
		if before = before[1:]; len(before) == 0 {
			words = m.groups()
		}
	} else if len(before) == 0 {
		words = []string{"HELP", "EXIT", "CLEAR"}
	}
	if len(before) == 0 {
		for _, c := range m {
			name, _, _ := strings.Cut(c.Name, " ")
			words = append(words, name)
		}
	} else if subcommands := m.subcommands(before[0]); len(before) == 1 && len(subcommands) > 0 {
		for _, c := range subcommands {
			_, name, _ := strings.Cut(c.Name, " ")
			words = append(words, name)
		}
	} else if c, ok := m.find(before); ok {
		words = keywordPattern.FindAllString(c.Syntax, -1)
	}

	var matches []string
	for _, word := range words {
		if len(word) >= len(begun) && strings.EqualFold(word[:len(begun)], begun) {
			if begun != strings.ToUpper(begun) {
				word = strings.ToLower(word)
			}
			matches = append(matches, begun+word[len(begun):])
		}
	}
	slices.Sort(matches)
	return slices.Compact(matches)
}

// help describes a command, lists a group, or with no topic explains itself.
func (m manual) help(out io.Writer, topic []string) error {
	if len(topic) == 0 {
		_, err := fmt.Fprintf(out, "help COMMAND  describes a command\nhelp @GROUP   lists one of %s\n"+
			"Tab completes, Ctrl-R searches the history, Ctrl-C stops waiting, and Ctrl-D or exit leaves.\n",
			strings.Join(m.groups(), " "))
		return err
	}
	c, found := m.find(topic)
	var listed manual
	if group, ok := strings.CutPrefix(topic[0], "@"); ok {
		listed = slices.DeleteFunc(slices.Clone(m), func(c Command) bool { return !strings.EqualFold(c.Group, group) })
	} else if len(topic) == 1 {
		listed = m.subcommands(topic[0])
	}
	switch {
	case len(listed) > 0:
		table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		for _, c := range listed {
			fmt.Fprintf(table, "%s\t%s\n", c.Name, c.Summary)
		}
		return table.Flush()
	case found:
		_, err := fmt.Fprintf(out, "%s\n  %s\n", c.usage(), c.Summary)
		return err
	}
	return fmt.Errorf("there is no command or group %q; try help", strings.Join(topic, " "))
}
