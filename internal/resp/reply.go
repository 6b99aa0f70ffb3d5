package resp

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
)

// maxReplyDepth bounds the nesting that ReadReply follows.
const maxReplyDepth = 10_000

// A Reply is one decoded reply.
type Reply struct {
	// Type is the protocol's first byte, such as '+', '$' or '%'. Every kind of
	// null has the type '_'.
	Type byte
	// Text is the content of a scalar. Numbers stay as they were spelled.
	Text string
	// Items are the content of an aggregate. A map's keys and values alternate.
	Items []Reply
}

// ReadReply reads one reply, of either protocol version.
func ReadReply(in *bufio.Reader) (Reply, error) { return readReply(in, 0) }

func readReply(in *bufio.Reader, depth int) (Reply, error) {
	line, err := in.ReadBytes('\n')
	if err != nil {
		return Reply{}, err
	}
	line, ok := bytes.CutSuffix(line, []byte("\r\n"))
	if !ok || len(line) == 0 || depth > maxReplyDepth {
		return Reply{}, fmt.Errorf("malformed reply %.40q", line)
	}
	reply := Reply{Type: line[0]}
	if bytes.ContainsAny(line[:1], "+-:,#(_") {
		reply.Text = string(line[1:])
		return reply, nil
	}
	size, ok := ParseInt(line[1:])
	switch {
	case !ok || !bytes.ContainsAny(line[:1], "$=!*~>%"):
		return Reply{}, fmt.Errorf("malformed reply %.40q", line)
	case size < 0:
		return Reply{Type: '_'}, nil
	case bytes.ContainsAny(line[:1], "$=!"):
		reply.Text, err = readText(in, size)
		return reply, err
	}
	count := uint64(size)
	if reply.Type == '%' {
		count *= 2
	}
	for range count {
		item, err := readReply(in, depth+1)
		if err != nil {
			return Reply{}, err
		}
		reply.Items = append(reply.Items, item)
	}
	return reply, nil
}

func readText(in *bufio.Reader, size int64) (string, error) {
	if size <= int64(in.Size()-2) {
		framed, err := in.Peek(int(size) + 2)
		if err != nil {
			return "", err
		}
		text := string(framed[:size])
		_, err = in.Discard(len(framed))
		return text, err
	}
	var text bytes.Buffer // grows as the bytes arrive
	if _, err := io.CopyN(&text, in, size); err != nil {
		return "", err
	}
	_, err := in.Discard(2)
	return text.String(), err
}

// String shows the reply on one line: +OK, :1, -ERR text, "bulk", nil, and
// [item item] with the type in front unless it is an array.
func (r Reply) String() string {
	switch r.Type {
	case '_':
		return "nil"
	case '$':
		return string(AppendQuoted(nil, []byte(r.Text)))
	case '*':
		return fmt.Sprint(r.Items)
	case '~', '%', '>':
		return string(r.Type) + fmt.Sprint(r.Items)
	}
	return string(r.Type) + r.Text
}
