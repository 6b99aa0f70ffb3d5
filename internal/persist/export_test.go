package persist

import "github.com/sheafdb/sheaf/internal/journal"

// Log lets tests stand between the keyspace and the log.
func (k *Keeper) Log() *journal.Log { return k.log.(*journal.Log) }
