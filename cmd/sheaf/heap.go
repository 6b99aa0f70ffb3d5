package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Go's default lets the heap double between collections and gives memory back
// slowly. Sheaf's data is mostly large blocks without pointers, which cost the
// collector almost nothing, so the binary collects far sooner. The library leaves
// the collector to its host.
const (
	heapInterval = 200 * time.Millisecond
	// The heap may grow by the greatest of: a tenth; twice what must be scanned for
	// pointers, which is what a collection costs; and a floor.
	minGrowthPercent = 10
	maxGrowthPercent = 200
	minGrowthBytes   = 8 << 20
	// An interval that allocates less than calmBytes is a good time to tidy up.
	calmBytes = 256 << 10
	// tidyingShare bounds the time spent tidying, to one part in this many.
	tidyingShare = 20
)

// tendHeap tunes the collector for the life of the process, and returns memory to
// the system after a burst of work or of deletes. dataBytes is the data's size.
func tendHeap(dataBytes func() int64) {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/total:bytes"}}
	_, userTunes := os.LookupEnv("GOGC")
	var lastAllocated, allocatedAtTidy, peakData, percent int64
	var notBefore time.Time
	for ; ; time.Sleep(heapInterval) {
		metrics.Read(samples)
		allocated, live, scanned := int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64()), int64(samples[2].Value.Uint64())
		wanted := min(max(100*max(2*scanned, minGrowthBytes)/max(live, 1), minGrowthPercent), maxGrowthPercent)
		if !userTunes && 4*max(wanted-percent, percent-wanted) > percent { // each change stops the world
			percent = wanted
			debug.SetGCPercent(int(percent))
		}

		data := dataBytes()
		peakData = max(peakData, data)
		worthwhile := max(live/20, 2<<20)
		settled := allocated-lastAllocated < calmBytes && allocated-allocatedAtTidy > worthwhile
		if lastAllocated = allocated; (settled || peakData-data > 2*worthwhile) && time.Now().After(notBefore) {
			began := time.Now()
			releaseMemory()
			notBefore = time.Now().Add(tidyingShare * time.Since(began))
			allocatedAtTidy, peakData = allocated, data
		}
	}
}

func releaseMemory() {
	// Returning pages cannot be preempted, so clients need another thread meanwhile.
	if runtime.GOMAXPROCS(0) == 1 {
		runtime.GOMAXPROCS(2)
		defer runtime.GOMAXPROCS(1)
	}
	debug.FreeOSMemory()
}
