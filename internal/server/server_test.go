package server_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// eachTransport runs a test over TCP and in process.
func eachTransport(t *testing.T, settings []string, test func(t *testing.T, s *storetest.Store, connect func() *peertest.Client)) {
	t.Run("tcp", func(t *testing.T) {
		s := storetest.New(t, settings...)
		addr := s.Listen()
		test(t, s, func() *peertest.Client { return peertest.Dial(t, addr) })
	})
	t.Run("in process", func(t *testing.T) {
		s := storetest.New(t, settings...)
		test(t, s, s.Client)
	})
}

func wantClosed(t *testing.T, c *peertest.Client) {
	t.Helper()
	if reply, err := c.TryReceive(); err == nil {
		t.Fatalf("the connection is open, and gave %.100s", reply)
	}
}

func awaitInfo(t *testing.T, s *storetest.Store, c *peertest.Client, field string) {
	t.Helper()
	peertest.Eventually(t, field, func() bool {
		s.Clock.Advance(time.Second)
		return strings.Contains(c.Do("INFO").Text, field+"\r\n")
	})
}

func TestMalformedFrameClosesOnlyItsConnection(t *testing.T) {
	eachTransport(t, nil, func(t *testing.T, _ *storetest.Store, connect func() *peertest.Client) {
		good, bad := connect(), connect()
		bad.Write([]byte("SET before 1\r\n*1\r\n$x\r\nSET after 1\r\n"))
		bad.Want("+OK")
		bad.Want("-ERR Protocol error: invalid bulk length")
		wantClosed(t, bad)
		good.Expect("MGET before after", `["1" nil]`)
	})
}

func TestLongPipelineMayBeSentBeforeAnyReplyIsRead(t *testing.T) {
	eachTransport(t, nil, func(t *testing.T, _ *storetest.Store, connect func() *peertest.Client) {
		const commands = 200_000
		c, text, big := connect(), strings.Repeat("x", 200), strings.Repeat("y", 8<<20)
		c.Do("SET", "big", big)
		c.Send("GET", "big") // streamed, so it waits for room while the rest arrives
		c.Write(bytes.Repeat([]byte("*2\r\n$4\r\nECHO\r\n$200\r\n"+text+"\r\n"), commands))
		if c.Receive().Text != big {
			t.Fatal("the streamed reply is wrong")
		}
		for i := range commands {
			if reply := c.Receive(); reply.Text != text {
				t.Fatalf("reply %d is %s", i, reply)
			}
		}
	})
}

func TestClientThatDoesNotReadHoldsUpNobody(t *testing.T) {
	eachTransport(t, []string{"stalled-views-limit", "40mb"}, func(t *testing.T, s *storetest.Store, connect func() *peertest.Client) {
		slow, slower, other, big := connect(), connect(), connect(), strings.Repeat("y", 30<<20)
		other.Do("SET", "big", big)
		slow.Send("GET", "big")
		awaitInfo(t, s, other, "keyspace_hits:1")
		other.Expect("SETRANGE big 0 changed", fmt.Sprint(":", len(big)))
		if slow.Receive().Text != big {
			t.Fatal("the reply is not the value as it stood")
		}
		slow.Send("GET", "big")
		slower.Send("GET", "big")
		awaitInfo(t, s, other, "evicted_clients:1")
	})
}

func TestHalfClosedClientGetsItsReplies(t *testing.T) {
	s, big := storetest.New(t), strings.Repeat("y", 8<<20)
	c := peertest.Dial(t, s.Listen())
	c.Do("SET", "big", big)
	c.Write([]byte("GET big\r\nPING\r\n"))
	if err := c.Conn.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	if c.Receive().Text != big {
		t.Fatal("the reply is wrong")
	}
	c.Want("+PONG")
	wantClosed(t, c)
}

func TestHTTPRequestRunsNothing(t *testing.T) {
	s := storetest.New(t)
	for _, start := range []string{"POST / HTTP/1.1\r\n", "GET / HTTP/1.0\r\n", "PUT /x HTTP/1.1\r\nHost: example\r\n"} {
		c := s.Client()
		c.Write([]byte(start + "\r\nSET reached 1\r\n"))
		wantClosed(t, c)
	}
	s.Play("EXISTS reached => :0")
}

func TestLimitsOnClients(t *testing.T) {
	t.Run("maxclients", func(t *testing.T) {
		s := storetest.New(t, "maxclients", "1")
		s.Client().Expect("PING", "+PONG")
		extra := s.Client()
		extra.Want("-ERR max number of clients reached")
		wantClosed(t, extra)
	})
	t.Run("timeout spares the blocked", func(t *testing.T) {
		s := storetest.New(t, "timeout", "10")
		idle, blocked := s.Client(), s.Client()
		idle.Expect("PING", "+PONG")
		blocked.Send("BLPOP", "jobs", "0")
		s.AwaitBlocked(1)
		peertest.Eventually(t, "the idle client to go", func() bool {
			s.Clock.Advance(time.Second)
			return idle.Conn.SetDeadline(time.Time{}) != nil
		})
		s.Play("RPUSH jobs a => :1")
		blocked.Want(`["jobs" "a"]`)
	})
	t.Run("queued transaction", func(t *testing.T) {
		s := storetest.New(t, "client-query-buffer-limit", "1mb")
		c := s.Client()
		c.Expect("MULTI", "+OK")
		_, _ = io.Copy(c.Conn, strings.NewReader(strings.Repeat("SET key "+strings.Repeat("v", 1000)+"\r\n", 2000))) // cut off midway
		awaitInfo(t, s, s.Client(), "client_query_buffer_limit_disconnections:1")
		s.Play("EXISTS key => :0")
	})
	for setting, want := range map[[2]string]string{
		{"client-output-buffer-limit", "normal 100kb 0 0"}: "client_output_buffer_limit_disconnections:1",
		{"client-output-buffer-limit", "normal 0 100kb 5"}: "client_output_buffer_limit_disconnections:1",
		{"maxmemory-clients", "100kb"}:                     "evicted_clients:1",
	} {
		t.Run(fmt.Sprint(setting), func(t *testing.T) {
			s := storetest.New(t, setting[:]...)
			_, _ = s.Client().Conn.Write(bytes.Repeat([]byte("ECHO "+strings.Repeat("v", 1000)+"\r\n"), 200)) // may be cut off
			awaitInfo(t, s, s.Client(), want)
		})
	}
}

func TestBlockedClientsAreSmall(t *testing.T) {
	const clients = 400 // within the usual limit on descriptors
	s := storetest.New(t)
	addr := s.Listen()
	inUse := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc + stats.StackInuse
	}
	before := inUse()
	for range clients {
		peertest.Dial(t, addr).Send("BRPOP", "jobs", "0")
	}
	s.AwaitBlocked(clients)
	if each := (inUse() - before) / clients; each > 32<<10 {
		t.Errorf("each costs %d bytes, its own end included", each)
	}
}

func TestWaiterThatHasDisconnectedTakesNothing(t *testing.T) {
	eachTransport(t, nil, func(t *testing.T, s *storetest.Store, connect func() *peertest.Client) {
		pusher := connect()
		for range 100 {
			gone := connect()
			gone.Send("BRPOP", "jobs", "0")
			s.AwaitBlocked(1)
			gone.Conn.Close()
			pusher.Expect("LPUSH jobs job", ":1")
			pusher.Expect("RPOP jobs", `"job"`)
			s.AwaitBlocked(0)
		}
	})
}

// farListener makes loopback clients look as if they came from another machine.
type farListener struct{ net.Listener }

type farConn struct{ net.Conn }

func (l farListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return farConn{conn}, err
}

func (farConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

func TestProtectedModeWantsAPasswordFromAfar(t *testing.T) {
	s := storetest.New(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go s.Server.Serve(farListener{listener}) //nolint:errcheck // it ends when the store closes
	peertest.Dial(t, listener.Addr().String()).Want("-DENIED ...")
	s.Play("CONFIG SET requirepass secret => +OK")
	peertest.Dial(t, listener.Addr().String()).Expect("AUTH secret", "+OK")
}
