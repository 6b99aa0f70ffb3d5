//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// A client speaks just enough RESP2 to send commands and size up replies. An error reply panics.
type client struct {
	conn net.Conn
	in   *bufio.Reader
}

// patience is how long one run of a workload may take.
func patience() time.Duration { return max(time.Duration(scaled(120)), 120) * time.Second }

func (s *server) connect() *client {
	c := dial(s.addr)
	s.clients = append(s.clients, c)
	return c
}

// dial returns a client that its caller must close.
func dial(addr string) *client {
	conn, err := net.Dial("tcp", addr)
	must(err)
	must(conn.SetDeadline(time.Now().Add(patience())))
	return &client{conn, bufio.NewReaderSize(conn, 64<<10)}
}

func encode(out []byte, args ...string) []byte {
	out = append(strconv.AppendInt(append(out, '*'), int64(len(args)), 10), "\r\n"...)
	for _, arg := range args {
		out = append(strconv.AppendInt(append(out, '$'), int64(len(arg)), 10), "\r\n"...)
		out = append(append(out, arg...), "\r\n"...)
	}
	return out
}

func (c *client) send(request []byte) {
	_, err := c.conn.Write(request)
	must(err)
}

// header reads a reply's first line and returns its type byte and its number: an integer's
// value, a string's or an array's length, -1 for nil, 0 for a status.
func (c *client) header() (kind byte, n int) {
	line, err := c.in.ReadSlice('\n')
	must(err)
	kind, text := line[0], line[1:len(line)-2]
	switch {
	case kind == '-':
		panic(string(text))
	case kind == '+':
		return kind, 0
	case text[0] == '-':
		return kind, -1
	}
	for _, digit := range text {
		n = n*10 + int(digit-'0')
	}
	return kind, n
}

// receive skips one reply and returns the number in its header.
func (c *client) receive() int {
	kind, n := c.header()
	switch {
	case kind == '$' && n >= 0:
		_, err := c.in.Discard(n + 2)
		must(err)
	case kind == '*':
		for range n {
			c.receive()
		}
	}
	return n
}

// bulk reads a reply, or an element of one, that is a string.
func (c *client) bulk() string {
	kind, n := c.header()
	if kind != '$' || n < 0 {
		panic(fmt.Sprintf("got %c%d, want a string", kind, n))
	}
	text := make([]byte, n+2)
	_, err := io.ReadFull(c.in, text)
	must(err)
	return string(text[:n])
}

// do runs one command and returns its reply's number.
func (c *client) do(args ...string) int {
	c.send(encode(nil, args...))
	return c.receive()
}

// awaitInfo returns once a section of INFO holds the given line.
func (c *client) awaitInfo(section, line string) {
	for {
		c.send(encode(nil, "INFO", section))
		if strings.Contains(c.bulk(), line+"\r\n") {
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// expect runs one command and panics unless its reply's number is want.
func (c *client) expect(want int, args ...string) {
	if got := c.do(args...); got != want {
		panic(fmt.Sprintf("%s: got %d, want %d", args[0], got, want))
	}
}

// pipeline sends command(0) to command(n-1) in batches of about 64 KiB.
func (c *client) pipeline(n int, command func(i int) []string) {
	var batch []byte
	pending := 0
	for i := range n {
		batch = encode(batch, command(i)...)
		if pending++; len(batch) < 64<<10 && i < n-1 {
			continue
		}
		c.send(batch)
		for ; pending > 0; pending-- {
			c.receive()
		}
		batch = batch[:0]
	}
}

// fill adds value(0) to value(n-1) to one key, 100 to a command.
func (c *client) fill(verb, key string, n int, value func(i int) string) {
	c.pipeline((n+99)/100, func(chunk int) []string {
		args := []string{verb, key}
		for i := chunk * 100; i < min(n, chunk*100+100); i++ {
			args = append(args, value(i))
		}
		return args
	})
}
