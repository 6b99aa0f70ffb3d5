package sheaf

import (
	"fmt"
	"testing"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

func TestIDsDeadLogsAndLettersSurviveACrash(t *testing.T) {
	for _, save := range []bool{false, true} {
		disk := vfs.NewMemory()
		db := openOn(t, disk)
		crash := func() {
			if save {
				mustDo(t, db, "SAVE")
			}
			disk = disk.AfterKill()
			db = openOn(t, disk)
		}
		receipt := leaseOne(t, db, "jobs", "log")
		mustDo(t, db, "RPUSHONCE other ids 1 3600000 job")
		crash()
		mustDo(t, db, "LBURY jobs REASON bad "+string(receipt))
		crash()
		letter := mustDo(t, db, "XRANGE log - +").([]any)[0].([]any)
		mustDo(t, db, "LREVIVE log other LEFT "+letter[0].(string))
		crash()
		got := fmt.Sprintln(letter[1], mustDo(t, db, "RPUSHONCE other ids 1 3600000 job"), mustDo(t, db, "LLEN other"), mustDo(t, db, "XLEN log"))
		if got != "[element job source jobs tries 1 reason bad] 0 2 0\n" {
			t.Errorf("with snapshots %v: %s", save, got)
		}
	}
}
