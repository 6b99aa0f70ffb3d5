package persist

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

// RefuseRedisFiles fails if the directory holds Redis's data and none of Sheaf's. It is for
// an owner that cannot import them, and would otherwise seem to have lost everything.
func RefuseRedisFiles(fsys vfs.FS, settings *config.Settings) error {
	if begun, err := journal.HasBegun(fsys, settings.Dir); begun || err != nil {
		return err
	}
	names, err := fsys.List(settings.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		if name == settings.RedisLogDir || slices.Contains([]string{".rdb", ".aof"}, strings.ToLower(filepath.Ext(name))) {
			return fmt.Errorf("%s holds Redis's data and none of Sheaf's. Run `sheaf import %s --dir %[1]s` first, or move that away to start empty",
				settings.Dir, filepath.Join(settings.Dir, name))
		}
	}
	return err
}
