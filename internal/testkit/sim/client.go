package sim

import (
	"bufio"
	"context"
	"net"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
)

// A Client is one connection, which never sends a command twice.
type Client struct {
	net.Conn
	// Patience is how long it waits for a reply.
	Patience time.Duration
	in       *bufio.Reader
}

// Connect returns a client of the node at an address.
func (w *World) Connect(addr string) (*Client, error) {
	conn, err := w.Dial(context.Background(), addr)
	if err != nil {
		return nil, err
	}
	return &Client{conn, 10 * Timeout, bufio.NewReader(conn)}, nil
}

// Send writes commands, all at once.
func (c *Client) Send(commands ...[]string) error {
	var w resp.Writer
	for _, command := range commands {
		w.Strings(command...)
	}
	_, err := c.Write(w.Buf)
	return err
}

// Receive reads a reply, which may be an error reply. After a failure the client is closed.
func (c *Client) Receive() (resp.Reply, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.Patience))
	reply, err := resp.ReadReply(c.in)
	if err != nil {
		c.Close()
	}
	return reply, err
}

// Do is Send and Receive.
func (c *Client) Do(command ...string) (resp.Reply, error) {
	if err := c.Send(command); err != nil {
		return resp.Reply{}, err
	}
	return c.Receive()
}

// Do runs one command on a connection of its own. It returns the reply as resp.Reply.String
// shows it, or else the error's text.
func (m *Machine) Do(command ...string) string {
	c, err := m.world.Connect(m.Addr)
	if err != nil {
		return err.Error()
	}
	defer c.Close()
	reply, err := c.Do(command...)
	if err != nil {
		return err.Error()
	}
	return reply.String()
}
