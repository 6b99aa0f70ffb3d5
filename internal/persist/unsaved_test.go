package persist_test

import (
	"testing"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

func TestWritesStopWhileNothingWouldKeepThem(t *testing.T) {
	disk := vfs.NewMemory()
	s := serve(t, disk, "appendonly", "no", "save", "3600 1000")
	failOn(disk, "sync", ".snapshot.tmp")
	s.Play(`
		SET a 1 => +OK
		SAVE => -ERR Errors trying to SAVE. Check logs.
		SET a 1 => +OK
		CONFIG SET stop-writes-on-bgsave-error yes => +OK
		SET a 2 => -MISCONF Redis is configured to save RDB snapshots...
		EVAL "return redis.pcall('SET', 'a', 2)" 0 => -MISCONF...
		GET a => "1"
		CONFIG SET stop-writes-on-bgsave-error no => +OK
		SET a 3 => +OK
		CONFIG SET stop-writes-on-bgsave-error yes save "" => +OK
		SET a 4 => +OK
		CONFIG SET save "3600 1000" => +OK
		SET a 5 => -MISCONF...`)
	disk.SetHook(nil)
	awaitInfo(t, s, "rdb_last_bgsave_status:ok") // though no save point is due
	s.Play("INCR a => :5\nCONFIG SET appendonly yes => +OK")

	failOn(disk, "sync", ".snapshot.tmp")
	s.Play("SAVE => -ERR Errors trying to SAVE. Check logs.\nINCR a => :6")
	disk.SetHook(nil)
}
