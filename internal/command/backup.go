package command

import (
	"crypto/rand"
	"encoding/hex"
	"errors"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/snapshot"
)

func backupCommands() Family {
	const flags = Admin | NoScript | NoMulti | Lasting
	return Family{Group: "server", Rows: []Command{
		{Name: "snapshot", Arity: 1, Flags: flags | Extension, Manage: sendSnapshot,
			Summary: "Sends a snapshot file as a run of strings, and then an error or OK, with a warning if it may be old. `sheaf backup` uses it."},
		{Name: "sync", Arity: 1, Flags: flags, Manage: sendRDB, Summary: "Sends an RDB file and hangs up, for `redis-cli --rdb`."},
		{Name: "replconf", Arity: -1, Flags: flags, Manage: replconf, Syntax: "[option value ...]",
			Summary: "Asks SYNC for a snapshot only, with `capa eof` and `rdb-only 1`."},
		{Name: "psync", Arity: -3, Flags: Refused | Admin | NoScript, Run: func(*Call, [][]byte) error { return errNoReplicas },
			Summary: "Sheaf feeds no replica; to replicate it, run a group."},
	}}
}

const errNoReplicas = resp.Error("ERR Sheaf feeds no replica; to replicate it, run a group")

var errReaderGone = errors.New("the client has gone")

// A replyWriter passes bytes into a streamed reply, no faster than the client reads them.
type replyWriter struct {
	out    *resp.Writer
	framed bool // each piece is a string of the protocol
}

func (w replyWriter) Write(data []byte) (int, error) {
	const pieceBytes = 256 << 10
	for rest := data; len(rest) > 0; {
		piece := rest[:min(len(rest), pieceBytes)]
		if rest = rest[len(piece):]; w.framed {
			w.out.Bulk(piece)
		} else {
			w.out.Buf = append(w.out.Buf, piece...)
		}
		if !w.out.Drain() {
			return 0, errReaderGone
		}
	}
	return len(data), nil
}

func sendSnapshot(s *Session, _ [][]byte) error {
	outcome := "OK"
	if doubt := staleness(s); doubt != "" {
		outcome += " but it may be old, since " + doubt
	}
	s.Stream(0, func(w *resp.Writer) {
		if err := snapshot.Backup(s.Engine.Keyspace(), replyWriter{w, true}, s.Done()); err != nil {
			s.Fail(err)
		} else {
			w.Status(outcome)
		}
	})
	return nil
}

// staleness says why the store may be any distance behind what it follows, if it may.
func staleness(s *Session) string {
	if s.Engine.Group != nil && !s.Engine.Group.Status().HasLeader {
		return "the node has no leader"
	}
	if link, follows := s.Engine.Link(); follows && link.State != session.LinkUp && !followsInGroup(s) {
		return "the link to the source is down"
	}
	return ""
}

func replconf(s *Session, args [][]byte) error {
	if len(args)%2 == 0 {
		return errSyntax
	}
	for ; len(args) > 1; args = args[2:] {
		switch option, value := args[1], args[2]; {
		case is(option, "capa"):
			s.Transfer.EndMark = s.Transfer.EndMark || is(value, "eof")
		case is(option, "rdb-only"):
			s.Transfer.SnapshotOnly = string(value) == "1"
		case is(option, "rdb-filter-only"):
			return resp.Error("ERR Sheaf sends only whole RDB files; for the functions alone use FUNCTION DUMP")
		default:
			return errNoReplicas
		}
	}
	s.Out.OK()
	return nil
}

// sendRDB frames the file as a diskless transfer does, since its length is not known at first.
// A client that has not asked for both would take it for an empty file, or wait for commands.
func sendRDB(s *Session, _ [][]byte) error {
	if !s.Transfer.EndMark || !s.Transfer.SnapshotOnly {
		return resp.Error("ERR Sheaf feeds no replica, and SYNC needs REPLCONF capa eof rdb-only 1, as redis-cli --rdb sends from 6.2 on")
	}
	if snapshot.Partial(s.Engine.Keyspace()) {
		return snapshot.ErrLoading
	}
	var random [20]byte
	rand.Read(random[:])
	mark := hex.EncodeToString(random[:])
	s.Stream(0, func(w *resp.Writer) {
		w.Buf = append(w.Buf, "$EOF:"+mark+"\r\n"...)
		err := snapshot.StreamRDB(s.Engine.Keyspace().NewReplayRunner(), replyWriter{out: w}, s.Engine.Log, s.Done())
		if err == nil {
			w.Buf = append(w.Buf, mark...)
		} else { // without its mark, the client knows the file to be cut short
			s.Engine.Log.Warn("could not send an RDB file", "client", s.ID, "error", err)
		}
		s.Quit()
	})
	return nil
}
