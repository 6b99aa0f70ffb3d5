package list

import "github.com/sheafdb/sheaf/internal/sys/pace"

// HasTries reports whether a ready element has been delivered before.
func (l List) HasTries() (found bool) {
	look := func(b block) {
		if b.count() > 0 && b.stride() == counted {
			b.each(func(_ []byte, tries uint32) bool {
				found = found || tries > 0
				return !found
			})
		}
	}
	g := l.large()
	if g == nil {
		look(l.packed())
		return found
	}
	look(g.ends[Left].block)
	look(g.ends[Right].block)
	var pacer pace.Pacer
	for c := g.middle.First(); c.Valid() && !found; c.Next() {
		c.Leaf().read(look)
		pacer.Step(16)
	}
	return found
}
