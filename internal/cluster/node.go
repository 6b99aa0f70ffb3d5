package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/group"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/session"
)

// Options say what to open. The store's settings must have been through group.Complete.
type Options struct {
	group.Options
	// OnStep, if set, is called with no lock held as a move reaches each step on this node.
	OnStep func(Step)
}

// A Node is a member of a group that is in a cluster, or may be put in one.
type Node struct {
	Group *group.Node

	ks      *keyspace.Keyspace
	engine  *session.Engine
	logger  *slog.Logger
	timeout time.Duration
	onStep  func(Step)

	view atomic.Pointer[view]
	// vouched is the steward's last look at what is committed, and bulletin what links are sent.
	vouched  atomic.Pointer[account]
	bulletin atomic.Pointer[bulletin]
	// move and problem are the mover's, for the bulletin.
	move    atomic.Pointer[session.ClusterMove]
	problem atomic.Pointer[string]
	// news wakes the steward, tidings the herald, and chores the mover.
	news, tidings, chores bell
	// hiddenKeys is full while an intake or a discarding is at work on them.
	hiddenKeys chan struct{}

	mu      sync.Mutex
	links   map[uint64]*link // by group
	intakes map[*intake]struct{}
	// callers has the addresses of the last nodes of each group to link to this one. They lead to a
	// group whose members have all changed while nobody here was listening.
	callers map[uint64][]string

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// Open is group.Open for a node with cluster-enabled.
func Open(o Options) (*Node, error) {
	if !o.Settings.ClusterEnabled || o.Settings.Databases != 1 {
		return nil, errors.New("a node of a cluster needs cluster-enabled yes, and has one database")
	}
	n := &Node{
		logger: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), timeout: time.Duration(o.Settings.ElectionTimeoutMS) * time.Millisecond,
		onStep: o.OnStep, news: newBell(), tidings: newBell(), chores: newBell(), hiddenKeys: make(chan struct{}, 1),
		links: map[uint64]*link{}, intakes: map[*intake]struct{}{}, callers: map[uint64][]string{},
	}
	n.life, n.end = context.WithCancel(context.Background())
	n.vouched.Store(&account{view: new(view)})
	n.bulletin.Store(&bulletin{replaced: make(chan struct{})})
	o.Cluster = n
	if _, err := group.Open(o.Options); err != nil {
		n.end()
		return nil, err
	}
	n.running.Go(n.runSteward)
	n.running.Go(n.runHerald)
	n.running.Go(n.runMover)
	n.running.Go(func() {
		select {
		case <-n.Group.Failed():
			n.end()
		case <-n.life.Done():
		}
	})
	return n, nil
}

// Attach implements group.Cluster.
func (n *Node) Attach(g *group.Node) error {
	n.Group, n.ks, n.engine = g, g.Store.Keyspace, g.Store.Engine
	n.engine.Cluster = n
	return n.ks.HideBy(n.follow)
}

// Close is the group node's. A move under way is left for the next leaders to finish or undo.
func (n *Node) Close() error {
	n.end()
	err := n.Group.Close()
	n.running.Wait()
	n.view.Load().retire()
	return err
}

// beat is how often a node gives a sign of life to other groups, and looks for work unbidden.
func (n *Node) beat() time.Duration { return n.timeout / 2 }

// glance is how often it looks at what it cannot be told of: its group's leader and members.
func (n *Node) glance() time.Duration { return n.timeout / 10 }

// A bell wakes one goroutine, which need not be asleep yet.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// rest waits for d to pass by the store's clock, or for a bell, which may be nil. It reports
// whether ctx is still alive.
func (n *Node) rest(ctx context.Context, d time.Duration, b bell) bool {
	alarm := newBell()
	defer n.ks.Clock().AfterFunc(d, alarm.ring).Stop()
	select {
	case <-alarm:
	case <-b:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
