package command

import (
	"time"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/resp"
)

func persistenceCommands() Family {
	return Family{Group: "server", Rows: []Command{
		{Name: "save", Arity: 1, Flags: Admin | NoScript | NoMulti, Manage: save, Summary: "Takes a snapshot and waits for it. Other clients go on."},
		{Name: "bgsave", Arity: -1, Flags: Admin | NoScript, Manage: bgsave, Syntax: "[SCHEDULE]", Summary: "Takes a snapshot in the background."},
		{Name: "bgrewriteaof", Arity: 1, Flags: Admin | NoScript, Manage: bgrewriteaof, Summary: "Shortens the log, by taking a snapshot in the background."},
		{Name: "lastsave", Arity: 1, Flags: Fast, Categories: category.Admin | category.Dangerous, Manage: lastsave, Summary: "Returns the Unix time of the last snapshot."},
	}}
}

func waitAOFCommands() Family {
	return Family{Group: "generic", Categories: category.Connection, Rows: []Command{
		{Name: "waitaof", Arity: 4, Flags: Blocking, Manage: waitaof, Syntax: "numlocal numreplicas timeout", Summary: "Puts all earlier writes on the disk."},
	}}
}

const (
	errInMemory = resp.Error("ERR this store lives in memory, and has no directory to save to")
	errSaving   = resp.Error("ERR Background save already in progress")
)

func save(s *Session, _ [][]byte) error {
	disk := s.Engine.Disk
	switch {
	case disk == nil:
		return errInMemory
	case disk.Status().Saves.InProgress():
		return errSaving
	case disk.Save() != nil:
		return resp.Error("ERR Errors trying to SAVE. Check logs.")
	}
	s.Out.OK()
	return nil
}

func bgsave(s *Session, args [][]byte) error {
	if len(args) > 2 || len(args) == 2 && !is(args[1], "schedule") {
		return errSyntax
	}
	return requestSnapshot(s, persist.Save, "Background saving", errSaving)
}

func bgrewriteaof(s *Session, _ [][]byte) error {
	const rewriting = "Background append only file rewriting"
	return requestSnapshot(s, persist.Rewrite, rewriting, "ERR "+rewriting+" already in progress")
}

func requestSnapshot(s *Session, purpose persist.Purpose, activity string, inProgress resp.Error) error {
	if s.Engine.Disk == nil {
		return errInMemory
	}
	switch waits, accepted := s.Engine.Disk.Request(purpose); {
	case !accepted:
		return inProgress
	case waits || s.Nested():
		s.Out.Status(activity + " scheduled")
	default:
		s.Out.Status(activity + " started")
	}
	return nil
}

func lastsave(s *Session, _ [][]byte) error {
	s.Out.Int(s.Engine.DiskStatus().SavedAt.Unix())
	return nil
}

func waitaof(s *Session, args [][]byte) error {
	local, err := intArg(args[1])
	if err != nil {
		return err
	}
	replicas, badReplicas := countArg(args[2])
	timeoutMS, badTimeout := millisecondsArg(&s.Call, args[3])
	logging := s.Engine.DiskStatus().Logging
	switch {
	case local < 0 || local > 1:
		return resp.Error("ERR value is out of range, value must between 0 and 1")
	case badReplicas != nil:
		return badReplicas
	case badTimeout != nil:
		return badTimeout
	case local == 1 && !logging:
		return resp.Error("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.")
	case s.Engine.Group != nil:
		return waitaofInGroup(s, replicas, timeoutMS)
	case replicas > 0 && !s.Nested():
		return resp.Error("ERR Sheaf has no replicas to wait for")
	}
	synced := logging && s.Tx.Settings().AppendFsync == "always" // by the time of the reply
	if local == 1 && !s.Nested() {
		synced = s.Engine.Disk.Sync() == nil
	}
	s.Out.Array(2)
	s.Out.Flag(synced)
	s.Out.Int(0)
	return nil
}

// applyDiskSettings waits for the log to follow a change of appendonly. Inside a
// transaction it cannot, and the change takes effect in the background.
func applyDiskSettings(s *Session, wasAppendOnly bool) error {
	if s.Engine.Disk == nil || s.Nested() || s.Engine.Settings().Get().AppendOnly == wasAppendOnly {
		return nil
	}
	if err := s.Engine.Disk.ApplySettings(); err != nil {
		return resp.Error("ERR CONFIG SET failed (possibly related to argument 'appendonly') - Unable to turn on AOF. Check server logs.")
	}
	return nil
}

func persistenceInfo(s *Session, r *report) {
	status, now := s.Engine.DiskStatus(), s.Engine.Keyspace().Clock().Now()
	outcome := func(err error) string {
		if err != nil {
			return "err"
		}
		return "ok"
	}
	addTimes := func(last, current string, h persist.History) {
		lastS, currentS := time.Duration(-1), time.Duration(-1)
		if h.Ended > 0 {
			lastS = h.LastTook / time.Second
		}
		if !h.Began.IsZero() {
			currentS = now.Sub(h.Began) / time.Second
		}
		r.add(last, int64(lastS))
		r.add(current, int64(currentS))
	}
	rewriteWaits := status.Rewrites.Requested && status.Saves.InProgress()
	r.add("loading", catchingUp(s)) // clients are served only once the data is loaded
	r.add("async_loading", 0)
	r.add("rdb_changes_since_last_save", status.Changes)
	r.add("rdb_bgsave_in_progress", status.Saves.InProgress())
	r.add("rdb_last_save_time", status.SavedAt.Unix())
	r.add("rdb_last_bgsave_status", outcome(status.Saves.LastErr))
	addTimes("rdb_last_bgsave_time_sec", "rdb_current_bgsave_time_sec", status.Saves)
	r.add("rdb_saves", status.Saves.Ended)
	r.add("rdb_saves_consecutive_failures", status.Saves.Failures)
	r.add("aof_enabled", status.Logging)
	r.add("aof_rewrite_in_progress", status.Rewrites.InProgress() && !rewriteWaits)
	r.add("aof_rewrite_scheduled", rewriteWaits)
	addTimes("aof_last_rewrite_time_sec", "aof_current_rewrite_time_sec", status.Rewrites)
	r.add("aof_last_bgrewrite_status", outcome(status.Rewrites.LastErr))
	r.add("aof_rewrites", status.Rewrites.Ended)
	r.add("aof_rewrites_consecutive_failures", status.Rewrites.Failures)
	r.add("aof_last_write_status", outcome(status.Log.Fault))
	if status.Logging {
		r.add("aof_current_size", status.SnapshotBytes+status.Log.SizeBytes)
		r.add("aof_base_size", status.SnapshotBytes)
		r.add("aof_pending_rewrite", rewriteWaits)
		r.add("aof_buffer_length", status.Log.PendingBytes)
	}
}
