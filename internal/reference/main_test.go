package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPagesAreCurrent(t *testing.T) {
	for name, page := range pages {
		if stored, err := os.ReadFile(filepath.Join(docs, name)); err != nil || string(stored) != page() {
			t.Errorf("docs/%s is out of date (%v); run go generate ./internal/reference", name, err)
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
