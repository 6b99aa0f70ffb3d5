package command

import (
	"slices"
	"strconv"

	"github.com/sheafdb/sheaf/internal/command/syntax"
	"github.com/sheafdb/sheaf/internal/resp"
)

func commandDocs(s *Session, args [][]byte) error {
	writeDocs(&s.Out, slices.DeleteFunc(namedCommands(s.Engine.Table, args), func(c *Command) bool { return c == nil }))
	return nil
}

func writeDocs(w *resp.Writer, commands []*Command) {
	w.Map(int64(len(commands)))
	for _, c := range commands {
		var arguments []syntax.Argument
		if c.Subcommands == nil {
			arguments, _ = syntax.Parse(c.Syntax) // a test parses every row's
		}
		w.String(c.Name)
		w.Map(int64(3 + min(len(c.Subcommands)+len(arguments), 1)))
		for _, text := range []string{"summary", c.Summary, "group", c.Group, "syntax", c.Syntax} {
			w.String(text)
		}
		if c.Subcommands != nil {
			w.String("subcommands")
			writeDocs(w, c.Subcommands)
		} else if arguments != nil {
			d := argumentWriter{w, namedKeySpecs(c)}
			d.write(arguments)
		}
	}
}

// namedKeySpecs returns the indexes of the specifications of the keys that c names.
func namedKeySpecs(c *Command) (indexes []int64) {
	for i, k := range c.Keys {
		if k.First > 0 || k.CountAt > 0 || k.Find != nil {
			indexes = append(indexes, int64(i))
		}
	}
	return indexes
}

// An argumentWriter describes one command's arguments. Their keys take the specifications
// in order, and the last stands for all that remain.
type argumentWriter struct {
	*resp.Writer
	keySpecs []int64
}

func (w *argumentWriter) write(arguments []syntax.Argument) {
	w.String("arguments")
	w.Array(int64(len(arguments)))
	seen := map[string]int{}
	for _, a := range arguments {
		name := a.Name
		if seen[a.Name]++; seen[a.Name] > 1 { // programs that make functions of commands need them distinct
			name += strconv.Itoa(seen[a.Name])
		}
		w.writeOne(name, a)
	}
}

func (w *argumentWriter) writeOne(name string, a syntax.Argument) {
	if a.Type == syntax.Key && w.keySpecs == nil {
		a.Type = syntax.String
	}
	texts := []string{"name", name, "type", string(a.Type)}
	if a.Parts == nil {
		texts = append(texts, "display_text", a.Name)
	}
	if a.Token != "" {
		texts = append(texts, "token", a.Token)
	}
	var flags []string
	for i, has := range []bool{a.Optional, a.Multiple, a.MultipleToken} {
		if has {
			flags = append(flags, [...]string{"optional", "multiple", "multiple_token"}[i])
		}
	}
	fields := len(texts)/2 + min(len(flags), 1)
	if a.Type == syntax.Key || a.Parts != nil {
		fields++
	}
	w.Map(int64(fields))
	for _, text := range texts {
		w.String(text)
	}
	if flags != nil {
		w.String("flags")
		writeStatuses(w.Writer, flags)
	}
	if a.Type == syntax.Key {
		w.String("key_spec_index")
		w.Int(w.keySpecs[0])
		w.keySpecs = w.keySpecs[min(len(w.keySpecs)-1, 1):]
	} else if a.Parts != nil {
		w.write(a.Parts)
	}
}
