package rdb

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/sheafdb/sheaf/internal/resp"
)

// ParseManifest returns the names of the append-only files to load, in order: the
// base and then the increments. Each line of a manifest is pairs of words, such as
//
//	file appendonly.aof.1.base.rdb seq 1 type b
func ParseManifest(manifest []byte) ([]string, error) {
	var base, increments []string
	number := 0
	for line := range bytes.Lines(manifest) {
		number++
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		words, _ := resp.SplitLine(line)
		fields := map[string]string{}
		for ; len(words) >= 2; words = words[2:] {
			fields[string(bytes.ToLower(words[0]))] = string(words[1])
		}
		name, kind := fields["file"], fields["type"]
		switch {
		case name != filepath.Base(name) || !filepath.IsLocal(name):
			return nil, fmt.Errorf("line %d does not name a file beside the manifest", number)
		case kind == "b" && base == nil:
			base = []string{name}
		case kind == "i":
			increments = append(increments, name)
		case kind != "h": // history, which waits to be deleted
			return nil, fmt.Errorf("line %d has an unknown type, or a second base", number)
		}
	}
	if base == nil && increments == nil {
		return nil, errors.New("it names no file")
	}
	return append(base, increments...), nil
}

// A LogReader reads an append-only file: perhaps a whole RDB file, and then
// commands as a client sends them, among lines that begin with #.
type LogReader struct {
	// Preamble is the RDB file at the start, or nil. Read it to its end first.
	Preamble *Reader

	source *source
	parser resp.Parser
}

// NewLogReader reads the header of the preamble, if there is one.
func NewLogReader(in io.Reader) (*LogReader, error) {
	l := &LogReader{source: streamSource(in), parser: resp.Parser{MaxBulkBytes: maxFileStringBytes}}
	var err error
	if hasSignature(l.source) {
		l.Preamble, err = newReader(l.source)
	}
	return l, err
}

// Offset returns how many bytes of the file have been read.
func (l *LogReader) Offset() int64 { return l.source.offset() }

// Next returns one command, or those between a MULTI and its EXEC. They are valid
// until the next call. It returns io.EOF at the end, and ErrTruncated if the file
// stops inside a command or a transaction.
func (l *LogReader) Next() ([][][]byte, error) {
	command, err := l.command()
	if err != nil {
		return nil, err
	}
	if !bytes.EqualFold(command[0], []byte("multi")) {
		return [][][]byte{command}, nil
	}
	var transaction [][][]byte
	for {
		switch command, err = l.command(); {
		case errors.Is(err, io.EOF):
			return nil, ErrTruncated
		case err != nil:
			return nil, err
		case bytes.EqualFold(command[0], []byte("exec")):
			return transaction, nil
		}
		kept := make([][]byte, len(command))
		for i, word := range command {
			kept[i] = bytes.Clone(word)
		}
		transaction = append(transaction, kept)
	}
}

func (l *LogReader) command() ([][]byte, error) {
	s := l.source
	for s.has(1) && s.window[s.next] == '#' {
		for s.byte() != '\n' && s.err == nil {
		}
	}
	for s.has(1) {
		unread := s.window[s.next:]
		if unread[0] != '*' {
			return nil, fmt.Errorf("a command cannot begin with %q", unread[:1])
		}
		command, size, err := l.parser.Next(unread)
		switch {
		case err != nil:
			return nil, err
		case size > 0 && len(command) == 0:
			return nil, errors.New("a command is empty")
		case size > 0:
			s.next += size
			return command, nil
		}
		// Asking for twice as much keeps a long command's cost linear.
		if s.has(2 * uint64(len(unread))); len(s.window)-s.next == len(unread) {
			s.fail(ErrTruncated)
			return nil, s.err
		}
	}
	if s.err != nil {
		return nil, s.err
	}
	return nil, io.EOF
}
