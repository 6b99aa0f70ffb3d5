// Package journal keeps a store's data in a directory, as a snapshot and a log
// of the records since. It frames, checksums, orders and recovers bytes, and
// knows nothing of what they mean. docs/format.md describes the files.
//
// Snapshot N holds the state at the start of log segment N, and segment 1 starts
// from nothing. Recovery loads the newest snapshot, replays the segment of the
// same number, and goes on to another only where a segment's last frame says so.
//
// Invariants:
//
//   - A file has its final name only once its header is on disk, and a snapshot
//     only once all of it is. Old files go only after that name is on disk too.
//   - A segment claims to be synced up to an offset only when that much of it is
//     on disk, with everything that recovery reads before it. So a bad frame
//     before any claim is damage, and one past all claims is a torn tail.
//   - A segment whose sync failed is never written or synced again.
//
// Once loaded, a Journal has no goroutine or timer. Whoever waits for a record
// writes it, for everybody; the owner calls Flush and Sync now and then. That
// saves two goroutine switches for each write, and makes tests deterministic.
//
// Locks are taken in this order: the caller's, Log.syncing, Log.writing, Log.mu.
package journal
