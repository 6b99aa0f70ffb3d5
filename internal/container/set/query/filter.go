package query

import "github.com/sheafdb/sheaf/internal/container/set"

// Filter yields what Both or Except makes of sets, by probing the others for each member
// of one, and returns how many. It builds nothing, so for a few small sets it is much
// quicker than a Plan.
func Filter(operator Operator, sets []set.Set, yield func(member []byte)) (count int64) {
	driver := 0
	for i := 1; i < len(sets) && operator == Both; i++ {
		if sets[i].Len() < sets[driver].Len() {
			driver = i
		}
	}
	sets[driver].All(func(member []byte) bool {
		for i := range sets {
			if i != driver && sets[i].Contains(member) != (operator == Both) {
				return true
			}
		}
		yield(member)
		count++
		return true
	})
	return count
}
