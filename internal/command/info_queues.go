package command

import (
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

// queueTotals are those of the measured queues.
type queueTotals struct {
	count int
	sum   ops.QueueState
}

// take locks one shard after another, so it comes before the sections are written.
func (t *queueTotals) take(s *Session) (err error) {
	if len(s.Tx.Settings().QueueMetrics) > 0 {
		t.count, t.sum, err = ops.QueueTotals(s.Look)
	}
	return err
}

func queuesInfo(s *Session, r *report) {
	counts := s.Engine.Keyspace().Stats().Leases
	r.add("total_leases", counts[keyspace.Leased])
	r.add("total_acks", counts[keyspace.Acknowledged])
	r.add("total_failures", counts[keyspace.Failed])
	r.add("total_lease_expiries", counts[keyspace.RanOut])
	r.add("total_dead_letters", counts[keyspace.Died])
	r.add("queues", r.queues.count)
	r.add("queues_overflow", s.Engine.Keyspace().QueuesOverflow())
	r.add("queues_ready", r.queues.sum.Ready)
	r.add("queues_leased", r.queues.sum.Leased)
	r.add("queues_scheduled", r.queues.sum.Scheduled)
	r.add("queues_waiting_clients", r.queues.sum.Waiting)
}
