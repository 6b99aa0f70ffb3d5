package replica_test

import (
	"bytes"
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

var history, mark = strings.Repeat("a", 40), strings.Repeat("m", 40)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, disk vfs.FS, settings ...string) *storetest.Store {
	t.Helper()
	return storetest.Open(t, store.Options{Settings: storetest.Settings(t, append([]string{"dir", "data", "appendonly", "yes"}, settings...)...), FS: disk})
}

func infoField(c *peertest.Client, name string) string {
	_, rest, _ := strings.Cut(c.Do("INFO", "replication").Text, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

func awaitField(t *testing.T, c *peertest.Client, name, part string) {
	t.Helper()
	peertest.Eventually(t, name+" to have "+part, func() bool { return strings.Contains(infoField(c, name), part) })
}

// A source is a Redis that the test plays by hand.
type source struct {
	t        *testing.T
	listener net.Listener
	*peertest.Client
	offset int
}

func newSource(t *testing.T) *source {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return &source{t: t, listener: listener}
}

func (s *source) hostPort() string { return strings.Replace(s.listener.Addr().String(), ":", " ", 1) }

// accept answers a replica's greetings, and returns its PSYNC.
func (s *source) accept() string {
	s.t.Helper()
	conn, err := s.listener.Accept()
	must(s.t, err)
	for s.Client = peertest.NewClient(s.t, skipsNewlines{conn}); ; s.Write([]byte("+OK\r\n")) {
		if command := s.Receive(); command.Items[0].Text == "PSYNC" {
			return command.Items[1].Text + " " + command.Items[2].Text
		}
	}
}

// skipsNewlines drops the signs of life that a replica sends while it loads.
type skipsNewlines struct{ net.Conn }

func (c skipsNewlines) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil {
		n, err = c.Conn.Read(p)
		n = copy(p, bytes.TrimLeft(p[:n], "\n"))
	}
	return n, err
}

// rdbOf returns a file of strings, given as pairs of a key and a value.
func rdbOf(pairs ...string) string {
	var file bytes.Buffer
	w := rdb.NewWriter(&file, rdb.Version)
	for ; len(pairs) > 0; pairs = pairs[2:] {
		w.Key(0, []byte(pairs[0]), 0)
		w.String([]byte(pairs[1]))
	}
	_ = w.Close() // a buffer takes everything
	return file.String()
}

func (s *source) sendSnapshot(file string) {
	s.offset = 100
	s.Write(fmt.Appendf(nil, "\n+FULLRESYNC %s 100\r\n\n\n$EOF:%s\r\n%s%[2]s", history, mark, file))
}

// follow makes c's store follow a source that holds the given strings.
func (s *source) follow(c *peertest.Client, pairs ...string) {
	s.t.Helper()
	c.Expect("REPLICAOF "+s.hostPort(), "+OK")
	s.accept()
	s.sendSnapshot(rdbOf(pairs...))
	s.awaitAck()
}

// feed sends commands, each given as words with spaces between them, in one write.
func (s *source) feed(commands ...string) {
	var w resp.Writer
	for _, command := range commands {
		w.Strings(strings.Fields(command)...)
	}
	s.offset += len(w.Buf)
	s.Write(w.Buf)
}

// awaitAck returns once the replica has acknowledged all that has been sent.
func (s *source) awaitAck() {
	s.t.Helper()
	for began := time.Now(); s.Receive().Items[2].Text != strconv.Itoa(s.offset); {
		if time.Since(began) > time.Minute {
			s.t.Fatal("the replica does not catch up")
		}
	}
}

func (s *source) apply(commands ...string) {
	s.t.Helper()
	s.feed(append(commands, "REPLCONF GETACK *")...)
	s.awaitAck()
}

func (s *source) awaitHangUp() {
	for {
		if _, err := s.TryReceive(); err != nil {
			return
		}
	}
}
