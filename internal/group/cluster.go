package group

import (
	"context"
	"errors"

	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// A Cluster is the part of a node that deals with other groups.
type Cluster interface {
	// Attach is called once the node has its Store, before it applies any entry or has a client.
	Attach(n *Node) error
	// Serve takes a connection from CallForeign, and returns when it is done with it.
	Serve(conn *peer.Conn)
	// Publish is given frames for Republish in every other group. It must not wait.
	Publish(frame []byte)
}

const errNoCluster = peer.Refusal("it was not started with cluster-enabled yes")

func (n *Node) attachCluster() error {
	if n.identity.Load().Group == 0 && n.ks.Extras().ByName[ops.ClusterExtra] != nil {
		// The data is from a backup, and the group that it was taken of may still be running.
		if err := n.ks.NewReplayRunner().Do(keyspace.All, func(tx *keyspace.Tx) error {
			tx.Global().SetExtra(ops.ClusterExtra, nil)
			return nil
		}); err != nil {
			return err
		}
	}
	switch {
	case n.cluster != nil:
		return n.cluster.Attach(n)
	case n.ks.Extras().ByName[ops.ClusterExtra] != nil:
		return ops.ErrClusterData
	case n.settings.Get().ClusterEnabled:
		return errors.New("a node of a cluster must be opened as one")
	}
	return nil
}

// vetCluster is the part of vet that comes before any question of membership.
func (n *Node) vetCluster(h peer.Hello) peer.Refusal {
	switch {
	case h.Foreign && n.cluster == nil:
		return errNoCluster
	case h.Clustered != (n.cluster != nil):
		return "the setting cluster-enabled differs between the two nodes"
	}
	return ""
}

// CallForeign connects to the Cluster of the node at an address, which has the same group-secret.
func (n *Node) CallForeign(ctx context.Context, addr string) (*peer.Conn, error) {
	hello := n.hello()
	hello.Foreign = true
	return n.callAs(ctx, addr, 0, hello)
}

// Republish passes another group's messages to the subscribers of every member.
func (n *Node) Republish(frame []byte) error {
	err := n.relay.deliver(frame)
	if err == nil {
		n.relay.tellMembers(frame)
	}
	return err
}
