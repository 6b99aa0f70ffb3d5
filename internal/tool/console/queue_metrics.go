package console

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

var leaseCounters = [...]struct{ name, help string }{
	keyspace.Leased:       {"leases", "Jobs leased."},
	keyspace.Acknowledged: {"acks", "Leases acknowledged."},
	keyspace.Failed:       {"failures", "Leases ended by LNACK or LBURY."},
	keyspace.RanOut:       {"expiries", "Leases that ran out."},
	keyspace.Died:         {"dead_letters", "Jobs sent to a dead key."},
}

var queueGauges = [...]struct {
	name, help string
	of         func(q *ops.QueueState) any
}{
	{"ready", "Jobs that a worker could take now.", func(q *ops.QueueState) any { return q.Ready }},
	{"leased", "Jobs out on lease.", func(q *ops.QueueState) any { return q.Leased }},
	{"scheduled", "Jobs held for later.", func(q *ops.QueueState) any { return q.Scheduled }},
	{"waiting_clients", "Clients blocked on the queue.", func(q *ops.QueueState) any { return q.Waiting }},
	{"oldest_age_seconds", "How long the oldest ready job has been ready.", func(q *ops.QueueState) any { return float64(q.AgeMS) / 1000 }},
}

// queues returns the measured queues that a request may be told of. Behind a busy script
// or a failing log there are none.
func (c *Console) queues(r *http.Request) []ops.QueueState {
	if len(c.keyspace.Settings().Get().QueueMetrics) == 0 {
		return nil
	}
	runner := c.keyspace.NewRunner()
	runner.Impatient = true
	queues, err := ops.Queues(runner.Look)
	ctx, cancel := context.WithTimeout(r.Context(), logPatience)
	defer cancel()
	if err != nil || runner.Await(ctx.Done()) != nil {
		return nil
	}
	sees := c.sees(r)
	return slices.DeleteFunc(queues, func(q ops.QueueState) bool { return !sees([]byte(q.Name)) })
}

func (out *exposition) leases(totals keyspace.LeaseCounts) {
	for event, counter := range leaseCounters {
		out.counter(counter.name, counter.help, totals[event])
	}
}

func (out *exposition) queues(queues []ops.QueueState) {
	labels := make([][]string, len(queues))
	for i, q := range queues {
		labels[i] = []string{"db", strconv.Itoa(q.DB), "queue", escaped(q.Name)}
	}
	for _, gauge := range queueGauges {
		for i := range queues {
			out.describe("gauge", "sheaf_queue_"+gauge.name, gauge.help)
			out.series(out.family, gauge.of(&queues[i]), labels[i]...)
		}
	}
	for event, counter := range leaseCounters {
		for i := range queues {
			out.counter("queue_"+counter.name, counter.help, queues[i].Counts[event], labels[i]...)
		}
	}
}
