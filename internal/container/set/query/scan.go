package query

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/container/set"
)

// maxPageProbes bounds the lookups that one page makes in an expression of many operands.
const maxPageProbes = 100_000

// Scan is set.Set.Scan over the expression's result. It looks at about count members of
// the sets that cover the result, and visits those that belong, which may be none.
func (e Expr) Scan(sets []set.Set, cursor uint64, count int64, visit func(member []byte)) uint64 {
	p := e.Plan(sets)
	var cover []int
	for _, q := range p.appendCover(nil) {
		cover = append(cover, q.key)
	}
	slices.Sort(cover)
	return set.ScanCover(sets, slices.Compact(cover), cursor, min(count, maxPageProbes/p.sets), func(member []byte) {
		if p.Has(member) {
			visit(member)
		}
	})
}
