package command

import (
	"context"
	"fmt"
	"net"
	"strconv"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

// A node of a group describes itself as Redis would: the leader is a master and the others
// are its replicas. An offset is the index of an entry.

func hostAndPort(addr string) (host string, port int64) {
	host, digits, _ := net.SplitHostPort(addr)
	port, _ = strconv.ParseInt(digits, 10, 64)
	return host, port
}

// onSentinelPort reports whether the client came in by sentinel-port.
func onSentinelPort(s *Session) bool {
	wanted := s.Engine.Settings().Get().SentinelPort
	if wanted == 0 {
		return false
	}
	_, local := s.Addrs()
	_, port := hostAndPort(local)
	return port == wanted
}

// modeOf returns what HELLO and INFO call the mode.
func modeOf(s *Session) string {
	if onSentinelPort(s) {
		return "sentinel"
	}
	if s.Engine.Cluster != nil {
		return "cluster"
	}
	return "standalone"
}

// followsInGroup reports whether the server is a node of a group, and not its leader.
func followsInGroup(s *Session) bool {
	return s.Engine.Group != nil && s.Engine.Group.Status().Role != session.Leader
}

// connected returns a leader's followers that are in reach.
func connected(g *session.GroupStatus) (followers []session.GroupMember) {
	for _, m := range g.Followers() {
		if m.Up {
			followers = append(followers, m)
		}
	}
	return followers
}

func groupRole(s *Session) {
	g, w := s.Engine.Group.Status(), &s.Out
	switch {
	case onSentinelPort(s):
		w.Array(2)
		w.String("sentinel")
		w.Strings(s.Engine.Settings().Get().GroupName)
	case g.Role == session.Leader:
		w.Array(3)
		w.String("master")
		w.Int(int64(g.Commit))
		w.Array(int64(len(connected(&g))))
		for _, m := range connected(&g) {
			host, port := hostAndPort(m.Addr)
			w.Strings(host, fmt.Sprint(port), fmt.Sprint(m.Match))
		}
	default:
		host, port := hostAndPort(g.Leader.Addr)
		w.Array(5)
		w.String("slave")
		w.String(host)
		w.Int(port)
		w.String(linkOf(&g, "connected", "sync", "connect"))
		w.Int(int64(g.Applied))
	}
}

// linkOf picks the word for a follower's state.
func linkOf(g *session.GroupStatus, following, behind, leaderless string) string {
	switch {
	case !g.HasLeader:
		return leaderless
	case !g.Readable:
		return behind
	}
	return following
}

func groupReplicationInfo(s *Session, r *report) {
	g := s.Engine.Group.Status()
	if g.Role == session.Leader {
		r.add("role", "master")
		r.add("connected_slaves", len(connected(&g)))
		for i, m := range connected(&g) {
			host, port := hostAndPort(m.Addr)
			state := "online"
			if m.Learner || !m.Current {
				state = "send_bulk"
			}
			r.add(fmt.Sprint("slave", i), fmt.Sprintf("ip=%s,port=%d,state=%s,offset=%d,lag=0", host, port, state, m.Match))
		}
		if link, follows := s.Engine.Link(); follows { // it stays a master, for Sentinel's clients to find
			linkInfo(r, link)
		}
	} else {
		host, port := hostAndPort(g.Leader.Addr)
		r.add("role", "slave")
		r.add("master_host", host)
		r.add("master_port", port)
		r.add("master_link_status", linkOf(&g, "up", "down", "down"))
		r.add("master_sync_in_progress", g.HasLeader && !g.Readable)
		r.add("slave_repl_offset", g.Applied)
		r.add("slave_read_only", true)
		r.add("connected_slaves", 0)
	}
	r.add("master_replid", runID(g.ID))
	r.add("master_repl_offset", g.Commit)
	r.add("group_role", string(g.Role))
	r.add("group_term", g.Term)
	r.add("group_has_leader", g.HasLeader)
	r.add("group_members", len(g.Members))
}

// runID gives an id the length that Redis's have.
func runID(id uint64) string { return fmt.Sprintf("%040x", id) }

// awaitCopies is WAIT and WAITAOF in a group, where a member that has a write has synced it.
func awaitCopies(s *Session, wanted, timeoutMS int64) (copies int64, here bool, err error) {
	if followsInGroup(s) {
		return 0, false, resp.Errorf("ERR %s cannot be used with replica instances.", s.Command.Title())
	}
	if s.Nested() { // what the transaction has written is not yet anywhere
		return 0, false, nil
	}
	s.Attend(func(ctx context.Context) {
		ctx, cancel := withTimeoutMS(ctx, timeoutMS)
		defer cancel()
		copies, here = s.Engine.Group.AwaitCopies(ctx, wanted)
	})
	return copies, here, nil
}

func waitaofInGroup(s *Session, wanted, timeoutMS int64) error {
	copies, synced, err := awaitCopies(s, wanted, timeoutMS)
	if err == nil {
		s.Out.Array(2)
		s.Out.Flag(synced)
		s.Out.Int(copies)
	}
	return err
}

// roleOf returns what HELLO calls the role.
func roleOf(s *Session) string {
	if _, follows := s.Engine.Link(); followsInGroup(s) || follows && s.Engine.Group == nil {
		return "replica"
	}
	return "master"
}

// catchingUp reports whether the server is a node of a group that has no data to show yet.
func catchingUp(s *Session) bool { return s.Engine.Group != nil && !s.Engine.Group.Status().Readable }
