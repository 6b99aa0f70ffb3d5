package migrate

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/command"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/compatibility.md")

func supportedCommands() string {
	groups := map[string][]string{}
	title := func(c *command.Command) string {
		if c.Flags&command.Extension != 0 {
			return c.Title() + "†"
		}
		return c.Title()
	}
	for _, c := range command.All() {
		if c.Flags&command.Refused != 0 {
			continue
		}
		var subcommands []string
		for _, sub := range c.Subcommands {
			if _, name, _ := strings.Cut(title(sub), " "); name != "HELP" && sub.Flags&command.Refused == 0 {
				subcommands = append(subcommands, name)
			}
		}
		text := title(c)
		if len(subcommands) > 0 {
			text += " (" + strings.Join(subcommands, ", ") + ")"
		}
		groups[c.Group] = append(groups[c.Group], text)
	}
	table := "| Group | Commands |\n| --- | --- |\n"
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		table += fmt.Sprintf("| %s | %s |\n", group, strings.Join(groups[group], ", "))
	}
	return table
}

func TestCompatibilityPageListsTheCommandTable(t *testing.T) {
	const (
		path    = "../../docs/compatibility.md"
		refresh = "go test ./internal/migrate -run Compatibility -update"
		opening = "<!-- generated: " + refresh + " -->\n"
		closing = "<!-- end of generated -->"
	)
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), opening)
	listed, after, found := strings.Cut(rest, closing)
	switch want := "\n" + supportedCommands() + "\n"; {
	case !found:
		t.Fatalf("%s has lost its markers", path)
	case *update:
		if err := os.WriteFile(path, []byte(before+opening+want+closing+after), 0o644); err != nil {
			t.Fatal(err)
		}
	case listed != want:
		t.Fatalf("%s is stale; run %s", path, refresh)
	}
}
