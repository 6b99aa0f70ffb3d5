package group_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/sim"
)

// withGroup gives a test a group of three that is whole.
func withGroup(t *testing.T, test func(g *rig, leader *sim.Machine, followers []*sim.Machine), settings ...string) {
	t.Helper()
	sim.Run(t, 1, func(t *testing.T, w *sim.World) {
		g := found(t, w, 3, settings...)
		leader, followers := g.settle()
		test(g, leader, followers)
	}, nil)
}

// successorOf waits until another member leads.
func (g *rig) successorOf(old *sim.Machine) (next *sim.Machine) {
	g.t.Helper()
	g.Await("a new leader", func() bool { next = g.leader(); return next != nil && next != old })
	return next
}

// wantClosed fails unless a connection ends with no further reply.
func (g *rig) wantClosed(c *sim.Client) {
	g.t.Helper()
	if reply, err := c.Receive(); err == nil || strings.Contains(err.Error(), "timeout") {
		g.t.Fatalf("the connection gave %v, %v", reply, err)
	}
}

func (g *rig) want(c *sim.Client, want string) {
	g.t.Helper()
	if reply, err := c.Receive(); err != nil || !matches(reply.String(), want) {
		g.t.Fatalf("got %v, %v\nwant %s", reply, err, want)
	}
}

func (g *rig) send(c *sim.Client, command string) *sim.Client {
	g.t.Helper()
	if err := c.Send(strings.Fields(command)); err != nil {
		g.t.Fatal(err)
	}
	return c
}

func TestFollowersServeReadsAndRefuseWrites(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		g.expect(leader, "RPUSH jobs a b", ":2")
		g.eventually(followers[0], "LRANGE jobs 0 -1", `["a" "b"]`)
		for _, command := range []string{"LPOP jobs", "BLPOP jobs 0", "FLUSHALL", "GROUP DIGEST", "FAILOVER"} {
			g.expect(followers[0], command, "-READONLY...")
		}
		if got := followers[0].Do("EVAL", "return redis.call('LPOP', 'jobs')", "0"); !strings.Contains(got, "READONLY") {
			t.Errorf("a script's write gave %s", got)
		}
		g.expect(leader, "CONFIG SET appendfsync everysec", "-ERR...")
		g.expect(leader, "CONFIG SET appendonly no", "-ERR...")
		g.checkDigests()
	})
}

func TestNobodySeesWhatAnIsolatedLeaderDid(t *testing.T) {
	withGroup(t, func(g *rig, old *sim.Machine, _ []*sim.Machine) {
		g.expect(old, "CONFIG SET notify-keyspace-events KA", "+OK")
		g.expect(old, "SET k before", "+OK")
		listener, waiter := g.send(g.connect(old), "PSUBSCRIBE __keyspace*"), g.send(g.connect(old), "BLPOP jobs 0")
		g.want(listener, `["psubscribe"...`)
		g.expect(old, "WAIT 2 0", ":2")
		g.Isolate(old)
		writer, pusher := g.send(g.connect(old), "SET k undone"), g.send(g.connect(old), "RPUSH jobs undone")
		time.Sleep(sim.Timeout / 10)
		reader := g.send(g.connect(old), "GET k")
		for _, c := range []*sim.Client{listener, waiter, writer, pusher, reader} {
			g.wantClosed(c)
		}
		g.eventually(old, "GET k", `"before"`)
		g.expect(g.successorOf(old), "GET k", `"before"`)
		g.Heal()
		g.checkDigests()
	})
}

func TestNobodySeesWhatTimeDidOnAnIsolatedLeader(t *testing.T) {
	withGroup(t, func(g *rig, old *sim.Machine, _ []*sim.Machine) {
		g.expect(old, "RPUSH jobs a", ":1")
		g.expect(old, "LLEASE 1 jobs LEFT 50 DEAD dead 1", `["jobs"...`)
		g.Isolate(old)
		time.Sleep(60 * time.Millisecond) // the leader's own lease still runs
		g.wantClosed(g.send(g.connect(old), "LLEN dead"))
		g.expect(g.successorOf(old), "LRANGE dead 0 -1", `["a"]`)
	})
}

func TestAPausedLeaderServesNoStaleRead(t *testing.T) {
	withGroup(t, func(g *rig, old *sim.Machine, _ []*sim.Machine) {
		reader := g.send(g.connect(old), "SET k stale")
		g.want(reader, "+OK")
		old.Pause()
		g.Isolate(old)
		g.expect(g.successorOf(old), "SET k fresh", "+OK")
		g.send(reader, "GET k")
		old.Resume()
		g.wantClosed(reader)
	})
}

func TestARestartedNodeShowsNothingUntilItHasCaughtUp(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		late := followers[0]
		late.CutPower()
		g.expect(leader, "SET k v", "+OK")
		g.Isolate(late)
		late.Start()
		time.Sleep(3 * sim.Timeout)
		g.expect(late, "GET k", "-LOADING...")
		g.expect(late, "PING", "+PONG")
		g.Heal()
		g.Await("a read", func() bool { return !matches(late.Do("GET", "k"), "-LOADING...") })
		g.expect(late, "GET k", `"v"`)
	})
}

// The leader has no entry to send it.
func TestANodeThatRestartsInAnIdleGroupServesAgain(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		for i := range 10 {
			g.expect(leader, "INCR n", fmt.Sprint(":", i+1))
			g.SetWeather(sim.Weather{MaxDelay: time.Millisecond, Repeat: 1})
			g.expect(leader, "WAIT 2 0", ":2")
			followers[0].Kill()
			g.SetWeather(sim.Calm)
			followers[0].Start()
			g.eventually(followers[0], "GET n", fmt.Sprintf(`"%d"`, i+1))
		}
	})
}

func TestALeaseOutlivesItsLeaderAndDeadlinesNeverGoBack(t *testing.T) {
	withGroup(t, func(g *rig, old *sim.Machine, followers []*sim.Machine) {
		for _, m := range followers {
			m.SetSkew(-time.Hour)
		}
		g.expect(old, "RPUSH jobs a", ":1")
		receipt := strings.Split(old.Do("LLEASE", "1", "jobs", "LEFT", "60000"), `"`)[3]
		g.expect(old, "SET brief v EX 100", "+OK")
		old.CutPower()
		next := g.successorOf(old)
		g.expect(next, "TTL brief", ":100")
		g.expect(next, "LACK jobs "+receipt, "[:1]")
	})
}

// Each client counts by itself, so a command that was lost, or that ran without its reply, shows.
func TestHandoversLoseAndFailNothing(t *testing.T) {
	withGroup(t, func(g *rig, _ *sim.Machine, _ []*sim.Machine) {
		var clients sync.WaitGroup
		var over atomic.Bool
		defer clients.Wait()
		defer over.Store(true)
		for client := range 4 {
			clients.Go(func() {
				key, count, last := fmt.Sprint("n", client), 0, time.Now()
				for i := 0; !over.Load(); i++ {
					c, err := g.Connect(addrOf(i % 3))
					for err == nil && !over.Load() {
						reply, failure := c.Do("INCR", key)
						if failure != nil || reply.Type == '-' {
							c.Close()
							break
						}
						if count++; reply.Text != fmt.Sprint(count) || time.Since(last) > sim.Timeout/2 {
							g.t.Errorf("command %d gave %v, %v after the one before", count, reply, time.Since(last))
							return
						}
						last = time.Now()
					}
				}
			})
		}
		for range 3 {
			leader, followers := g.settle()
			g.expect(leader, "FAILOVER TO "+strings.Replace(followers[1].Addr, ":", " ", 1), "+OK")
			if g.successorOf(leader) != followers[1] {
				t.Error("another node took over")
			}
			g.settle()
			if err := followers[1].Stop(); err != nil {
				t.Error(err)
			}
			followers[1].Start()
		}
		g.checkDigests()
	})
}

// ioredis would give READONLY to its caller, where it sends a command again after a closed connection.
func TestAWriteThatAHandoverHoldsGetsNoRefusal(t *testing.T) {
	withGroup(t, func(g *rig, old *sim.Machine, _ []*sim.Machine) {
		g.expect(old, "CLIENT PAUSE 60000 WRITE", "+OK")
		writer := g.send(g.connect(old), "INCR n")
		time.Sleep(sim.Timeout / 10)
		g.expect(old, "FAILOVER", "+OK")
		g.wantClosed(writer)
		g.expect(old, "INCR n", "-READONLY...")
		g.expect(g.successorOf(old), "GET n", "nil")
	})
}

func TestDeadlinesDoNotGoBackWithTheLeadersClock(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, _ []*sim.Machine) {
		g.expect(leader, "SET brief v EX 100", "+OK")
		time.Sleep(sim.Timeout / 10)
		leader.SetSkew(-time.Hour)
		g.expect(leader, "TTL brief", ":100")
	})
}

func TestAHandoverNeedsASuccessor(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		followers[0].Kill()
		time.Sleep(sim.Timeout / 2)
		g.expect(leader, "FAILOVER TO "+strings.Replace(followers[0].Addr, ":", " ", 1), "-ERR FAILOVER needs...")
		g.expect(leader, "FAILOVER TO nowhere 1", "-ERR FAILOVER needs...")
		g.expect(leader, "FAILOVER FORCE", "-ERR...")
		g.expect(leader, "SET k v", "+OK")
	})
}

func TestALeaderWithAFullDiskHandsOver(t *testing.T) {
	withGroup(t, func(g *rig, old *sim.Machine, _ []*sim.Machine) {
		old.Disk().SetRoom(0)
		g.Await("a new leader", func() bool {
			old.Do("RPUSH", "jobs", strings.Repeat("x", 1000))
			return g.leader() != nil && g.leader() != old
		})
		g.expect(g.leader(), "SET k v", "+OK")
		old.Disk().SetRoom(1 << 30)
		g.checkDigests()
	}, "auto-aof-rewrite-min-size", "256kb")
}

func TestAFollowerWithAFullDiskQueuesABoundedAmount(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		stuck, c := followers[0], g.connect(leader)
		stuck.Disk().SetRoom(0)
		for range 300 {
			g.want(g.send(c, "SET k "+strings.Repeat("x", 5000)), "+OK")
		}
		time.Sleep(120 * sim.Timeout)
		if full, over := stuck.Node().WriterIsSwamped(); !full || over {
			t.Errorf("its queue is full: %v, and past its bound: %v", full, over)
		}
		stuck.Disk().SetRoom(1 << 30)
		g.checkDigests()
	})
}

func TestAGroupWhoseDisksAreFullRefusesWritesAndServesReads(t *testing.T) {
	withGroup(t, func(g *rig, _ *sim.Machine, _ []*sim.Machine) {
		for _, m := range g.members {
			m.Disk().SetRoom(0)
		}
		pushed := 0
		g.Await("a refusal", func() bool {
			leader := g.leader()
			if leader == nil {
				return false
			}
			reply := leader.Do("RPUSH", "jobs", strings.Repeat("x", 1000))
			if strings.HasPrefix(reply, ":") {
				pushed++
			}
			return matches(reply, "-MISCONF...")
		})
		g.expect(g.leader(), "LLEN jobs", fmt.Sprint(":", pushed))
		for _, m := range g.members {
			m.Disk().SetRoom(1 << 30)
		}
		leader, _ := g.settle()
		g.eventually(leader, "RPUSH jobs more", fmt.Sprint(":", pushed+1))
	}, "auto-aof-rewrite-min-size", "256kb")
}

func TestASnapshotReplacesAllOfTheLogThatItShows(t *testing.T) {
	sim.Run(t, 1, func(t *testing.T, w *sim.World) {
		g := found(t, w, 1)
		m, _ := g.settle()
		m.SetSyncTime(sim.Timeout / 4)
		var clients sync.WaitGroup
		for i := range 100 {
			clients.Go(func() {
				time.Sleep(time.Duration(i) * sim.Timeout / 50)
				m.Do("SET", fmt.Sprint(i), fmt.Sprint("<", i, ">", strings.Repeat("x", 1000)))
			})
		}
		time.Sleep(sim.Timeout / 2)
		g.save(m)
		clients.Wait()
		dir, files := t.TempDir(), ""
		copyFiles(t, m.Disk(), sim.Dir, vfs.Disk{}, dir)
		names, _ := filepath.Glob(dir + "/*.raft")
		for _, name := range names {
			content, _ := os.ReadFile(name)
			files += string(content)
		}
		logged := strings.Count(files, ">xxx")
		if saved := 100 - int(m.Node().Store.Engine.DiskStatus().Changes); saved < 10 || logged != 100-saved {
			t.Errorf("the snapshot has %d keys, and the log %d", saved, logged)
		}
	}, nil)
}

func TestASlowFollowerSlowsNobodyAndPinsABoundedLog(t *testing.T) {
	withGroup(t, func(g *rig, leader *sim.Machine, followers []*sim.Machine) {
		followers[0].Pause()
		c, began := g.connect(leader), time.Now()
		const writes = 300
		for range writes {
			g.want(g.send(c, "SET k "+strings.Repeat("x", 1000)), "+OK")
		}
		if each := time.Since(began) / writes; each > 3*sim.QuickSync {
			t.Errorf("a write took %v of simulated time", each)
		}
		time.Sleep(2 * sim.Timeout)
		if names, _ := leader.Disk().List(sim.Dir); len(names) > 8 {
			t.Errorf("the leader keeps %q", names)
		}
		followers[0].Resume()
		g.checkDigests()
		if status := statusOf(leader); status.Role != session.Leader || status.LeaderChanges != 1 {
			t.Errorf("there was an election: %+v", status)
		}
	}, "auto-aof-rewrite-min-size", "8kb")
}
