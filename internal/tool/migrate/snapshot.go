package migrate

import (
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/snapshot"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// LoadSnapshot imports the keys and function libraries of one of Sheaf's own snapshot files.
func (im *Importer) LoadSnapshot(path string) error {
	ks, found, err := persist.ReadFile(vfs.Disk{}, path)
	if err != nil {
		return err
	}
	cut, err := snapshot.Take(ks.NewReplayRunner(), nil)
	if err != nil {
		return err
	}
	defer cut.Close()
	for _, source := range ops.Libraries(cut.Extras) {
		if err := im.addLibrary(source); err != nil {
			return err
		}
	}
	var done int64
	for item := range cut.Items() {
		if item.Deadline != 0 && item.Deadline <= im.expiredBy {
			im.Summary.Expired++
		} else if err := im.store(item.DB, item.Name, item.Deadline, item.Kind, item.Value, nil); err != nil {
			return err
		}
		done++
		im.Progress(done, found.Keys)
	}
	return nil
}
