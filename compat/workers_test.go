package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// maxTries is the same in the drivers of the project's own workers.
const maxTries = 8

// A worker is one of the project's own: it pushes once, and keeps dead letters with their reasons.
type worker struct {
	driver  driver
	list    string
	letters func(site) []letter
	jobs    int
}

type letter struct {
	ID, Reason string
	Tries      int
}

func eachWorker(t *testing.T, test func(*testing.T, worker)) {
	for name, w := range map[string]worker{
		"patterns":     {driver{patternsDriver}, "queue:{jobs}:normal", printedLetters, 10_000},
		"queue-node":   {inNode("example"), "app:jobs", loggedLetters, 1000},
		"queue-python": {inPython("example"), "app:jobs", loggedLetters, 1000},
	} {
		t.Run(name, func(t *testing.T) { test(t, w) })
	}
}

func printedLetters(s site) (letters []letter) {
	ok(s.t, json.Unmarshal(must(s.command("dead").Output()), &letters))
	return letters
}

func loggedLetters(s site) (letters []letter) {
	for _, entry := range must(s.leader().XRange(s.t.Context(), "app:jobs:dead", "-", "+").Result()) {
		id, _, _ := strings.Cut(entry.Values["element"].(string), "-")
		letters = append(letters, letter{id, entry.Values["reason"].(string), must(strconv.Atoi(entry.Values["tries"].(string)))})
	}
	return letters
}

// Of each hundred jobs, one is refused outright, one fails every try, and one fails its first.
const refused, failing, flaky = 7, 40, 73

func poison(id, try int) int {
	switch kind := id % 100; {
	case kind == refused:
		return http.StatusUnprocessableEntity
	case kind == failing, kind == flaky && try == 1:
		return http.StatusInternalServerError
	}
	return http.StatusOK
}

func TestKilledProducersWorkersAndLeaders(t *testing.T) { eachWorker(t, testEverythingKilled) }

func testEverythingKilled(t *testing.T, w worker) {
	s := newSite(t, w.driver, poison)
	roles := []string{"produce", "work", "produce", "work"}
	var staff []*exec.Cmd
	for _, role := range roles {
		staff = append(staff, s.hire(role))
	}
	// Each blow falls a third of the way through a stage's jobs. The leader's is at every third stage.
	const stages = 10
	for stage := range stages {
		first, size := stage*w.jobs/stages, w.jobs/stages
		s.with(func(now *tally) { now.quota = first + size })
		s.await(t, "the stage to be under way", func(now *tally) bool { return now.fresh > first+size/3 })
		i := stage % len(staff)
		kill(staff[i])
		if stage%3 == 1 {
			s.start(s.killLeader())
		}
		staff[i] = s.hire(roles[i])
		s.await(t, "the workers to catch up", func(now *tally) bool { return len(now.deliveries) > first+size/2 })
	}
	// Producers send again what they may not have sent, and some of what they did.
	s.with(func(now *tally) {
		for id := 0; id < now.fresh; id += 20 {
			now.again = append(now.again, id)
		}
	})
	s.await(t, "every job to be accepted", func(now *tally) bool {
		for id, idle := 0, len(now.again) == 0; idle && id < now.fresh; id++ {
			if !now.accepted[id] {
				now.again = append(now.again, id)
			}
		}
		return len(now.accepted) == w.jobs && len(now.again) == 0
	})
	eventually(t, "the queue to empty", func() bool {
		exists, err := s.leader().Exists(t.Context(), w.list).Result()
		return err == nil && exists == 0
	})

	dead := map[string][]letter{}
	for _, l := range w.letters(s) {
		dead[l.ID] = append(dead[l.ID], l)
	}
	s.with(func(now *tally) {
		for id := range w.jobs {
			if fault := judge(id, now.deliveries[id], now.done[id], dead[strconv.Itoa(id)]); fault != "" {
				t.Errorf("job %d %s: deliveries %+v, dead letters %+v", id, fault, now.deliveries[id], dead[strconv.Itoa(id)])
			}
		}
	})
}

// judge says what is wrong with a job's history, if anything.
func judge(id int, deliveries []delivery, done bool, letters []letter) string {
	for i, d := range deliveries {
		// A second copy would be another offer's, or would count its tries from 1 again.
		if d.offer != deliveries[0].offer || slices.Contains(deliveries[:i], d) {
			return "was enqueued twice"
		}
	}
	kind := id % 100
	switch poisonous := kind == refused || kind == failing; {
	case !poisonous && (!done || len(letters) > 0):
		return "was not done"
	case !poisonous:
		return ""
	case len(letters) != 1:
		return "is not dead once"
	case (kind == failing) != (letters[0].Tries == maxTries):
		return "died on the wrong try"
	case kind == failing && letters[0].Reason == "lease ran out":
		return "" // a blow fell on its last try
	case !strings.Contains(letters[0].Reason, reason(id)):
		return "died without its reason"
	}
	return ""
}

func TestRenewalAndShutdown(t *testing.T) { eachWorker(t, testRenewalAndShutdown) }

func testRenewalAndShutdown(t *testing.T, w worker) {
	const jobs = concurrency + 2
	s := newSite(t, w.driver, noTrouble)
	s.with(func(now *tally) { now.quota, now.holding = jobs, true })
	s.hire("produce")
	process := s.hire("work")
	s.await(t, "every handler to be busy", func(now *tally) bool { return len(now.accepted) == jobs && now.held == concurrency })

	ok(t, process.Process.Signal(syscall.SIGTERM))
	// Renewals come three to a term, so with the fourth of each the first term is over.
	eventually(t, "the leases to outlive their term", func() bool {
		var renewals int
		_, stats, _ := strings.Cut(s.leader().Info(t.Context(), "commandstats").Val(), "cmdstat_lrenew:")
		_, err := fmt.Sscanf(stats, "calls=%d", &renewals)
		return err == nil && renewals >= 4*concurrency
	})
	s.with(func(now *tally) { now.holding = false })
	ok(t, process.Wait())

	s.with(func(now *tally) { equal(t, len(now.deliveries), concurrency) })
	info := must(s.leader().Do(t.Context(), "linfo", w.list).Result()).(map[any]any)
	equal(t, [3]any{info["ready"], info["leased"], info["scheduled"]}, [3]any{int64(jobs - concurrency), int64(0), int64(0)})
}
