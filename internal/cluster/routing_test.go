package cluster_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/sim"
)

// With two groups, the first has bar (5061) and the second foo (12182).

func TestCommandsGoToTheLeaderOfTheirSlot(t *testing.T) {
	simulate(t, 2, 3, func(r *rig) {
		a, b := r.groups[0].leader(), r.groups[1].leader()
		r.expectOn(a, "GET bar", "-CLUSTERDOWN Hash slot not served")
		r.create(2)
		toA, toB := "-MOVED 5061 "+a.Addr, "-MOVED 12182 "+b.Addr
		c := r.talk(a)
		for _, step := range [][2]string{
			{"SET bar 1", "+OK"}, {"GET foo", toB}, {"MGET bar {bar}x", `["1" nil]`}, {"MGET bar b", "-CROSSSLOT..."}, {"LLEASE 1 bar LEFT 10 DEAD b 1", "-CROSSSLOT..."},
			{"SELECT 0", "+OK"}, {"SELECT 1", "-ERR SELECT is not allowed in cluster mode"}, {"REPLICAOF b1 6379", "-ERR REPLICAOF not allowed in cluster mode."},
			{"MULTI", "+OK"}, {"GET foo", toB}, {"EXEC", "-EXECABORT..."},
			{"MULTI", "+OK"}, {"INCR bar", "+QUEUED"}, {"GET b", "+QUEUED"}, {"EXEC", "-CROSSSLOT..."}, {"GET bar", `"1"`},
			{"EVAL return(redis.call('get',KEYS[1])) 1 foo", toB},
			{"EVAL return(redis.call('get','bar')) 0", `"1"`},
			{"EVAL return(redis.call('set','foo',1)) 0", "-ERR Script attempted to access a non local key..."},
			{"EVAL return(redis.call('get','b')) 1 bar", "-ERR Script attempted to access keys that do not hash to the same slot..."},
			{"RPUSH {bar}l x", ":1"}, {"SET {bar}x 2", "+OK"}, {"SORT {bar}l BY nosort GET {bar}*", `["2"]`}, {"SORT {bar}l BY w*", "-ERR BY option of SORT denied..."},
			{"CLUSTER COUNTKEYSINSLOT 5061", ":3"}, {"CLUSTER COUNTKEYSINSLOT 12182", ":0"}, {"DEL {bar}l {bar}x", ":2"}, {"CLUSTER GETKEYSINSLOT 5061 9", `["bar"]`},
			{"SPUBLISH foo x", toB}, {"CLUSTER SETSLOT 1 STABLE", "-ERR Sheaf's groups share out the slots by themselves; use sheaf cluster..."},
		} {
			c.expect(step[0], step[1])
		}
		r.check("a script with a flag", a.Do("EVAL", "#!lua flags=allow-cross-slot-keys\nreturn redis.call('exists','b')", "1", "bar"), ":0")
		r.check("a script with a flag", a.Do("EVAL", "#!lua flags=no-cluster\nreturn 1", "0"), "-ERR Can not run script on cluster...")

		time.Sleep(sim.Timeout)
		c = r.talk(r.groups[0].follower())
		for _, step := range [][2]string{
			{"GET bar", toA}, {"READONLY", "+OK"}, {"GET bar", `"1"`}, {"GET foo", toB}, {"SET bar 2", toA}, {"READWRITE", "+OK"}, {"GET bar", toA},
		} {
			c.expect(step[0], step[1])
		}
	})
}

func TestPublishReachesEveryNodeOnce(t *testing.T) {
	simulate(t, 2, 3, func(r *rig) {
		r.create(2)
		var listeners []talk
		for _, m := range r.Machines() {
			listeners = append(listeners, r.talk(m))
			listeners[len(listeners)-1].expect("SUBSCRIBE news", `["subscribe" "news" :1]`)
		}
		for _, m := range r.Machines() {
			r.expectOn(m, "PUBLISH news "+m.Addr, ":1")
			for _, c := range listeners {
				c.want(`["message" "news" "` + m.Addr + `"]`)
			}
		}
	})
}

func TestGroupsServeAndFailOverWhileTheKeeperIsDown(t *testing.T) {
	simulate(t, 3, 3, func(r *rig) {
		r.create(3)
		r.expect("SET foo 1", "+OK")
		for _, m := range r.groups[0] {
			m.CutPower()
		}
		owner, other := r.groups[1], r.groups[2]
		if !strings.Contains(other.leader().Do("GET", "foo"), "MOVED") {
			owner, other = other, owner
		}
		old := owner.leader()
		old.CutPower()
		r.Await("a new leader", func() bool { return owner.leader() != nil })
		for _, m := range other {
			r.eventuallyOn(m, "GET foo", "-MOVED 12182 "+owner.leader().Addr)
		}
		r.expectOn(owner.leader(), "GET foo", `"1"`)

		// Nor do they need it in order to start.
		for _, m := range append(owner[:3:3], other...) {
			m.CutPower()
			m.Start()
		}
		r.expect("INCR foo", ":2")
	})
}

func TestOnlyTheFirstGroupMayHoldData(t *testing.T) {
	simulate(t, 3, 1, func(r *rig) {
		restart := func(m *sim.Machine, clustered string) error {
			m.Kill()
			m.Settings[1] = clustered
			return m.TryStart()
		}
		a, b, c := r.groups[0][0], r.groups[1][0], r.groups[2][0]
		for _, m := range []*sim.Machine{a, c} {
			_ = restart(m, "no")
			r.eventuallyOn(m, "MSET foo 1 bar 2", "+OK")
			// Its dead key is in a slot that is to go elsewhere.
			r.expectOn(m, "RPUSH {bar}jobs job", ":1")
			r.expectOn(m, "LLEASE 1 {bar}jobs LEFT 30000 DEAD {foo}dead 1", `[...`)
			_ = restart(m, "yes")
		}
		r.awaitLeaders()
		r.create(2)
		r.expectOn(a, "GET bar", `"2"`)
		r.expectOn(b, "GET foo", `"1"`)
		r.expectOn(a, "CLUSTER ADD c1:6379", "-ERR cannot add a group: c1:6379 answers: its group holds keys...")
		r.expectOn(c, "CLUSTER CREATE", "+OK")
		r.expectOn(a, "CLUSTER ADD c1:6379", "-ERR cannot add a group: c1:6379 answers: its group is in another cluster")
		r.expectOn(c, "CLUSTER REMOVE c1:6379", "-ERR the last group...")
		r.expectOn(b, "CLUSTER REMOVE a1:6379", "-MOVED 0 a1:6379")
		a.SetSkew(time.Minute)
		r.expectOn(a, "LRANGE {bar}jobs 0 -1", `["job"]`)

		r.expectOn(b, "SAVE", "+OK")
		if err := restart(b, "no"); err == nil || !strings.Contains(err.Error(), "cluster-enabled yes") {
			t.Errorf("starting a cluster's node outside it gave %v", err)
		}
	})
}
