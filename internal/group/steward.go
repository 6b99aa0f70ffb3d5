package group

import (
	"errors"

	"github.com/sheafdb/sheaf/internal/group/peer"
)

// roundsPerTimeout is how often the steward looks around.
const roundsPerTimeout = 10

// runSteward brings the node into its group, and then does the chores that may have to wait
// for a disk or a peer.
func (n *Node) runSteward() error {
	if n.identity.Load().Group == 0 {
		if err := n.findGroup(); err != nil {
			return err
		}
	}
	if err := n.startRaft(); err != nil {
		return err
	}
	var committed uint64
	var told string
	for round := 0; n.life.Err() == nil; round++ {
		n.room.keep()
		if round%roundsPerTimeout == 0 {
			n.log.Claim()
			n.compact(n.keeper.Status().SnapshotBytes)
		}
		var chore func() error
		n.withRaft(func() {
			chore, committed = n.nextChore(committed), n.commit
			n.storage.release(n.delivered())
		})
		if chore != nil {
			if err := chore(); errors.Is(err, errRemovedCaller) {
				n.withRaft(n.noteRemoval)
			} else if err != nil && err.Error() != told && n.life.Err() == nil {
				told = err.Error()
				n.logger.Warn("cannot yet settle this node's place in the group", "error", err)
			}
		}
		n.sleep(n.life, n.timeout/roundsPerTimeout)
	}
	return nil
}

// delivered returns the last index that this node has applied and, if it leads, that the followers
// in reach have.
func (n *Node) delivered() uint64 {
	index := n.applied
	for id, match := range n.matches() {
		if n.healthOf(id).Has(peer.Up | peer.Writable) {
			index = min(index, match)
		}
	}
	return index
}

// nextChore returns what needs doing, or nil. committed is the commit index as of the last round.
func (n *Node) nextChore(committed uint64) func() error {
	listed, _ := n.roster.byID(n.id)
	listed.Learner = false
	_, hasLearner := n.roster.find(func(m member) bool { return m.Learner })
	switch {
	case n.removed || n.raft == nil:
	case n.leading && !n.health().Has(peer.Writable) && n.successor("") != 0:
		return func() error { return n.HandOver(n.life, "") }
	case listed != memberOf(n.hello()):
		return n.enlist
	case hasLearner && n.ruling() != nil:
		return func() error { return n.promote(committed) }
	}
	return nil
}
