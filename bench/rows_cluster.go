//go:build linux

package main

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Every node here is alone in its group, or has no replica, and syncs every write.
var clusterRows = []groupRow{
	{"cluster/queue", "CPU for LPUSH and RPOP, 50 clients, pipelines of 64", "0.9× the same node outside a cluster", clusterQueue},
	{"cluster/move-keys", "moving half of 500,000 small keys, with two writers", "3× the better peer; no write waits 100 ms", clusterMove(3, smallKeys)},
	{"cluster/move-set", "moving a set of 10 million ids while it is written to; one run", "10× the better peer; no write waits 100 ms", clusterMove(10, oneLargeSet)},
}

// A pair is two nodes in cluster mode, of which the first has every slot.
type pair struct {
	giver, taker *server
	// move starts to move the upper half of the slots.
	move func()
}

func (p pair) discard() { trio{p.giver, p.taker}.discard() }

func await(what string, done func() bool) {
	for began := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > patience() {
			panic("gave up waiting for " + what)
		}
	}
}

func (c *client) text(args ...string) string {
	c.send(encode(nil, args...))
	return c.bulk()
}

func awaitLeading(s *server) {
	await("a leader", func() bool { return s.field("replication", "group_role") == "leader" })
}

func newSheafPair(binary string) pair {
	p := pair{giver: newServer(binary, []string{"--cluster-enabled", "yes"}), taker: newServer(binary, []string{"--cluster-enabled", "yes"})}
	p.giver.start()
	p.taker.start()
	awaitLeading(p.giver)
	awaitLeading(p.taker)
	c := p.giver.connect()
	c.do("CLUSTER", "CREATE")
	p.move = func() { c.do("CLUSTER", "ADD", p.taker.addr) }
	return p
}

// newPeerPair uses the peer's own way to move whole slots, which is much faster than MIGRATE.
func newPeerPair(binary string) pair {
	var nodes [2]*server
	var busPort string
	for i := range nodes {
		bus := newServer(binary, nil)
		bus.discard()
		_, busPort, _ = net.SplitHostPort(bus.addr)
		nodes[i] = newServer(binary, append([]string{"--cluster-enabled", "yes", "--cluster-port", busPort, "--repl-diskless-sync-delay", "0"}, everyWrite...))
		nodes[i].start()
	}
	giver, taker := nodes[0].connect(), nodes[1].connect()
	host, port, _ := net.SplitHostPort(nodes[1].addr)
	giver.do("CLUSTER", "ADDSLOTSRANGE", "0", "16383")
	giver.do("CLUSTER", "MEET", host, port, busPort)
	takerID := taker.text("CLUSTER", "MYID")
	await("the cluster to form", func() bool {
		return strings.Contains(giver.text("CLUSTER", "INFO"), "state:ok") && strings.Contains(taker.text("CLUSTER", "INFO"), "state:ok") &&
			strings.Contains(giver.text("CLUSTER", "NODES"), takerID)
	})
	move := func() { taker.do("CLUSTER", "MIGRATION", "IMPORT", "8192", "16383") }
	if nodes[0].knows("cluster|migrateslots") {
		move = func() { giver.do("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", "8192", "16383", "NODE", takerID) }
	}
	return pair{nodes[0], nodes[1], move}
}

func clusterQueue(b groupBench) (string, bool) {
	within := func(newPair func(string) pair, binary string) func() float64 {
		return func() float64 {
			p := newPair(binary)
			defer p.discard()
			return queue(64).cpu(p.giver)
		}
	}
	runs := []func() float64{within(newSheafPair, b.sheaf), func() float64 {
		s := newServer(b.sheaf, nil)
		defer s.discard()
		s.flags = []string{"--members", s.addr}
		s.start()
		awaitLeading(s)
		return queue(64).cpu(s)
	}}
	for _, peer := range b.peers {
		runs = append(runs, within(newPeerPair, peer))
	}
	costs := b.medians(runs...)
	text := fmt.Sprintf("%s×: %s ns against %s", figure(costs[1]/costs[0]), figure(costs[0]), figure(costs[1]))
	for i, peer := range b.peers {
		text += fmt.Sprintf("; %s %s", filepath.Base(peer), figure(costs[i+2]))
	}
	return text, costs[1]/costs[0] >= 0.9
}

// The set movingKey is in slot 12182, which moves, and stayingKey in 5061.
const movingKey, stayingKey = "foo", "bar"

// A cargo fills the giver, and returns what checks the taker.
type cargo struct {
	maxRounds int
	fill      func(giver *client) (check func(taker *client))
}

var smallKeys = cargo{100, func(giver *client) func(*client) {
	n := scaled(500_000)
	giver.pipeline(n, func(i int) []string { return []string{"SET", data.id(i), data.token(i)} })
	moving := 0
	for slot := 8192; slot < 16384; slot++ {
		moving += giver.do("CLUSTER", "COUNTKEYSINSLOT", strconv.Itoa(slot))
	}
	return func(taker *client) { taker.expect(moving+1, "DBSIZE") }
}}

var oneLargeSet = cargo{1, func(giver *client) func(*client) {
	n := scaled(10_000_000)
	giver.fill("SADD", movingKey, n, data.id)
	return func(taker *client) {
		if size := taker.do("SCARD", movingKey); size <= n {
			panic(fmt.Sprint("the set has ", size, " members"))
		}
	}
}}

// timeMove returns the time from the order to the taker's first acknowledged write, and the longest
// that a write waited, whether its key was moving or not.
func timeMove(p pair, c cargo) (took, longest time.Duration) {
	defer p.discard()
	filler := p.giver.connect()
	check := c.fill(filler)
	for _, s := range []*server{p.giver, p.taker} {
		s.connect().awaitInfo("persistence", "aof_rewrite_in_progress:0")
	}
	write := func(c *client, key string, n int) (redirected bool) {
		c.send(encode(nil, "SADD", key, "written:"+strconv.Itoa(n)))
		line, err := c.in.ReadString('\n')
		if must(err); line != ":1\r\n" && !strings.HasPrefix(line, "-MOVED") {
			panic("a write got " + line)
		}
		return line[0] == '-'
	}
	owners, bystander, moved := [2]*client{p.giver.connect(), p.taker.connect()}, p.giver.connect(), make(chan struct{})
	var writers sync.WaitGroup
	var waits [2]time.Duration
	began := time.Now()
	writers.Go(func() {
		defer close(moved)
		for n, at := 0, 0; at == 0; n++ {
			time.Sleep(time.Millisecond)
			sent := time.Now()
			for write(owners[at], movingKey, n) {
				at = 1 - at
			}
			waits[0], took = max(waits[0], time.Since(sent)), time.Since(began)
		}
	})
	writers.Go(func() {
		var over <-chan time.Time // it watches the keys being discarded too
		for n, moved := 0, moved; ; n++ {
			select {
			case <-moved:
				moved, over = nil, time.After(3*aftermath)
			case <-over:
				return
			case <-time.After(time.Millisecond):
			}
			sent := time.Now()
			write(bystander, stayingKey, n)
			waits[1] = max(waits[1], time.Since(sent))
		}
	})
	p.move()
	writers.Wait()
	check(owners[1])
	return took, max(waits[0], waits[1])
}

func clusterMove(target float64, c cargo) func(groupBench) (string, bool) {
	return func(b groupBench) (string, bool) {
		binaries := append([]string{b.sheaf}, b.peers...)
		waits := make([]time.Duration, len(binaries))
		var runs []func() float64
		for i, binary := range binaries {
			newPair := newPeerPair
			if i == 0 {
				newPair = newSheafPair
			}
			runs = append(runs, func() float64 {
				took, longest := timeMove(newPair(binary), c)
				waits[i] = max(waits[i], longest)
				return took.Seconds()
			})
		}
		b.rounds = min(b.rounds, c.maxRounds)
		times := b.medians(runs...)
		var parts []string
		for i, binary := range binaries {
			parts = append(parts, fmt.Sprintf("%s %s s, longest wait %s ms", filepath.Base(binary), figure(times[i]), figure(float64(waits[i])/1e6)))
		}
		lead := slices.Min(times[1:]) / times[0]
		return figure(lead) + "×: " + strings.Join(parts, "; "), lead >= target && waits[0] < 100*time.Millisecond
	}
}
