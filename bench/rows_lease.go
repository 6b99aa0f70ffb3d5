//go:build linux

package main

import "time"

func leaseRows() []workload {
	return []workload{
		{"hot/lease", "push, lease and acknowledge, 10,000 in flight; peers use their cheaper of lists and streams", "cpu ns/job", 2, nil, reliableJob},
	}
}

// A reliableQueue is one way to deliver a job at least once.
type reliableQueue struct {
	push   func(job string) []string
	take   []string
	ticket func(c *client) string // reads the reply to take, and returns what settle needs
	settle func(ticket string) [][]string
}

var leaseQueue = reliableQueue{
	push: func(job string) []string { return []string{"LPUSH", "jobs", job} },
	take: []string{"LLEASE", "1", "jobs", "RIGHT", "3600000"},
	ticket: func(c *client) string {
		c.header()  // [key, batch]
		c.receive() // key
		c.header()  // batch
		c.header()  // [receipt, element, try]
		receipt := c.bulk()
		c.receive()
		c.receive()
		return receipt
	},
	settle: func(receipt string) [][]string { return [][]string{{"LACK", "jobs", receipt}} },
}

var movingQueue = reliableQueue{
	push:   leaseQueue.push,
	take:   []string{"LMOVE", "jobs", "running", "RIGHT", "LEFT"},
	ticket: (*client).bulk,
	settle: func(job string) [][]string { return [][]string{{"LREM", "running", "1", job}} },
}

var streamQueue = reliableQueue{
	push: func(job string) []string { return []string{"XADD", "stream", "*", "job", job} },
	take: []string{"XREADGROUP", "GROUP", "workers", "me", "COUNT", "1", "STREAMS", "stream", ">"},
	ticket: func(c *client) string {
		c.header()  // streams
		c.header()  // [key, entries]
		c.receive() // key
		c.header()  // entries
		c.header()  // [id, fields]
		id := c.bulk()
		c.receive()
		return id
	},
	settle: func(id string) [][]string {
		return [][]string{{"XACK", "stream", "workers", id}, {"XDEL", "stream", id}}
	},
}

func reliableJob(s *server) float64 {
	if s.knows("LLEASE") {
		return leaseQueue.cpu(s)
	}
	s.connect().do("XGROUP", "CREATE", "stream", "workers", "$", "MKSTREAM")
	return min(streamQueue.cpu(s), movingQueue.cpu(s))
}

// cpu returns the server's time for each job. Every round trip pushes and takes a batch of
// jobs, one to a command, and settles as many of those in flight, picked at random.
func (q reliableQueue) cpu(s *server) float64 {
	const batch = 100
	c, jobs := s.connect(), 0
	var inFlight []string
	var request []byte
	roundTrip := func(settling int) {
		request = request[:0]
		for range batch {
			request = encode(encode(request, q.push(data.job(jobs))...), q.take...)
			jobs++
		}
		settlements := 0
		for n := range settling {
			last, i := len(inFlight)-1, data.pick(jobs+n, len(inFlight))
			for _, command := range q.settle(inFlight[i]) {
				request = encode(request, command...)
				settlements++
			}
			inFlight[i], inFlight = inFlight[last], inFlight[:last]
		}
		c.send(request)
		for range batch {
			c.receive()
			inFlight = append(inFlight, q.ticket(c))
		}
		for range settlements {
			c.settled()
		}
	}
	for len(inFlight) < max(scaled(10_000), batch) {
		roundTrip(0)
	}
	jobsBefore, cpuBefore := jobs, s.cpu()
	for began := time.Now(); time.Since(began) < 1500*time.Millisecond; {
		roundTrip(batch)
	}
	return float64(s.cpu()-cpuBefore) / float64(jobs-jobsBefore)
}

// settled reads a reply that must be 1, or an array of just that.
func (c *client) settled() {
	if kind, n := c.header(); n != 1 || kind == '*' && c.receive() != 1 {
		panic("a job in flight could not be settled")
	}
}
