package sheaf

import (
	"io"

	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/snapshot"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// Backup writes all the data, as it stood at one instant, to w as a snapshot file. It works
// for a store in memory too. Other calls go on meanwhile, however slow w is, and what they
// change is first copied; should those copies outgrow both the data and 256 MB, Backup fails.
// What it has written before an error cannot be restored.
func (db *DB) Backup(w io.Writer) error { return snapshot.Backup(db.store.Keyspace, w, db.closed) }

// Restore fills dir, which must hold no data, from a file that Backup or `sheaf backup` wrote.
// If the file is damaged or cut short it fails with ErrDamaged, and writes nothing.
func Restore(file, dir string) error {
	_, err := persist.Restore(vfs.Disk{}, file, dir)
	return err
}
