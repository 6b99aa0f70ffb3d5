package group

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/persist"
)

// A follower that needs entries which the leader no longer has gets the leader's snapshot
// file. It stores the file and loads it beside its data, which proves it sound. Only then
// does its Raft hear of it.

const chunkBytes = 256 << 10

// An offer announces a snapshot file.
type offer struct {
	Term uint64       `json:"term"`
	Base journal.Base `json:"base"`
}

// A received is a leader's snapshot, on this node's disk and in memory.
type received struct {
	number uint64
	point  point
	data   *keyspace.Keyspace
}

func raftSnapshot(at point, data []byte) *pb.Snapshot {
	return &pb.Snapshot{Data: data, Metadata: &pb.SnapshotMetadata{Index: &at.index, Term: &at.term, ConfState: at.roster.confState()}}
}

// snapshotToSend is called by Raft, under the lock. A node takes only a snapshot that lists
// it, so after a newcomer there must be a new one.
func (n *Node) snapshotToSend() *pb.Snapshot {
	base := n.log.Base()
	at, err := pointOf(base)
	if err == nil && base.Snapshot != 0 && base.Snapshot != n.unsound && !slices.ContainsFunc(n.roster.Members, func(m member) bool {
		_, listed := at.roster.byID(m.ID)
		return !listed
	}) {
		base.Identity = nil
		return raftSnapshot(at, encode(base))
	}
	if now := n.uptime(); now >= n.nextRequest {
		n.nextRequest = now + n.timeout
		n.keeper.Request(persist.Rewrite)
	}
	return nil
}

// beginTransfer carries out a MsgSnap, in the background.
func (n *Node) beginTransfer(m *pb.Message) {
	c, o := n.contacts[m.GetTo()], offer{Term: m.GetTerm()}
	if c == nil || json.Unmarshal(m.GetSnapshot().GetData(), &o.Base) != nil {
		n.raft.ReportSnapshot(m.GetTo(), raft.SnapshotFailure)
		return
	}
	ctx, cancel := context.WithCancel(c.life)
	n.spawn(func() { // loading may take any time, so only silence or a new term ends the wait
		defer cancel()
		_ = n.waitUntil(ctx, func() bool { return n.term != o.Term || !n.leading || !c.health().Has(peer.Up) })
	})
	n.spawn(func() {
		defer cancel()
		began, status := time.Now(), raft.SnapshotFinish
		answer, err := n.ask(ctx, c.addr, c.id, request{Snapshot: &o}, func(conn *peer.Conn) error { return n.sendFile(conn, o.Base.Snapshot) })
		if err == nil {
			n.logger.Info("sent a snapshot", "to", c.addr, "index", o.Base.Index, "took", time.Since(began).Round(time.Millisecond))
		} else if status = raft.SnapshotFailure; ctx.Err() == nil {
			n.logger.Warn("could not send a snapshot", "to", c.addr, "error", err)
			n.sleep(ctx, n.timeout)
		}
		n.withRaft(func() {
			if answer.Unsound {
				n.unsound = o.Base.Snapshot
			}
			if n.raft != nil && n.term == o.Term {
				n.raft.ReportSnapshot(c.id, status)
			}
		})
	})
}

func (n *Node) sendFile(conn *peer.Conn, number uint64) error {
	file, err := n.fs.Open(n.log.SnapshotPath(number))
	if err != nil {
		return err
	}
	defer file.Close()
	chunk := make([]byte, chunkBytes)
	for offset := int64(0); ; {
		count, err := file.ReadAt(chunk, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		conn.Put(peer.KindChunk, chunk[:count])
		if err := conn.Flush(); err != nil || count == 0 {
			return err
		}
		offset += int64(count)
		n.yield()
	}
}

// receiveSnapshot is the follower's side.
func (n *Node) receiveSnapshot(conn *peer.Conn, o *offer) error {
	at, err := pointOf(o.Base)
	if err != nil {
		return err
	}
	if _, listed := at.roster.byID(n.id); !listed || !at.roster.sound() || at.term == 0 || at.term > o.Term || max(o.Term, at.index) > peer.MaxNumber {
		return fmt.Errorf("%w: the snapshot is not for this node", peer.ErrMalformed)
	}
	if err := n.receiving.take(n.life); err != nil {
		return err
	}
	defer n.receiving.release()
	// Each is a copy of the data in memory, so a disk or a script that holds one up must not let more come.
	ctx, cancel := context.WithTimeout(n.life, stallTimeouts*n.timeout)
	defer cancel()
	if n.waitUntil(ctx, func() bool { return n.applied >= n.restored }) != nil {
		return errors.New("it has yet to put the last snapshot in place")
	}
	file, err := n.log.CreateSnapshot()
	if err != nil {
		return err
	}
	if err := n.receiveFile(conn, file); err != nil {
		file.Abort()
		return err
	}
	if err := file.Publish(); err != nil {
		return err
	}
	s, taken := &received{file.Number, at, n.ks.NewSide()}, false
	if _, err = load(n.fs, n.log, s.data, s.number); err == nil {
		n.withRaft(func() {
			n.offered = s
			n.step(&pb.Message{Type: pb.MsgSnap.Enum(), From: &conn.Peer.Node, To: &n.id, Term: &o.Term, Snapshot: raftSnapshot(at, nil)})
			n.advance()
			taken, n.offered = n.offered == nil, nil
		})
	}
	if !taken {
		n.log.DropSnapshot(s.number)
	}
	return err
}

func (n *Node) receiveFile(conn *peer.Conn, file io.Writer) error {
	for {
		if err := conn.SetReadDeadline(time.Now().Add(stallTimeouts * n.timeout)); err != nil {
			return err
		}
		kind, chunk, err := conn.Next(chunkBytes)
		if err == nil && kind != peer.KindChunk {
			err = fmt.Errorf("%w: it is no part of a snapshot", peer.ErrMalformed)
		}
		if err != nil || len(chunk) == 0 {
			return err
		}
		if _, err := file.Write(chunk); err != nil {
			return err
		}
	}
}
