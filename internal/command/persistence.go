package command

import (
	"time"

	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	register("server", []Command{
		{Name: "save", Arity: 1, Flags: Admin | NoScript | NoMulti, run: save, Summary: "Takes a snapshot and waits for it. Other clients go on."},
		{Name: "bgsave", Arity: -1, Flags: Admin | NoScript, run: bgsave, Syntax: "[SCHEDULE]", Summary: "Takes a snapshot in the background."},
		{Name: "bgrewriteaof", Arity: 1, Flags: Admin | NoScript, run: bgrewriteaof, Summary: "Shortens the log, by taking a snapshot in the background."},
		{Name: "lastsave", Arity: 1, Flags: Fast, run: lastsave, Summary: "Returns the Unix time of the last snapshot."},
	})
	register("generic", []Command{
		{Name: "waitaof", Arity: 4, Flags: Blocking, run: waitaof, Syntax: "numlocal numreplicas timeout", Summary: "Puts all earlier writes on the disk."},
	})
	addInfo("Persistence", persistenceInfo)
}

const (
	errInMemory = resp.Error("ERR this store lives in memory, and has no directory to save to")
	errSaving   = resp.Error("ERR Background save already in progress")
)

// diskStatus describes a store in memory as one that has never saved.
func (e *Engine) diskStatus() persist.Status {
	if e.Disk == nil {
		return persist.Status{SavedAt: e.started, Changes: e.keyspace.Stats().Changes}
	}
	return e.Disk.Status()
}

func save(s *Session, _ [][]byte) error {
	disk := s.engine.Disk
	switch {
	case disk == nil:
		return errInMemory
	case disk.Status().Saves.InProgress():
		return errSaving
	case disk.Save() != nil:
		return resp.Error("ERR Errors trying to SAVE. Check logs.")
	}
	s.out.OK()
	return nil
}

func bgsave(s *Session, args [][]byte) error {
	if len(args) > 2 || len(args) == 2 && !is(args[1], "schedule") {
		return errSyntax
	}
	return s.requestSnapshot(persist.Save, "Background saving", errSaving)
}

func bgrewriteaof(s *Session, _ [][]byte) error {
	const rewriting = "Background append only file rewriting"
	return s.requestSnapshot(persist.Rewrite, rewriting, "ERR "+rewriting+" already in progress")
}

func (s *Session) requestSnapshot(purpose persist.Purpose, activity string, inProgress resp.Error) error {
	if s.engine.Disk == nil {
		return errInMemory
	}
	switch waits, accepted := s.engine.Disk.Request(purpose); {
	case !accepted:
		return inProgress
	case waits || s.depth > 0:
		s.out.Status(activity + " scheduled")
	default:
		s.out.Status(activity + " started")
	}
	return nil
}

func lastsave(s *Session, _ [][]byte) error {
	s.out.Int(s.engine.diskStatus().SavedAt.Unix())
	return nil
}

func waitaof(s *Session, args [][]byte) error {
	local, err := intArg(args[1])
	if err != nil {
		return err
	}
	replicas, badReplicas := countArg(args[2])
	timeoutMS, badTimeout := intArg(args[3])
	logging := s.engine.diskStatus().Logging
	switch {
	case local < 0 || local > 1:
		return resp.Error("ERR value is out of range, value must between 0 and 1")
	case badReplicas != nil:
		return badReplicas
	case badTimeout != nil:
		return resp.Error("ERR timeout is not an integer or out of range")
	case timeoutMS < 0:
		return resp.Error("ERR timeout is negative")
	case local == 1 && !logging:
		return resp.Error("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.")
	case replicas > 0 && s.canBlock():
		return resp.Error("ERR Sheaf has no replicas to wait for")
	}
	synced := logging && s.tx.Settings().AppendFsync == "always" // by the time of the reply
	if local == 1 && s.canBlock() {
		synced = s.engine.Disk.Sync() == nil
	}
	s.out.Array(2)
	s.out.Flag(synced)
	s.out.Int(0)
	return nil
}

// applyDiskSettings waits for the log to follow a change of appendonly. Inside a
// transaction it cannot, and the change takes effect in the background.
func (s *Session) applyDiskSettings(wasAppendOnly bool) error {
	if s.engine.Disk == nil || !s.canBlock() || s.engine.settings.Get().AppendOnly == wasAppendOnly {
		return nil
	}
	if err := s.engine.Disk.ApplySettings(); err != nil {
		return resp.Error("ERR CONFIG SET failed (possibly related to argument 'appendonly') - Unable to turn on AOF. Check server logs.")
	}
	return nil
}

func persistenceInfo(s *Session, r *report) {
	status, now := s.engine.diskStatus(), s.engine.keyspace.Clock().Now()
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
	r.add("loading", 0) // clients are served only once the data is loaded
	r.add("async_loading", 0)
	r.add("rdb_changes_since_last_save", status.Changes)
	r.add("rdb_bgsave_in_progress", status.Saves.InProgress())
	r.add("rdb_last_save_time", status.SavedAt.Unix())
	r.add("rdb_last_bgsave_status", outcome(status.Saves.LastErr))
	addTimes("rdb_last_bgsave_time_sec", "rdb_current_bgsave_time_sec", status.Saves)
	r.add("rdb_saves", status.Saves.Ended)
	r.add("aof_enabled", status.Logging)
	r.add("aof_rewrite_in_progress", status.Rewrites.InProgress() && !rewriteWaits)
	r.add("aof_rewrite_scheduled", rewriteWaits)
	addTimes("aof_last_rewrite_time_sec", "aof_current_rewrite_time_sec", status.Rewrites)
	r.add("aof_last_bgrewrite_status", outcome(status.Rewrites.LastErr))
	r.add("aof_rewrites", status.Rewrites.Ended)
	r.add("aof_last_write_status", outcome(status.Log.Fault))
	if status.Logging {
		r.add("aof_current_size", status.SnapshotBytes+status.Log.SizeBytes)
		r.add("aof_base_size", status.SnapshotBytes)
		r.add("aof_buffer_length", status.Log.PendingBytes)
	}
}
