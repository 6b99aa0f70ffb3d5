//go:build linux

package main

import (
	"fmt"
	"runtime"
	"sync"
	"time"
)

// A load keeps conns connections busy, each with depth commands in flight.
type load struct {
	conns, depth int
	commands     int                  // distinct commands prepared in all, then sent again and again
	command      func(i int) []string // each connection gets a run of consecutive i
	valid        func(reply int) bool
}

// run returns the server's CPU time and the wall time per command, in nanoseconds.
func (l load) run(s *server) (cpu, wall float64) { return l.send(s, true) }

// send is run, but without repeat it sends each command once, however long that takes.
func (l load) send(s *server, repeat bool) (cpu, wall float64) {
	perConn := max(l.commands/l.conns/l.depth/2, 1) * 2
	batches := make([][][]byte, l.conns)
	clients := make([]*client, l.conns)
	next := 0
	for c := range clients {
		clients[c] = s.connect()
		batches[c] = make([][]byte, perConn)
		for b := range perConn {
			for range l.depth {
				batches[c][b] = encode(batches[c][b], l.command(next)...)
				next++
			}
		}
	}

	var wg sync.WaitGroup
	done := make([]int, l.conns)
	failures := make(chan any, l.conns)
	cpuBefore, began := s.cpu(), time.Now()
	for c, client := range clients {
		wg.Go(func() {
			defer func() {
				if r := recover(); r != nil {
					failures <- r
				}
			}()
			for b := 0; repeat && time.Since(began) < 1500*time.Millisecond || !repeat && b < perConn; b++ {
				client.send(batches[c][b%perConn])
				for range l.depth {
					if reply := client.receive(); !l.valid(reply) {
						panic(fmt.Sprint("unexpected reply ", reply))
					}
				}
				done[c] += l.depth
			}
		})
	}
	wg.Wait()
	if len(failures) > 0 {
		panic(<-failures)
	}
	total := 0.0
	for _, n := range done {
		total += float64(n)
	}
	return float64(s.cpu()-cpuBefore) / total, float64(time.Since(began)) / total
}

func (l load) cpu(s *server) float64 {
	cpu, _ := l.run(s)
	return cpu
}

func (l load) wall(s *server) float64 {
	_, wall := l.run(s)
	return wall
}

// latency is the median round trip of one command, in microseconds. A write to touched
// precedes each run, so a remembered result can't stand in for the work.
func latency(c *client, touched string, want int, args ...string) float64 {
	var samples []float64
	for range 21 {
		c.expect(1, "SADD", touched, data.spare)
		c.expect(1, "SREM", touched, data.spare)
		began := time.Now()
		c.expect(want, args...)
		samples = append(samples, float64(time.Since(began))/1e3)
	}
	return median(samples)
}

// longestWait is the longest that a small write waits, in milliseconds, while heavy runs on
// another connection. The writes add an element and remove it, in turn.
func longestWait(s *server, add, remove []string, heavy func(*client)) float64 {
	// A thread for each client, so that reading the heavy reply can't hold up the timed one.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	hog, bystander := s.connect(), s.connect()
	finished := make(chan any, 1)
	go func() {
		defer func() { finished <- recover() }()
		heavy(hog)
	}()
	var worst time.Duration
	writes := [2][]byte{encode(nil, add...), encode(nil, remove...)}
	for n := 0; n == 0 || len(finished) == 0; n++ {
		began := time.Now()
		bystander.send(writes[n%2])
		if bystander.receive() < 1 {
			panic("a small write changed nothing")
		}
		worst = max(worst, time.Since(began))
		time.Sleep(200 * time.Microsecond)
	}
	if failure := <-finished; failure != nil {
		panic(failure)
	}
	return float64(worst) / 1e6
}

func positive(reply int) bool { return reply > 0 }
