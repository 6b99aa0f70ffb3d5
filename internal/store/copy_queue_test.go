package store_test

import (
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
)

func TestAFollowerMeasuresQueuesAndCountsNothingTwice(t *testing.T) {
	leader, follower := newMember(t, "queue-metrics", "q"), newFollower(t, "queue-metrics", "q")
	c := leader.Client()
	pass := func(d time.Duration) {
		follower.mustCatchUp(leader)
		leader.Clock.Advance(d)
		follower.Clock.Advance(d)
	}
	lease := func() string {
		return c.Do("LLEASE", "1", "q", "RIGHT", "900000", "DEADLOG", "log", "9").Items[1].Items[0].Items[0].Text
	}
	c.Expect("LPUSHONCE q ids 1 900000 a", ":1")
	pass(time.Minute)
	c.Expect("LPUSHONCE q ids 2 900000 b", ":1")
	c.Expect("LPUSHONCE q ids 3 900000 PX 900000 c", ":1")
	pass(5 * time.Second)
	c.Do("LBURY", "q", "REASON", "bad", lease())
	c.Expect("LREVIVE log q RIGHT 2000000065000-0", "[:1]")
	lease()
	pass(time.Second)

	want := ops.QueueState{Name: "q", Ready: 1, Leased: 1, Scheduled: 1, AgeMS: 6000}
	for _, m := range []*member{follower, leader} {
		if got, err := ops.Queues(m.Keyspace.NewRunner().Look); err != nil || len(got) != 1 || got[0] != want {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
		want.Counts = keyspace.LeaseCounts{keyspace.Leased: 2, keyspace.Failed: 1, keyspace.Died: 1}
	}
}
