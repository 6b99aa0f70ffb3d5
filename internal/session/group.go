package session

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/pubsub"
)

// A Group is the one that a store is a node of. Package group documents each method. Status
// and Relay may be called with shards locked; the others wait, and may not.
type Group interface {
	Status() GroupStatus
	Relay(m pubsub.Message, after keyspace.Mark)
	AwaitLeader(ctx context.Context)
	AwaitCopies(ctx context.Context, wanted int64) (copies int64, here bool)
	HandOver(ctx context.Context, addr string) error
	Remove(ctx context.Context, addr string) error
	Digest(ctx context.Context) (index uint64, digests []MemberDigest, err error)
}

// ErrUnknownOutcome is a Group's error for what may yet take effect. It is no reply: the
// connection closes.
var ErrUnknownOutcome = errors.New("the outcome is unknown")

// A Role is a node's part in its group.
type Role string

// The roles.
const (
	Leader   Role = "leader"
	Follower Role = "follower"
	Learner  Role = "learner" // it is catching up, and has no vote yet
	Joining  Role = "joining" // it is not yet a member, as far as it knows
	Removed  Role = "removed"
)

// Roles lists them all.
var Roles = []Role{Leader, Follower, Learner, Joining, Removed}

// GroupStatus is a group as one node sees it.
type GroupStatus struct {
	ID, Self uint64 // the group's is 0 until there is one
	Addr     string
	Role     Role
	// Readable is false while the node is catching up after a start or a reload.
	Readable bool
	// Leader is the last one known, if any was. HasLeader says that it serves, and is in reach.
	Leader    GroupMember
	HasLeader bool
	Members   []GroupMember

	Term, Commit, Applied uint64
	// Elections counts those in which this node stood.
	Elections, LeaderChanges, RefusedPeers int64
	CommitTimes                            CommitTimes
}

// A GroupMember is one node of a group.
type GroupMember struct {
	ID           uint64
	Addr         string
	SentinelPort int64
	Format       int
	Learner      bool
	// Up says that it is in reach, Writable that its log takes entries, and Current that it
	// has applied nearly all that it has.
	Up, Writable, Current bool
	// Known says that the rest is, as on a leader: its last entry, and how much it lacks of
	// what is committed.
	Known             bool
	Match, LagEntries uint64
	LagBytes          int64
}

// RoleOf returns a member's role.
func (s *GroupStatus) RoleOf(m GroupMember) Role {
	switch {
	case s.HasLeader && m.ID == s.Leader.ID:
		return Leader
	case m.Learner:
		return Learner
	}
	return Follower
}

// Followers returns the members but the last known leader.
func (s *GroupStatus) Followers() []GroupMember {
	return slices.DeleteFunc(slices.Clone(s.Members), func(m GroupMember) bool { return m.ID == s.Leader.ID })
}

// Voters returns how many members vote, and how many of those are in reach.
func (s *GroupStatus) Voters() (all, up int) {
	for _, m := range s.Members {
		if !m.Learner {
			if all++; m.Up {
				up++
			}
		}
	}
	return all, up
}

// A MemberDigest is a member's digest of its data, or why there is none.
type MemberDigest struct {
	Addr, Digest string
	Err          error
}

// CommitTimes is a histogram of how long entries took from proposal to commit.
type CommitTimes struct {
	// Counts[i] took up to CommitTimeLimit(i). The last has no limit.
	Counts [17]int64
	Total  time.Duration
}

// CommitTimeLimit returns the upper bound of one of the buckets of CommitTimes.
func CommitTimeLimit(bucket int) time.Duration { return 125 * time.Microsecond << bucket }

// Observe counts one entry.
func (t *CommitTimes) Observe(took time.Duration) {
	bucket := 0
	for bucket < len(t.Counts)-1 && took > CommitTimeLimit(bucket) {
		bucket++
	}
	t.Counts[bucket]++
	t.Total += took
}

// nobody is the origin of messages that rest on no data.
var nobody = new(keyspace.Tx)

// Announce publishes a message that comes from no client of this store.
func (e *Engine) Announce(kind pubsub.Kind, channel, payload []byte) {
	e.Broker.Publish(pubsub.Message{Kind: kind, Channel: channel, Payload: payload, Origin: nobody})
}
