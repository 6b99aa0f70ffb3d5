package store_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// addParts gives a hash "k" or a set "k" parts that expire in 10 ms, and one that stays.
func addParts(c *peertest.Client, kind string, count int) {
	add, stays := []string{"SADDEX", "k", "PX", "10", "MEMBERS", strconv.Itoa(count)}, "SADD k stays"
	if kind == "hash" {
		add[0], add[4], stays = "HSETEX", "FIELDS", "HSET k stays v"
	}
	for i := range count {
		if add = append(add, fmt.Sprint(i, "x")); kind == "hash" {
			add = append(add, "v")
		}
	}
	c.Do(add...)
	c.Expect(stays, ":1")
}

func TestACopyHidesArrearsWhileItsLogWorksThemOff(t *testing.T) {
	const count = 5000
	for kind, length := range map[string]string{"hash": "HLEN k", "set": "SCARD k"} {
		leader, follower := newMember(t), newFollower(t)
		writer, reader := leader.Client(), follower.Client()
		addParts(writer, kind, count)
		follower.mustCatchUp(leader)
		leader.Clock.Advance(time.Second)
		follower.Clock.Advance(time.Second)
		writer.Expect(length, ":1")
		records := leader.takeRecords()
		if len(records) < count/512 {
			t.Errorf("the %s took %d steps", kind, len(records))
		}
		for i := range records {
			reader.Expect(length, ":1")
			follower.apply(records[i : i+1])
		}
		follower.mustCatchUp(leader)
	}
}

func TestACopyShowsAWriteToAKeyWhosePartsItHides(t *testing.T) {
	leader, follower := newMember(t), newFollower(t)
	addParts(leader.Client(), "hash", 2000)
	follower.mustCatchUp(leader)
	follower.Play(`sleep 1s
		HGETALL k => ["stays" "v"]`)
	leader.Play(`HPERSIST k FIELDS 1 7x => [:1]
		HDEL k stays => :1`)
	follower.mustCatchUp(leader)
	follower.Play(`HGETALL k => ["7x" "v"]`)
}
