package keyspace

import (
	"container/heap"
	"slices"
)

// A crossKeyHeap holds a table's values that will change another key when they fall
// due, such as lists with a lease on its last try, soonest first.
type crossKeyHeap []*box

func (h crossKeyHeap) Len() int           { return len(h) }
func (h crossKeyHeap) Less(i, j int) bool { return h[i].crossKeyDue < h[j].crossKeyDue }

func (h crossKeyHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = int32(i), int32(j)
}

func (h *crossKeyHeap) Push(b any) {
	b.(*box).heapIndex = int32(len(*h))
	*h = append(*h, b.(*box))
}

func (h *crossKeyHeap) Pop() any {
	last := len(*h) - 1
	b := (*h)[last]
	if *h = slices.Delete(*h, last, last+1); last < cap(*h)/8 {
		*h = slices.Clone(*h)
	}
	return b
}

// set says when b changes another key; 0 is never, and takes it out.
func (h *crossKeyHeap) set(b *box, at int64) {
	if b.crossKeyDue != 0 {
		heap.Remove(h, int(b.heapIndex))
	}
	if b.crossKeyDue = at; at != 0 {
		heap.Push(h, b)
	}
}
