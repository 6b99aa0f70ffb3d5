package command

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sheafdb/sheaf/internal/sys/process"
)

// memoryStats gives those of Redis's fields that have a true value here.
func memoryStats(s *Session, _ [][]byte) error {
	ks := s.Engine.Keyspace()
	var keys int64
	for db := range ks.Databases() {
		keys += s.Tx.Global().Census(db).Keys
	}
	used := ks.UsedBytes()
	field := func(name string, value int64) {
		s.Out.String(name)
		s.Out.Int(value)
	}
	s.Out.Map(4)
	field("peak.allocated", s.Stats().PeakBytes(used))
	field("total.allocated", used)
	field("keys.count", keys)
	field("keys.bytes-per-key", min(keys, 1)*used/max(keys, 1))
	return nil
}

// memoryDoctor puts into words what an operator would look for in INFO.
func memoryDoctor(s *Session, _ [][]byte) error {
	const slackBytes = 64 << 20 // below this, a ratio says nothing
	var findings strings.Builder
	note := func(holds bool, format string, args ...any) {
		if holds {
			fmt.Fprintf(&findings, format+"\n", args...)
		}
	}
	settings, used := s.Tx.Settings(), s.Engine.Keyspace().UsedBytes()
	limit, peak := settings.MaxMemoryBytes, s.Stats().PeakBytes(used)
	resident, _ := process.ResidentBytes()
	note(limit > 0 && used > limit/10*9, "The data takes %d bytes, and maxmemory is %d, with the policy %s.", used, limit, settings.MaxMemoryPolicy)
	note(peak > used*2+slackBytes, "The data once took %d bytes, and takes %d now. Size the machine for the first.", peak, used)
	note(resident > used*2+slackBytes, "The process takes %d bytes for %d of data. Unless much was just deleted, see tot-mem in CLIENT LIST.", resident, used)
	dropped := s.Stats().OutputLimitDrops.Load() + s.Stats().EvictedClients.Load()
	note(dropped > 0, "Clients closed for the memory that their buffers took: %d.", dropped)
	s.Out.Verbatim("txt", cmp.Or(findings.String(), "Nothing stands out in the use of memory.\n"))
	return nil
}
