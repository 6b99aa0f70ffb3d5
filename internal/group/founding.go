package group

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/snapshot"
)

// A node that is in no group draws an id, stores it, and meets the nodes that its settings
// name until one of these holds:
//
//   - One of them is in a group. If that was founded with this node's id, this node founds
//     it too. Otherwise it joins, under its new id, and so never votes as a former self.
//   - All the founders are there, and none has data. Each founds the same group, whose id is
//     a hash of theirs.
//   - All are there, and only this one has data. It founds the group alone.

// An introduction is what a node tells one that it meets.
type introduction struct {
	HasData  bool     `json:"has_data,omitempty"`
	Founders []member `json:"founders,omitempty"`
	// Members is the setting of that name.
	Members []string `json:"members,omitempty"`
	// Leader is empty unless the node is in touch with one.
	Leader string `json:"leader,omitempty"`
}

// A lone founder listens for soloTimeouts first. If it has only lost its disk, the rest of
// its group is calling it.
const soloTimeouts = 2

func (n *Node) introduce() introduction {
	n.mu.Lock()
	defer n.mu.Unlock()
	self := introduction{HasData: n.hadData, Founders: n.identity.Load().Founders, Members: n.founders()}
	if !n.removed && n.healthOf(n.leader).Has(peer.Up) {
		self.Leader = n.addrOf(n.leader)
	}
	return self
}

func (n *Node) founders() []string { return slices.Sorted(slices.Values(n.settings.Get().Members)) }

// checkNewcomer refuses to start a node whose settings cannot bring it into a group with
// the data that it has.
func (n *Node) checkNewcomer() error {
	if n.identity.Load().Group != 0 {
		return nil
	}
	settings := n.settings.Get()
	n.hadData = len(n.ks.Extras().ByName) > 0 || countKeys(n.ks) > 0
	switch {
	case len(settings.Members)+len(settings.Join) == 0:
		return errors.New("this node is in no group yet, so announce needs members or join beside it")
	case n.hadData && len(settings.Join) > 0:
		return n.errDataInTheWay()
	}
	return nil
}

func (n *Node) errDataInTheWay() error {
	return fmt.Errorf("%s holds data, which joining a group would replace. Start with an empty directory", n.settings.Get().Dir)
}

// meet asks each node at once what it knows.
func (n *Node) meet(addrs []string) (met []answer, failures error) {
	ctx, cancel := context.WithTimeout(n.life, max(n.timeout, time.Second))
	defer cancel()
	answers, errs := make([]answer, len(addrs)), make([]error, len(addrs))
	var asking sync.WaitGroup
	for i, addr := range addrs {
		asking.Go(func() { answers[i], errs[i] = n.ask(ctx, addr, 0, request{Meet: true}, nil) })
	}
	asking.Wait()
	for i, err := range errs {
		if err == nil {
			met = append(met, answers[i])
		} else {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", addrs[i], err))
		}
	}
	return met, failures
}

// seeds returns the addresses of all the other nodes that this one has heard of.
func (n *Node) seeds() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	settings := n.settings.Get()
	addrs := slices.Concat(settings.Members, settings.Join, []string{n.lead})
	for _, c := range n.contacts {
		addrs = append(addrs, c.addr)
	}
	slices.Sort(addrs)
	return slices.DeleteFunc(slices.Compact(addrs), func(addr string) bool { return addr == n.addr || addr == "" })
}

// findGroup returns once the directory names a group.
func (n *Node) findGroup() error {
	nowhere := point{roster: new(roster)}
	if !n.hadData && n.log.Base().Identity == nil {
		if err := n.become(identity{Node: n.id}, nowhere, 0); err != nil {
			return err
		}
	}
	began := n.uptime()
	for told := ""; ; {
		met, waiting := n.meet(n.seeds())
		if i := slices.IndexFunc(met, func(a answer) bool { return a.from.Group != 0 }); i >= 0 {
			return n.follow(met, met[i].from.Group, nowhere)
		}
		founders, err := n.assemble(met)
		if err != nil {
			return err
		}
		if waiting == nil && len(founders) > 0 && (len(met) > 0 || n.hadData || n.uptime()-began >= soloTimeouts*n.timeout) {
			return n.found(founders)
		}
		if waiting != nil && waiting.Error() != told && n.uptime()-began >= n.timeout {
			told = waiting.Error()
			n.logger.Warn("waiting for the other nodes", "error", told)
		}
		if !n.sleep(n.life, n.timeout/electionTicks) {
			return context.Cause(n.life)
		}
	}
}

// follow enters a group that exists.
func (n *Node) follow(met []answer, group uint64, nowhere point) error {
	if n.hadData {
		return n.errDataInTheWay()
	}
	for _, a := range met {
		r := roster{Members: a.Founders}
		if _, listed := r.byID(n.id); listed && r.sound() && a.from.Group == group {
			return n.become(identity{n.id, group, a.Founders}, beginning(a.Founders, 0), 0)
		}
	}
	n.logger.Info("joining a group")
	return n.become(identity{Node: n.id, Group: group}, nowhere, 0)
}

// assemble returns those with whom this node may found a group, should all have been met.
func (n *Node) assemble(met []answer) (founders []member, err error) {
	own, named := n.hello(), n.founders()
	founders = []member{memberOf(own)}
	var withData []string
	for _, a := range met {
		if len(named) > 0 && slices.Contains(named, a.from.Addr) && !slices.Equal(a.Members, named) {
			return nil, fmt.Errorf("members must be the same on every founder, but on %s it is %q", a.from.Addr, strings.Join(a.Members, ","))
		}
		if founders = append(founders, memberOf(a.from)); a.HasData {
			withData = append(withData, a.from.Addr)
		}
	}
	slices.SortFunc(founders, func(a, b member) int { return cmp.Compare(a.Addr, b.Addr) })
	switch {
	case n.hadData && len(withData) > 0:
		// Staying up for a moment lets the others find the same.
		n.sleep(n.life, n.timeout)
		return nil, fmt.Errorf("only one founder may have data, but %s has some too. Empty the directories of all but one", withData[0])
	case len(withData) > 0 || !slices.EqualFunc(founders, named, func(m member, addr string) bool { return m.Addr == addr }):
		return nil, nil
	case n.hadData:
		return []member{memberOf(own)}, nil
	}
	return founders, nil
}

func (n *Node) found(founders []member) error {
	var ids []byte
	for _, m := range founders {
		ids = binary.BigEndian.AppendUint64(ids, m.ID)
	}
	hash := sha256.Sum256(ids)
	self := identity{n.id, 1 + binary.BigEndian.Uint64(hash[:])%peer.MaxNumber, founders}
	n.logger.Info("founding a group", "members", len(founders), "with_data", n.hadData)
	if !n.hadData {
		return n.become(self, beginning(founders, 0), 0)
	}
	number, err := save(n.log, n.ks)
	if err != nil {
		return fmt.Errorf("cannot save the data that the group starts with: %w", err)
	}
	return n.become(self, beginning(founders, n.ks.Now()), number)
}

// become stores who the node is, and starts its log anew.
func (n *Node) become(self identity, at point, snapshot uint64) error {
	err := n.files.with(n.life, func() error {
		return n.log.Rebase(at.base(encode(self), snapshot), true, journal.Vote{Term: at.term})
	})
	if err == nil {
		n.identity.Store(&self)
	}
	return err
}

// save writes a snapshot of data that nothing is changing, and returns its number.
func save(log *journal.RaftLog, ks *keyspace.Keyspace) (uint64, error) {
	cut, err := snapshot.Take(ks.NewReplayRunner(), nil)
	if err != nil {
		return 0, err
	}
	defer cut.Close()
	file, err := log.CreateSnapshot()
	if err != nil {
		return 0, err
	}
	w := journal.NewSnapshotWriter(file, file.Number)
	if err = cut.Write(w, nil); err == nil {
		_, err = w.Finish()
	}
	if err != nil {
		file.Abort()
		return 0, err
	}
	return file.Number, file.Publish()
}
