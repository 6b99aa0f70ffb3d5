package gate_test

import (
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

const (
	readOnly = "-READONLY You can't write against a read only replica."
	aborted  = "-EXECABORT Transaction discarded because of previous errors."

	undeclaredWrite = `EVAL "return redis.call('INCR', 'n')" 0`
	declaredWrite   = `EVAL "#!lua\nreturn 1" 0`
	declaredRead    = `EVAL "#!lua flags=no-writes\nreturn redis.call('EXISTS', 'n')" 0`
	library         = `FUNCTION LOAD "#!lua name=l\nredis.register_function{function_name='look', callback=function() return 7 end, flags={'no-writes'}}"`
)

// converse sends each command, and expects the reply that follows it.
func converse(c *peertest.Client, steps ...string) {
	for i := 0; i < len(steps); i += 2 {
		c.Expect(steps[i], steps[i+1])
	}
}

func send(c *peertest.Client, line string) { c.Write([]byte(line + "\r\n")) }

func TestHoldsAreIndependent(t *testing.T) {
	s := storetest.New(t)
	g, reader, writer := s.Engine.Gate, s.Client(), s.Client()
	reader.Expect(library, `"l"`)
	first, second := g.Hold(gate.AllWrites, 0), g.Hold(gate.AllWrites, keyspace.HandingOver)
	reader.Expect("CLIENT PAUSE 1000 WRITE", "+OK")
	send(writer, "INCR n")
	for _, end := range []func(){first, first, func() { s.Clock.Advance(time.Second) }, second} {
		s.AwaitBlocked(1)
		converse(reader, "GET n", "nil", declaredRead, ":0", "FCALL look 0", ":7")
		end()
	}
	writer.Want(":1")
}

func TestEachScopeHoldsItsOwn(t *testing.T) {
	commands := []string{"INCR n", "PUBLISH news 1", "PFCOUNT h", undeclaredWrite, declaredWrite, "GET n", declaredRead, "PING", "INFO"}
	for scope, held := range map[gate.Scope]int{gate.AllWrites: 5, gate.AllData: 7, gate.AllCalls: 9} {
		s := storetest.New(t)
		release := s.Engine.Gate.Hold(scope, 0)
		var waiting []*peertest.Client
		for i, command := range commands {
			c := s.Client()
			if send(c, command); i < held {
				waiting = append(waiting, c)
			} else if reply := c.Receive(); reply.Type == '-' {
				t.Errorf("%s: %s", command, reply)
			}
			s.AwaitBlocked(int64(len(waiting)))
		}
		release()
		for i, c := range waiting {
			if reply := c.Receive(); reply.Type == '-' {
				t.Errorf("%s: %s", commands[i], reply)
			}
		}
	}
}

func TestNoWriteSlipsPastAHoldOrFailsForIt(t *testing.T) {
	s := storetest.New(t)
	var writers sync.WaitGroup
	var done atomic.Bool
	var writes [4]atomic.Int64
	for i, lines := range [][]string{{"INCR a"}, {undeclaredWrite}, {"MULTI", "INCR b", "INCR c", "EXEC"}, {"RPUSH l 1", "LPOP l"}} {
		c := s.Client()
		writers.Go(func() {
			for ; !done.Load(); writes[i].Add(1) {
				send(c, strings.Join(lines, "\r\n"))
				for range lines {
					if reply, err := c.TryReceive(); err != nil || reply.Type == '-' {
						t.Errorf("writer %d got %s, %v", i, reply, err)
						return
					}
				}
			}
		})
	}
	reader := s.Client()
	for round := range 100 {
		for seen := writes[round%4].Load(); writes[round%4].Load() == seen && !t.Failed(); {
			reader.Do("PING") // until a writer is at work, or the hold would have nothing to stop
		}
		release := s.Engine.Gate.Hold(gate.AllWrites, keyspace.HandingOver)
		before := s.Keyspace.Stats().Changes
		reader.Do("PING")
		if after := s.Keyspace.Stats().Changes; after != before {
			t.Errorf("%d changes under a hold", after-before)
		}
		release()
	}
	done.Store(true)
	writers.Wait()
	reader.Expect("GET n", strconv.Quote(strconv.FormatInt(writes[1].Load(), 10)))
}

// The replies are those of a replica of Redis 8.8.
func TestARefusalOfWrites(t *testing.T) {
	s := storetest.New(t)
	g, c, queued, held := s.Engine.Gate, s.Client(), s.Client(), s.Client()
	converse(queued, "MULTI", "+OK", "INCR n", "+QUEUED")
	release := g.Hold(gate.AllWrites, 0)
	send(held, "INCR n")
	s.AwaitBlocked(1)
	g.Refuse(gate.AllWrites, keyspace.ErrPassive)
	held.Want(readOnly)
	release()

	queued.Expect("EXEC", "-EXECABORT Transaction discarded because of: "+readOnly[1:])
	converse(c,
		"INCR n", readOnly, "GET n", "nil", "PUBLISH news 1", ":0", "PFCOUNT h", ":0",
		undeclaredWrite, readOnly+" script: ...", declaredWrite, readOnly, declaredRead, ":0", `EVAL "return 1" 0`, ":1",
		"MULTI", "+OK", "INCR n", readOnly, "EXEC", aborted,
		"MULTI", "+OK", declaredWrite, readOnly, "EXEC", aborted,
		"MULTI", "+OK", "GET n", "+QUEUED", undeclaredWrite, "+QUEUED", "EXEC", "[nil "+readOnly+"...",
		"SQUERY 1 a $1 CARD", ":0", "SQUERY 1 a $1 STORE b", readOnly)
	g.Refuse(gate.AllWrites, nil)
	c.Expect("INCR n", ":1")
}

func TestAPassiveKeyspaceRefusesWritesByItself(t *testing.T) {
	s := storetest.New(t)
	s.Keyspace.SetPassive(keyspace.Following, true)
	converse(s.Client(), "INCR n", readOnly, undeclaredWrite, readOnly+"...", declaredWrite, readOnly, "GET n", "nil",
		"MULTI", "+OK", "INCR n", "+QUEUED", "EXEC", "-EXECABORT Transaction discarded because of: "+readOnly[1:])
}

func TestARefusalOfData(t *testing.T) {
	s := storetest.New(t)
	const loading = "-LOADING wait"
	s.Engine.Gate.Refuse(gate.AllData, resp.Error(loading[1:]))
	converse(s.Client(), "GET n", loading, "INCR n", loading, "DBSIZE", loading, declaredRead, loading, `EVAL "return 1" 0`, loading,
		"MULTI", "+OK", "GET n", loading, "EXEC", aborted, "PING", "+PONG", "CONFIG GET port", "[...")
}

func TestNothingExpiresOrIsEvictedInAPause(t *testing.T) {
	s := storetest.New(t, "maxmemory-policy", "allkeys-random")
	c := s.Client()
	converse(c, "SET brief 1 PX 10", "+OK", "SET idle 1", "+OK", "CLIENT PAUSE 3000 WRITE", "+OK", "CLIENT PAUSE 1 WRITE", "+OK")
	s.Clock.Advance(2 * time.Second)
	converse(c, "GET brief", "nil", "CONFIG SET maxmemory 1", "+OK", declaredRead, ":0", "CONFIG SET maxmemory 0", "+OK", "DBSIZE", ":2")
	s.Clock.Advance(time.Second)
	peertest.Eventually(t, "the key to expire", func() bool { return c.Do("DBSIZE").Text == "1" })
}

// The replies are those of Redis 8.8.
func TestAFullStoreCanBeDrainedInATransaction(t *testing.T) {
	const full = "-OOM command not allowed when used memory > 'maxmemory'."
	s := storetest.New(t)
	c, early := s.Client(), s.Client()
	converse(early, "MULTI", "+OK", "SET k 1", "+QUEUED")
	converse(c, "RPUSH l a b c", ":3", "CONFIG SET maxmemory 1", "+OK",
		"MULTI", "+OK", "LLEN l", "+QUEUED", "LTRIM l 0 1", "+QUEUED", "PING", "+QUEUED", "DEL x", "+QUEUED", "EXEC", "[:3 +OK +PONG :0]",
		"MULTI", "+OK", "LLEN l", "+QUEUED", "SET k 1", full, "EXEC", aborted,
		"MULTI", "+OK", declaredWrite, full, "EXEC", aborted,
		"MULTI", "+OK", undeclaredWrite, "+QUEUED", "EXEC", "["+full+" script: ...")
	early.Expect("EXEC", "-EXECABORT Transaction discarded because of: "+full[1:])
}

func TestDisconnectAll(t *testing.T) {
	s := storetest.New(t)
	idle, blocked := s.Client(), s.Client()
	idle.Expect("PING", "+PONG")
	send(blocked, "BLPOP l 0")
	s.AwaitBlocked(1)
	s.Engine.DisconnectAll(nil)
	for _, c := range []*peertest.Client{idle, blocked} {
		if reply, err := c.TryReceive(); err == nil {
			t.Errorf("a client is still served: %s", reply)
		}
	}
	s.Client().Expect("PING", "+PONG")
}
