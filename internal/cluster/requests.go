package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/slot"
)

// A request opens a connection between groups. It has one of the fields from Watch on.
type request struct {
	// Cluster, From and To are checked, but for Enrol.
	Cluster uint64 `json:"cluster"`
	From    uint64 `json:"from"`
	To      uint64 `json:"to"`
	// Chart is the caller's, with Enrol and Offer.
	Chart *chart `json:"chart,omitempty"`

	Watch  bool         `json:"watch,omitempty"`
	Fetch  bool         `json:"fetch,omitempty"`
	Enrol  bool         `json:"enrol,omitempty"`
	Settle bool         `json:"settle,omitempty"`
	Offer  []slot.Range `json:"offer,omitempty"`
}

type answer struct {
	Error string `json:"error,omitempty"`
	// Follows says that the request was not looked at. Leader is where to take it, if that is known.
	Follows bool   `json:"follows,omitempty"`
	Leader  string `json:"leader,omitempty"`
	// Chart is committed. Roll is the answerer's own, for Enrol.
	Chart *chart `json:"chart,omitempty"`
	Roll  *roll  `json:"roll,omitempty"`
}

// Serve implements group.Cluster.
func (n *Node) Serve(conn *peer.Conn) {
	w := n.newWire(n.life, conn)
	defer w.close()
	var r request
	if w.hear(&r) != nil {
		return
	}
	if g := n.Group.Status(); g.Role != session.Leader {
		a := answer{Error: "it does not lead its group", Follows: true}
		if g.HasLeader {
			a.Leader = g.Leader.Addr
		}
		_ = w.say(a)
		return
	}
	a, err := n.grant(w, r)
	if err != nil {
		a = answer{Error: err.Error()}
	}
	_ = w.say(a) // the caller sees that the connection has ended
}

// grant serves a request to a leader, and returns its last answer.
func (n *Node) grant(w *wire, r request) (answer, error) {
	switch v := n.view.Load(); {
	case (r.Enrol || r.Offer != nil) && (!r.Chart.sound() || r.Chart.Cluster == 0):
		return answer{}, peer.ErrMalformed
	case r.Enrol:
		return n.enrol(w.life, r.Chart)
	case v.Cluster == 0 || r.Cluster != v.Cluster || r.To != v.Self:
		return answer{}, errors.New("it is a node of another group or cluster")
	case r.Watch:
		n.noteCaller(r.From, w.conn.Peer.Addr)
		return answer{}, n.serveLink(w)
	case r.Offer != nil:
		return n.take(w, r)
	case r.Settle:
		n.endIntakes(r.From)
	case !r.Fetch:
		return answer{}, errors.New("the request is unknown")
	}
	v, err := n.amend(w.life, func(*keyspace.Tx, *state) error { return nil })
	if err != nil {
		return answer{}, err
	}
	return answer{Chart: &v.chart}, nil
}

// errNoLeader is how call fails if some member answered, and none led.
var errNoLeader = errors.New("the group has no leader in reach")

// call takes a request to the leader of the group that has members at some addresses. After
// a success the wire must be closed.
func (n *Node) call(ctx context.Context, addrs []string, r request) (*wire, answer, error) {
	var tried []string
	err, leaderless := errNoLeader, false
	for len(addrs) > 0 && ctx.Err() == nil {
		addr := addrs[0]
		if addrs = addrs[1:]; slices.Contains(tried, addr) {
			continue
		}
		tried = append(tried, addr)
		conn, failure := n.Group.CallForeign(ctx, addr)
		if failure != nil {
			err = fmt.Errorf("%s: %w", addr, failure)
			continue
		}
		w := n.newWire(ctx, conn)
		a, failure := w.ask(r)
		if failure == nil {
			return w, a, nil
		}
		switch w.close(); {
		case a.Follows && soundAddrs(a.Leader):
			addrs = append([]string{a.Leader}, addrs...)
		case a.Follows:
			leaderless = true
		case a.Error != "" && !r.Watch:
			return nil, a, failure
		default:
			err = failure
		}
	}
	if leaderless {
		err = errNoLeader
	}
	return nil, answer{}, err
}

// callGroup is call for a group of the cluster, whose leader a link may know.
func (n *Node) callGroup(ctx context.Context, to roll, r request) (*wire, answer, error) {
	v := n.view.Load()
	r.Cluster, r.From, r.To = v.Cluster, v.Self, to.Group
	n.mu.Lock()
	callers := n.callers[to.Group]
	n.mu.Unlock()
	return n.call(ctx, append(n.sightingOf(to.Group).addrs(to), callers...), r)
}

func (n *Node) noteCaller(group uint64, addr string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if known := n.callers[group]; !slices.Contains(known, addr) {
		n.callers[group] = append([]string{addr}, known[:min(len(known), config.MaxMembers)]...)
	}
}

// fetch makes a request that is answered with a chart.
func (n *Node) fetch(ctx context.Context, from roll, r request) (*chart, error) {
	w, a, err := n.callGroup(ctx, from, r)
	if err != nil {
		return nil, err
	}
	if w.close(); a.Chart == nil {
		return nil, peer.ErrMalformed
	}
	return a.Chart, nil
}
