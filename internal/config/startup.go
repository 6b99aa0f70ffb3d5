package config

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sheafdb/sheaf/internal/resp"
)

const maxIncludeDepth = 16

// ErrUnknown says that a name is neither a setting nor a directive of Redis.
var ErrUnknown = errors.New("no such setting")

// A Startup gathers the settings that a server starts with from a file in the
// format of redis.conf and from flags. What comes later wins.
type Startup struct {
	Settings Settings
	Ignored  Ignored
	// DirIsFromFile is set if the configuration file named the directory in force.
	DirIsFromFile bool

	given map[string]bool
}

// NewStartup returns a Startup that holds the defaults.
func NewStartup() *Startup { return &Startup{Settings: Defaults(), given: map[string]bool{}} }

// Given reports whether the setting was named, rather than left at its default.
func (s *Startup) Given(name string) bool { return s.given[name] }

// Apply takes one directive, or one flag without its dashes. Its error does not
// repeat the name, and never holds a value, which may be a password.
func (s *Startup) Apply(name string, values ...string) error {
	name = strings.ToLower(name)
	setting := Lookup(name)
	if setting == nil {
		if name == "user" {
			return s.Settings.declareUser(values)
		}
		return s.Ignored.add(name, strings.Join(values, " "))
	}
	switch {
	case len(values) == 0:
		return errors.New("needs a value")
	case len(values) > 1 && !setting.Words:
		return errors.New("takes one value; put one that has spaces in quotes")
	}
	text := strings.Join(values, " ")
	if setting.addsUp && s.given[setting.Name] && text != "" {
		text = setting.Get(&s.Settings) + " " + text
	}
	s.given[setting.Name] = true
	s.DirIsFromFile = s.DirIsFromFile && !setting.directory
	if setting.Secret {
		s.Settings.setSource(setting.Name, source{})
	}
	return setting.Set(&s.Settings, text)
}

// ReadFile applies a configuration file, and must come before any flag. As in
// Redis, a relative path in it starts from its dir.
func (s *Startup) ReadFile(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return s.readMain(path, string(content))
}

func (s *Startup) readMain(path, content string) (err error) {
	if err := s.readText(path, content, 0); err != nil {
		return err
	}
	for _, setting := range Table {
		if setting.Path {
			if err := setting.Set(&s.Settings, s.fromDir(setting.Get(&s.Settings))); err != nil {
				return err
			}
		}
	}
	s.DirIsFromFile = s.given["dir"]
	s.Settings.File, err = filepath.Abs(path)
	return err
}

func (s *Startup) fromDir(path string) string {
	if path == "" || filepath.IsAbs(path) || !s.given["dir"] {
		return path
	}
	return filepath.Join(s.Settings.Dir, path)
}

const byteOrderMark = "\ufeff"

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func splitLines(content string) []string {
	return strings.Split(strings.TrimSuffix(lineEnds.Replace(strings.TrimPrefix(content, byteOrderMark)), "\n"), "\n")
}

func (s *Startup) readText(path, content string, depth int) error {
	for i, line := range splitLines(content) {
		if err := s.applyLine(strings.TrimSpace(line), depth); err != nil {
			return fmt.Errorf("%s, line %d: %w", path, i+1, err)
		}
	}
	return nil
}

func (s *Startup) applyLine(line string, depth int) error {
	if strings.Contains(line, "\x00") {
		return errors.New("this is not UTF-8 text; save the file as UTF-8")
	}
	if line == "" || line[0] == '#' {
		return nil
	}
	words, _, ok := splitDirective(line)
	if !ok {
		return errors.New("a quote is left open, or closed in the middle of a word")
	}
	var err error
	if strings.EqualFold(words[0], "include") {
		err = s.include(words[1:], depth)
	} else {
		err = s.Apply(words[0], words[1:]...)
	}
	if err != nil {
		return fmt.Errorf("%.60q: %w", words[0], err)
	}
	return nil
}

// splitDirective sets apart a comment that follows a value. The first value may itself
// begin with #, and so may the hash of a user's password.
func splitDirective(text string) (words []string, comment string, ok bool) {
	line := []byte(text)
	split, ok := resp.SplitLine(line)
	for at, b := range line {
		if b != '#' || line[at-1] != ' ' && line[at-1] != '\t' {
			continue
		}
		if before, whole := resp.SplitLine(line[:at]); whole && len(before) > 1 && !bytes.EqualFold(before[0], []byte("user")) {
			split, comment, ok = before, text[at:], true
			break
		}
	}
	words = make([]string, len(split))
	for i, word := range split {
		words[i] = string(word)
	}
	return words, comment, ok
}

func (s *Startup) include(values []string, depth int) error {
	if len(values) != 1 {
		return errors.New("takes one path")
	}
	if depth == maxIncludeDepth {
		return fmt.Errorf("files include each other more than %d deep", maxIncludeDepth)
	}
	paths := []string{s.fromDir(values[0])}
	if strings.ContainsAny(values[0], "*?[") {
		var err error
		if paths, err = filepath.Glob(paths[0]); err != nil {
			return err
		}
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := s.readText(path, string(content), depth+1); err != nil {
			return err
		}
	}
	return nil
}
