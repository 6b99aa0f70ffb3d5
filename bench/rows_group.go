//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// A groupRow is one line of the report of -group or -cluster. Most have a bound, and no peer.
type groupRow struct {
	name, about, wanted string
	run                 func(b groupBench) (figure string, met bool)
}

type groupBench struct {
	sheaf  string
	peers  []string
	rounds int
}

var groupRows = []groupRow{
	{"group/queue-64", "LPUSH and RPOP, 50 clients, pipelines of 64", "2× the better peer", groupQueue(64, 2)},
	{"group/queue-1", "the same, with no pipelining", "1.2× the better peer", groupQueue(1, 1.2)},
	{"group/reads", "the leader's CPU for SISMEMBER in a million ids, pipelines of 64", "0.9× a lone node", groupReads(64)},
	{"group/reads-1", "the same, with no pipelining", "0.9× a lone node", groupReads(1)},
	{"group/failover", "from kill -9 of the leader to the next acknowledged write", "median 2 s, worst 4 s", groupFailover},
	{"group/handover", "the longest pause of 8 writers during FAILOVER", "100 ms", groupPause(handOver)},
	{"group/rolling", "the same, while each node is stopped and started in turn", "100 ms", groupPause(restartEach)},
	{"group/catch-up", "an emptied follower gets 1 GB, under 10,000 writes a second", "the leader grows by under 20%; no election", groupCatchUp},
}

// runGroupRows prints a Markdown table, and reports whether every row met its target.
func runGroupRows(b groupBench, nodes string, rows []groupRow, pattern *regexp.Regexp) (allMet bool) {
	fmt.Printf("Figures for %s nodes that share one core of %s.\n\n| Workload | Measures | Figure | Wanted |\n| --- | --- | --- | --- |\n", nodes, processor())
	allMet = true
	for _, row := range rows {
		if pattern.MatchString(row.name) {
			figure, met := row.run(b)
			if !met {
				figure, allMet = figure+" (short)", false
			}
			fmt.Printf("| `%s` | %s | %s | %s |\n", row.name, row.about, figure, row.wanted)
		}
	}
	return allMet
}

// medians runs each measurement in turn, round after round.
func (b groupBench) medians(measurements ...func() float64) (medians []float64) {
	samples := make([][]float64, len(measurements))
	for range b.rounds {
		for i, measure := range measurements {
			samples[i] = append(samples[i], measure())
		}
	}
	for _, s := range samples {
		medians = append(medians, median(s))
	}
	return medians
}

func groupQueue(depth int, target float64) func(groupBench) (string, bool) {
	return func(b groupBench) (string, bool) {
		plain, awaited := queue(depth), queue(depth)
		awaited.depth, awaited.command = depth+1, func(i int) []string {
			if i%(depth+1) == depth {
				return []string{"WAITAOF", "1", "1", "0"}
			}
			return plain.command(i - i/(depth+1))
		}
		runs := []func() float64{func() float64 {
			g := newGroup(b.sheaf)
			defer g.discard()
			return 1e9 / plain.wall(g.leader())
		}}
		for _, peer := range b.peers {
			runs = append(runs, func() float64 {
				g := newReplicated(peer)
				defer g.discard()
				return 1e9 / awaited.wall(g[0]) * float64(depth) / float64(depth+1)
			})
		}
		rates := b.medians(runs...)
		lead := rates[0] / slices.Max(rates[1:])
		text := fmt.Sprintf("%s×: %.0f a second", figure(lead), rates[0])
		for i, peer := range b.peers {
			text += fmt.Sprintf("; %s %.0f", filepath.Base(peer), rates[i+1])
		}
		return text, lead >= target
	}
}

func groupReads(depth int) func(groupBench) (string, bool) {
	cost := func(s *server) float64 {
		n := scaled(1_000_000)
		s.connect().fill("SADD", "ids", n, data.id)
		return load{50, depth, 200_000, func(i int) []string { return []string{"SISMEMBER", "ids", data.id(data.pick(i, n))} }, positive}.cpu(s)
	}
	return func(b groupBench) (string, bool) {
		costs := b.medians(func() float64 {
			g := newGroup(b.sheaf)
			defer g.discard()
			return cost(g.leader())
		}, func() float64 {
			s := newServer(b.sheaf, everySecond)
			defer s.discard()
			s.start()
			return cost(s)
		})
		return fmt.Sprintf("%s×: %s ns against %s", figure(costs[1]/costs[0]), figure(costs[0]), figure(costs[1])), costs[1]/costs[0] >= 0.9
	}
}

func groupFailover(b groupBench) (string, bool) {
	g := newGroup(b.sheaf)
	defer g.discard()
	writer, pushed := &seeker{group: g}, 0
	defer writer.close()
	push := func() {
		if pushed++; writer.write("RPUSH", "jobs", data.job(pushed)) != pushed {
			panic("a write was lost")
		}
	}
	var gaps []float64
	for range 5 * b.rounds {
		leader := g.leader()
		push()
		began := time.Now()
		leader.kill()
		push()
		gaps = append(gaps, time.Since(began).Seconds())
		leader.start()
	}
	middle, worst := median(gaps), slices.Max(gaps)
	return fmt.Sprintf("median %.2f s, worst %.2f s, of %d", middle, worst, len(gaps)), middle <= 2 && worst <= 4
}

func handOver(g trio) { g.leader().connect().do("FAILOVER") }

func restartEach(g trio) {
	for _, s := range g {
		g.leader()
		must(s.cmd.Process.Signal(syscall.SIGTERM))
		<-s.exited
		s.start()
	}
}

// writing has each of some clients call write, again and again, while work runs. It returns
// the longest that a call took.
func writing(g trio, clients int, write func(k *seeker, client, n int), work func()) (longest time.Duration) {
	var over atomic.Bool
	defer over.Store(true)
	results := make(chan any, clients)
	for client := range clients {
		go func() {
			k, worst := &seeker{group: g}, time.Duration(0)
			defer k.close()
			defer func() {
				if failure := recover(); failure != nil {
					results <- failure
				}
			}()
			for n := 1; !over.Load(); n++ {
				began := time.Now()
				write(k, client, n)
				worst = max(worst, time.Since(began))
			}
			results <- worst
		}()
	}
	work()
	over.Store(true)
	for range clients {
		result := <-results
		worst, ok := result.(time.Duration)
		if !ok {
			panic(result)
		}
		longest = max(longest, worst)
	}
	return longest
}

func groupPause(disturb func(trio)) func(groupBench) (string, bool) {
	return func(b groupBench) (string, bool) {
		g := newGroup(b.sheaf)
		defer g.discard()
		g.leader()
		longest := writing(g, 8, func(k *seeker, client, n int) {
			if k.write("INCR", strconv.Itoa(client)) != n {
				panic("a write was lost, or ran without its reply")
			}
		}, func() {
			for range 3 * b.rounds {
				time.Sleep(200 * time.Millisecond)
				disturb(g)
			}
			g.leader()
		})
		return fmt.Sprintf("%s ms at worst in %d, with no write lost", figure(float64(longest)/1e6), 3*b.rounds), longest <= 100*time.Millisecond
	}
}

func groupCatchUp(b groupBench) (string, bool) {
	const lists, perList, jobBytes = 1000, 1000, 1000
	g := newGroup(b.sheaf)
	defer g.discard()
	leader := g.leader()
	follower := g[(slices.Index(g, leader)+1)%len(g)]
	follower.kill()
	must(os.RemoveAll(follower.dir))
	job := func(i int) string { // of tokens, which do not compress
		var text strings.Builder
		for text.Len() < jobBytes {
			text.WriteString(data.token(i*jobBytes + text.Len()))
		}
		return text.String()[:jobBytes]
	}
	key := func(i int) string { return "jobs:" + strconv.Itoa(i%scaled(lists)) }
	c := leader.connect()
	c.pipeline(scaled(lists)*perList, func(i int) []string { return []string{"RPUSH", key(i), job(i)} })
	c.awaitInfo("persistence", "aof_rewrite_in_progress:0")

	var steady, peak float64
	var took time.Duration
	term, due := leader.field("replication", "group_term"), time.Now()
	writing(g, 1, func(_ *seeker, _, n int) {
		due = due.Add(10 * time.Millisecond)
		time.Sleep(time.Until(due))
		c.pipeline(100, func(i int) []string {
			if i%2 == 0 {
				return []string{"RPUSH", key(n*50 + i/2), job(i)}
			}
			return []string{"LPOP", key(n*50 + i/2)}
		})
	}, func() {
		const samples = 100
		for range samples {
			time.Sleep(100 * time.Millisecond)
			steady += leader.residentPages() / samples
		}
		began := time.Now()
		follower.start()
		for ; g.whole() == nil && time.Since(began) < patience(); time.Sleep(50 * time.Millisecond) {
			peak = max(peak, leader.residentPages())
		}
		took = time.Since(began)
	})
	if g.whole() != leader || leader.field("replication", "group_term") != term {
		return "there was an election, or it did not catch up", false
	}
	growth := 100 * (peak/steady - 1)
	return fmt.Sprintf("%.0f%% from %.0f MiB; %.0f s; no election", growth, steady*float64(os.Getpagesize())/(1<<20), took.Seconds()), growth < 20
}
