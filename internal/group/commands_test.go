package group_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/cmdgen"
	"github.com/sheafdb/sheaf/internal/testkit/sim"
)

func spaced(m *sim.Machine) string { return strings.Replace(m.Addr, ":", " ", 1) }

func TestEveryKindOfCommandReachesEveryMember(t *testing.T) {
	withGroup(t, func(g *rig, _ *sim.Machine, _ []*sim.Machine) {
		random := cmdgen.New(1)
		for round := range 6 {
			leader, followers := g.settle()
			if round%2 == 1 { // it will need a snapshot
				followers[0].CutPower()
			}
			c := g.connect(leader)
			for range 20 {
				batch := make([][]string, 50)
				for i := range batch {
					batch[i], _ = random.Next(0)
				}
				err := c.Send(batch...)
				for i := 0; err == nil && i < len(batch); i++ {
					_, err = c.Receive()
				}
				if err != nil {
					g.t.Fatal(err)
				}
				time.Sleep(sim.Timeout / 10)
			}
			followers[0].Start()
			g.checkDigests()
			leader.CutPower()
			leader.Start()
		}
		g.checkDigests()
	}, "auto-aof-rewrite-min-size", "8kb")
}

func TestTheDigestShowsADifference(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		g.expect(leader, "SET k v", "+OK")
		g.expect(leader, "GROUP DIGEST", `["result" "equal"...`)
		ks := followers[0].Node().Store.Keyspace
		if err := ks.Install(ks.NewSide(), nil); err != nil {
			g.t.Fatal(err)
		}
		g.expect(leader, "GROUP DIGEST", `["result" "different"...`)
		followers[0].Kill()
		g.expect(leader, "GROUP DIGEST", `["result" "incomplete"...`)
	})
}

func TestEveryNodeIsASentinel(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		host, _, _ := strings.Cut(leader.Addr, ":")
		for _, m := range g.members {
			g.expect(m, "SENTINEL get-master-addr-by-name jobs", fmt.Sprintf(`[%q "6379"]`, host))
			g.expect(m, "SENTINEL get-master-addr-by-name other", "nil")
			g.expect(m, "SENTINEL master other", "-ERR No such master with that name")
			g.expect(m, "SENTINEL masters", fmt.Sprintf(`[["name" "jobs" "ip" %q "port" "6379"...`, host))
			g.expect(m, "SENTINEL ckquorum jobs", "+OK 3 usable Sentinels...")
			for _, question := range []string{"replicas", "slaves", "sentinels"} {
				if got := m.Do("SENTINEL", question, "jobs"); strings.Count(got, `"ip"`) != 2 || strings.Contains(got, "s_down") {
					t.Errorf("%s gave %s", question, got)
				}
			}
		}
		g.expect(leader, "ROLE", `["master"...`)
		g.expect(followers[0], "ROLE", fmt.Sprintf(`["slave" %q :6379 "connected"...`, host))

		listeners := []*sim.Client{g.connect(followers[0]), g.connect(followers[1])}
		for _, c := range listeners {
			g.want(g.send(c, "SUBSCRIBE +sdown -sdown +switch-master"), `["subscribe"...`)
			g.want(c, `["subscribe"...`)
			g.want(c, `["subscribe"...`)
		}
		leader.Kill()
		next := g.successorOf(leader)
		leader.Start()
		for _, c := range listeners {
			g.want(c, `["message" "+sdown" "master jobs `+spaced(leader)+`"]`)
			g.want(c, `["message" "+switch-master" "jobs `+spaced(leader)+" "+spaced(next)+`"]`)
			g.want(c, `["message" "-sdown" "slave `+leader.Addr+" "+spaced(leader)+" @ jobs "+spaced(next)+`"]`)
		}
		for _, m := range g.without(next) {
			m.Kill()
		}
		g.eventually(next, "SENTINEL ckquorum jobs", "-NOQUORUM 1...")
	}, "group-name", "jobs")
}

// A client that it sent to itself would read stale data there, and never find the new leader.
func TestANodeThatIsCutOffNamesNoLeader(t *testing.T) {
	withGroup(t, func(g *rig, old *sim.Machine, _ []*sim.Machine) {
		const question = "SENTINEL get-master-addr-by-name mymaster"
		g.Isolate(old)
		host, _, _ := strings.Cut(g.successorOf(old).Addr, ":")
		g.eventually(old, question, "-MASTERDOWN...")
		old.Kill()
		old.Start()
		g.eventually(old, question, "-MASTERDOWN...")
		listener := g.send(g.connect(old), "SUBSCRIBE +switch-master")
		g.want(listener, `["subscribe"...`)
		g.Heal()
		g.want(listener, `["message" "+switch-master" "mymaster `+spaced(old)+" "+host+` 6379"]`)
		g.expect(old, question, fmt.Sprintf(`[%q "6379"]`, host))
	})
}

func TestANodeThatIsCatchingUpNamesTheLeader(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		late := followers[0]
		late.Kill()
		g.expect(leader, "FAILOVER TO "+spaced(followers[1]), "+OK")
		host, _, _ := strings.Cut(followers[1].Addr, ":")
		time.Sleep(sim.Timeout) // or it might hear, and catch up with, what the old leader had queued for it
		late.Start()
		late.Disk().SetRoom(0)
		time.Sleep(sim.Timeout)
		g.expect(late, "GET k", "-LOADING...")
		g.expect(late, "SENTINEL get-master-addr-by-name mymaster", fmt.Sprintf(`[%q "6379"]`, host))
	})
}

func TestALeaderThatHasRestartedIsNotCalledHealthy(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		leader.Kill()
		leader.Start()
		time.Sleep(sim.Timeout / 4)
		if got := followers[0].Do("SENTINEL", "masters"); !strings.Contains(got, "s_down") {
			t.Error(got)
		}
	})
}

func TestWaitCountsFollowers(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		c := g.connect(leader)
		g.want(g.send(c, "SET k v"), "+OK")
		g.want(g.send(c, "WAITAOF 1 2 0"), "[:1 :2]")
		followers[0].Pause()
		g.want(g.send(c, "SET k w"), "+OK")
		g.want(g.send(c, "WAIT 2 50"), ":1")
		g.send(c, "WAIT 2 0")
		followers[0].Resume()
		g.want(c, ":2")
		g.expect(followers[1], "WAIT 1 0", "-ERR WAIT cannot be used with replica instances...")
	})
}

func TestAMessageReachesEveryNodeOnce(t *testing.T) {
	withGroup(t, func(g *rig, _ *sim.Machine, _ []*sim.Machine) {
		var listeners []*sim.Client
		for _, m := range g.members {
			listeners = append(listeners, g.send(g.connect(m), "SUBSCRIBE news"))
			g.want(listeners[len(listeners)-1], `["subscribe"...`)
		}
		for _, m := range append(g.members, g.members[0]) {
			g.expect(m, "PUBLISH news "+m.Addr, ":1")
			for _, c := range listeners {
				g.want(c, `["message" "news" "`+m.Addr+`"]`)
			}
		}
	})
}
