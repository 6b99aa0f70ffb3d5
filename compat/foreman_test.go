package compat

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A foreman hands out jobs and sees them done, so that one test serves every language. A driver is
// a program that joins one library to it. It finds the foreman's address in SHEAF_FOREMAN, the group's,
// with commas between, in SHEAF_NODES, and its password in SHEAF_PASSWORD. Its last argument is its role:
//
//	produce  for ever: GET /next for a job, push it and, unless that fails, GET /accepted/JOB
//	work     for each delivery, GET /run/JOB/TRY, where TRY counts from 1 or is 0 if unknown
//
// A job reads "ID-OFFER", and a library that can push once does so by the ID. The reply to /run is
// 200 for success, 422 for a failure that no retry will mend, and 500 for any other, with a reason.
type foreman struct {
	addr string
	// trouble says how a delivery ends.
	trouble func(id, try int) (status int)

	mu      sync.Mutex
	changed *sync.Cond
	tally
	over bool
}

// A tally is all that a foreman knows, and its orders.
type tally struct {
	quota   int   // the ids below it are to be offered
	again   []int // ids to offer once more, before any new one
	holding bool  // whether handlers are kept from returning

	fresh, offers, held int
	accepted, done      map[int]bool
	deliveries          map[int][]delivery
}

// undone returns the ids that were accepted and are not done.
func (t *tally) undone() []int {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.accepted)), func(id int) bool { return t.done[id] })
}

type delivery struct{ offer, try int }

func noTrouble(int, int) int { return http.StatusOK }

func startForeman(t *testing.T, trouble func(id, try int) int) *foreman {
	f := &foreman{trouble: trouble, tally: tally{accepted: map[int]bool{}, done: map[int]bool{}, deliveries: map[int][]delivery{}}}
	f.changed = sync.NewCond(&f.mu)
	server := httptest.NewServer(f)
	f.addr = server.Listener.Addr().String()
	t.Cleanup(func() {
		f.with(func(now *tally) {
			if f.over = true; t.Failed() {
				t.Logf("of %d jobs accepted, %d are running, and these are not done: %v", len(now.accepted), now.held, now.undone())
			}
		})
		server.Close()
	})
	return f
}

func (f *foreman) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	verb, rest, _ := strings.Cut(r.URL.Path[1:], "/")
	var id int
	var d delivery
	switch verb {
	case "next":
		f.waitFor(func() bool { return len(f.again) > 0 || f.fresh < f.quota })
		if len(f.again) > 0 {
			id, f.again = f.again[0], f.again[1:]
		} else {
			id = f.fresh
			f.fresh++
		}
		f.offers++
		fmt.Fprintf(w, "%d-%d", id, f.offers)
	case "accepted":
		must(fmt.Sscanf(rest, "%d-%d", &id, &d.offer))
		f.accepted[id] = true
	case "run":
		must(fmt.Sscanf(rest, "%d-%d/%d", &id, &d.offer, &d.try))
		f.deliveries[id] = append(f.deliveries[id], d)
		f.held++
		f.waitFor(func() bool { return !f.holding })
		f.held--
		if status := f.trouble(id, d.try); status == http.StatusOK {
			f.done[id] = true
		} else {
			http.Error(w, reason(id), status)
		}
	}
}

func reason(id int) string { return fmt.Sprintf("job %d is trouble", id) }

func (f *foreman) waitFor(ready func() bool) {
	for !ready() && !f.over {
		f.changed.Wait()
	}
}

// with lets a test read the tally, or change the orders.
func (f *foreman) with(use func(*tally)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	use(&f.tally)
	f.changed.Broadcast()
}

func (f *foreman) await(t *testing.T, what string, done func(*tally) bool) {
	t.Helper()
	eventually(t, what, func() (is bool) {
		f.with(func(now *tally) { is = done(now) })
		return is
	})
}
