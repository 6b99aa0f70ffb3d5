package command

import (
	"fmt"
	"slices"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

// sentinelCommands are what clients ask a Sentinel. Every node of a group answers them.
func sentinelCommands() Family {
	const asks = NoScript | AllowBusy
	return Family{Group: "sentinel", Categories: category.Connection, Rows: []Command{
		{Name: "sentinel|get-master-addr-by-name", Arity: 3, Flags: asks, Manage: inGroup(sentinelAddress), Syntax: "name", Summary: "Returns the host and port of the group's leader."},
		{Name: "sentinel|master", Arity: 3, Flags: asks, Manage: aboutGroup(writeMaster), Syntax: "name", Summary: "Describes the leader."},
		{Name: "sentinel|masters", Arity: 2, Flags: asks, Manage: inGroup(sentinelMasters), Summary: "Describes the leader, in a list of one."},
		{Name: "sentinel|replicas", Arity: 3, Flags: asks, Manage: aboutGroup(writeReplicas), Syntax: "name", Summary: "Describes the followers."},
		{Name: "sentinel|slaves", Arity: 3, Flags: asks, Manage: aboutGroup(writeReplicas), Syntax: "name", Summary: "Is SENTINEL REPLICAS."},
		{Name: "sentinel|sentinels", Arity: 3, Flags: asks, Manage: aboutGroup(writeSentinels), Syntax: "name", Summary: "Describes the other members, as Sentinels."},
		{Name: "sentinel|ckquorum", Arity: 3, Flags: asks, Manage: aboutGroup(checkQuorum), Syntax: "name", Summary: "Says whether a majority is in reach."},
		{Name: "sentinel|myid", Arity: 2, Flags: asks, Manage: inGroup(sentinelID), Summary: "Returns this node's id."},
	}}
}

// settledStatus does not name a leader that is just being replaced.
func settledStatus(s *Session) *session.GroupStatus {
	g := s.Engine.Group.Status()
	if !g.HasLeader && !s.Nested() {
		s.Attend(s.Engine.Group.AwaitLeader)
		g = s.Engine.Group.Status()
	}
	return &g
}

func namesGroup(s *Session, name []byte) bool {
	return string(name) == s.Engine.Settings().Get().GroupName
}

func aboutGroup(write func(s *Session, g *session.GroupStatus) error) manager {
	return inGroup(func(s *Session, args [][]byte) error {
		if !namesGroup(s, args[2]) {
			return resp.Error("ERR No such master with that name")
		}
		return write(s, settledStatus(s))
	})
}

// lastLeader is whom Sentinel would name: the last leader, even while it is down. Until there has
// been one it is this node, since clients try again after a refusal but not after an unknown name.
func lastLeader(g *session.GroupStatus) session.GroupMember {
	if g.Leader.Addr == "" {
		return session.GroupMember{ID: g.Self, Addr: g.Addr}
	}
	return g.Leader
}

func sentinelAddress(s *Session, args [][]byte) error {
	if !namesGroup(s, args[2]) {
		s.Out.NullArray()
		return nil
	}
	g := settledStatus(s)
	// The others may have a new leader. Clients believe any address, and ask the next node only after an error.
	if voters, up := g.Voters(); !g.HasLeader && voters > 0 && up <= voters/2 || g.Role == session.Removed {
		return resp.Error("MASTERDOWN This node is out of touch with its group; ask another")
	}
	host, port := hostAndPort(lastLeader(g).Addr)
	s.Out.Strings(host, fmt.Sprint(port))
	return nil
}

// writeInstance describes one node. As from Sentinel, every value is a string.
func writeInstance(w *resp.Writer, name string, m session.GroupMember, port int64, flags string, more ...any) {
	host, _ := hostAndPort(m.Addr)
	fields := slices.Concat([]any{"name", name, "ip", host, "port", port, "runid", runID(m.ID), "flags", flags}, more)
	for i, field := range fields {
		fields[i] = fmt.Sprint(field)
	}
	writeFields(w, fields...)
}

func flagsOf(kind string, up bool) string {
	if up {
		return kind
	}
	return "s_down," + kind + ",disconnected"
}

func writeMaster(s *Session, g *session.GroupStatus) error {
	m, settings := lastLeader(g), s.Engine.Settings().Get()
	_, port := hostAndPort(m.Addr)
	voters, _ := g.Voters()
	others := max(len(g.Members)-1, 0)
	writeInstance(&s.Out, settings.GroupName, m, port, flagsOf("master", g.HasLeader), "down-after-milliseconds", settings.ElectionTimeoutMS,
		"role-reported", "master", "config-epoch", g.Term, "num-slaves", others, "num-other-sentinels", others, "quorum", voters/2+1)
	return nil
}

func sentinelMasters(s *Session, _ [][]byte) error {
	g := settledStatus(s)
	s.Out.Array(1)
	return writeMaster(s, g)
}

func writeReplicas(s *Session, g *session.GroupStatus) error {
	leaderHost, leaderPort := hostAndPort(lastLeader(g).Addr)
	s.Out.Array(int64(len(g.Followers())))
	for _, m := range g.Followers() {
		_, port := hostAndPort(m.Addr)
		link := "ok"
		if !g.HasLeader {
			link = "err"
		}
		writeInstance(&s.Out, m.Addr, m, port, flagsOf("slave", m.Up && m.Current && !m.Learner), "role-reported", "slave",
			"master-link-status", link, "master-host", leaderHost, "master-port", leaderPort)
	}
	return nil
}

func writeSentinels(s *Session, g *session.GroupStatus) error {
	others := slices.DeleteFunc(g.Members, func(m session.GroupMember) bool { return m.ID == g.Self })
	s.Out.Array(int64(len(others)))
	for _, m := range others {
		_, port := hostAndPort(m.Addr)
		if m.SentinelPort != 0 {
			port = m.SentinelPort
		}
		writeInstance(&s.Out, runID(m.ID), m, port, flagsOf("sentinel", m.Up))
	}
	return nil
}

func checkQuorum(s *Session, g *session.GroupStatus) error {
	voters, up := g.Voters()
	if up <= voters/2 {
		return resp.Errorf("NOQUORUM %d usable Sentinels. Not enough available Sentinels to reach the majority and authorize a failover", up)
	}
	s.Out.Status(fmt.Sprintf("OK %d usable Sentinels. Quorum and failover authorization can be reached", up))
	return nil
}

func sentinelID(s *Session, _ [][]byte) error {
	s.Out.String(runID(s.Engine.Group.Status().Self))
	return nil
}
