package group

// WriterIsSwamped reports whether as many requests wait for the disk as may, and whether more do.
func (n *Node) WriterIsSwamped() (full, over bool) {
	count := n.writes.len()
	return count >= maxQueuedWrites, count > maxQueuedWrites+electionTicks
}
