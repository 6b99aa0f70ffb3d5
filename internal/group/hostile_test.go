package group_test

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/testkit/sim"
)

func TestMalformedFramesFromAPeerHarmNothing(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		g.expect(leader, "SET k v", "+OK")
		before := statusOf(leader)
		frame := func(kind peer.Kind, payload string) func(*peer.Conn) {
			return func(c *peer.Conn) { c.Put(kind, []byte(payload)) }
		}
		raw := func(bytes string) func(*peer.Conn) {
			return func(c *peer.Conn) { _, _ = io.WriteString(c, bytes) }
		}
		for name, attempt := range map[string]struct {
			stream bool
			send   func(*peer.Conn)
		}{
			"a wrong checksum":      {true, raw("R\x01\x00\x00\x00sum!x")},
			"an oversized frame":    {true, raw("R\xff\xff\xff\xffsum!")},
			"an oversized request":  {false, raw("J\x00\x00\x10\x00sum!")},
			"a cut message":         {true, frame(peer.KindRaft, "\x03\x01")},
			"a local message":       {true, frame(peer.KindRaft, "\x00\x01\x01\x00\x00\x00\x00\x00\x00\x00")},
			"a cut publication":     {true, frame(peer.KindPublish, "\x00\x09abc")},
			"no JSON":               {false, frame(peer.KindJSON, "{")},
			"a snapshot of nothing": {false, frame(peer.KindJSON, `{"snapshot":{"term":9,"base":{"Roster":"e30="}}}`)},
		} {
			for _, m := range []*sim.Machine{leader, followers[0]} {
				refused := statusOf(m).RefusedPeers
				nc, _ := g.Dial(context.Background(), m.Addr)
				conn, err := peer.Greet(nc, "shared", peer.Hello{
					Group: before.ID, Node: 7, Addr: "z:1", Format: journal.FormatVersion, Databases: 16, TimeoutMS: 200, Stream: attempt.stream,
				})
				if err != nil {
					g.t.Fatal(err)
				}
				attempt.send(conn)
				_ = conn.Flush()
				_ = conn.SetReadDeadline(time.Now().Add(sim.Timeout / 2))
				if _, err := io.Copy(io.Discard, conn); err != nil || statusOf(m).RefusedPeers != refused+1 {
					t.Errorf("%s was not refused: %v", name, err)
				}
				conn.Close()
			}
		}
		g.checkDigests()
		if after := statusOf(leader); after.Term != before.Term || len(after.Members) != 3 {
			t.Errorf("the leader is %+v", after)
		}
		g.expect(leader, "GET k", `"v"`)
	})
}
