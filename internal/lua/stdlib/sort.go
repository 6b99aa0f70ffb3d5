package stdlib

import "github.com/sheafdb/sheaf/internal/lua"

// A sorter is a median-of-three quicksort. The sort is not stable, and scripts see
// where it leaves equal items, so it picks and parks its pivots as Redis's does.
// It works on the table itself, which the comparison may change under it.
type sorter struct {
	s     *lua.State
	t     *lua.Table
	order lua.Value
}

func sortTable(s *lua.State) int {
	q := sorter{s: s, t: s.CheckTable(1)}
	if !s.Arg(2).IsNil() {
		q.order = s.CheckType(2, lua.TypeFunction)
	}
	q.sort(1, q.t.Len())
	return 0
}

func (q *sorter) less(a, b lua.Value) bool {
	if q.order.IsNil() {
		q.s.Poll()
		return q.s.Less(a, b)
	}
	return q.s.Call(q.order, a, b).Truthy()
}

func (q *sorter) swap(i, j int) {
	a, b := q.t.At(i), q.t.At(j)
	q.s.SetAt(q.t, i, b)
	q.s.SetAt(q.t, j, a)
}

// arrange puts two items in order, and reports whether it had to.
func (q *sorter) arrange(i, j int) bool {
	reversed := q.less(q.t.At(j), q.t.At(i))
	if reversed {
		q.swap(i, j)
	}
	return reversed
}

func (q *sorter) sort(low, high int) {
	for low < high {
		middle := (low + high) / 2
		q.arrange(low, high)
		if middle > low && !q.arrange(low, middle) {
			q.arrange(middle, high)
		}
		if high-low < 3 {
			return
		}
		// Recursing into the smaller side keeps the depth logarithmic.
		if pivot := q.partition(low, middle, high); pivot-low < high-pivot {
			q.sort(low, pivot-1)
			low = pivot + 1
		} else {
			q.sort(pivot+1, high)
			high = pivot - 1
		}
	}
}

// partition splits the items around the middle one and returns its final place.
// The first and last items stop the scans, unless the order contradicts itself.
func (q *sorter) partition(low, middle, high int) int {
	pivot := q.t.At(middle)
	q.swap(middle, high-1)
	for i, j := low, high-1; ; q.swap(i, j) {
		for i++; q.less(q.t.At(i), pivot); i++ {
			q.require(i <= high)
		}
		for j--; q.less(pivot, q.t.At(j)); j-- {
			q.require(j >= low)
		}
		if j < i {
			q.swap(high-1, i)
			return i
		}
	}
}

func (q *sorter) require(inRange bool) {
	if !inRange {
		q.s.Errorf("invalid order function for sorting")
	}
}
