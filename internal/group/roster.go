package group

import (
	"encoding/json"
	"math/rand/v2"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/group/peer"
)

// rememberedRemovals is how many former members can still be told that they are.
const rememberedRemovals = 64

// An identity is what a node keeps of itself. It is stored as JSON, as a roster is.
type identity struct {
	Node uint64 `json:"node"`
	// Group is 0 until the node has founded or joined one.
	Group uint64 `json:"group"`
	// Founders is the roster that the group began with, if this node was in it.
	Founders []member `json:"founders,omitempty"`
}

// A member is a node as its group knows it.
type member struct {
	ID           uint64 `json:"id"`
	Addr         string `json:"addr"`
	SentinelPort int64  `json:"sentinel_port,omitempty"`
	// Format is the newest version of the stored format that it reads.
	Format  int  `json:"format"`
	Learner bool `json:"learner,omitempty"`
}

func memberOf(h peer.Hello) member {
	return member{ID: h.Node, Addr: h.Addr, SentinelPort: h.SentinelPort, Format: h.Format}
}

// A roster is a group's members as of some entry. It never changes once it is shared.
type roster struct {
	Members []member `json:"members"`
	Removed []uint64 `json:"removed,omitempty"`
}

func encode(value any) []byte {
	data, _ := json.Marshal(value) // these types are made of numbers and strings
	return data
}

func (r *roster) find(match func(member) bool) (member, bool) {
	if i := slices.IndexFunc(r.Members, match); i >= 0 {
		return r.Members[i], true
	}
	return member{}, false
}

func (r *roster) byID(id uint64) (member, bool) {
	return r.find(func(m member) bool { return m.ID == id })
}

func (r *roster) byAddr(addr string) (member, bool) {
	return r.find(func(m member) bool { return m.Addr == addr })
}

// hasMajority reports whether most voters pass a test.
func (r *roster) hasMajority(test func(member) bool) bool {
	lead := 0
	for _, m := range r.Members {
		switch {
		case m.Learner:
		case test(m):
			lead++
		default:
			lead--
		}
	}
	return lead > 0
}

func (r *roster) confState() *pb.ConfState {
	state := new(pb.ConfState)
	for _, m := range r.Members {
		if m.Learner {
			state.Learners = append(state.Learners, m.ID)
		} else {
			state.Voters = append(state.Voters, m.ID)
		}
	}
	return state
}

// A change is the data of an entry that changes the roster: one member comes, goes or differs.
type change struct {
	member member
	remove bool
}

func (c change) String() string {
	switch {
	case c.remove:
		return "a member has been removed"
	case c.member.Learner:
		return "a member is catching up"
	}
	return "a member votes"
}

func (c change) confChange() *pb.ConfChange {
	kind := pb.ConfChangeAddNode
	if c.remove {
		kind = pb.ConfChangeRemoveNode
	} else if c.member.Learner {
		kind = pb.ConfChangeAddLearnerNode
	}
	return &pb.ConfChange{Type: kind.Enum(), NodeId: new(c.member.ID), Context: encode(c.member)}
}

func (r *roster) with(c change) *roster {
	next := &roster{slices.Clone(r.Members), r.Removed}
	i := slices.IndexFunc(next.Members, func(m member) bool { return m.ID == c.member.ID })
	switch {
	case c.remove && i >= 0:
		next.Members = slices.Delete(next.Members, i, i+1)
		next.Removed = append(slices.Clone(r.Removed[max(len(r.Removed)+1-rememberedRemovals, 0):]), c.member.ID)
	case c.remove:
	case i >= 0:
		next.Members[i] = c.member
	default:
		next.Members = append(next.Members, c.member)
	}
	return next
}

// sound reports whether a roster that came from a peer is one that a group could have.
func (r *roster) sound() bool {
	seen := map[uint64]bool{}
	for _, m := range r.Members {
		if !m.sound() || seen[m.ID] {
			return false
		}
		seen[m.ID] = true
	}
	return len(r.Members) <= config.MaxMembers && r.hasMajority(func(member) bool { return true })
}

func (m member) sound() bool {
	addr, err := config.ParseAddress(m.Addr)
	return err == nil && addr == m.Addr && m.ID != 0 && m.ID <= peer.MaxNumber
}

// randomID returns an id for a node or a group, which no other is ever likely to have.
func randomID() uint64 { return 1 + rand.Uint64N(peer.MaxNumber) } //nolint:gosec // it is no secret
