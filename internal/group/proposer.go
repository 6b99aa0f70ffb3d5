package group

const (
	// maxInFlight entries may be uncommitted before records wait for company. One is on the
	// followers' disks while the next is on its way to them.
	maxInFlight = 2
	// maxGatherings bounds how often the proposer lets further clients add to an entry.
	maxGatherings = 8
)

// runProposer turns a reign's batches into entries.
func (n *Node) runProposer() error {
	for n.proposals.wait(n.life) {
		if r := n.ruling(); r != nil && r.mayPropose() {
			n.gather(r)
			n.withRaft(func() { n.propose(r) })
		}
	}
	return nil
}

// gather lets in the clients whose commands have arrived. Each entry costs every member a
// sync, so a few large ones are much cheaper than many small ones.
func (n *Node) gather(r *reign) {
	for range maxGatherings {
		before := r.records.Load()
		if n.yield(); r.records.Load() == before {
			return
		}
	}
}

func (n *Node) propose(r *reign) {
	for !r.ended.Load() {
		b := r.next()
		// Raft drops a proposal only during a handover. The next tick tries it again.
		if b == nil || n.raft.Propose(entryHead{n.ks.Now(), b.digest}.prepend(b.data)) != nil {
			return
		}
		if b.passed != nil && b.digest == 0 {
			n.cut.Store(n.last + 1)
		}
		r.noteProposal(b, n.last+1, n.uptime())
		n.advance()
	}
}
