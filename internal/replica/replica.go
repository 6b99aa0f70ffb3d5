// Package replica makes a store a read-only replica of a running Redis or Valkey, so that
// it can take that server's place with nothing lost.
//
// All that arrives becomes ordinary log records, the source's snapshot too, so it serves a
// group's leader as it does a lone server. Invariants:
//
//   - The stored ops.Source says whom the store follows. It changes in the same record as
//     the data, so after any crash or failover the two agree.
//   - A link writes only under every lock, and only if the node still leads and the stored
//     Source is the one that it last saw. So nobody has to wait for a link to end.
//   - The source is told of an offset only once the log holds all before it.
//   - Nothing is skipped. What cannot be applied stops the link, and a snapshot is read
//     whole before the old data goes.
//
// Lock order: the shards, Replica.mu, link.mu.
package replica

import (
	"context"
	"fmt"
	"sync"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/snapshot"
)

const (
	errHalfLoaded    = resp.Error("LOADING only a part of the source's data is here; wait for the rest, or accept that with REPLICAOF NO ONE FORCE")
	errBecameReplica = resp.Error("UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)")
)

// A Replica keeps one store's link to its source, if it has one. It is a session.Replica.
type Replica struct {
	engine *session.Engine
	ks     *keyspace.Keyspace

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	configured string // the setting replicaof at start-up, until it is stored or overruled
	link       *link
	refusing   bool // reads, while a snapshot loads
}

// New starts to follow the source that the settings name, or else the one that the data does.
// The Replica must be closed.
func New(engine *session.Engine) *Replica {
	r := &Replica{engine: engine, ks: engine.Keyspace(), configured: engine.Settings().Get().ReplicaOf}
	r.life, r.end = context.WithCancel(context.Background())
	r.ks.WatchExtras(r.refresh)
	r.refresh()
	return r
}

// Close ends the link.
func (r *Replica) Close() {
	r.mu.Lock()
	r.end()
	r.mu.Unlock()
	r.running.Wait()
}

func (r *Replica) stored() ops.Source { return ops.SourceOf(r.ks.Extras()) }

// leads reports whether this node may write to its log. The answer holds while every shard is locked.
func (r *Replica) leads() bool { return r.ks.Passive()&(keyspace.Following|keyspace.HandingOver) == 0 }

// refresh makes the role and the link match the stored Source, on a group's followers too. It never waits.
func (r *Replica) refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	source, address := r.stored(), ""
	switch {
	case r.configured == "":
	case source.Stage == ops.TakenOver:
		r.overrule("this store has taken over")
	case source.Address == r.configured:
		r.configured = ""
	case source.Follows() && r.engine.Group != nil:
		r.overrule("this group follows " + source.Address)
	}
	if r.configured != "" {
		address = r.configured
	} else if source.Follows() {
		address = source.Address
	}
	r.ks.SetPassive(keyspace.Replica, address != "")
	if loading := source.Stage == ops.Loading; loading && !r.refusing {
		r.refusing = true
		r.engine.Gate.RefuseWhileLoading(snapshot.ErrLoading)
	} else if !loading && r.refusing {
		r.refusing = false
		r.engine.Gate.RefuseWhileLoading(nil)
	}
	if r.link != nil && r.link.address != address {
		r.dropLink()
	}
	if r.link == nil && address != "" && r.life.Err() == nil {
		r.link = newLink(r, address)
		r.running.Go(r.link.run)
	}
	if settings := r.engine.Settings(); settings.Get().ReplicaOf != address {
		_ = settings.Change(func(next *config.Settings) error { next.ReplicaOf = address; return nil }) // nothing vetoes it
	}
}

// overrule drops the setting replicaof. mu must be held.
func (r *Replica) overrule(why string) {
	r.engine.Log.Warn("ignoring the setting replicaof, since "+why+"; the command REPLICAOF would replace the data", "source", r.configured)
	r.configured = ""
}

// spareGroup keeps one node's setting from wiping a group's data on the day that the node is
// elected. It reports whether it had to. Every shard is locked.
func (r *Replica) spareGroup(tx *keyspace.Tx) bool {
	if r.engine.Group == nil || r.stored().Follows() {
		return false
	}
	for db := range r.ks.Databases() {
		if tx.Global().Census(db).Keys > 0 {
			r.mu.Lock()
			r.overrule("this group has data")
			r.mu.Unlock()
			r.refresh()
			return true
		}
	}
	return false
}

func (r *Replica) dropLink() {
	r.link.end()
	r.link = nil
}

// change stores what edit makes of the Source, and waits for the log.
func (r *Replica) change(edit func(source *ops.Source) error) error {
	runner := r.ks.NewReplayRunner()
	err := runner.Do(keyspace.All, func(tx *keyspace.Tx) error {
		if !r.leads() {
			return keyspace.ErrPassive
		}
		source := r.stored()
		if err := tx.AdmitRemoval(sourceBytes); err != nil {
			return err
		}
		r.mu.Lock()
		err := edit(&source)
		r.mu.Unlock()
		if err == nil && source != r.stored() {
			ops.SetSource(tx, source)
		}
		r.refresh()
		return err
	})
	if err != nil {
		return err
	}
	if runner.Await(r.life.Done()) != nil {
		return session.ErrUnknownOutcome
	}
	return nil
}

// Follow implements session.Replica.
func (r *Replica) Follow(address string) (already bool, err error) {
	err = r.change(func(source *ops.Source) error {
		if r.link != nil && r.link.address == address {
			if already = r.link.status().State != session.LinkStopped; already {
				return nil
			}
			source.History = "" // going on would only meet the same command
			r.dropLink()
		}
		if !source.Follows() {
			*source = ops.Source{Stage: ops.Following}
		}
		source.Address, r.configured = address, ""
		return nil
	})
	if err == nil && !already {
		r.engine.UnblockAll(errBecameReplica)
	}
	return already, err
}

// TakeOver implements session.Replica.
func (r *Replica) TakeOver(force bool) error {
	err := r.change(func(source *ops.Source) error {
		if source.Stage == ops.Loading && !force {
			return errHalfLoaded
		}
		if source.Follows() || r.configured != "" {
			r.engine.Log.Info("taking over from the source", "source", source.Address, "offset", source.Offset)
			*source, r.configured = ops.Source{Stage: ops.TakenOver}, ""
		}
		return nil
	})
	disk := r.engine.Disk
	switch {
	case err != nil || disk == nil || r.stored().Stage != ops.TakenOver:
		return err
	case disk.Status().Logging:
		err = disk.Sync()
	case len(r.engine.Settings().Get().Save) > 0:
		err = disk.Save()
	}
	if err != nil {
		return fmt.Errorf("took over, but that is not on the disk, so a restart would follow the source again: %w", err)
	}
	return nil
}

// Status implements session.Replica.
func (r *Replica) Status() (status session.LinkStatus, follows bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.link == nil {
		return status, false
	}
	return r.link.status(), true
}
