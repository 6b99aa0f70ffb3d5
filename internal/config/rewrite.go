package config

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// ErrNoFile is Rewrite's error for a server that was started without a file.
var ErrNoFile error = redisText("The server is running without a config file")

const rewriteHeading = "# Written by CONFIG REWRITE"

// Rewrite is CONFIG REWRITE. It changes as little of the configuration file as will
// make it give the settings in force, and reads the result back before it replaces
// the file. Included files are left alone.
//
// more is for directives whose state is kept elsewhere: for each name, the values of
// the lines that are to replace all of that name.
func (l *Live) Rewrite(more map[string][][]string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	want := l.Get()
	if want.File == "" {
		return ErrNoFile
	}
	if err := want.checkSecretsAreKept(); err != nil {
		return err
	}
	content, err := os.ReadFile(want.File)
	if err != nil {
		return err
	}
	d := newDraft(string(content))
	for _, name := range slices.Sorted(maps.Keys(more)) {
		d.replace(func(word string) bool { return strings.EqualFold(word, name) }, false, directives(name, more[name]))
	}
	// A line that is changed in place may be overridden by an include below it. The
	// second round moves such lines to the end, and the third only checks.
	for round := range 3 {
		stale, err := d.stale(want, len(more["user"]))
		if err != nil {
			return err
		}
		if len(stale) == 0 {
			return vfs.ReplaceFile(want.File, func(w io.Writer) error {
				_, err := io.WriteString(w, d.String())
				return err
			})
		}
		for _, setting := range stale {
			values := [][]string{setting.values(want)}
			if round > 0 && setting.addsUp {
				values = slices.Insert(values, 0, []string{""})
			}
			d.replace(func(word string) bool { return Lookup(word) == setting }, round > 0, directives(setting.Name, values))
		}
	}
	return errors.New("no file would give the settings in force")
}

// values returns the words that stand for the setting in a file, wherever the next
// server is started.
func (row *Setting) values(s *Settings) []string {
	text := row.Get(s)
	if text != "" && (row.Path || row.directory) {
		if absolute, err := filepath.Abs(text); err == nil {
			text = absolute
		}
	}
	if words := strings.Fields(text); row.Words && len(words) > 0 {
		return words
	}
	return []string{text}
}

var bareWord = regexp.MustCompile(`^[!$-&(-\[\]-~][!#-&(-\[\]-~]*$`) // printable, with no quote, backslash or leading #

func directives(name string, values [][]string) (lines []string) {
	for _, words := range values {
		line := []byte(name)
		for _, word := range words {
			if line = append(line, ' '); bareWord.MatchString(word) {
				line = append(line, word...)
			} else {
				line = resp.AppendQuoted(line, []byte(word))
			}
		}
		lines = append(lines, string(line))
	}
	return lines
}

// A draft is a configuration file that is being edited.
type draft struct {
	mark, lineEnd string
	lines         []string
}

func newDraft(content string) *draft {
	d := &draft{lineEnd: "\n"}
	if strings.HasPrefix(content, byteOrderMark) {
		d.mark = byteOrderMark
	}
	if strings.Contains(content, "\r\n") {
		d.lineEnd = "\r\n"
	}
	d.lines = splitLines(content)
	return d
}

func (d *draft) String() string { return d.mark + strings.Join(d.lines, d.lineEnd) + d.lineEnd }

// stale returns the settings for which the draft gives another value than want has.
func (d *draft) stale(want *Settings, userCount int) (rows []*Setting, err error) {
	read := NewStartup()
	if err := read.readMain(want.File, d.String()); err != nil {
		return nil, err
	}
	if userCount < len(read.Settings.Users) {
		return nil, errors.New("an included file declares users; move them to the main file, or to an aclfile")
	}
	for i := range Table {
		row := &Table[i]
		if _, keptElsewhere := want.secretSources[row.Name]; !keptElsewhere && !slices.Equal(row.values(&read.Settings), row.values(want)) {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// replace puts lines in place of the last directive that matches, or at the end, and
// drops the others. What they had as comments stays.
func (d *draft) replace(matches func(name string) bool, atEnd bool, lines []string) {
	for i := len(d.lines) - 1; i >= 0; i-- {
		line := strings.TrimSpace(d.lines[i])
		if line == "" || line[0] == '#' {
			continue
		}
		words, comment, ok := splitDirective(line)
		if !ok || !matches(words[0]) {
			continue
		}
		var kept []string
		switch {
		case !atEnd && len(lines) > 0:
			kept, lines = lines, nil
			kept[0] = strings.TrimSpace(kept[0] + " " + comment)
		case comment != "":
			kept = []string{comment}
		}
		d.lines = slices.Replace(d.lines, i, i+1, kept...)
	}
	if len(lines) > 0 && !slices.Contains(d.lines, rewriteHeading) {
		d.lines = append(d.lines, "", rewriteHeading)
	}
	d.lines = append(d.lines, lines...)
}

// checkSecretsAreKept fails if the next start would bring back an old secret. Sheaf
// does not write one into the file that its owner keeps elsewhere.
func (s *Settings) checkSecretsAreKept() error {
	now := *s
	if err := now.LoadSecrets(); err != nil {
		return err
	}
	for name, from := range now.secretSources {
		if from.held != Lookup(name).Get(s) {
			return fmt.Errorf("%s is not what %s holds, and would be lost; change one to match the other", name, from)
		}
	}
	return nil
}
