package command

import (
	"fmt"
	"runtime/metrics"

	"github.com/sheafdb/sheaf/internal/sys/process"
)

func processInfo(s *Session, r *report) {
	r.add("process_supervised", "no")
	r.add("executable", process.Executable())
	r.add("config_file", s.Tx.Settings().File)
}

func processMemoryInfo(s *Session, r *report) {
	// compare gives one size against another that is part of it.
	compare := func(name string, whole, part int64) {
		r.add(name+"_ratio", fmt.Sprintf("%.2f", float64(whole)/float64(max(part, 1))))
		r.add(name+"_bytes", whole-part)
	}
	if total := process.MachineBytes(); total > 0 {
		r.addSize("total_system_memory", total)
	}
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	size := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	allocated, active, held := size(0), size(0)+size(1), size(2)-size(3)
	r.add("mem_allocator", "go")
	r.add("allocator_allocated", allocated)
	r.add("allocator_active", active)
	r.add("allocator_resident", held)
	compare("allocator_frag", active, allocated)
	compare("allocator_rss", held, active)
	if resident, ok := process.ResidentBytes(); ok {
		r.addSize("used_memory_rss", resident)
		compare("rss_overhead", resident, held)
		compare("mem_fragmentation", resident, s.Engine.Keyspace().UsedBytes())
	}
}

// forkInfo has the fields that dashboards plot, though a snapshot needs no fork.
func forkInfo(_ *Session, r *report) {
	r.add("latest_fork_usec", 0)
	r.add("total_forks", 0)
}
