package group

import (
	"fmt"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/snapshot"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// load fills an empty keyspace from one of a log's snapshots, or from none if the number is 0.
func load(fsys vfs.FS, log *journal.RaftLog, ks *keyspace.Keyspace, number uint64) (sizeBytes int64, err error) {
	if number == 0 {
		return 0, nil
	}
	err = snapshot.Fill(ks, func(loader snapshot.Loader) error {
		info, err := journal.ReadSnapshot(fsys, log.SnapshotPath(number), loader)
		sizeBytes = info.SizeBytes
		return err
	})
	return sizeBytes, err
}

// replay fills an empty keyspace with the data as of an index. It shows each entry to visit first.
func replay(fsys vfs.FS, log *journal.RaftLog, ks *keyspace.Keyspace, through uint64, visit func(journal.Entry) error) error {
	base := log.Base()
	if _, err := load(fsys, log, ks, base.Snapshot); err != nil {
		return err
	}
	records := ops.NewApplier(ks)
	for next := base.Index + 1; next <= through; {
		entries, err := log.Entries(next, through+1, maxApplyingBytes)
		if err != nil {
			return err
		}
		for _, e := range entries {
			var data []byte
			if err = visit(e); err == nil && pb.EntryType(e.Kind) == pb.EntryNormal {
				_, data, err = readEntry(e.Data)
			}
			if err == nil {
				err = eachRecord(data, records.Apply)
			}
			if err != nil {
				return fmt.Errorf("entry %d: %w", e.Index, err)
			}
		}
		next += uint64(len(entries))
	}
	return nil
}
