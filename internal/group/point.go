package group

import (
	"encoding/json"
	"fmt"

	"github.com/sheafdb/sheaf/internal/journal"
)

// A point is a place in the log, with what the entries up to it say apart from data.
type point struct {
	index, term uint64
	roster      *roster
	timeMS      int64 // the latest that any leader's clock had shown
}

// storedPoint is the Roster of a journal.Base, as JSON.
type storedPoint struct {
	roster
	TimeMS int64 `json:"time_ms"`
}

func (p point) base(identity []byte, snapshot uint64) journal.Base {
	return journal.Base{
		Identity: identity, Roster: encode(storedPoint{*p.roster, p.timeMS}), Snapshot: snapshot, Index: p.index, Term: p.term,
	}
}

func pointOf(base journal.Base) (point, error) {
	var stored storedPoint
	if err := json.Unmarshal(base.Roster, &stored); err != nil {
		return point{}, fmt.Errorf("the list of members makes no sense: %w", err)
	}
	return point{base.Index, base.Term, &stored.roster, stored.TimeMS}, nil
}

// beginning is where a group's log starts. It is past 0, so that whoever joins later gets a
// snapshot, which tells it of the founders.
func beginning(founders []member, timeMS int64) point {
	return point{index: 1, term: 1, roster: &roster{Members: founders}, timeMS: timeMS}
}
