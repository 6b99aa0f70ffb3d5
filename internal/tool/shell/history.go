package shell

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const historyLines = 1000

// A history is the line editor's source of earlier lines, kept in a file that only
// its owner can read. Shells that run side by side all append to it.
type history struct {
	manual manual
	path   string // empty if there is none
	lines  []string
}

func historyPath() string {
	if path, set := os.LookupEnv("SHEAFCLI_HISTFILE"); set {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".sheafcli_history")
}

// load reads the file, and shortens it once it is twice as long as needed.
func (h *history) load() error {
	content, err := os.ReadFile(h.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	h.lines = strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' })
	if len(h.lines) <= 2*historyLines {
		return nil
	}
	h.lines = h.lines[len(h.lines)-historyLines:]
	return os.WriteFile(h.path, []byte(strings.Join(h.lines, "\n")+"\n"), 0o600)
}

// mayHoldPassword errs on the side of yes, and takes a line whose quotes are wrong.
func mayHoldPassword(line string) bool {
	words := strings.Fields(strings.ToLower(strings.NewReplacer(`"`, "", "'", "").Replace(line)))
	if len(words) == 0 {
		return false
	}
	switch words[0] {
	case "auth":
		return true
	case "acl":
		return slices.Contains(words, "setuser") || slices.Contains(words, "auth") // by DRYRUN
	case "hello", "migrate", "config", "sentinel":
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(w, "auth") || strings.Contains(w, "pass") })
	}
	return false
}

// add keeps a line, unless it may hold a password. One that begins with no known
// command may be a mistyped AUTH, or a password by itself, so it stays off the disk.
func (h *history) add(text string) error {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || mayHoldPassword(line) || len(h.lines) > 0 && line == h.lines[len(h.lines)-1] {
			continue
		}
		h.lines = append(h.lines, line)
		if _, known := h.manual.find(strings.Fields(line)); known && h.path != "" {
			if err := appendLine(h.path, line); err != nil {
				h.path = ""
				return err
			}
		}
	}
	return nil
}

func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line + "\n")
	return errors.Join(err, file.Close())
}

// At returns a line, counting from the oldest.
func (h *history) At(index int) string { return h.lines[index] }

// Len returns the number of lines.
func (h *history) Len() int { return len(h.lines) }
