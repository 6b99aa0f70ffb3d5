//go:build linux

package main

// These workloads set a server's LPUSHONCE beside its own LPUSH, so a lead of 0.5 is twice
// the cost. Every id is new, and is kept for the whole run unless the row says otherwise.
var onceWorkloads = []workload{
	{"once/push-1", "50 clients, no pipelining", "cpu ns/op", 0.5, nil, pushes(1, 200_000, "3600000")},
	{"once/push-1-expiring", "the same, while ids expire after 100 ms", "cpu ns/op", 0.5, nil, pushes(1, 200_000, "100")},
	{"once/push-64", "50 clients, pipelines of 64", "cpu ns/op", 0.5, nil, pushes(64, 1_000_000, "3600000")},
	{"once/push-1-everysec", "no pipelining, fsync every second", "cpu ns/op", 0.5, everySecond, pushes(1, 200_000, "3600000")},
}

// onceSubjects makes two subjects of one server.
func onceSubjects(of subject) (subjects []subject) {
	for _, command := range []string{"LPUSHONCE", "LPUSH"} {
		subjects = append(subjects, subject{name: command, run: func(w workload) float64 {
			run := w.run
			w.run = func(s *server) float64 {
				s.push = command
				return run(s)
			}
			return of.run(w)
		}})
	}
	return subjects
}

func pushes(depth, count int, windowMS string) func(*server) float64 {
	return func(s *server) float64 {
		cpu, _ := load{50, depth, scaled(count), func(i int) []string {
			if s.push == "LPUSH" {
				return []string{s.push, "jobs", data.job(i)}
			}
			return []string{s.push, "jobs", "jobs:ids", data.token(i), windowMS, data.job(i)}
		}, positive}.send(s, false)
		return cpu
	}
}
