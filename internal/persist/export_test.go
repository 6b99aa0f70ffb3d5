package persist

import "github.com/sheafdb/sheaf/internal/journal"

// Log lets tests stand between the keyspace and the log.
func (s *Store) Log() *journal.Log { return s.log }
