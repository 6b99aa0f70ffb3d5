package group

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// A Copy describes the data in the directory of a node that is stopped.
type Copy struct {
	journal.Report
	// Addr is the node's own, and Others those of the rest of its group.
	Addr   string
	Others []string
	// Term and Last are of its last entry. It knows those up to Commit to be committed.
	Term, Last, Commit uint64
	// LastWriteMS is the leader's clock at the last entry that has a time, or 0.
	LastWriteMS int64
	Keys        int64
}

// Inspect loads all of a stopped node's directory, and so checks it. It changes nothing.
func Inspect(fsys vfs.FS, dir string, logger *slog.Logger) (Copy, error) {
	return withCopy(fsys, dir, false, logger, nil)
}

// Recover makes a stopped node's directory that of a new group, of which it is the only member.
// It keeps every entry, since one that it does not know to be committed may have been.
func Recover(fsys vfs.FS, dir string, logger *slog.Logger) (Copy, error) {
	return withCopy(fsys, dir, true, logger, func(log *journal.RaftLog, ks *keyspace.Keyspace, self member, at point) error {
		if self.ID == 0 {
			return errors.New("this node never caught up with its group, and has none of its data")
		}
		number, err := save(log, ks)
		if err != nil {
			return err
		}
		self.ID, self.Learner = randomID(), false
		vote := journal.Vote{Term: log.Vote().Term + 1}
		at = point{at.index + 1, vote.Term, &roster{Members: []member{self}}, at.timeMS}
		return log.Rebase(at.base(encode(identity{Node: self.ID, Group: randomID()}), number), true, vote)
	})
}

func withCopy(fsys vfs.FS, dir string, writable bool, logger *slog.Logger, use func(*journal.RaftLog, *keyspace.Keyspace, member, point) error) (c Copy, err error) {
	if inGroup, err := journal.InGroup(fsys, dir); err != nil {
		return c, err
	} else if !inGroup {
		return c, fmt.Errorf("%s is not the directory of a member of a group", dir)
	}
	log, report, err := journal.OpenRaft(fsys, dir, writable, logger)
	if err != nil {
		return c, err
	}
	defer func() { err = errors.Join(err, log.Close()) }()
	var id identity
	at, err := pointOf(log.Base())
	if err := errors.Join(err, json.Unmarshal(log.Base().Identity, &id)); err != nil {
		return c, err
	}
	settings := config.Defaults()
	settings.Databases = config.MaxDatabases
	ks := keyspace.New(config.NewLive(settings), clock.System{}, ops.Due)
	self, _ := at.roster.byID(id.Node)
	_, last := log.Bounds()
	err = replay(fsys, log, ks, last, func(e journal.Entry) error {
		if at.index, at.term = e.Index, e.Term; pb.EntryType(e.Kind) != pb.EntryConfChange {
			head, _, err := readEntry(e.Data)
			at.timeMS = max(at.timeMS, head.timeMS)
			return err
		}
		change, err := readChange(e.Data)
		if at.roster = at.roster.with(change); change.member.ID == id.Node {
			self = change.member
		}
		return err
	})
	if err != nil {
		return c, err
	}
	c = Copy{Report: report, Addr: self.Addr, Term: at.term, Last: last, Commit: log.Vote().Commit, LastWriteMS: at.timeMS, Keys: countKeys(ks)}
	for _, m := range at.roster.Members {
		if m.ID != id.Node {
			c.Others = append(c.Others, m.Addr)
		}
	}
	if use != nil {
		err = use(log, ks, self, at)
	}
	return c, err
}

func countKeys(ks *keyspace.Keyspace) (keys int64) {
	_ = ks.NewReplayRunner().Do(keyspace.All, func(tx *keyspace.Tx) error { // nobody else has it, to close it
		for db := range ks.Databases() {
			keys += tx.Global().Census(db).Keys
		}
		return nil
	})
	return keys
}
