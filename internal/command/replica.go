package command

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func replicaCommands() Family {
	// NoMulti also keeps the source's Sentinels, which use MULTI, from undoing a take-over.
	const flags, syntax = Admin | NoScript | NoMulti, "<host port|NO ONE [FORCE]>"
	return Family{Group: "server", Rows: []Command{
		{Name: "replicaof", Arity: -3, Flags: flags, Manage: replicaOf, Syntax: syntax, Summary: "Replaces the data with that of a Redis or Valkey and follows it, or takes over."},
		{Name: "slaveof", Arity: -3, Flags: flags, Manage: replicaOf, Syntax: syntax, Summary: "Is REPLICAOF."},
	}}
}

func replicaOf(s *Session, args [][]byte) error {
	replica, noOne := s.Engine.Replica, is(args[1], "no") && is(args[2], "one")
	force := noOne && len(args) == 4 && is(args[3], "force")
	switch {
	case len(args) > 3 && !force:
		return resp.Errorf("ERR wrong number of arguments for '%s' command", s.Command.Name)
	case replica == nil:
		return resp.Error("ERR this store is not serving")
	case !noOne && s.Engine.Cluster != nil && s.Engine.Cluster.Status().ID != 0:
		return resp.Error("ERR REPLICAOF not allowed in cluster mode.")
	case noOne:
		return s.ReplyOK(hangUpIfUnknown(s, replica.TakeOver(force)))
	}
	address, err := config.SourceAddress(string(args[1]), string(args[2]))
	if err != nil {
		return err
	}
	already, err := replica.Follow(address)
	if err == nil && already {
		s.Out.Status("OK Already connected to specified master")
		return nil
	}
	return s.ReplyOK(hangUpIfUnknown(s, err))
}

func hangUpIfUnknown(s *Session, err error) error {
	if errors.Is(err, session.ErrUnknownOutcome) {
		s.Kill()
	}
	return err
}

// replicaRole is ROLE's reply on a replica.
func replicaRole(w *resp.Writer, link session.LinkStatus) {
	host, port := hostAndPort(link.Address)
	w.Array(5)
	w.String("slave")
	w.String(host)
	w.Int(port)
	w.String(string(link.State))
	if link.State != session.LinkUp {
		link.Offset = -1
	}
	w.Int(link.Offset)
}

// linkInfo adds the fields of INFO replication that describe the link to a source.
func linkInfo(r *report, link session.LinkStatus) {
	secondsSince := func(t time.Time) int64 {
		if t.IsZero() {
			return -1
		}
		return int64(time.Since(t) / time.Second)
	}
	host, port := hostAndPort(link.Address)
	r.add("master_host", host)
	r.add("master_port", port)
	if link.State == session.LinkUp {
		r.add("master_link_status", "up")
		r.add("master_last_io_seconds_ago", secondsSince(link.LastHeard))
	} else {
		r.add("master_link_status", "down")
		r.add("master_last_io_seconds_ago", -1)
		r.add("master_link_down_since_seconds", secondsSince(link.DownSince))
	}
	r.add("master_sync_in_progress", link.State == session.LinkSyncing)
	if link.State == session.LinkSyncing {
		r.add("master_sync_total_bytes", link.SnapshotBytes)
		r.add("master_sync_read_bytes", link.ReceivedBytes)
		if link.SnapshotBytes > 0 {
			r.add("master_sync_left_bytes", link.SnapshotBytes-link.ReceivedBytes)
			r.add("master_sync_perc", strconv.FormatFloat(100*float64(link.ReceivedBytes)/float64(link.SnapshotBytes), 'f', 2, 64))
		}
		r.add("master_sync_last_io_seconds_ago", secondsSince(link.LastHeard))
	}
	r.add("slave_read_repl_offset", max(link.ReadOffset, link.Offset))
	r.add("slave_repl_offset", link.Offset)
	r.add("slave_priority", 0) // so that the source's Sentinels never promote it
	r.add("slave_read_only", 1)
	r.add("master_link_stopped", link.State == session.LinkStopped)
	r.add("master_link_error", strings.Join(strings.Fields(cmp.Or(link.Waiting, link.Problem)), " "))
	r.add("master_full_syncs", link.FullSyncs)
	r.add("master_partial_syncs", link.PartialSyncs)
}
