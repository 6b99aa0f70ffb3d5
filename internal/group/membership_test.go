package group_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/group"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/testkit/sim"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

// giveData leaves a lone server's data on a machine's disk.
func giveData(t *testing.T, m *sim.Machine) {
	t.Helper()
	s := storetest.Open(t, store.Options{Settings: storetest.Settings(t, "dir", sim.Dir, "appendonly", "yes"), FS: m.Disk()})
	s.Play("RPUSH jobs old => :1")
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
}

func (g *rig) wantFailure(m *sim.Machine, cause string) {
	g.t.Helper()
	g.Await(m.Addr+" to fail", func() bool { return m.Node() == nil })
	if err := m.Stop(); err == nil || !strings.Contains(err.Error(), cause) {
		g.t.Fatalf("%s stopped with %v", m.Addr, err)
	}
}

func TestOneFounderMayBringData(t *testing.T) {
	for withData := 1; withData <= 2; withData++ {
		sim.Run(t, 1, func(t *testing.T, w *sim.World) {
			g := &rig{World: w, t: t}
			for i := range 3 {
				if m := g.add(addrOf(i), "members", "a:6379,b:6379,c:6379"); i < withData {
					giveData(t, m)
				}
			}
			for _, m := range g.members {
				m.Start()
			}
			if withData == 2 {
				g.wantFailure(g.members[0], "only one founder may have data")
				g.wantFailure(g.members[1], "only one founder may have data")
				return
			}
			g.checkDigests()
			g.expect(g.members[2], "LRANGE jobs 0 -1", `["old"]`)
		}, nil)
	}
}

func TestANodeWithDataDoesNotJoin(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, _ []*sim.Machine) {
		m := g.Add("d:6379", "join", leader.Addr)
		giveData(g.t, m)
		if err := m.TryStart(); err == nil || !strings.Contains(err.Error(), "holds data") {
			t.Errorf("it started with %v", err)
		}
	})
}

func TestMembersComeAndGo(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, _ []*sim.Machine) {
		g.expect(leader, "RPUSH jobs a", ":1")
		leader.Do("FUNCTION", "LOAD", "#!lua name=lib\nredis.register_function('one', function() return 1 end)")
		newcomer := g.join()
		g.checkDigests()
		g.expect(newcomer, "LRANGE jobs 0 -1", `["a"]`)
		g.expect(newcomer, "FUNCTION LIST", `[["library_name" "lib"...`)

		g.expect(leader, "GROUP REMOVE nobody:1", "-ERR No other member...")
		g.expect(leader, "GROUP REMOVE "+leader.Addr, "+OK")
		g.members = g.without(leader)
		g.eventually(leader, "LLEN jobs", "-MASTERDOWN This node has been removed...")
		leader.Kill()
		leader.Start()
		g.eventually(leader, "LLEN jobs", "-MASTERDOWN This node has been removed...")

		leader, followers := g.settle()
		followers[0].Kill()
		time.Sleep(sim.Timeout)
		g.expect(leader, "GROUP REMOVE "+followers[1].Addr, "-ERR Removing "+followers[1].Addr+" would leave no working majority")
		g.expect(leader, "GROUP REMOVE "+followers[0].Addr, "+OK")
		g.expect(leader, "RPUSH jobs b", ":2")
	})
}

// If it voted, the follower that lacks the write could win, and the write would be lost.
func TestANodeThatLostItsDiskDoesNotVoteAsItsFormerSelf(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		behind, wiped := followers[0], followers[1]
		g.Isolate(behind)
		g.expect(leader, "SET k v", "+OK")
		leader.CutPower()
		wiped.LoseDisk()
		g.Heal()
		wiped.Start()
		time.Sleep(10 * sim.Timeout)
		if m := g.leader(); m != nil {
			g.t.Fatalf("%s leads", m.Addr)
		}
		leader.Start()
		g.checkDigests()
		g.expect(wiped, "GET k", `"v"`)
	})
}

func TestALoneFounderThatLostItsDiskRejoins(t *testing.T) {
	sim.Run(t, 1, func(t *testing.T, w *sim.World) {
		g := found(t, w, 1)
		founder, _ := g.settle()
		g.expect(founder, "SET k v", "+OK")
		g.join()
		g.join()
		g.settle()
		founder.LoseDisk()
		founder.Start()
		g.checkDigests()
		g.expect(founder, "GET k", `"v"`)
	}, nil)
}

func TestDamageStaysOnItsNode(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		for i := range 20 {
			g.expect(leader, fmt.Sprint("RPUSH jobs element-", i), fmt.Sprint(":", i+1))
		}
		g.checkDigests()
		m := followers[0]
		m.Kill()
		names, _ := m.Disk().List(sim.Dir)
		file, err := m.Disk().Edit(sim.Dir + "/" + names[len(names)-1])
		if err == nil {
			_, err = file.WriteAt([]byte("harm"), 900)
		}
		if err != nil {
			g.t.Fatal(err)
		}
		if err := m.TryStart(); err == nil || !strings.Contains(err.Error(), "empty this directory") {
			g.t.Fatalf("it started with %v", err)
		}
		m.LoseDisk()
		m.Start()
		g.checkDigests()
		g.expect(m, "LLEN jobs", ":20")
	})
}

func TestRecoveryFromALostMajority(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		g.expect(leader, "RPUSH jobs a b", ":2")
		g.expect(leader, "WAIT 2 0", ":2")
		survivor, stale := followers[0], followers[1]
		for _, m := range g.members {
			m.CutPower()
		}
		found, err := group.Recover(survivor.Disk(), sim.Dir, slog.New(slog.DiscardHandler))
		if err != nil || found.Keys != 1 || found.Addr != survivor.Addr || len(found.Others) != 2 {
			g.t.Fatalf("it found %+v, %v", found, err)
		}
		survivor.Start()
		g.eventually(survivor, "RPUSH jobs c", ":3")

		stale.Start()
		g.Await("the old group's node to be refused", func() bool { return statusOf(survivor).RefusedPeers > 0 })
		g.expect(stale, "LLEN jobs", "-LOADING...")
		for _, m := range []*sim.Machine{stale, leader} {
			m.LoseDisk()
			m.Start()
		}
		g.checkDigests()
		g.expect(leader, "LLEN jobs", ":3")
	})
}

func TestStrangersAreRefused(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, _ []*sim.Machine) {
		for i, setting := range [][]string{{"group-secret", "another"}, {"databases", "4"}} {
			m := g.Add(addrOf(3+i), append(setting, "join", leader.Addr)...)
			m.Start()
			time.Sleep(3 * sim.Timeout)
			if status := statusOf(m); status.Role != session.Joining || status.ID != 0 {
				t.Errorf("with %s it is %+v", setting, status)
			}
		}
		if status := statusOf(leader); status.RefusedPeers == 0 || len(status.Members) != 3 {
			t.Errorf("the leader is %+v", status)
		}
		g.expect(leader, "SET k v", "+OK")
	})
}
