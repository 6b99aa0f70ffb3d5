package group

import (
	"cmp"
	"errors"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/journal"
	"github.com/sheafdb/sheaf/internal/resp"
)

const (
	// maxBacklogBytes may have been executed and not yet committed. Further writes wait.
	maxBacklogBytes = 64 << 20
	// A command may bring maxClaimBytes. A transaction or script, whose size shows only
	// afterwards, may make a record of maxRecordBytes.
	maxClaimBytes, maxRecordBytes = 1 << 30, 1<<31 - 1<<20
	// Each node keeps this share of auto-aof-rewrite-min-size reserved, within bounds. A
	// follower cannot refuse an entry, and so needs time to tell the leader that it is full.
	headroomShare                      = 64
	minHeadroomBytes, maxHeadroomBytes = 4 << 10, 1 << 20
	// A write that has taken stallTimeouts election timeouts counts as a fault.
	stallTimeouts = 10
)

const errTooLarge = resp.Error("ERR a write to a group may be at most 1 GiB")

var (
	errRecordTooLarge = errors.New("a transaction or script wrote 2 GiB, which a group cannot replicate; none of it was kept")
	errStalled        = errors.New("the disk does not answer")
	errMajorityFull   = errors.New("most members of the group cannot write their logs")
)

// room decides whether a leader may execute a write, which it cannot take back.
type room struct {
	node    *Node
	claimed atomic.Int64
	// failing is why the last write to the log failed, and full why there is no headroom.
	failing, full atomic.Pointer[error]
	writingSince  atomic.Int64 // by the node's uptime, or 0
	stalled       atomic.Bool
	// majorityFull is set while too many followers say that they cannot write.
	majorityFull atomic.Bool
}

// A backlogged is the refusal of a write that may be tried again once Over is closed.
type backlogged struct{ changed <-chan struct{} }

func (backlogged) Error() string {
	return "TRYAGAIN The group has not yet committed the writes before this one"
}

func (b backlogged) Over() <-chan struct{} { return b.changed }

func (m *room) admit(r *reign, claimBytes int64, adds bool) error {
	n := m.node
	switch {
	case claimBytes > maxClaimBytes:
		return errTooLarge
	case m.failing.Load() != nil || m.stalled.Load():
		return journal.Refusal(cmp.Or(m.fault(), errStalled))
	case m.majorityFull.Load():
		return journal.Refusal(errMajorityFull)
	case r.backlogBytes() > maxBacklogBytes:
		n.mu.Lock()
		defer n.mu.Unlock()
		return backlogged{n.nextChange()}
	}
	if claimBytes != 0 {
		m.claimed.Add(claimBytes)
	}
	if neededBytes := m.claimed.Load() + r.backlogBytes(); neededBytes >= n.log.RoomBytes(adds) {
		if err := n.log.Reserve(neededBytes+1, adds); err != nil {
			m.claimed.Add(-claimBytes)
			return journal.Refusal(err)
		}
	}
	return nil
}

// neededBytes returns how much should be reserved.
func (m *room) neededBytes() int64 {
	neededBytes := min(max(m.node.settings.Get().RewriteMinBytes/headroomShare, minHeadroomBytes), maxHeadroomBytes)
	if r := m.node.ruling(); r != nil {
		return max(neededBytes, m.claimed.Load()+r.backlogBytes())
	}
	return neededBytes
}

// keep renews the headroom.
func (m *room) keep() {
	if neededBytes := m.neededBytes(); m.node.log.RoomBytes(false) < neededBytes || m.full.Load() != nil {
		err := m.node.log.Reserve(neededBytes, false)
		if _, postponed := errors.AsType[journal.Postponement](err); !postponed {
			m.note(&m.full, err)
		}
	}
}

// watch looks for a write that does not end.
func (m *room) watch() {
	since := time.Duration(m.writingSince.Load())
	stalled := since != 0 && m.node.uptime()-since > stallTimeouts*m.node.timeout
	if m.stalled.Swap(stalled) != stalled && stalled {
		m.node.logger.Error("the log cannot be written", "error", errStalled)
	}
}

func (m *room) noteWrite(err error) { m.note(&m.failing, err) }

func (m *room) note(slot *atomic.Pointer[error], err error) {
	switch {
	case err == nil && slot.Load() == nil:
	case err == nil:
		slot.Store(nil)
		m.node.logger.Info("the log can be written again")
	case slot.Swap(new(err)) == nil:
		m.node.logger.Error("the log cannot be written", "error", err)
	}
}

// fault returns why this node's log takes no entries, or nil.
func (m *room) fault() error {
	for _, err := range [...]*error{m.failing.Load(), m.full.Load()} {
		if err != nil {
			return *err
		}
	}
	if m.stalled.Load() {
		return errStalled
	}
	return nil
}
