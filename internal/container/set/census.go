package set

// A shape has to earn its run: most UUIDs end in a digit too, each after a prefix
// of its own. A census watches the numbered members that go to the table. When one
// shape keeps coming it gets a run, and a sweep moves its earlier members over.

const (
	maxRuns = 63
	// firstPrice is how many members earn the first runs. The price doubles with
	// every runsPerPrice, so that small groups leave room for a big one to come.
	firstPrice   = 16
	runsPerPrice = 6

	// firstSweepCount entries of the table are swept at once, and then sweepCount
	// with every addition, so that no write waits for a walk of a big table.
	firstSweepCount = 1024
	sweepCount      = 32
)

// A census counts the commonest shape in each of a few slots, by majority vote.
type census [64]tally

type tally struct{ mark, count uint16 }

func (c *census) tallyFor(m *numbered) (t *tally, mark uint16) {
	hash := hashShape(m.prefix, m.pad)
	return &c[hash%uint32(len(c))], uint16(hash >> 16)
}

// forget takes back the vote of a member that has left.
func (c *census) forget(m *numbered) {
	if t, mark := c.tallyFor(m); t.mark == mark && t.count > 0 {
		t.count--
	}
}

// earns counts a member that went to the table, and reports whether its shape now
// deserves a run.
func (l *large) earns(m *numbered) bool {
	if len(l.runs) == maxRuns {
		return false
	}
	if l.census == nil {
		l.census = new(census)
	}
	switch t, mark := l.census.tallyFor(m); {
	case t.count == 0:
		*t = tally{mark, 1}
	case t.mark != mark:
		// Only about every other vote against counts, or two shapes that share a
		// slot and take turns would cancel out for ever.
		t.count -= uint16(m.number * 0x9e3779b97f4a7c15 >> 63)
	default:
		if t.count++; t.count >= firstPrice<<(len(l.runs)/runsPerPrice) {
			*t = tally{}
			return true
		}
	}
	return false
}

func (l *large) startSweep() { l.sweeping, l.sweepCursor = true, 0 }

// sweep moves the members that now have a run out of about count entries of the table.
func (l *large) sweep(count int) {
	var moved [][]byte
	var spell speller
	l.sweepCursor = l.others.Scan(l.sweepCursor, count, func(key, _ []byte) {
		if r, n := l.runFor(spell.member(key)); r != nil {
			r.numbers.Add(n)
			moved = append(moved, key)
		}
	})
	for _, key := range moved {
		l.others.Delete(key)
	}
	if l.sweeping = l.sweepCursor != 0; l.others.Len() == 0 {
		l.census = nil
	}
}
