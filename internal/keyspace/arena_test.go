package keyspace_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
)

func heapNow() (stats runtime.MemStats) {
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats
}

func (f fixture) fill(count, sizeBytes int) {
	f.locked(func() {
		for i := range count {
			set(f.tx, fmt.Sprint(i), strings.Repeat("x", sizeBytes), 0)
		}
	})
}

func (f fixture) removeNineInTen(count int) {
	f.locked(func() {
		for i := range count {
			if i%10 != 0 {
				remove(f.tx, fmt.Sprint(i))
			}
		}
	})
}

func TestSmallKeysAreNoObjectsAndGiveBackTheirPages(t *testing.T) {
	const count, sizeBytes = 100_000, 100
	f := newFixture(t)
	empty := heapNow()
	f.fill(count, sizeBytes)
	full := heapNow()
	if objects := int64(full.HeapObjects - empty.HeapObjects); objects > count/10 {
		t.Errorf("%d keys are %d objects", count, objects)
	}
	f.removeNineInTen(count)
	if freed := int64(full.HeapAlloc - heapNow().HeapAlloc); freed < count*sizeBytes*8/10 {
		t.Errorf("%d of %d bytes were freed", freed, full.HeapAlloc)
	}
	f.check()
}

func TestCompactFreesThePagesThatLargerSurvivorsPin(t *testing.T) {
	const count, sizeBytes = 8000, 2200
	f := newFixture(t)
	f.fill(count, sizeBytes)
	f.removeNineInTen(count)
	before := heapNow().HeapInuse
	f.ks.Compact()
	if freed := int64(before - heapNow().HeapInuse); freed < count*sizeBytes/3 {
		t.Errorf("%d of %d bytes were freed", freed, before)
	}
	f.check()
}

func TestAKeyThatComesAndGoesAllocatesNothing(t *testing.T) {
	f, name, content := newFixture(t), []byte("key"), make([]byte, 100)
	allocations := testing.AllocsPerRun(100, func() {
		f.locked(func() {
			k, _ := f.tx.Create(name, value.String)
			str.Of(&k.Value).Set(content)
			f.tx.Changed(k, "set")
			f.tx.Remove(k, "del")
		})
	})
	if allocations != 0 {
		t.Errorf("it allocates %v times", allocations)
	}
}

// Names and values cross every size at which a key changes its class or its form.
func TestBorrowedBytesLastThroughTheirCommand(t *testing.T) {
	f, r, model := newFixture(t), rand.New(rand.NewPCG(7, 7)), map[string]string{}
	for command := range 400 {
		f.locked(func() {
			var borrowed [][]byte
			var want []string
			for _, i := range r.Perm(120)[:40] {
				name := fmt.Sprintf("{t}%0*d", []int{3, 252, 253}[i%3], i)
				if k := f.tx.Peek([]byte(name)); k != nil {
					borrowed, want = append(borrowed, str.Of(&k.Value).Bytes()), append(want, model[name])
				} else if model[name] != "" {
					t.Fatalf("command %d: key %d is gone", command, i)
				}
				remove(f.tx, name)
				if model[name] = ""; r.IntN(3) > 0 {
					model[name] = strings.Repeat(string(rune('a'+r.IntN(26))), []int{1, 235, 490, 1770, 2020}[r.IntN(5)]+r.IntN(24))
					set(f.tx, name, model[name], 0)
				}
			}
			for i := range want {
				if string(borrowed[i]) != want[i] {
					t.Fatalf("command %d: read %q, want %q", command, borrowed[i], want[i])
				}
			}
		})
		f.check()
	}
}
