// Package group makes a store one member of a group that agrees through etcd's Raft.
// docs/replication.md says what that promises.
//
// The leader executes first and replicates effects. The keyspace hands it records, many
// records make one entry, and a reply waits until that entry is committed. Followers apply
// committed entries to a passive keyspace. So a leader's memory runs ahead of the committed
// log, and one that is deposed with something uncommitted loads its data again. The other
// design, to replicate commands and execute them on commit, would need every command and
// script to be deterministic, and would run them all on one goroutine.
//
// Raft's state is under Node.mu. Whoever has news for it calls it and then advance, which
// hands the work that results to these goroutines and never waits for them:
//
//	writer     appends entries and votes to the disk, then lets their acknowledgements go
//	applier    applies committed entries, installs snapshots, and changes the node's role
//	proposer   turns a leader's records into entries
//	links      one for entries and one for the rest to each peer, so that a large entry delays no heartbeat
//
// Lock order: Node.applying, Node.files, the shards, Node.mu, reign.mu, then any one of a
// queue's, a link's or the log's own locks.
package group
