// Package resp reads and writes Redis's wire protocol, versions 2 and 3. It does
// no I/O and knows nothing of commands.
package resp

import (
	"bytes"
	"fmt"
	"math"
)

// An Error is an error reply. Its text starts with a code, such as ERR.
type Error string

func (e Error) Error() string { return string(e) }

// Errorf formats an error reply.
func Errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

func protocolError(problem string) error { return Error("ERR Protocol error: " + problem) }

const (
	// MaxLineBytes bounds an inline command, and a header line.
	MaxLineBytes = 64 << 10

	maxArgs               = math.MaxInt32
	maxGuestArgs          = 10
	maxGuestBulkBytes     = 16 << 10
	retainedArgumentSlots = 256
)

// A Parser splits a client's bytes into commands.
type Parser struct {
	// MaxBulkBytes bounds one argument.
	MaxBulkBytes int64
	// Guest allows only small frames, for a client that has yet to authenticate.
	Guest bool

	args     [][]byte // of all the commands returned last
	commands [][][]byte
	// A command that arrives in pieces is checked from where the last call
	// stopped, and split once it is whole, so it costs linear time and its
	// declared sizes allocate nothing.
	checkedBytes, argsLeft int
}

// Next parses the command at the start of input and returns its size. A size of
// 0 means that it is not all there: call again with more. A blank line or an
// empty array has a size but no arguments. The arguments point into input, and
// the slice of them is reused by the next call. After an error the stream cannot
// be read further.
func (p *Parser) Next(input []byte) (args [][]byte, sizeBytes int, err error) {
	p.args = p.args[:0]
	return p.next(input)
}

// NextBatch is Next for up to limit commands, and leaves out those that have no
// arguments. An inline command comes alone, and an error after the commands before it.
func (p *Parser) NextBatch(input []byte, limit int) (commands [][][]byte, sizeBytes int, err error) {
	p.args, p.commands = p.args[:0], p.commands[:0]
	if p.argsLeft == 0 && !p.Guest && p.MaxBulkBytes >= maxQuickLength {
		if sizeBytes = p.quick(input, limit); sizeBytes > 0 {
			return p.commands, sizeBytes, nil
		}
	}
	for {
		args, n, err := p.next(input[sizeBytes:])
		if n == 0 && sizeBytes == 0 {
			return nil, 0, err
		}
		if sizeBytes += n; len(args) > 0 {
			p.commands = append(p.commands, args)
		}
		if n == 0 || len(p.commands) == limit || sizeBytes == len(input) || input[0] != '*' || input[sizeBytes] != '*' {
			return p.commands, sizeBytes, nil
		}
	}
}

func (p *Parser) next(input []byte) (args [][]byte, sizeBytes int, err error) {
	if len(input) == 0 {
		return nil, 0, nil
	}
	if input[0] != '*' {
		return p.inline(input)
	}
	if p.argsLeft > 0 {
		if _, err := p.bulks(input, p.checkedBytes, p.argsLeft, false); err != nil || p.argsLeft > 0 {
			return nil, 0, err
		}
	}
	count, at := shortLength(input, 0)
	if at == 0 {
		var ok bool
		switch count, at, ok = anyLength(input, 0); {
		case at == 0 && len(input) > MaxLineBytes:
			return nil, 0, protocolError("too big mbulk count string")
		case at == 0:
			return nil, 0, nil
		case !ok || count > maxArgs:
			return nil, 0, protocolError("invalid multibulk length")
		}
	}
	if p.Guest && count > maxGuestArgs {
		return nil, 0, protocolError("unauthenticated multibulk length")
	}
	first := len(p.args)
	sizeBytes, err = p.bulks(input, at, int(max(count, 0)), true)
	if sizeBytes == 0 {
		return nil, 0, err
	}
	return p.args[first:len(p.args):len(p.args)], sizeBytes, nil
}

// bulks walks count bulk strings from input[at]. It returns where they end, or 0
// after noting how far it got.
func (p *Parser) bulks(input []byte, at, count int, keep bool) (end int, err error) {
	for ; count > 0 && at < len(input); count-- {
		size, start := shortLength(input, at)
		if start == 0 || input[at] != '$' {
			if size, start, err = p.bulkHeader(input, at); err != nil {
				return 0, err
			} else if start == 0 {
				break
			}
		}
		if size > p.MaxBulkBytes {
			return 0, protocolError("invalid bulk length")
		}
		if p.Guest && size > maxGuestBulkBytes {
			return 0, protocolError("unauthenticated bulk length")
		}
		if size > int64(len(input)-start-2) {
			break
		}
		stop := start + int(size)
		if input[stop] != '\r' || input[stop+1] != '\n' {
			return 0, protocolError("invalid CRLF in request")
		}
		if keep {
			p.args = append(p.args, input[start:stop:stop])
		}
		at = stop + 2
	}
	if p.checkedBytes, p.argsLeft = at, count; count > 0 {
		return 0, nil
	}
	return at, nil
}

func (p *Parser) bulkHeader(input []byte, at int) (size int64, start int, err error) {
	switch size, start, ok := anyLength(input, at); {
	case start == 0 && len(input)-at > MaxLineBytes:
		return 0, 0, protocolError("too big bulk count string")
	case start == 0:
		return 0, 0, nil
	case input[at] != '$':
		return 0, 0, protocolError("expected '$', got '" + string(input[at:at+1]) + "'")
	case !ok || size < 0:
		return 0, 0, protocolError("invalid bulk length")
	default:
		return size, start, nil
	}
}

// shortLength reads the header line at input[at] if its number has one or two
// digits, as nearly all do. Otherwise next is 0.
func shortLength(input []byte, at int) (n int64, next int) {
	if len(input)-at < 5 {
		return 0, 0
	}
	line := input[at : at+5]
	tens, ones := line[1]-'0', line[2]-'0'
	if tens <= 9 && line[2] == '\r' {
		return int64(tens), at + 4
	}
	if tens-1 <= 8 && ones <= 9 && line[3] == '\r' {
		return int64(tens*10 + ones), at + 5
	}
	return 0, 0
}

// anyLength reads the header line at input[at]. next is 0 if it is incomplete.
func anyLength(input []byte, at int) (n int64, next int, ok bool) {
	cr := bytes.IndexByte(input[at:], '\r')
	if cr < 0 || at+cr+2 > len(input) {
		return 0, 0, false
	}
	if cr > 0 {
		n, ok = ParseInt(input[at+1 : at+cr])
	}
	return n, at + cr + 2, ok
}

func (p *Parser) inline(input []byte) (args [][]byte, sizeBytes int, err error) {
	end := bytes.IndexByte(input[:min(len(input), MaxLineBytes+1)], '\n')
	if end < 0 {
		if len(input) > MaxLineBytes {
			return nil, 0, protocolError("too big inline request")
		}
		return nil, 0, nil
	}
	args, ok := SplitLine(input[:end])
	if !ok {
		return nil, 0, protocolError("unbalanced quotes in request")
	}
	return args, end + 1, nil
}

// Release lets go of the last command, so that an idle parser pins no input.
func (p *Parser) Release() {
	if cap(p.args) > retainedArgumentSlots {
		p.args = nil
	}
	clear(p.args[:cap(p.args)])
	clear(p.commands[:cap(p.commands)])
}
