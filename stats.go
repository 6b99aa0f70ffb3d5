package sheaf

import (
	"errors"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// Stats describes a DB. Counts of events start at Open, or at CONFIG RESETSTAT, and take
// in both the program's calls and clients' commands. It may gain fields.
type Stats struct {
	// Keys are those of database 0, and ExpiringKeys those of them that have an expiry.
	Keys, ExpiringKeys int64
	// DataBytes is the memory that the setting maxmemory bounds.
	DataBytes int64
	// Hits and Misses count reads that found their key, and those that did not.
	Hits, Misses int64
	// Expired and Evicted count keys that were deleted at their time, and for maxmemory.
	Expired, Evicted int64
	// Leases counts for all lists together.
	Leases LeaseStats
	// Clients are connected now, through Serve or Dial.
	Clients int64

	// LogBytes is the size of the log since the last snapshot.
	LogBytes int64
	// LogErr is why writes fail with ErrUnwritable, or nil.
	LogErr error
	// SnapshotErr is why the last snapshot failed, or nil.
	SnapshotErr error
}

// LeaseStats counts what has happened to leased elements. It may gain fields.
type LeaseStats struct {
	// Leased counts deliveries. Failed counts Nack and Bury, and RanOut the leases that
	// nobody settled in time. Either may also make one of the DeadLetters.
	Leased, Acknowledged, Failed, RanOut, DeadLetters int64
}

func leaseStats(c keyspace.LeaseCounts) LeaseStats {
	return LeaseStats{c[keyspace.Leased], c[keyspace.Acknowledged], c[keyspace.Failed], c[keyspace.RanOut], c[keyspace.Died]}
}

// Stats returns the DB's statistics. It answers while the log is failing. Like INFO.
func (db *DB) Stats() (Stats, error) {
	ks := db.store.Keyspace
	var census [1]keyspace.Census
	if err := ks.NewRunner().Census(0, census[:]); err != nil {
		return Stats{}, err
	}
	counts, disk := ks.Stats(), db.store.Engine.DiskStatus()
	return Stats{
		Keys: census[0].Keys, ExpiringKeys: census[0].Volatile, DataBytes: ks.UsedBytes(),
		Hits: counts.Hits, Misses: counts.Misses, Expired: counts.Expired, Evicted: counts.Evicted,
		Leases: leaseStats(counts.Leases), Clients: int64(db.store.Engine.ClientCount()),
		LogBytes: disk.Log.SizeBytes, LogErr: disk.Log.Fault, SnapshotErr: errors.Join(disk.Saves.LastErr, disk.Rewrites.LastErr),
	}, nil
}

// QueueStats describes a list that the setting queue-metrics names. It may gain fields.
type QueueStats struct {
	Key string
	// Ready, Leased and Scheduled count its elements.
	Ready, Leased, Scheduled int64
	// Waiting counts the calls and the clients that are blocked on it.
	Waiting int64
	// OldestAge is how long the oldest ready element has been ready, to about a second.
	OldestAge time.Duration
	// Leases counts from when the list was first measured.
	Leases LeaseStats
}

// QueueStats describes up to 1,000 lists that match the setting queue-metrics, in order
// of their keys. One that its workers keep empty is among them.
func (db *DB) QueueStats() (queues []QueueStats, err error) {
	states, err := ops.Queues(db.store.Keyspace.NewRunner().Look)
	if err != nil {
		return nil, err
	}
	for _, q := range states {
		if q.DB == 0 {
			queues = append(queues, QueueStats{
				Key: q.Name, Ready: q.Ready, Leased: q.Leased, Scheduled: q.Scheduled, Waiting: q.Waiting,
				OldestAge: time.Duration(q.AgeMS) * time.Millisecond, Leases: leaseStats(q.Counts),
			})
		}
	}
	return queues, nil
}
