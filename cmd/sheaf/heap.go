package main

import (
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/process"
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
	// An interval that allocates less than calmBytes is a good time to tidy up. Tidying holds
	// clients up for milliseconds, so a light but steady load must not pass for calm.
	calmBytes = 16 << 10
	// tidyingShare bounds the time spent tidying, to one part in this many.
	tidyingShare = 20
	// Memory that is not data, such as clients' buffers, may be let go with nothing
	// allocated after it. While there is much of it, a collection looks this often.
	recheckInterval = 5 * time.Second
	minExcessBytes  = 16 << 20

	runtimeBytes  = 6 << 20  // what an empty server asks of Go
	programBytes  = 16 << 20 // what is resident and not Go's to manage: mostly the binary
	minSlackBytes = 4 << 20
)

// heapSizes are in bytes.
type heapSizes struct {
	allocated int64 // since the start
	live      int64
	scanned   int64 // by a collection
	holes     int64 // between the objects of pages in use
	overhead  int64 // stacks, and the runtime's own
}

func readHeap() heapSizes {
	samples := []metrics.Sample{
		{Name: "/gc/heap/allocs:bytes"},
		{Name: "/gc/heap/live:bytes"},
		{Name: "/gc/scan/total:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	size := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return heapSizes{size(0), size(1), size(2), size(3), size(4) - size(3) - size(5) - size(6) - size(7)}
}

// A heapKeeper tunes the collector, and returns memory to the system after a burst
// of work or of deletes.
type heapKeeper struct {
	keys          *keyspace.Keyspace
	percent       int64 // GOGC, as last set
	ceilingBytes  int64 // GOMEMLIMIT, likewise
	lastAllocated int64

	// Since the last tidying:
	allocatedBefore, peakDataBytes int64
	stubbornBytes                  int64 // holes that compacting did not close
	notBefore, recheckAt           time.Time
}

// tendHeap runs for the life of the process.
func tendHeap(keys *keyspace.Keyspace) {
	_, userTunes := os.LookupEnv("GOGC")
	_, userLimits := os.LookupEnv("GOMEMLIMIT")
	containerBytes := process.MemoryLimitBytes()
	for k := (heapKeeper{keys: keys}); ; time.Sleep(heapInterval) {
		heap := readHeap()
		if !userTunes {
			k.tune(heap)
		}
		if !userLimits {
			k.limit(ceiling(keys.Settings().Get().MaxMemoryBytes, containerBytes, heap.live+heap.holes+heap.overhead, heap.scanned))
		}
		if k.wantsTidying(heap) {
			k.tidy()
		}
	}
}

func (k *heapKeeper) tune(heap heapSizes) {
	wanted := min(max(100*max(2*heap.scanned, minGrowthBytes)/max(heap.live, 1), minGrowthPercent), maxGrowthPercent)
	if 4*max(wanted-k.percent, k.percent-wanted) > k.percent { // each change stops the world
		k.percent = wanted
		debug.SetGCPercent(int(wanted))
	}
}

// ceiling returns the size that the collector is to keep the process's memory under: a
// twentieth over maxmemory, and a tenth under the container's limit. Either is 0 if there is none.
// It stays above what is needed, or the collector would run without pause: by a sixteenth, and
// up to an eighth if it has much to scan and the kernel would not end the process. Go keeps 3%
// of that to itself.
func ceiling(maxMemoryBytes, containerBytes, neededBytes, scannedBytes int64) int64 {
	wanted := int64(math.MaxInt64)
	if maxMemoryBytes > 0 && maxMemoryBytes < math.MaxInt64/2 {
		wanted = max(maxMemoryBytes+maxMemoryBytes/20+runtimeBytes, neededBytes+min(4*scannedBytes, neededBytes/8))
	}
	if containerBytes > 0 {
		wanted = min(wanted, containerBytes-containerBytes/10-programBytes)
	}
	return max(wanted, neededBytes+max(neededBytes/16, minSlackBytes))
}

func (k *heapKeeper) limit(ceilingBytes int64) {
	if max(ceilingBytes-k.ceilingBytes, k.ceilingBytes-ceilingBytes) > minSlackBytes/4 { // each change stops the world
		k.ceilingBytes = ceilingBytes
		debug.SetMemoryLimit(ceilingBytes)
	}
}

func (k *heapKeeper) wantsTidying(heap heapSizes) bool {
	data, worthwhile := k.keys.UsedBytes(), max(heap.live/20, 2<<20)
	calm := heap.allocated-k.lastAllocated < calmBytes && heap.allocated-k.allocatedBefore > worthwhile
	k.lastAllocated, k.peakDataBytes = heap.allocated, max(k.peakDataBytes, data)
	excess := heap.live-data > max(data/4, minExcessBytes) && time.Now().After(k.recheckAt)
	return (calm || excess || k.peakDataBytes-data > 2*worthwhile) && time.Now().After(k.notBefore)
}

func (k *heapKeeper) tidy() {
	began := time.Now()
	k.peakDataBytes = k.keys.UsedBytes()
	releaseMemory()
	heap := readHeap()
	if k.stubbornBytes = min(k.stubbornBytes, heap.holes); heap.holes-k.stubbornBytes > max(heap.live/4, minGrowthBytes) {
		k.keys.Compact()
		releaseMemory()
		heap = readHeap()
		k.stubbornBytes = heap.holes
	}
	k.allocatedBefore, k.notBefore = heap.allocated, time.Now().Add(tidyingShare*time.Since(began))
	k.recheckAt = k.notBefore.Add(recheckInterval)
}
