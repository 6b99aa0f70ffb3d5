//go:build linux

package main

import "time"

func latencyRows() []workload {
	return []workload{
		{"disk/p99.9", "99.9th percentile of a mix at 10,000 commands a second, fsync every second", "us", 1, everySecond, tailLatency},
	}
}

// tailLatency sends commands on a fixed schedule and times each from when it was due, so that
// a pause counts against every command that it held up.
func tailLatency(s *server) float64 {
	const interval, commands, conns = 100 * time.Microsecond, 50_000, 16
	fillFeeds(s)
	c, members := s.connect(), scaled(1_000_000)
	c.fill("SADD", "seen", members, data.id)
	// The fill sets off a rewrite of the log, which is not part of a steady load.
	time.Sleep(time.Second)
	c.awaitInfo("persistence", "aof_rewrite_in_progress:0")

	requests := make([][]byte, commands)
	for i := range requests {
		requests[i] = encode(nil, mixedCommand(i, members)...)
	}
	clients := make([]*client, conns)
	for i := range clients {
		clients[i] = s.connect()
	}
	samples := make([]float64, commands)
	began := time.Now()
	var batch []byte
	for sent, turn := 0, 0; sent < commands; {
		// All that is due goes out together, so a round trip longer than the interval builds no
		// backlog. With none due this spins: a sleep that short would overshoot by more.
		due := min(int(time.Since(began)/interval), commands, sent+1000)
		if due == sent {
			continue
		}
		batch = batch[:0]
		for _, request := range requests[sent:due] {
			batch = append(batch, request...)
		}
		turn++
		client := clients[turn%conns]
		client.send(batch)
		for ; sent < due; sent++ {
			if client.receive() < 0 {
				panic("unexpected nil reply")
			}
			samples[sent] = float64(time.Since(began)-time.Duration(sent+1)*interval) / 1e3
		}
	}
	return quantile(samples, 0.999)
}

// mixedCommand is half writes and half reads, on a queue, timelines and a large set.
func mixedCommand(i, members int) []string {
	switch i % 10 {
	case 0, 1:
		return pushOrTrim(i)
	case 2:
		return []string{"LPUSH", "jobs", data.job(i)}
	case 3:
		return []string{"RPOP", "jobs"}
	case 4:
		return []string{"SADD", "seen", data.id(members + i)}
	case 5, 6:
		return readFeed(i)
	default:
		return []string{"SISMEMBER", "seen", data.id(data.pick(i, members))}
	}
}
