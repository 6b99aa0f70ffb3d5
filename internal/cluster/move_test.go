package cluster_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/cluster"
	"github.com/sheafdb/sheaf/internal/group"
	"github.com/sheafdb/sheaf/internal/snapshot"
	"github.com/sheafdb/sheaf/internal/testkit/sim"
)

// In these tests the first group starts with every slot, and gives foo's to the second. It keeps bar's.

func startWithOne(r *rig) (giver, taker *sim.Machine) {
	r.t.Helper()
	r.create(1)
	return r.groups[0].leader(), r.groups[1].leader()
}

// stopAt adds the second group, and returns once the move has stopped at a step.
func (r *rig) stopAt(step cluster.Step) (resume func()) {
	r.t.Helper()
	tr := r.trap(step, nil)
	r.add(r.groups[1])
	r.sprung(tr)
	return tr.open
}

func TestWorkInHandGoesOnAfterAMove(t *testing.T) {
	simulate(t, 2, 1, func(r *rig) {
		giver, taker := startWithOne(r)
		moved := "-MOVED 12182 " + taker.Addr
		r.expect("RPUSH {foo}jobs job", ":1")
		lease, _ := r.talk(giver).Do("LLEASE", "1", "{foo}jobs", "LEFT", "3600000")
		receipt := lease.Items[1].Items[0].Items[0].Text
		r.expect("LSCHEDULE {foo}later LEFT PX 60000 x", "[...")
		r.expect("RPUSHONCE {foo}once {foo}ids id 3600000 x", ":1")
		r.expect("SET {foo}brief x PX 60000", "+OK")
		r.expect("XADD {foo}log 1-1 a b", `"1-1"`)
		r.expect("XGROUP CREATE {foo}log readers 0", "+OK")
		r.expect("XREADGROUP GROUP readers ann STREAMS {foo}log >", "[...")

		blocked, reader, staying, listener, watcher, cacher := r.talk(giver), r.talk(giver), r.talk(giver), r.talk(giver), r.talk(giver), r.talk(giver)
		blocked.say("BLLEASE 0 1 {foo}idle LEFT 1000")
		reader.say("XREADGROUP GROUP readers bob BLOCK 0 STREAMS {foo}log >")
		staying.say("BLPOP bar 0")
		listener.expect("SSUBSCRIBE foo", `["ssubscribe" "foo" :1]`)
		listener.expect("SSUBSCRIBE bar", `["ssubscribe" "bar" :2]`)
		watcher.expect("WATCH {foo}absent", "+OK")
		cacher.expect("HELLO 3", "...")
		cacher.expect("CLIENT TRACKING ON", "+OK")
		cacher.expect("GET {foo}absent", "nil")
		r.add(r.groups[1])
		r.settle()

		blocked.want(moved)
		reader.want(moved)
		listener.want(`["sunsubscribe" "foo" :1]`)
		cacher.want(`>["invalidate" nil]`)
		watcher.expect("MULTI", "+OK")
		watcher.expect("EXEC", "nil")
		r.expectOn(giver, "RPUSH bar x", ":1")
		staying.want(`["bar" "x"]`)
		blocked = r.talk(taker)
		blocked.say("BLLEASE 0 1 {foo}idle LEFT 1000")
		r.expectOn(taker, "RPUSH {foo}idle job", ":1")
		blocked.want(`["{foo}idle" [[...`)

		r.expectOn(taker, "LACK {foo}jobs "+receipt, "[:1]")
		r.expectOn(taker, "XACK {foo}log readers 1-1", ":1")
		r.expectOn(taker, "RPUSHONCE {foo}once {foo}ids id 3600000 x", ":0")
		r.expectOn(taker, "EXISTS {foo}brief", ":1")
		taker.SetSkew(time.Minute)
		r.expectOn(taker, "EXISTS {foo}brief", ":0")
		r.expectOn(taker, "LRANGE {foo}later 0 -1", `["x"]`)
	})
}

func TestLargeValuesMoveInPartsWhileTheyChange(t *testing.T) {
	simulate(t, 2, 3, func(r *rig) {
		giver, taker := startWithOne(r)
		const fill = `for i = ARGV[1], ARGV[2] do
			local text = redis.sha1hex(i):rep(5)
			redis.call('RPUSH', '{foo}list', text) redis.call('SADD', '{foo}set', text) redis.call('HSET', '{foo}hash', i, text)
			redis.call('ZADD', '{foo}zset', i, text) redis.call('XADD', '{foo}stream', i .. '-1', 'f', text) redis.call('APPEND', '{foo}string', text)
		end
		redis.call('LPOP', '{foo}list') redis.call('SPOP', '{foo}set') redis.call('COPY', '{foo}set', '{foo}copy', 'REPLACE')
		redis.call('PEXPIREAT', '{foo}hash', '9000000000000') redis.call('SET', 'bar', ARGV[2])`
		const sum = `local parts = {redis.call('GET', '{foo}string'), redis.call('PEXPIRETIME', '{foo}hash'), redis.call('LRANGE', '{foo}list', 0, -1),
			redis.call('SORT', '{foo}set', 'ALPHA'), redis.call('SORT', '{foo}copy', 'ALPHA'), redis.call('HLEN', '{foo}hash'),
			redis.call('ZRANGE', '{foo}zset', 0, -1, 'WITHSCORES'), redis.call('XRANGE', '{foo}stream', '-', '+')}
		return redis.sha1hex(cjson.encode(parts))`
		grow := func(from, to string) {
			r.check("filling", giver.Do("EVAL", "#!lua flags=allow-cross-slot-keys\n"+fill, "0", from, to), "nil")
		}
		grow("1", "1400")
		resume := r.stopAt(cluster.Copying)
		grow("1401", "1500")
		want := giver.Do("EVAL", sum, "0")
		resume()
		r.settle()
		r.check("the values", taker.Do("EVAL", sum, "0"), want)
		r.expectOn(taker, "DBSIZE", ":7")
		r.expectOn(giver, "KEYS *", `["bar"]`)
		r.checkDigests()
		for _, m := range r.groups[1] {
			m.CutPower()
		}
		r.relent()
		r.check("the values, after a restart", r.ask("EVAL", sum, "1", "foo"), want)
	})
}

func TestKeysOnTheirWayAreHiddenAndLeftAlone(t *testing.T) {
	simulate(t, 2, 1, func(r *rig) {
		giver, taker := startWithOne(r)
		events := r.talk(taker)
		events.expect("CONFIG SET notify-keyspace-events KA", "+OK")
		events.expect("PSUBSCRIBE __key*", "[...")
		r.expect("SET {foo}brief x PX 2000", "+OK")
		r.expect("RPUSH {foo}jobs acked dies", ":2")
		lease, _ := r.talk(giver).Do("LLEASE", "1", "{foo}jobs", "LEFT", "2000", "DEAD", "{foo}dead", "1")
		r.expect("LLEASE 1 {foo}jobs LEFT 2000 DEAD {foo}dead 1", "[...")
		resume := r.stopAt(cluster.Holding)

		// By the taker's clock all of that is over, but it is not yet the taker's to say so.
		taker.SetSkew(time.Minute)
		time.Sleep(sim.Timeout)
		for command, want := range map[string]string{"DBSIZE": ":0", "KEYS *": "[]", "SCAN 0": `["0" []]`, "RANDOMKEY": "nil", "CLUSTER GETKEYSINSLOT 12182 9": "[]"} {
			r.expectOn(taker, command, want)
		}
		if hiddenKeys(taker) != 2 {
			t.Errorf("the taker has %d hidden keys", hiddenKeys(taker))
		}
		r.expectOn(giver, "PERSIST {foo}brief", ":1")
		r.expectOn(giver, "LACK {foo}jobs "+lease.Items[1].Items[0].Items[0].Text, "[:1]")
		resume()
		r.settle()
		r.expectOn(taker, "GET {foo}brief", `"x"`)
		r.expectOn(taker, "LRANGE {foo}dead 0 -1", `["dies"]`)
		events.want(`["pmessage" "__key*" "__keyspace@0__:{foo}jobs" "lreturn"]`) // and nothing of the move
	})
}

func TestCommandsWaitForAHandoverButNotForEver(t *testing.T) {
	simulate(t, 2, 1, func(r *rig) {
		giver, taker := startWithOne(r)
		r.expect("SET foo 1", "+OK")
		for i := range 1000 { // enough for a command to work off in steps, were it to look
			r.expect(fmt.Sprintf("LSCHEDULE {foo}later LEFT PX 20000 %0100d", i), "[...")
		}
		queued := r.talk(giver)
		queued.expect("MULTI", "+OK")
		queued.expect("INCR foo", "+QUEUED")
		resume := r.stopAt(cluster.Taking)
		giver.SetSkew(time.Minute)
		r.expectOn(giver, "SET bar 1", "+OK")
		for _, command := range []string{"GET foo", "LLEN {foo}later"} {
			r.expectOn(giver, command, "-CLUSTERDOWN The slot is being handed...")
		}
		resume()
		r.settle()
		queued.expect("EXEC", "-MOVED 12182 "+taker.Addr)
		r.expectOn(taker, "GET foo", `"1"`)
	})
}

func TestATakerThatHasSettledNeverClaims(t *testing.T) {
	simulate(t, 2, 1, func(r *rig) {
		giver, _ := startWithOne(r)
		r.expect("SET foo 1", "+OK")
		resume := r.stopAt(cluster.Taking)
		giver.CutPower() // the taker hears nothing, and would still believe in that connection
		giver.Start()
		r.eventuallyOn(giver, "INCR foo", ":2") // it has the slot back
		resume()
		r.settle()
		r.expect("GET foo", `"2"`)
	})
}

func TestAFlushOnEitherSideStartsTheMoveAgain(t *testing.T) {
	for side, want := range []string{`[nil "2"]`, `["1" "2"]`} {
		simulate(t, 2, 1, func(r *rig) {
			startWithOne(r)
			r.expect("SET foo 1", "+OK")
			resume := r.stopAt(cluster.Holding)
			r.expectOn(r.groups[side].leader(), "FLUSHALL", "+OK")
			r.expect("SET {foo}after 2", "+OK")
			resume()
			r.settle()
			r.expectOn(r.groups[1].leader(), "MGET foo {foo}after", want)
		})
	}
}

func TestAMoveWaitsForRoomAndSaysSo(t *testing.T) {
	for problem, setRoom := range map[string]func(r *rig, taker *sim.Machine, roomy bool){
		"OOM": func(r *rig, taker *sim.Machine, roomy bool) {
			r.expectOn(taker, "CONFIG SET maxmemory "+map[bool]string{false: "1", true: "0"}[roomy], "+OK")
		},
		"MISCONF": func(_ *rig, taker *sim.Machine, roomy bool) {
			taker.Disk().SetRoom(map[bool]int64{false: 0, true: 1 << 40}[roomy])
		},
	} {
		simulate(t, 2, 1, func(r *rig) {
			giver, taker := startWithOne(r)
			r.expect("SETRANGE foo 3000000 x", ":3000001")
			resume := r.stopAt(cluster.Copying)
			setRoom(r, taker, false)
			resume()
			r.Await("the giver to tell of "+problem, func() bool { return strings.Contains(giver.Do("CLUSTER", "STATUS"), problem) })
			r.expectOn(giver, "APPEND foo y", ":3000002")
			setRoom(r, taker, true)
			r.settle()
			r.expectOn(taker, "GETRANGE foo -2 -1", `"xy"`)
		}, "auto-aof-rewrite-min-size", "64kb")
	}
}

func TestANewGroupThatIsLostForGoodCanBeRemoved(t *testing.T) {
	simulate(t, 2, 1, func(r *rig) {
		giver, taker := startWithOne(r)
		r.expect("SET foo 1", "+OK")
		resume := r.stopAt(cluster.CatchingUp)
		taker.LoseDisk()
		resume()
		r.remove(r.groups[1])
		r.Await("it to be dropped", func() bool { status := statusOf(giver); return status.Settled && len(status.Groups) == 1 })
		r.expectOn(giver, "GET foo", `"1"`)
	})
}

func TestTheClusterFollowsAGroupThroughNewMembers(t *testing.T) {
	simulate(t, 2, 1, func(r *rig) {
		r.create(2)
		r.expect("SET foo 1", "+OK")
		first, old := r.groups[0][0], r.groups[1][0]
		next := r.Add("b2:6379", "cluster-enabled", "yes", "databases", "1", "join", old.Addr)
		next.Start()
		r.Await("a handover", func() bool { old.Do("FAILOVER"); return team{next}.leader() != nil })
		r.eventuallyOn(next, "GROUP REMOVE "+old.Addr, "+OK")
		old.Kill()
		time.Sleep(2 * sim.Timeout)
		first.Kill()
		first.Start()
		r.eventuallyOn(first, "GET foo", "-MOVED 12182 "+next.Addr)
		r.expectOn(next, "GET foo", `"1"`)
	})
}

func TestSlotsThatWaitForALostGroupAreSettledOnceItIsRecovered(t *testing.T) {
	simulate(t, 2, 3, func(r *rig) {
		giver, _ := startWithOne(r)
		r.expect("SET foo 1", "+OK")
		resume := r.stopAt(cluster.Taking)
		for _, m := range r.groups[1] {
			m.Kill()
		}
		resume()
		r.expectOn(giver, "GET foo", "-CLUSTERDOWN...")
		survivor := r.groups[1][0]
		if _, err := group.Recover(survivor.Disk(), sim.Dir, slog.New(slog.DiscardHandler)); err != nil {
			t.Fatal(err)
		}
		survivor.Start()
		r.eventuallyOn(survivor, "GET foo", `"1"`)
		r.settle()
	})
}

func TestABackupHasItsGroupsOwnKeysAndNoOthers(t *testing.T) {
	simulate(t, 2, 1, func(r *rig) {
		giver, taker := startWithOne(r)
		r.expect("SET foo 1", "+OK")
		resume := r.stopAt(cluster.Taking)
		for m, want := range map[*sim.Machine]int{giver: 1, taker: 0} {
			cut, err := snapshot.TakeCopy(m.Node().Store.Keyspace.NewReplayRunner())
			if err != nil {
				t.Fatal(err)
			}
			if got := len(slices.Collect(cut.Items())); got != want || hiddenKeys(m) != 1 {
				t.Errorf("a backup of %s has %d keys, want %d", m.Addr, got, want)
			}
			cut.Close()
		}
		resume()
	})
}
