package main

import (
	"strings"
	"testing"
)

func TestPagesAreCurrent(t *testing.T) {
	for name := range pages {
		if stored, current, err := render(name); err != nil {
			t.Error(err)
		} else if stored != current {
			t.Errorf("docs/%s is out of date; run go generate ./internal/tool/reference", name)
		}
	}
}

func TestRefusedCommandsAreNotListed(t *testing.T) {
	page := supportedCommands()
	for name, want := range map[string]bool{"LLEASE ★": true, "SLOWLOG (GET, LEN, RESET)": true, "MIGRATE": false, "CONFIG (GET, RESETSTAT, REWRITE, SET)": true, "HELP": false} {
		if strings.Contains(page, name) != want {
			t.Errorf("%q is listed: %v, want %v", name, !want, want)
		}
	}
}

func TestEveryCommandIsDescribed(t *testing.T) {
	page := commandsPage()
	for _, c := range runnable() {
		if c.Summary == "" || !strings.Contains(page, "| `"+c.Title()) {
			t.Errorf("%s, of group %q, has no summary or is not on the page", c.Name, c.Group)
		}
	}
}
