package set

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sheafdb/sheaf/internal/container/value"
)

// Layout says how the set is really held.
func (s Set) Layout() []value.Fact {
	l, p := s.form()
	var facts []value.Fact
	switch {
	case l != nil:
		facts = l.layout()
	case p.class() == intset:
		facts = []value.Fact{{Name: "representation", Value: "packed integers"}}
	case p.slotted():
		facts = []value.Fact{{Name: "representation", Value: "packed"}, {Name: "slot-bytes", Value: int64(p.pattern().Form.SlotBytes())}}
	default:
		facts = []value.Fact{{Name: "representation", Value: "packed"}}
	}
	if expiring := s.Expiring(); expiring > 0 {
		facts = append(facts, value.Fact{Name: "expiring-members", Value: expiring})
	}
	return facts
}

func (l *large) layout() []value.Fact {
	var parts []string
	if len(l.runs) > 0 {
		parts = append(parts, "runs")
	}
	if l.others.Len() > 0 {
		parts = append(parts, "table")
	}
	var leaves int64
	for i := range l.runs {
		leaves += l.runs[i].numbers.Leaves()
	}
	return []value.Fact{
		{Name: "representation", Value: strings.Join(parts, " and ")},
		{Name: "runs", Value: int64(len(l.runs))},
		{Name: "leaves", Value: leaves},
		{Name: "members-in-runs", Value: l.len() - l.others.Len()},
		{Name: "members-in-table", Value: l.others.Len()},
	}
}

// Check verifies the set's invariants.
func (s Set) Check() error {
	if err := s.deadlines().Check(s.Contains); err != nil {
		return err
	}
	l, p := s.form()
	if l != nil {
		return l.check()
	}
	count, seen := 0, make(map[string]bool)
	for member := range p.all {
		if _, _, found := p.find(member); !found || seen[string(member)] {
			return fmt.Errorf("set: packed member %q is repeated or out of order", member)
		}
		count, seen[string(member)] = count+1, true
	}
	if count != p.len() || len(p) > value.MaxPackedBytes || count == 0 && len(p) > 0 {
		return fmt.Errorf("set: %d packed bytes hold %d members and claim %d", len(p), count, p.len())
	}
	return nil
}

func (l *large) check() error {
	if l.len() == 0 {
		return errors.New("set: a large set is empty")
	}
	for i := range l.runs {
		r := &l.runs[i]
		if err := r.numbers.Check(); err != nil {
			return fmt.Errorf("set: run %q: %w", r.prefix, err)
		}
		if !r.suitsShape() || l.runOf(r.shape) != r || l.firstRunFrom(r.shape) != i {
			return fmt.Errorf("set: run %q is empty, repeated, misnamed or unlike its shape", r.prefix)
		}
	}
	var spell speller
	for key := range l.others.All {
		member := spell.member(key)
		if !l.tableContains(member) {
			return fmt.Errorf("set: %q is in the table under a wrong key", member)
		}
		if r, n := l.runFor(member); r != nil && (!l.sweeping || r.numbers.Contains(n)) {
			return fmt.Errorf("set: %q is in the table but belongs to a run", member)
		}
	}
	return l.others.Check()
}
