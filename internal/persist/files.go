package persist

import (
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/snapshot"
)

// What a Keeper needs of the place where the data is kept. Package journal documents
// each method.
type (
	// A Log takes the records since the last snapshot.
	Log interface {
		keyspace.Sink
		SetSyncAlways(always bool)
		SetBudget(budget func(journal.Demand) error)
		GiveUp()
		Flush() error
		Sync() error
		Status() journal.Status
	}

	// Files turn the log on and off, and take snapshots.
	Files interface {
		Resume() error
		Suspend() error
		BeginSnapshot(logged bool) (Draft, error)
		FreeBytes() (int64, error)
		Close() error
	}

	// A Draft is a snapshot that is being written.
	Draft interface {
		snapshot.EntryWriter
		Cut()
		Publish() (sizeBytes int64, err error)
		SizeBytes() int64
		Rehearse() error
		Abort()
	}
)

type journalFiles struct{ *journal.Journal }

func (f journalFiles) BeginSnapshot(logged bool) (Draft, error) {
	return f.Journal.BeginSnapshot(logged)
}
