package cluster

import (
	"cmp"
	"slices"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/slot"
)

// MaxGroups bounds a cluster, those that are being removed included.
const MaxGroups = 1000

// A chart is a cluster as one group knows it, or some part of that. No slice in it is ever changed.
type chart struct {
	Cluster uint64 `json:"cluster"`
	// Epoch counts plans. A plan is Goal and the ids in Rolls.
	Epoch  uint64 `json:"epoch,omitempty"`
	Goal   runs   `json:"goal,omitempty"`
	Rolls  []roll `json:"groups,omitempty"`
	Claims runs   `json:"claims,omitempty"`
}

// A roll lists a group's members. The group's id outlasts a recovery, which gives Raft a new one.
type roll struct {
	Group    uint64   `json:"id"`
	Revision int64    `json:"revision"`
	Members  []member `json:"members"`
}

type member struct {
	ID   uint64 `json:"id"`
	Addr string `json:"addr"`
}

func (r roll) addrs() (addrs []string) {
	for _, m := range r.Members {
		addrs = append(addrs, m.Addr)
	}
	return addrs
}

// A holder is a group that has a slot, or should. A claim's version is above that of the one before it.
type holder struct {
	Group   uint64 `json:"group"`
	Version uint64 `json:"version,omitempty"`
}

type run struct {
	slot.Range
	holder
}

// runs are in order, and do not overlap.
type runs []run

// holders is runs spread out. The zero holder is nobody.
type holders [slot.Count]holder

func (rs runs) spread() *holders {
	all := new(holders)
	all.raise(rs)
	return all
}

// raise lays runs over what is older.
func (all *holders) raise(rs runs) {
	for _, r := range rs {
		for s := r.First; s <= r.Last; s++ {
			if r.Version > all[s].Version || all[s].Group == 0 {
				all[s] = r.holder
			}
		}
	}
}

func (all *holders) runs() (rs runs) {
	for i, h := range all {
		s, last := slot.Slot(i), len(rs)-1
		if last >= 0 && rs[last].holder == h && rs[last].Last+1 == s {
			rs[last].Last = s
		} else if h.Group != 0 {
			rs = append(rs, run{slot.Range{First: s, Last: s}, h})
		}
	}
	return rs
}

// heldBy returns one group's runs.
func (rs runs) heldBy(group uint64) (own runs) {
	for _, r := range rs {
		if r.Group == group {
			own = append(own, r)
		}
	}
	return own
}

func (rs runs) slots() *slot.Set {
	ranges := make([]slot.Range, len(rs))
	for i, r := range rs {
		ranges[i] = r.Range
	}
	return slot.SetOf(ranges...)
}

// at returns the group that has a slot, or 0.
func (rs runs) at(s slot.Slot) uint64 {
	if i, _ := slices.BinarySearchFunc(rs, s, func(r run, s slot.Slot) int { return cmp.Compare(r.Last, s) }); i < len(rs) && rs[i].First <= s {
		return rs[i].Group
	}
	return 0
}

func (rs runs) lastVersion() (version uint64) {
	for _, r := range rs {
		version = max(version, r.Version)
	}
	return version
}

func (rs runs) sound() bool {
	for i, r := range rs {
		if !r.Sound() || r.Group == 0 || i > 0 && r.First <= rs[i-1].Last {
			return false
		}
	}
	return true
}

// sound reports whether a chart that has come from elsewhere can be merged, and shown to clients.
func (c *chart) sound() bool {
	return c != nil && c.Goal.sound() && c.Claims.sound() && len(c.Rolls) <= MaxGroups && !slices.ContainsFunc(c.Rolls, func(r roll) bool {
		return r.Group == 0 || len(r.Members) == 0 || !soundAddrs(r.addrs()...)
	})
}

func soundAddrs(addrs ...string) bool {
	return !slices.ContainsFunc(addrs, func(addr string) bool {
		spelt, err := config.ParseAddress(addr)
		return err != nil || spelt != addr
	})
}

// roll finds a group's.
func (c *chart) roll(group uint64) (r roll, listed bool) {
	if i := slices.IndexFunc(c.Rolls, func(r roll) bool { return r.Group == group }); i >= 0 {
		return c.Rolls[i], true
	}
	return r, false
}

// merge takes the later of each part from other charts of the same cluster.
func (c *chart) merge(others ...*chart) {
	claims, latest := c.Claims.spread(), map[uint64]roll{}
	for _, other := range append([]*chart{new(*c)}, others...) {
		if other.Cluster != c.Cluster {
			continue
		}
		if claims.raise(other.Claims); other.Epoch > c.Epoch {
			c.Epoch, c.Goal, c.Rolls = other.Epoch, other.Goal, other.Rolls
		}
		for _, r := range other.Rolls {
			if known, ok := latest[r.Group]; !ok || r.Revision > known.Revision {
				latest[r.Group] = r
			}
		}
	}
	c.Claims, c.Rolls = claims.runs(), slices.Clone(c.Rolls)
	for i, r := range c.Rolls {
		c.Rolls[i] = latest[r.Group]
	}
}

// partBy returns the claims and the roll that a group is the author of.
func (c *chart) partBy(group uint64) *chart {
	part := &chart{Cluster: c.Cluster, Claims: c.Claims.heldBy(group)}
	if r, listed := c.roll(group); listed {
		part.Rolls = []roll{r}
	}
	return part
}

// staying returns the groups that the plan gives slots to.
func (c *chart) staying() (groups []uint64) {
	for _, r := range c.Rolls {
		if slices.ContainsFunc(c.Goal, func(wanted run) bool { return wanted.Group == r.Group }) {
			groups = append(groups, r.Group)
		}
	}
	return groups
}

// share makes a new plan, which divides the slots evenly among some groups and moves the fewest.
func (c *chart) share(groups []uint64) {
	goal, held := c.Claims.spread(), map[uint64]int{}
	for _, h := range goal {
		held[h.Group]++
	}
	groups = slices.Clone(groups)
	slices.SortStableFunc(groups, func(a, b uint64) int { return cmp.Compare(held[b], held[a]) })
	room := map[uint64]int{}
	for i, group := range groups {
		room[group] = (slot.Count + len(groups) - 1 - i) / len(groups)
	}
	var spare []int
	for s, h := range goal {
		if goal[s].Version = 0; room[h.Group] > 0 {
			room[h.Group]--
		} else {
			spare = append(spare, s)
		}
	}
	for _, group := range groups {
		for _, s := range spare[:room[group]] {
			goal[s].Group = group
		}
		spare = spare[room[group]:]
	}
	c.Epoch, c.Goal = c.Epoch+1, goal.runs()
}
