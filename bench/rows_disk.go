//go:build linux

package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

func diskRows() []workload {
	return []workload{
		{"disk/reload-id", "start-up from a snapshot of a set of 10 million ids", "ms", 2, nil, reload(data.id, 1)},
		{"disk/reload-token", "the same, of opaque tokens", "ms", 2, nil, reload(data.token, 1)},
		{"disk/reload-small", "the same, of ids in 100,000 sets", "ms", 3, nil, reload(data.id, 100_000)},
		{"disk/save-mem-id", "peak over steady memory in BGSAVE of 10 million ids, under 50,000 random writes a second", "times", 0, nil, saveMemory(data.id, 1)},
		{"disk/save-mem-token", "the same, of opaque tokens", "times", 0, nil, saveMemory(data.token, 1)},
		{"disk/save-mem-small", "the same, of ids in 100,000 sets", "times", 0, nil, saveMemory(data.id, 100_000)},
	}
}

// A population is 10 million members, shared evenly between some sets.
type population struct {
	member       func(int) string
	sets, perSet int
}

func populate(s *server, member func(int) string, sets int) population {
	p := population{member, scaled(sets), 0}
	if sets == 1 {
		p.sets = 1
	}
	p.perSet = scaled(10_000_000) / p.sets / 100 * 100
	s.connect().pipeline(p.sets*p.perSet/100, func(chunk int) []string {
		args := []string{"SADD", p.keyOf(chunk * 100)}
		for i := range 100 {
			args = append(args, member(chunk*100+i))
		}
		return args
	})
	return p
}

func (p population) keyOf(i int) string { return "set:" + strconv.Itoa(i/p.perSet) }

// reload times a start, from the launch of the process to its first answer.
func reload(member func(int) string, sets int) func(*server) float64 {
	return func(s *server) float64 {
		p := populate(s, member, sets)
		s.connect().expect(0, "SAVE")
		s.kill()
		took := s.start()
		c, last := s.connect(), p.sets*p.perSet-1
		c.expect(p.sets, "DBSIZE")
		c.expect(p.perSet, "SCARD", p.keyOf(last))
		c.expect(1, "SISMEMBER", p.keyOf(last), member(last))
		return float64(took) / 1e6
	}
}

// maxSaveMemory is Sheaf's target for saveMemory, whatever its peers need.
const maxSaveMemory = 1.5

// saveMemory compares the most memory held during a snapshot with the mean held
// under the same writes just before it.
func saveMemory(member func(int) string, sets int) func(*server) float64 {
	return func(s *server) float64 {
		const interval, perInterval, warmUp = 2 * time.Millisecond, 100, 500
		p := populate(s, member, sets)
		c, due, sent := s.connect(), time.Now(), 0
		// write removes random members and puts them back, and samples the memory.
		write := func() float64 {
			due = due.Add(interval)
			time.Sleep(time.Until(due))
			c.pipeline(perInterval, func(n int) []string {
				i := data.pick((sent+n)/2, p.sets*p.perSet)
				return []string{[]string{"SREM", "SADD"}[n%2], p.keyOf(i), member(i)}
			})
			sent += perInterval
			return s.residentPages()
		}
		var steady, peak float64
		for range 2 {
			steady = 0
			for range warmUp {
				steady += write() / warmUp
			}
		}
		c.expect(0, "BGSAVE")
		for saving := true; saving; {
			peak = max(peak, write())
			c.send(encode(nil, "INFO", "persistence"))
			info := c.bulk()
			saving = strings.Contains(info, "rdb_bgsave_in_progress:1")
			// A forked child's resident size is mostly shared. Its parent reports the rest.
			if _, rest, ok := strings.Cut(info, "current_cow_size:"); ok {
				var copiedBytes float64
				_, err := fmt.Sscan(rest, &copiedBytes)
				must(err)
				peak = max(peak, s.residentPages()+copiedBytes/float64(os.Getpagesize()))
			}
		}
		if peak > maxSaveMemory*steady && s.knows("LLEASE") {
			panic(fmt.Sprintf("%.2f times the steady memory, where %g is the limit", peak/steady, maxSaveMemory))
		}
		return peak / steady
	}
}

func (s *server) residentPages() (pages float64) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", s.cmd.Process.Pid))
	must(err)
	_, err = fmt.Sscan(string(text), new(float64), &pages)
	must(err)
	return pages
}
