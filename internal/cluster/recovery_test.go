package cluster_test

import (
	"log/slog"
	"testing"

	"github.com/sheafdb/sheaf/internal/cluster"
	"github.com/sheafdb/sheaf/internal/group"
	"github.com/sheafdb/sheaf/internal/testkit/sim"
)

func TestAGroupRecoveredFromBeforeItsClaimStillOwnsTheSlots(t *testing.T) {
	simulate(t, 2, 3, func(r *rig) {
		_, taker := startWithOne(r)
		resume := r.stopAt(cluster.Copying)
		survivor := r.groups[1].follower()
		r.Await("the follower to have the plan", func() bool { return statusOf(survivor).Epoch == statusOf(taker).Epoch })
		survivor.Kill()
		resume()
		r.settle()
		for _, m := range r.groups[1] {
			m.Kill()
		}
		if _, err := group.Recover(survivor.Disk(), sim.Dir, slog.New(slog.DiscardHandler)); err != nil {
			t.Fatal(err)
		}
		survivor.Start()
		r.eventuallyOn(survivor, "SET foo 1", "+OK")
		r.settle()
	})
}
