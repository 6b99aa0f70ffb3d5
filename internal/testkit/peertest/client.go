package peertest

import (
	"bufio"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
)

// A Client is a connection that fails its test on any I/O error.
type Client struct {
	Conn net.Conn
	t    testing.TB
	in   *bufio.Reader
}

// Dial connects to a TCP address.
func Dial(t testing.TB, addr string) *Client {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	return NewClient(t, conn)
}

// NewClient takes over conn, and closes it when the test ends.
func NewClient(t testing.TB, conn net.Conn) *Client {
	t.Cleanup(func() { conn.Close() })
	return &Client{conn, t, bufio.NewReader(conn)}
}

// Send writes one command.
func (c *Client) Send(args ...string) {
	c.t.Helper()
	var w resp.Writer
	w.Strings(args...)
	c.Write(w.Buf)
}

// Write sends raw bytes.
func (c *Client) Write(raw []byte) {
	c.t.Helper()
	if _, err := c.Conn.Write(raw); err != nil {
		c.t.Fatalf("sending %.80q: %v", raw, err)
	}
}

// TryReceive reads one reply, or the error that ended the connection.
func (c *Client) TryReceive() (resp.Reply, error) {
	// A closed pipe refuses a deadline, but replies may still be in the buffer.
	_ = c.Conn.SetReadDeadline(time.Now().Add(patience))
	return resp.ReadReply(c.in)
}

// Receive reads one reply.
func (c *Client) Receive() resp.Reply {
	c.t.Helper()
	reply, err := c.TryReceive()
	if err != nil {
		c.t.Fatalf("reading a reply: %v", err)
	}
	return reply
}

// Do sends one command and returns its reply.
func (c *Client) Do(args ...string) resp.Reply {
	c.t.Helper()
	c.Send(args...)
	return c.Receive()
}

// Expect runs a command, given as a line with the shell's quoting, and checks
// its reply as Want does.
func (c *Client) Expect(line, want string) {
	c.t.Helper()
	c.Write([]byte(line + "\r\n"))
	c.check(line, want)
}

// Want reads one reply and compares it, as resp.Reply.String shows it, with
// want. A want that ends in ... need only be a prefix.
func (c *Client) Want(want string) {
	c.t.Helper()
	c.check("next reply", want)
}

func (c *Client) check(what, want string) {
	c.t.Helper()
	got := c.Receive().String()
	if prefix, open := strings.CutSuffix(want, "..."); got != want && (!open || !strings.HasPrefix(got, prefix)) {
		c.t.Fatalf("%.200s:\n got %.500s\nwant %.500s", what, got, want)
	}
}
