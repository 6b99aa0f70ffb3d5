package migrate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sheafdb/sheaf/internal/config"
)

const manifestSuffix = ".manifest"

// Found is the arguments of LoadFile. The zero Found is nothing.
type Found struct {
	Path  string
	IsLog bool
}

// Find returns the file from which a first start loads Redis's data, if there is
// one. Where both an RDB file and append-only files exist, appendonly
// decides as it does in Redis. Where only one exists it is taken whatever the
// setting, though Redis would start empty.
func Find(startup *config.Startup) (Found, error) {
	s := &startup.Settings
	dirs := []string{s.Dir}
	if !startup.Given("dir") {
		dirs = append(dirs, ".") // Redis's default
	}
	for _, dir := range dirs {
		logDir := filepath.Join(dir, s.RedisLogDir)
		snapshot, snapshotErr := firstExisting(filepath.Join(dir, s.RedisRDBFile))
		log, logErr := firstExisting(
			filepath.Join(logDir, s.RedisLogFile+manifestSuffix), filepath.Join(dir, s.RedisLogFile))
		switch err := cmp.Or(snapshotErr, logErr); {
		case err != nil:
			return Found{}, err
		case log == "" && holdsFiles(logDir) && (s.AppendOnly || snapshot == ""):
			return Found{}, fmt.Errorf("%s holds files, but no %s; set appendfilename as it was in Redis, or move the directory away",
				logDir, s.RedisLogFile+manifestSuffix)
		case snapshot == "" && log == "":
		case snapshot == "" || log == "":
			return Found{snapshot + log, log != ""}, nil
		case !startup.Given("appendonly"):
			return Found{}, fmt.Errorf("found both %s and %s; pass --appendonly yes to load the second, or load either with sheaf import",
				snapshot, log)
		case s.AppendOnly:
			return Found{log, true}, nil
		default:
			return Found{snapshot, false}, nil
		}
	}
	return Found{}, nil
}

// firstExisting fails, rather than passing over a file, if it cannot tell.
func firstExisting(paths ...string) (string, error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path, nil
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return "", nil
}

func holdsFiles(dir string) bool {
	entries, _ := os.ReadDir(dir) // a missing directory holds none
	return len(entries) > 0
}
