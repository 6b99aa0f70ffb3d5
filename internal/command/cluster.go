package command

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/slot"
)

// A cluster describes itself as Redis Cluster would: a group is a shard, its leader a master, and
// its other members are replicas. Peers use the clients' port, which is thus the bus's too.

func clusterCommands() Family {
	const lists = "Lists a master's replicas, as NODES does."
	return Family{Group: "cluster", Rows: []Command{
		{Name: "asking", Arity: 1, Flags: Fast, Categories: category.Connection, Manage: inCluster(asking), Summary: "Does nothing, since slots move whole and no client is sent ASK."},
		{Name: "readonly", Arity: 1, Flags: Fast, Categories: category.Connection, Manage: inCluster(readFromFollowers(true)), Summary: "Lets a follower in a cluster answer this client's reads, which may lag."},
		{Name: "readwrite", Arity: 1, Flags: Fast, Categories: category.Connection, Manage: inCluster(readFromFollowers(false)), Summary: "Undoes READONLY."},
		{Name: "cluster|info", Arity: 2, Manage: describing(clusterSummary), Summary: "Sums up the cluster's state."},
		{Name: "cluster|slots", Arity: 2, Manage: describing(clusterSlots), Summary: "Lists the ranges of slots, each with its nodes."},
		{Name: "cluster|shards", Arity: 2, Manage: describing(clusterShards), Summary: "Lists the groups, each with its slots and nodes."},
		{Name: "cluster|nodes", Arity: 2, Manage: describing(clusterNodes), Summary: "Lists the nodes, a line for each."},
		{Name: "cluster|replicas", Arity: 3, Flags: Admin, Manage: describing(clusterReplicas), Syntax: "node-id", Summary: lists},
		{Name: "cluster|slaves", Arity: 3, Flags: Admin, Manage: describing(clusterReplicas), Syntax: "node-id", Summary: lists},
		{Name: "cluster|myid", Arity: 2, Manage: describing(clusterOwnID), Summary: "Returns this node's id."},
		{Name: "cluster|myshardid", Arity: 2, Manage: describing(clusterOwnGroupID), Summary: "Returns the id of this node's group."},
		{Name: "cluster|keyslot", Arity: 3, Manage: inCluster(clusterKeySlot), Syntax: "key", Summary: "Returns a key's hash slot."},
		{Name: "cluster|countkeysinslot", Arity: 3, Flags: NoLock, Manage: inCluster(clusterCountKeys), Syntax: "slot", Summary: "Counts this node's keys in a slot."},
		{Name: "cluster|getkeysinslot", Arity: 4, Flags: NoLock, Manage: inCluster(clusterGetKeys), Syntax: "slot count", Summary: "Returns some of this node's keys in a slot."},
	}}
}

const errNoCluster = resp.Error("ERR This instance has cluster support disabled")

func inCluster(handle manager) manager {
	return func(s *Session, args [][]byte) error {
		if s.Engine.Cluster == nil {
			return errNoCluster
		}
		return handle(s, args)
	}
}

func describing(describe func(s *Session, c *session.ClusterStatus, args [][]byte) error) manager {
	return inCluster(func(s *Session, args [][]byte) error { return describe(s, new(s.Engine.Cluster.Status()), args) })
}

// notInCluster refuses a command that needs more than one database.
func notInCluster(c *Call, name string) error {
	if c.Tx.Settings().ClusterEnabled {
		return resp.Errorf("ERR %s is not allowed in cluster mode", name)
	}
	return nil
}

// nodeID gives an id the length that Redis's have. Tools show only the start.
func nodeID(id uint64) string { return hexID(id) + strings.Repeat("0", 24) }

func asking(s *Session, _ [][]byte) error { return s.ReplyOK(nil) }

func readFromFollowers(on bool) manager {
	return func(s *Session, _ [][]byte) error {
		s.SetFollowerReads(on)
		return s.ReplyOK(nil)
	}
}

func clusterOwnID(s *Session, c *session.ClusterStatus, _ [][]byte) error {
	s.Out.String(nodeID(c.Node))
	return nil
}

func clusterOwnGroupID(s *Session, c *session.ClusterStatus, _ [][]byte) error {
	s.Out.String(nodeID(c.Self))
	return nil
}

func clusterKeySlot(s *Session, args [][]byte) error { return s.ReplyInt(int64(slot.Of(args[2])), nil) }

func clusterInfo(s *Session, r *report) { r.add("cluster_enabled", s.Engine.Cluster != nil) }

func clusterSummary(s *Session, c *session.ClusterStatus, _ [][]byte) error {
	var assigned, failed, nodes, size int
	var version uint64
	for _, g := range c.Groups {
		assigned, nodes, size, version = assigned+g.SlotCount, nodes+len(g.Members), size+min(g.SlotCount, 1), max(version, g.Version)
		if !g.Up {
			failed += g.SlotCount
		}
	}
	state := "ok" // a group that is down takes only its own slots with it
	if assigned == failed {
		state = "fail"
	}
	s.Out.Verbatim("txt", fmt.Sprintf("cluster_state:%s\r\ncluster_slots_assigned:%d\r\ncluster_slots_ok:%d\r\ncluster_slots_pfail:0\r\ncluster_slots_fail:%d\r\n"+
		"cluster_known_nodes:%d\r\ncluster_size:%d\r\ncluster_current_epoch:%d\r\ncluster_my_epoch:%d\r\n",
		state, assigned, assigned-failed, failed, nodes, size, version, c.Own().Version))
	return nil
}

func clusterSlots(s *Session, c *session.ClusterStatus, _ [][]byte) error {
	type row struct {
		slot.Range
		members []session.ClusterMember
	}
	var rows []row
	for _, g := range c.Groups {
		fit := slices.DeleteFunc(slices.Clone(g.Members), func(m session.ClusterMember) bool { return m.ID != g.Members[0].ID && (!m.Up || !m.Current) })
		for _, r := range g.Slots {
			rows = append(rows, row{r, fit})
		}
	}
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.First, b.First) })
	w := &s.Out
	w.Array(int64(len(rows)))
	for _, r := range rows {
		w.Array(int64(2 + len(r.members)))
		w.Int(int64(r.First))
		w.Int(int64(r.Last))
		for _, m := range r.members {
			host, port := hostAndPort(m.Addr)
			w.Array(4)
			w.String(host)
			w.Int(port)
			w.String(nodeID(m.ID))
			w.Map(0)
		}
	}
	return nil
}

func clusterShards(s *Session, c *session.ClusterStatus, _ [][]byte) error {
	w, portName := &s.Out, "port"
	if s.Engine.Settings().Get().TLSPort != 0 {
		portName = "tls-port"
	}
	w.Array(int64(len(c.Groups)))
	for _, g := range c.Groups {
		writeFields(w, "slots", func() { writeRanges(w, g.Slots) }, "nodes", func() {
			w.Array(int64(len(g.Members)))
			for i, m := range g.Members {
				host, port := hostAndPort(m.Addr)
				role, health := "replica", "online"
				if i == 0 {
					role = "master"
				}
				if !m.Up {
					health = "fail"
				} else if !m.Current {
					health = "loading"
				}
				writeFields(w, "id", nodeID(m.ID), portName, port, "ip", host, "endpoint", host, "role", role, "replication-offset", int64(m.Offset), "health", health)
			}
		})
	}
	return nil
}

func writeRanges(w *resp.Writer, ranges []slot.Range) {
	w.Array(int64(2 * len(ranges)))
	for _, r := range ranges {
		w.Int(int64(r.First))
		w.Int(int64(r.Last))
	}
}

// nodeLines describes a group's members, the leader first.
func nodeLines(c *session.ClusterStatus, g *session.ClusterGroup) (lines []string) {
	for i, m := range g.Members {
		flags, master, link := "master", "-", "connected"
		if i > 0 {
			flags, master = "slave", nodeID(g.Members[0].ID)
		}
		if m.ID == c.Node {
			flags = "myself," + flags
		} else if !m.Up {
			flags, link = flags+",fail", "disconnected"
		}
		host, port := hostAndPort(m.Addr)
		line := fmt.Appendf(nil, "%s %s:%d@%[3]d %s %s 0 0 %d %s", nodeID(m.ID), host, port, flags, master, g.Version, link)
		for _, r := range g.Slots {
			if i > 0 {
				break
			}
			if line = fmt.Appendf(line, " %d", r.First); r.Last > r.First {
				line = fmt.Appendf(line, "-%d", r.Last)
			}
		}
		lines = append(lines, string(line))
	}
	return lines
}

func clusterNodes(s *Session, c *session.ClusterStatus, _ [][]byte) error {
	var lines []string
	for i := range c.Groups {
		lines = append(lines, nodeLines(c, &c.Groups[i])...)
	}
	s.Out.Verbatim("txt", strings.Join(lines, "\n")+"\n")
	return nil
}

func clusterReplicas(s *Session, c *session.ClusterStatus, args [][]byte) error {
	for _, g := range c.Groups {
		switch i := slices.IndexFunc(g.Members, func(m session.ClusterMember) bool { return nodeID(m.ID) == string(args[2]) }); {
		case i == 0:
			s.Out.Strings(nodeLines(c, &g)[1:]...)
			return nil
		case i > 0:
			return resp.Error("ERR The specified node is not a master")
		}
	}
	return resp.Errorf("ERR Unknown node %s", resp.Clip(args[2], resp.MaxEchoBytes))
}

func clusterCountKeys(s *Session, args [][]byte) error {
	number, err := intArg(args[2])
	if err != nil {
		return err
	} else if number < 0 || number >= slot.Count {
		return resp.Error("ERR Invalid slot")
	}
	if err := s.LockShards(keyspace.ShardOfSlot(slot.Slot(number))); err != nil || s.Tx.HidesSlot(slot.Slot(number)) {
		return s.ReplyInt(0, err)
	}
	return s.ReplyInt(s.Tx.KeysIn(slot.Slot(number)), nil)
}

var errEnough = errors.New("enough has been found")

func clusterGetKeys(s *Session, args [][]byte) error {
	number, badSlot := intArg(args[2])
	count, badCount := intArg(args[3])
	if err := cmp.Or(badSlot, badCount); err != nil {
		return err
	} else if number < 0 || number >= slot.Count || count < 0 {
		return resp.Error("ERR Invalid slot or number of keys")
	}
	var found []string
	wanted := slot.Slot(number)
	err := s.SearchSlots(slot.SetOf(slot.Range{First: wanted, Last: wanted}), func(tx *keyspace.Tx, names [][]byte) error {
		for _, name := range names {
			found = append(found, string(name))
		}
		if tx.HidesSlot(wanted) {
			found = nil
		} else if int64(len(found)) < min(count, tx.KeysIn(wanted)) {
			return nil
		}
		return errEnough
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	s.Out.Strings(found[:min(int64(len(found)), count)]...)
	return nil
}
