package group

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/gate"
	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/persist"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/sys/pace"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
)

const (
	errLoading = resp.Error("LOADING Sheaf is catching up with its group")
	errStopped = resp.Error("MASTERDOWN This node has stopped taking part in its group")
)

var errClosed = errors.New("the node is shutting down")

// Options say what to open. The store's settings must have been through Complete.
type Options struct {
	store.Options
	// Dial connects to a peer. By default it uses TCP, with TLS if the store has it.
	Dial func(ctx context.Context, addr string) (net.Conn, error)
	// Uptime stands in for clock.Uptime, and Yield for pace.Yield.
	Uptime func() time.Duration
	Yield  func()
	// Cluster is set if, and only if, cluster-enabled is.
	Cluster Cluster
}

// A Node is a store that is a member of a group, or is about to be.
type Node struct {
	Store *store.Store

	ks       *keyspace.Keyspace
	settings *config.Live
	logger   *slog.Logger
	fs       vfs.FS
	dial     func(ctx context.Context, addr string) (net.Conn, error)
	uptime   func() time.Duration
	yield    func()
	cluster  Cluster
	timeout  time.Duration
	addr     string
	id       uint64
	identity atomic.Pointer[identity]
	// hadData says that the node brings data from its time alone.
	hadData bool

	log     *journal.RaftLog
	storage *storage
	keeper  *persist.Keeper
	room    room
	applier applier
	relay   relay
	// reign is the latest, which may have ended.
	reign atomic.Pointer[reign]

	// cut is the index of the last entry that the snapshot under way on a leader shows.
	cut atomic.Uint64

	writes    *queue[write]
	tasks     *queue[func() error] // for the applier
	proposals bell
	// applying is held while the data is between two points of the log, files while the
	// log's files change, changing for a change of members or of leader, receiving
	// while a snapshot arrives, and digesting while digests are compared.
	applying, files, changing, receiving, digesting latch

	mu sync.Mutex
	consensus
	company
	standing

	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	closing sync.Once
}

// Open returns a node that is ready for clients and peers, and that founds or joins its group
// in the background if it has yet to. Until it has caught up, it refuses to show data.
func Open(o Options) (*Node, error) {
	n := &Node{
		logger: cmp.Or(o.Log, slog.New(slog.DiscardHandler)), fs: cmp.Or[vfs.FS](o.FS, vfs.Disk{}),
		dial: o.Dial, uptime: o.Uptime, yield: o.Yield, cluster: o.Cluster,
		timeout: time.Duration(o.Settings.ElectionTimeoutMS) * time.Millisecond, addr: o.Settings.Announce,
		writes: newQueue[write](), tasks: newQueue[func() error](), proposals: newBell(),
		applying: newLatch(), files: newLatch(), changing: newLatch(), receiving: newLatch(), digesting: newLatch(),
	}
	if n.dial == nil {
		n.dial = n.dialTCP
	}
	if n.uptime == nil {
		n.uptime = clock.Uptime
	}
	if n.yield == nil {
		n.yield = pace.Yield
	}
	n.room.node, n.applier.node, n.relay.node, n.relay.queue = n, n, n, newQueue[relayed]()
	n.company = company{roster: new(roster), contacts: map[uint64]*contact{}, shortestTimeout: n.timeout}
	n.heardAt = n.uptime()
	n.life, n.end = context.WithCancelCause(context.Background())

	fill := o.Fill
	o.Recover, o.Fill = n.recover, func(s *store.Store) (changed bool, err error) {
		if fill != nil && n.identity.Load().Group == 0 {
			_, err = fill(s) // a founder's first snapshot has whatever this adds
		}
		newcomer := n.checkNewcomer()
		s.Engine.ShareUsers()
		n.ks.SetPassive(keyspace.Following|keyspace.CatchingUp, true)
		s.Engine.Gate.Refuse(gate.AllWrites, keyspace.ErrPassive)
		s.Engine.Gate.Refuse(gate.AllData, errLoading)
		n.Store, s.Engine.Group = s, n
		return false, cmp.Or(err, newcomer, n.attachCluster())
	}
	if _, err := store.Open(o.Options); err != nil {
		n.end(err)
		n.running.Wait()
		return nil, err
	}
	if o.Settings.GroupSecret == "" && !n.Store.Engine.Open() {
		n.logger.Warn("there is no group-secret, so any program on this machine can join the group and read its data, whatever the passwords")
	}
	n.Store.Server.ServePeers(peer.Greeting, n.servePeer)
	n.settings.Veto(func(_, next *config.Settings) error { return checkDurability(next) })
	for _, work := range []func() error{n.runWriter, n.applier.run, n.runProposer, n.relay.run, n.runSteward} {
		n.running.Go(func() {
			if err := work(); err != nil {
				n.fail(err)
			}
		})
	}
	return n, nil
}

// recover opens the directory, and loads the snapshot that its log builds on. Raft has the
// applier do the rest. A directory that is not yet a group's is loaded as a lone server's.
func (n *Node) recover(ks *keyspace.Keyspace) (*persist.Keeper, error) {
	n.ks, n.settings = ks, ks.Settings()
	dir := n.settings.Get().Dir
	inGroup, err := journal.InGroup(n.fs, dir)
	if err == nil && !inGroup {
		var lone *persist.Keeper
		if lone, err = persist.Open(ks, n.fs, n.logger); err != nil {
			return nil, err
		}
		err = lone.Abandon()
	}
	var report journal.Report
	if err == nil {
		n.log, report, err = journal.OpenRaft(n.fs, dir, true, n.logger)
	}
	if err != nil {
		return nil, explainDamage(err)
	}
	self := &identity{Node: randomID()}
	if base := n.log.Base(); inGroup {
		if err = json.Unmarshal(base.Identity, self); err == nil {
			report.SnapshotBytes, err = load(n.fs, n.log, ks, base.Snapshot)
		}
		if err != nil {
			return nil, errors.Join(explainDamage(err), n.log.Close())
		}
	}
	n.id = self.Node
	n.identity.Store(self)
	n.storage = &storage{log: n.log, snapshot: n.snapshotToSend}
	ks.Replicate()
	n.keeper = persist.NewKeeper(ks, files{n}, sink{n}, report, n.logger)
	return n.keeper, nil
}

func explainDamage(err error) error {
	if errors.Is(err, journal.ErrDamaged) {
		return fmt.Errorf("%w. If most of the group is sound, empty this directory and start again, and the node will catch up", err)
	}
	return err
}

// fail stops the node's part in its group, for good. It may be called under the lock.
func (n *Node) fail(cause error) {
	if n.life.Err() == nil {
		n.Store.Engine.Gate.Refuse(gate.AllData, errStopped)
		n.end(cause)
	}
}

// Failed is closed once the node can no longer be a member, or has been closed.
func (n *Node) Failed() <-chan struct{} { return n.life.Done() }

// Close hands over if the node leads, and then closes the store. It returns the cause if
// the node had failed.
func (n *Node) Close() (err error) {
	n.closing.Do(func() {
		n.retire()
		n.end(errClosed)
		n.withRaft(func() {
			n.raft = nil
			n.endReign()
		})
		// The log has all that was acknowledged, and a last snapshot could not be committed.
		n.keeper.SkipLastSnapshot()
		n.Store.Engine.Close()
		n.running.Wait()
		if err = n.Store.Close(); !errors.Is(context.Cause(n.life), errClosed) {
			err = errors.Join(context.Cause(n.life), err)
		}
	})
	return err
}

// spawn runs f until Close, unless the node has stopped. Node.mu must be held.
func (n *Node) spawn(f func()) bool {
	if n.life.Err() != nil {
		return false
	}
	n.running.Go(f)
	return true
}

// sleep reports whether d passed, by the store's clock, before ctx ended.
func (n *Node) sleep(ctx context.Context, d time.Duration) bool {
	over := make(chan struct{})
	defer n.ks.Clock().AfterFunc(d, func() { close(over) }).Stop()
	select {
	case <-over:
		return true
	case <-ctx.Done():
		return false
	}
}
