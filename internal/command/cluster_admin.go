package command

import (
	"context"
	"strings"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

// clusterAdminCommands are what sheaf cluster is made of, and the refusals of what it replaces.
func clusterAdminCommands() Family {
	const waits = Admin | NoScript | NoMulti | Extension
	rows := []Command{
		{Name: "cluster|create", Arity: 2, Flags: waits, Manage: inCluster(clusterCreate), Summary: "Makes a leader's group a cluster with every slot, unless it is in one."},
		{Name: "cluster|add", Arity: -3, Flags: waits, Manage: inCluster(clusterAdd), Syntax: "address [address ...]", Summary: "Adds empty groups to the cluster, and starts to even out the slots."},
		{Name: "cluster|remove", Arity: 3, Flags: waits, Manage: inCluster(clusterRemove), Syntax: "address", Summary: "Starts to move a group's slots away, after which it is dropped."},
		{Name: "cluster|status", Arity: 2, Flags: NoScript | AllowBusy | Extension, Manage: describing(clusterStatus), Summary: "Lists the groups, with their slots, keys and moves."},
	}
	for reason, names := range map[string]string{
		"Sheaf's groups share out the slots by themselves; use sheaf cluster create, add or remove": "addslots addslotsrange delslots delslotsrange flushslots setslot migration",
		"Sheaf has no cluster bus; use sheaf cluster create, add, remove or status":                 "meet forget reset bumpepoch set-config-epoch saveconfig links count-failure-reports",
		"Sheaf's groups choose their own members and leaders; use the setting join, and FAILOVER":   "replicate failover",
		"Sheaf keeps no statistics of slots; use CLUSTER COUNTKEYSINSLOT, or sheaf cluster status":  "slot-stats",
	} {
		for name := range strings.FieldsSeq(names) {
			refuse := func(*Session, [][]byte) error { return resp.Error("ERR " + reason) }
			row := Command{Name: "cluster|" + name, Arity: -2, Flags: Refused | NoScript, Manage: inCluster(refuse), Summary: reason + "."}
			if name != "links" && name != "slot-stats" { // as in Redis
				row.Flags |= Admin
			}
			rows = append(rows, row)
		}
	}
	return Family{Group: "cluster", Rows: rows}
}

func clusterCreate(s *Session, _ [][]byte) error {
	return s.ReplyOK(attend(s, s.Engine.Cluster.Create))
}

func clusterAdd(s *Session, args [][]byte) (err error) {
	addrs := make([]string, len(args)-2)
	for i := range addrs {
		if addrs[i], err = addressArg(string(args[2+i])); err != nil {
			return err
		}
	}
	return s.ReplyOK(attend(s, func(ctx context.Context) error { return s.Engine.Cluster.Add(ctx, addrs) }))
}

func clusterRemove(s *Session, args [][]byte) error {
	addr, err := addressArg(string(args[2]))
	if err == nil {
		err = attend(s, func(ctx context.Context) error { return s.Engine.Cluster.Remove(ctx, addr) })
	}
	return s.ReplyOK(err)
}

func clusterStatus(s *Session, c *session.ClusterStatus, _ [][]byte) error {
	w := &s.Out
	flag := func(on bool) func() { return func() { w.Flag(on) } }
	writeFields(w, "id", when(c.ID != 0, hexID(c.ID)), "epoch", int64(c.Epoch), "group", hexID(c.Self), "keeper", when(c.Keeper != 0, hexID(c.Keeper)),
		"settled", flag(c.Settled), "groups", func() {
			w.Array(int64(len(c.Groups)))
			for _, g := range c.Groups {
				var addrs []string
				for _, m := range g.Members {
					addrs = append(addrs, m.Addr)
				}
				writeFields(w, "id", hexID(g.ID), "listed", flag(g.Listed), "leader", when(g.Up, addrs[0]), "members", func() { w.Strings(addrs...) },
					"slots", int64(g.SlotCount), "wanted", int64(g.Wanted), "ranges", func() { writeRanges(w, g.Slots) },
					"keys", g.Keys, "hidden-keys", g.HiddenKeys, "problem", when(g.Problem != "", g.Problem), "move", when(g.Move != nil, func() {
						m := g.Move
						writeFields(w, "to", hexID(m.To), "step", m.Step, "slots", int64(m.Slots), "keys", m.Keys, "sent-keys", m.SentKeys, "sent-bytes", m.SentBytes)
					}))
			}
		})
	return nil
}
