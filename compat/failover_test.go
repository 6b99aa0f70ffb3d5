package compat

import (
	"testing"
	"time"
)

// TestFailover has each library follow the leader through Sentinel's protocol, with its producer
// in full flow, and finish every job whose push was acknowledged.
func TestFailover(t *testing.T) {
	for name, library := range map[string]struct {
		driver driver
		// busy has each blow fall while every handler has a job, and so no job is on its way to one.
		// Sidekiq and Celery pop their jobs, and on any server lose one whose reply is lost. asynq
		// takes a minute or two to find it.
		busy bool
		// waits is for Celery's worker, which puts no timeout on a pop, and so waits for a frozen leader to wake.
		waits bool
	}{
		"go-redis":   {driver: inGo("go-redis")},
		"ioredis":    {driver: inNode("ioredis")},
		"node-redis": {driver: inNode("node-redis")},
		"redis-py":   {driver: inPython("redis-py")},
		"redis-rb":   {driver: inRuby("redis-rb")},
		"BullMQ":     {driver: inNode("bullmq")},
		"patterns":   {driver: driver{patternsDriver}},
		"asynq":      {driver: inGo("asynq"), busy: true},
		"Celery":     {driver: inPython("celery"), busy: true, waits: true},
		"Sidekiq":    {driver: inRuby("sidekiq"), busy: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, library.driver, noTrouble)
			s.hire("produce")
			s.hire("work")
			s.workThrough("a handover", library.busy, s.handOver)
			s.workThrough("a kill and a restart", library.busy, func() { s.start(s.killLeader()) })
			var frozen *node
			s.workThrough("a freeze", library.busy, func() {
				if frozen = s.freezeLeader(); library.waits {
					s.leader()
					s.thaw(frozen)
				}
			})
			s.thaw(frozen)
			s.workThrough("a kill", library.busy, func() { s.killLeader() })
		})
	}
}

// workThrough strikes a blow while jobs flow, and waits until all that were accepted, before it and after, are done.
func (s site) workThrough(what string, busy bool, strike func()) {
	const batch = 30
	acceptBatch := func(when string) {
		var before int
		s.with(func(now *tally) { before = len(now.accepted) })
		s.await(s.t, "jobs to be accepted "+when+" "+what, func(now *tally) bool {
			now.quota = now.fresh + batch
			return len(now.accepted) >= before+batch
		})
	}
	var doneBefore int
	s.with(func(now *tally) { now.quota, doneBefore = now.fresh+batch, len(now.done) })
	s.await(s.t, "jobs to be done before "+what, func(now *tally) bool { return len(now.done) > doneBefore })
	s.with(func(now *tally) { now.quota, now.holding = now.fresh+batch, busy })
	s.await(s.t, "every handler to be busy before "+what, func(now *tally) bool { return !busy || now.held == concurrency })
	acceptBatch("before")

	began := time.Now()
	strike()
	s.with(func(now *tally) { now.holding = false })
	acceptBatch("after")
	s.with(func(now *tally) { now.quota = 0 })
	s.await(s.t, "every accepted job to be done after "+what, func(now *tally) bool { return len(now.undone()) == 0 })
	s.t.Logf("caught up %v after %s", time.Since(began).Round(100*time.Millisecond), what)
}
