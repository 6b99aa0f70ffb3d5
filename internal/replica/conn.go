package replica

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

const (
	// bufferBytes also bounds a line from the source.
	bufferBytes = 64 << 10
	// valkeyVersion is the first that holds expiring fields. Valkey sends those to no older replica.
	valkeyVersion = "9.0.0"
	// markBytes is the length of a replication ID, and of the mark that ends a diskless transfer.
	markBytes = 40
)

var (
	errHungUp        = errors.New("the source closed the connection")
	errSourceIsSheaf = stop{errors.New("the source is a Sheaf, which feeds no replica; to replicate Sheaf, run a group")}
)

// A conn is one connection to the source. One goroutine reads, and any may write.
type conn struct {
	link  *link
	nc    net.Conn
	in    *bufio.Reader
	close func()
	// readErr tells a broken connection from bad data, whatever a decoder has made of it.
	readErr error
}

func (l *link) timeout() time.Duration {
	return time.Duration(l.replica.engine.Settings().Get().ReplTimeoutS) * time.Second
}

func (l *link) dial() (*conn, error) {
	raw, err := (&net.Dialer{Timeout: l.timeout()}).DialContext(l.life, "tcp", l.address)
	if err != nil {
		return nil, err
	}
	c := &conn{link: l, nc: raw}
	if settings := l.replica.engine.Settings().Get(); settings.TLSReplication {
		host, _, _ := net.SplitHostPort(l.address) // it has been dialled
		c.nc = tls.Client(raw, settings.TLS.Client(host))
	}
	unhook := context.AfterFunc(l.life, func() { raw.Close() })
	c.in, c.close = bufio.NewReaderSize(c, bufferBytes), func() {
		unhook()
		raw.Close() // closing TLS itself would write, and so could wait
	}
	return c, nil
}

// Read never returns io.EOF, since the source's stream has no proper end.
func (c *conn) Read(p []byte) (n int, err error) {
	if err = c.nc.SetReadDeadline(time.Now().Add(c.link.timeout())); err == nil {
		n, err = c.nc.Read(p)
	}
	if errors.Is(err, io.EOF) {
		err = errHungUp
	}
	if c.readErr = cmp.Or(c.readErr, err); n > 0 {
		c.link.show(func(status *session.LinkStatus) { status.LastHeard = time.Now() })
	}
	return n, err
}

func (c *conn) write(data []byte) error {
	err := c.nc.SetWriteDeadline(time.Now().Add(c.link.timeout()))
	if err == nil {
		_, err = c.nc.Write(data)
	}
	return err
}

func (c *conn) send(command ...string) error {
	var w resp.Writer
	w.Strings(command...)
	return c.write(w.Buf)
}

func (c *conn) acknowledge(offset int64) error {
	return c.send("REPLCONF", "ACK", strconv.FormatInt(offset, 10))
}

// line returns the next line but for empty ones, which a busy source sends as signs of life.
// An error reply becomes a resp.Error.
func (c *conn) line() (string, error) {
	for {
		line, err := c.in.ReadSlice('\n')
		if err != nil {
			return "", err
		}
		switch line = bytes.TrimSpace(line); {
		case len(line) == 0:
		case line[0] != '-':
			return string(line), nil
		case bytes.HasPrefix(line, []byte("-ERR Sheaf ")):
			return "", errSourceIsSheaf
		default:
			return "", resp.Errorf("%.300s", line[1:])
		}
	}
}

func (c *conn) ask(command ...string) (string, error) {
	// A TLS handshake reads as well, during the first write.
	err := cmp.Or(c.nc.SetReadDeadline(time.Now().Add(c.link.timeout())), c.send(command...))
	if err != nil {
		return "", err
	}
	reply, err := c.line()
	if _, refused := errors.AsType[resp.Error](err); refused {
		err = fmt.Errorf("the source answers %s with %w", command[0], err)
	}
	return reply, err
}

// handshake asks for all that came after from. It returns where the source's commands will start,
// and whether a whole snapshot comes first.
func (c *conn) handshake(settings *config.Settings, from ops.Source) (start ops.Source, whole bool, err error) {
	if err := c.logIn(settings); err != nil {
		return start, false, err
	}
	for _, option := range [][]string{
		{"listening-port", strconv.FormatInt(cmp.Or(settings.Port, settings.TLSPort), 10)},
		{"capa", "eof", "capa", "psync2"},
		{"version", valkeyVersion},
	} {
		// A source may not know an option. If it refuses them all, it will refuse PSYNC too.
		_, err := c.ask(append([]string{"REPLCONF"}, option...)...)
		if _, refused := errors.AsType[resp.Error](err); err != nil && !refused {
			return start, false, err
		}
	}
	request := []string{"PSYNC", "?", "-1"}
	if from.History != "" {
		request = []string{"PSYNC", from.History, strconv.FormatInt(from.Offset+1, 10)}
	}
	reply, err := c.ask(request...)
	if err != nil {
		return start, false, err
	}
	switch words := strings.Fields(reply); {
	case reply == "+CONTINUE" && from.History != "":
		return from, false, nil
	case len(words) < 2 || len(words[1]) != markBytes:
	case words[0] == "+CONTINUE" && from.History != "":
		from.History = words[1] // it changes when the source has been promoted
		return from, false, nil
	case words[0] == "+FULLRESYNC" && len(words) == 3:
		if offset, ok := resp.ParseInt([]byte(words[2])); ok && offset >= 0 {
			return ops.Source{Stage: ops.Following, Address: from.Address, History: words[1], Offset: offset}, true, nil
		}
	}
	return start, false, fmt.Errorf("the source answers PSYNC with %.100q", reply)
}

func (c *conn) logIn(settings *config.Settings) error {
	if settings.SourcePassword == "" {
		return nil
	}
	command := []string{"AUTH", settings.SourcePassword}
	if settings.SourceUser != "" {
		command = []string{"AUTH", settings.SourceUser, settings.SourcePassword}
	}
	_, err := c.ask(command...)
	if refusal, ok := errors.AsType[resp.Error](err); ok { // the rest of it may echo the password
		code, _, _ := strings.Cut(string(refusal), " ")
		return fmt.Errorf("the source answers AUTH with %.20s; check masterauth and masteruser", code)
	}
	return err
}

// openSnapshot returns a reader of the RDB file that comes next, and its size, or -1 if the
// source does not know that yet.
func (c *conn) openSnapshot() (file io.Reader, sizeBytes int64, err error) {
	header, err := c.line()
	if err != nil {
		return nil, 0, err
	}
	if mark, ok := strings.CutPrefix(header, "$EOF:"); ok && len(mark) == markBytes {
		return &markedReader{in: c.in, mark: []byte(mark)}, -1, nil
	}
	if sizeBytes, ok := resp.ParseInt([]byte(header[1:])); ok && header[0] == '$' && sizeBytes >= 0 {
		return io.LimitReader(c.in, sizeBytes), sizeBytes, nil
	}
	return nil, 0, fmt.Errorf("the source's snapshot begins with %.100q", header)
}

// A markedReader reads up to a mark, and takes nothing past it.
type markedReader struct {
	in    *bufio.Reader
	mark  []byte
	ended bool
}

func (m *markedReader) Read(p []byte) (int, error) {
	if m.ended {
		return 0, io.EOF
	}
	if _, err := m.in.Peek(len(m.mark)); err != nil {
		return 0, err
	}
	ahead, _ := m.in.Peek(min(m.in.Buffered(), len(p)+len(m.mark))) // all of it is buffered
	sure := bytes.Index(ahead, m.mark)
	if m.ended = sure == 0; m.ended {
		_, err := m.in.Discard(len(m.mark))
		return 0, cmp.Or(err, io.EOF)
	}
	if sure < 0 {
		sure = len(ahead) - len(m.mark) + 1
	}
	return m.in.Read(p[:min(len(p), sure)])
}
