package keyspace_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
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

// A replica fills its keyspace in this way.
func TestALargerValueFromAWalkPinsNoOtherKeysCopies(t *testing.T) {
	const count = 40_000
	from, to := newFixture(t), newFixture(t)
	from.fill(count, 200)
	from.locked(func() {
		for i := range count / 50 {
			set(from.tx, fmt.Sprint("larger", i), strings.Repeat("x", 2200), 0)
		}
	})
	var walk *keyspace.Walk
	from.locked(func() { walk = from.tx.Global().Walk() })
	before := heapNow().HeapAlloc
	for item := range walk.Items(from.runner) {
		to.locked(func() { to.tx.Changed(to.tx.Replace(item.Name, item.Kind, item.Value), "restore") })
	}
	walk.Close(from.runner)
	if taken, counted := int64(heapNow().HeapAlloc-before), to.ks.UsedBytes(); taken > counted*5/4 {
		t.Errorf("keys that count as %d bytes take %d", counted, taken)
	}
	from.check()
	to.check()
}

// A key is written at every size near a bound, both anew and over its last value.
func TestKeysAtTheBoundsOfABlock(t *testing.T) {
	for _, full := range []bool{false, true} {
		for _, nameBytes := range []int{0, 1, 255, 256} {
			f, name := newFixture(t), strings.Repeat("n", nameBytes)
			f.locked(func() {
				set(f.tx, name, "", 0)
				if remove(f.tx, name); full {
					f.tx.FillArenas()
				}
			})
			for _, blockBytes := range []int{0, 256, 512, 2048, 512, 0} {
				for sizeBytes := max(blockBytes-nameBytes-7, 0); sizeBytes < max(blockBytes-nameBytes, 4); sizeBytes++ {
					content := strings.Repeat(string(rune('a'+sizeBytes%26)), sizeBytes)
					for _, fresh := range []bool{false, true} {
						f.locked(func() {
							if fresh {
								remove(f.tx, name)
							}
							set(f.tx, name, content, 5000)
							set(f.tx, "another", strings.Repeat("?", 400), 0) // in the same draft
							remove(f.tx, "another")
						})
						f.locked(func() {
							if k := f.tx.Peek([]byte(name)); k == nil || string(str.Of(&k.Value).Bytes()) != content || k.Deadline() != 5000 {
								t.Fatalf("a name of %d bytes lost a value of %d (new: %v, full: %v)", nameBytes, sizeBytes, fresh, full)
							}
						})
						f.check()
					}
				}
			}
		}
	}
}
