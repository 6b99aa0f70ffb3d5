package snapshot

import (
	"io"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
)

// ErrLoading refuses a copy of a store that holds only a part of its source's data, or of its group's.
const ErrLoading = resp.Error("LOADING Redis is loading the dataset in memory")

// Partial reports whether ErrLoading applies.
func Partial(ks *keyspace.Keyspace) bool {
	return ks.Passive()&keyspace.CatchingUp != 0 || ops.SourceOf(ks.Extras()).Stage == ops.Loading
}

// TakeCopy is Take for data that is to leave the store. A copy of a replica follows nobody, and
// one of a cluster's group has only the keys of that group's slots.
func TakeCopy(runner *keyspace.Runner) (*Cut, error) {
	var partial bool
	cut, err := takeBy(keyspace.Global.WalkOwn, runner, func() { partial = Partial(runner.Tx().Keyspace()) })
	if err != nil {
		return nil, err
	}
	if partial {
		cut.Close()
		return nil, ErrLoading
	}
	cut.Extras = ops.WithoutSource(cut.Extras)
	return cut, nil
}

// Backup writes a snapshot file to out, which may be slow. It reads only memory, so it serves
// a store of any kind and in any role. What it has written before an error does not load.
func Backup(ks *keyspace.Keyspace, out io.Writer, cancel <-chan struct{}) error {
	cut, err := TakeCopy(ks.NewReplayRunner())
	if err != nil {
		return err
	}
	defer cut.Close()
	if err := cut.Await(cancel); err != nil {
		return err
	}
	w := journal.NewSnapshotWriter(out, journal.BackupNumber)
	if err := cut.Stream(w); err != nil {
		return err
	}
	_, err = w.Finish()
	return err
}
