package session

import (
	"context"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/slot"
)

// A Cluster is the one that a store's group is part of, or may become part of. Package cluster
// documents each method. Status and Redirect may be called with shards locked; the others wait.
type Cluster interface {
	Status() ClusterStatus
	Redirect(s slot.Slot) resp.Error
	Create(ctx context.Context) error
	Add(ctx context.Context, addrs []string) error
	Remove(ctx context.Context, addr string) error
}

// ClusterStatus is a cluster as one node sees it.
type ClusterStatus struct {
	// ID is 0 until the node's group has been put in a cluster. Epoch counts the plans.
	ID, Epoch uint64
	// Self is this node's group, Node its own id, and Keeper the group that keeps the plan.
	Self, Node, Keeper uint64
	// Settled says that every group is in reach, has the slots that it should and no others' keys.
	Settled bool
	// Groups includes the node's own, even if the cluster does not.
	Groups []ClusterGroup
}

// A ClusterGroup is one group of a cluster.
type ClusterGroup struct {
	ID uint64
	// Listed says that it is in the cluster. One that is, but wants no slots, is being removed.
	Listed            bool
	Slots             []slot.Range
	SlotCount, Wanted int
	// Version grows whenever it gains slots.
	Version uint64
	// Members starts with the last known leader. Up says that this one leads, and is in reach.
	Members []ClusterMember
	Up      bool
	ClusterWork
}

// ClusterWork is what a group's leader last said of its keys and its moves.
type ClusterWork struct {
	// HiddenKeys are on their way in or out.
	Keys       int64 `json:"keys"`
	HiddenKeys int64 `json:"hidden_keys"`
	// Move is the one that it is giving slots by, if any. Problem is why the last one failed.
	Move    *ClusterMove `json:"move,omitempty"`
	Problem string       `json:"problem,omitempty"`
}

// A ClusterMember is one node of a group.
type ClusterMember struct {
	ID   uint64 `json:"id"`
	Addr string `json:"addr"`
	// Up says that its leader reaches it, and Current that it has data to show.
	Up      bool `json:"up,omitempty"`
	Current bool `json:"current,omitempty"`
	// Offset is the last entry that it has.
	Offset uint64 `json:"offset,omitempty"`
}

// A ClusterMove is some slots on their way to another group.
type ClusterMove struct {
	To        uint64 `json:"to"`
	Step      string `json:"step"`
	Slots     int    `json:"slots"`
	Keys      int64  `json:"keys"`
	SentKeys  int64  `json:"sent_keys"`
	SentBytes int64  `json:"sent_bytes"`
}

// Own returns the node's own group.
func (s *ClusterStatus) Own() *ClusterGroup { return s.Group(s.Self) }

// Group finds a group by its id, or returns nil.
func (s *ClusterStatus) Group(id uint64) *ClusterGroup {
	for i := range s.Groups {
		if s.Groups[i].ID == id {
			return &s.Groups[i]
		}
	}
	return nil
}
