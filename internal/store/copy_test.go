package store_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

func TestAPassiveStoreHidesWhatHasExpiredAndChangesNothing(t *testing.T) {
	m := newMember(t)
	m.Play(`SET brief 1 PX 100 => +OK
		SADD some stays => :1
		SADDEX some PX 100 MEMBERS 1 first => :1
		SADDEX some PX 300 MEMBERS 1 second => :1
		SADDEX none PX 100 MEMBERS 1 goes => :1
		PFADD sketch a b => :1
		RPUSH jobs a b => :2`)
	m.Client().Do("LLEASE", "1", "jobs", "LEFT", "100")
	m.Client().Do("LLEASE", "1", "jobs", "LEFT", "100", "DEAD", "dead", "1")
	waiter, watcher := m.Client(), m.Client()
	waiter.Send("BLPOP", "jobs", "0")
	watcher.Expect("WATCH brief", "+OK")
	m.AwaitBlocked(1)
	m.Keyspace.SetPassive(keyspace.Following|keyspace.Replica, true)
	m.takeRecords()
	changes := m.Keyspace.Stats().Changes
	m.Play(`sleep 200ms
		EXISTS brief none dead => :0
		SCARD some => :2
		SISMEMBER some first => :0
		sleep 200ms
		SMEMBERS some => ["stays"]
		PFCOUNT sketch => :2
		LLEN jobs => :0
		DBSIZE => :5
		CONFIG SET maxmemory 1 maxmemory-policy allkeys-random => +OK
		CONFIG SET maxmemory 0 => +OK
		SET brief 2 => -READONLY You can't write against a read only replica.`)
	watcher.Do("MULTI")
	if reply := watcher.Do("EXEC"); reply.String() != "nil" {
		t.Errorf("EXEC after the watched key's deadline gave %v", reply)
	}
	m.Keyspace.SetPassive(keyspace.Replica, false)
	m.Play(`LLEN jobs => :0`)
	if records := m.takeRecords(); records != nil || m.Keyspace.Stats().Changes != changes {
		t.Fatalf("it changed, and logged %q", records)
	}

	m.Keyspace.SetPassive(keyspace.Following, false)
	waiter.Want(`["jobs" "a"]`)
	m.Play(`LRANGE dead 0 -1 => ["b"]`)
	client := m.Client()
	peertest.Eventually(t, "the timer to catch up", func() bool { return client.Do("DBSIZE").Text == "3" })
}

func TestAppliedRecordsTripWatchesAndLeaveWaitersUntilItLeads(t *testing.T) {
	leader, follower := newMember(t), newMember(t)
	waiter, watcher := follower.Client(), follower.Client()
	waiter.Send("BLPOP", "jobs", "0")
	watcher.Expect("WATCH jobs", "+OK")
	follower.AwaitBlocked(1)
	follower.Keyspace.SetPassive(keyspace.Following, true)
	leader.Play(`RPUSH jobs a b => :2
		LPOP jobs => "a"`)
	follower.mustCatchUp(leader)
	follower.Play(`LRANGE jobs 0 -1 => ["b"]`)
	watcher.Do("MULTI")
	if reply := watcher.Do("EXEC"); reply.String() != "nil" {
		t.Errorf("EXEC gave %v", reply)
	}
	if events := follower.takeEvents()["jobs"]; len(events) != 3 || !strings.HasPrefix(events[2], "lpop list") {
		t.Errorf("the events are %q", events)
	}
	follower.Keyspace.SetPassive(keyspace.Following, false)
	waiter.Want(`["jobs" "b"]`)
}

func TestARecordLocksOnlyItsKeys(t *testing.T) {
	leader, follower := newMember(t), newFollower(t)
	leader.Play(`SADD a 1 => :1
		MGET x y z => [nil nil nil]
		SUNIONSTORE b a missing => :1
		RENAME b c => +OK`)
	others := keyspace.All &^ follower.Keyspace.ShardsOf(argsOf([]string{"a", "b", "c", "missing"})...)
	follower.check(follower.Keyspace.NewRunner().Do(others, func(*keyspace.Tx) error {
		follower.apply(leader.takeRecords())
		return nil
	}))
	follower.Play(`SMEMBERS c => ["1"]`)
}

func TestNobodySeesARecordThatFailed(t *testing.T) {
	leader := newMember(t)
	leader.Play(`RPUSH jobs a => :1`)
	leader.takeRecords()
	leader.Play(`EVAL "redis.call('SET', 'first', 1) redis.call('LPOP', 'jobs')" 0 => nil`)
	whole := leader.takeRecords()[0]
	var unlisted codec.Writer
	unlisted.Byte(keyspace.EffectManifest).Bytes([]byte{0, 1, 'k'})
	for _, key := range strings.Split("abcdefghijklmnop", "") {
		unlisted.Byte(keyspace.EffectDelete).Bytes([]byte(key))
	}
	for name, record := range map[string][]byte{
		"another history": whole, "cut short": whole[:len(whole)-1], "cut manifest": whole[:4], "unlisted keys": unlisted.Buffered(),
	} {
		follower := newFollower(t)
		if err := follower.applier.Apply(record); err == nil {
			t.Fatalf("%s: it was applied", name)
		}
		err := follower.Keyspace.NewRunner().Do(follower.Keyspace.ShardsOf([]byte("first")), nil)
		if events := follower.takeEvents()["first"]; !errors.Is(err, keyspace.ErrDamaged) || events != nil {
			t.Fatalf("%s: a reader got %v, and the events are %q", name, err, events)
		}
		follower.loadFrom(leader)
		follower.Play(`GET first => "1"`)
	}
}

func TestAReplicatedKeyspaceAwaitsEveryReadAndTheWorkOfTime(t *testing.T) {
	m := newMember(t)
	runner := m.Keyspace.NewRunner()
	read := func() []uint64 {
		m.takeAwaited()
		m.check(runner.Do(runner.Route([]byte("k")), func(tx *keyspace.Tx) error { tx.Peek([]byte("k")); return nil }))
		m.check(runner.Await(nil))
		return m.takeAwaited()
	}
	if awaited := read(); !slices.Contains(awaited, 0) {
		t.Errorf("a read of an empty store awaited %d", awaited)
	}
	m.Play(`SET k v PX 100 => +OK`)
	m.Keyspace.RaiseClockFloor(storetest.Epoch.UnixMilli() + 100) // which does not wake the timer
	if awaited := read(); !slices.Contains(awaited, 2) {
		t.Errorf("a read that found an expiry awaited %d", awaited)
	}
}

func TestTheClockFloorOnlyRises(t *testing.T) {
	m := newMember(t)
	m.Play(`SET k v PX 5000 => +OK`)
	m.Keyspace.RaiseClockFloor(storetest.Epoch.UnixMilli() + 3000)
	m.Keyspace.RaiseClockFloor(storetest.Epoch.UnixMilli() + 1000)
	m.Play(`PTTL k => :2000
		sleep 4s
		PTTL k => :1000`)
	m.Keyspace.RaiseClockFloor(storetest.Epoch.UnixMilli() + 5000)
	m.Clock.Advance(200 * time.Millisecond)
	peertest.Eventually(t, "the timer to go by the floor", func() bool { return m.Keyspace.Stats().Expired == 1 })
}

// A snapshot does not say which receipts have been used up, so one who has loaded it
// may hand out a serial that the others have seen.
func TestALeaderFromASnapshotMayRepeatASerialThatIsNoLongerHeld(t *testing.T) {
	first, second := newMember(t), newFollower(t)
	first.Play(`RPUSH jobs a b => :2`)
	client := first.Client()
	client.Do("LACK", "jobs", client.Do("LLEASE", "1", "jobs", "LEFT", "100").Items[1].Items[0].Items[0].Text)
	second.loadFrom(first)
	first.Keyspace.SetPassive(keyspace.Following, true)
	second.Keyspace.SetPassive(keyspace.Following, false)
	second.Client().Do("LLEASE", "1", "jobs", "LEFT", "100")
	first.mustCatchUp(second)
}

func TestTheDigestTellsEveryPartOfTheDataApart(t *testing.T) {
	m := newMember(t)
	client, seen := m.Client(), map[string]string{}
	for line := range strings.Lines(`PING
		SET k v
		PEXPIRE k 5000
		MOVE k 1
		RPUSH l a b
		LSET l 0 c
		LLEASE 1 l LEFT 100
		LSCHEDULE l LEFT PX 9000 later
		SADD s a b
		SPEXPIRE s 5000 MEMBERS 1 a
		SPEXPIRE s 6000 MEMBERS 1 a
		HSET h a b
		HSET h a c
		ZADD z 1 a
		ZADD z 2 a
		XADD x 1-1 f v
		XSETID x 2-0
		XGROUP CREATE x g 0
		XREADGROUP GROUP g ann STREAMS x >
		XCLAIM x g ann 0 1-1
		XACK x g 1-1
		EVAL return(redis.call('RENAME','z','y')) 0`) {
		if reply := client.Do(strings.Fields(line)...); reply.Type == '-' {
			t.Fatalf("%s: %v", line, reply)
		}
		digest := fmt.Sprint(m.digests(nil))
		if before, repeated := seen[digest]; repeated {
			t.Errorf("the digest after %q is as after %q", line, before)
		}
		seen[digest] = line
	}

	leased, plain := newMember(t), newMember(t)
	plain.Play(`RPUSH l a => :1`)
	leased.Play(`RPUSH l a => :1`)
	leased.Client().Do("LLEASE", "1", "l", "LEFT", "100")
	leased.Play(`sleep 1s
		LRANGE l 0 -1 => ["a"]`)
	if maps.Equal(leased.digests(nil), plain.digests(nil)) {
		t.Error("an element's tries do not count")
	}
}
