package console

import (
	"fmt"

	"github.com/sheafdb/sheaf/internal/session"
)

func (out *exposition) group(group session.Group) {
	if group == nil {
		return
	}
	g := group.Status()
	for _, role := range session.Roles {
		out.gauge("group_role", "1 for this node's role in its group.", flag(role == g.Role), "role", string(role))
	}
	voters, votersUp := g.Voters()
	out.gauge("group_has_leader", "1 while this node knows a leader that serves.", flag(g.HasLeader))
	out.gauge("group_term", "The term that this node is in.", int64(g.Term))
	out.gauge("group_voters", "Members that vote.", int64(voters))
	out.gauge("group_voters_up", "Those of them that this node reaches, itself included.", int64(votersUp))
	out.gauge("group_commit_index", "The last entry that this node knows to be committed.", int64(g.Commit))
	out.gauge("group_applied_index", "The last entry that this node has applied.", int64(g.Applied))
	out.counter("group_elections", "Elections in which this node stood.", g.Elections)
	out.counter("group_leader_changes", "Leaders that this node has seen begin to serve.", g.LeaderChanges)
	out.counter("group_refused_peers", "Callers with a wrong secret, another group's id or a malformed frame.", g.RefusedPeers)
	if g.Role == session.Leader {
		for _, m := range g.Followers() {
			out.gauge("group_lag_entries", "Committed entries that a follower lacks.", int64(m.LagEntries), "member", m.Addr)
		}
		for _, m := range g.Followers() {
			out.gauge("group_lag_bytes", "Their size, as far as the leader still has them.", m.LagBytes, "member", m.Addr)
		}
	}
	out.commitTimes(&g.CommitTimes)
}

func (out *exposition) commitTimes(times *session.CommitTimes) {
	const family = "sheaf_group_commit_duration_seconds"
	out.describe("histogram", family, "How long this node's entries took to reach a majority's disks.")
	var entries int64
	for i, count := range times.Counts {
		if entries += count; i < len(times.Counts)-1 {
			out.series(family+"_bucket", entries, "le", fmt.Sprint(session.CommitTimeLimit(i).Seconds()))
		}
	}
	out.series(family+"_bucket", entries, "le", "+Inf")
	out.series(family+"_sum", times.Total.Seconds())
	out.series(family+"_count", entries)
}
