//go:build linux

package main

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sheafdb/sheaf"
)

// These workloads get no server. Each runs a goroutine for each core that it may use, on keys
// of its own, and its cost is the wall time for a call by any of them.
var libraryWorkloads = []workload{
	{"library/queue", "PushBack and PopFront, a list for each goroutine", "ns/op", 1.7, nil, inProcess(nil, libraryQueue)},
	{"library/member", "Contains in a million ids, a set for each goroutine", "ns/op", 1.7, nil, inProcess(nil, libraryMember)},
	{"library/fanout", "PushEvicting on 50,000 timelines for each goroutine", "ns/op", 1, nil, inProcess(nil, libraryFanout)},
	{"library/queue-everysec", "the queue, fsync every second", "ns/op", 1.5, everySecond, inProcess(everySecond, libraryQueue)},
}

var librarySubjects = []subject{onCores("two cores", 2), onCores("one core", 1)}

func onCores(name string, cores int) subject {
	return subject{name: name, run: func(w workload) float64 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		return w.run(nil)
	}}
}

// inProcess times the calls that prepare returns, each made with 0, 1, 2 and so on.
func inProcess(flags []string, prepare func(db *sheaf.DB, key string) func(i int) error) func(*server) float64 {
	return func(*server) float64 {
		var dir string
		var options []sheaf.Option
		if flags != nil {
			var err error
			dir, err = os.MkdirTemp("", "sheaf-bench")
			must(err)
			defer os.RemoveAll(dir)
			for i := 0; i < len(flags); i += 2 {
				options = append(options, sheaf.WithSetting(strings.TrimPrefix(flags[i], "--"), flags[i+1]))
			}
		}
		db, err := sheaf.Open(dir, options...)
		must(err)
		defer db.Close()
		calls := make([]func(int) error, runtime.GOMAXPROCS(0))
		for g := range calls {
			calls[g] = prepare(db, "key"+strconv.Itoa(g))
		}
		runtime.GC()

		const stride = 1024 // calls between looks at the clock
		var wg sync.WaitGroup
		done, failures, began := make([]int, len(calls)), make([]error, len(calls)), time.Now()
		for g, call := range calls {
			wg.Go(func() {
				var err error
				i := 0
				for ; err == nil && (i%stride != 0 || time.Since(began) < 700*time.Millisecond); i++ {
					err = call(i)
				}
				done[g], failures[g] = i, err
			})
		}
		wg.Wait()
		elapsed, total := time.Since(began), 0
		must(errors.Join(failures...))
		for _, n := range done {
			total += n
		}
		return float64(elapsed) / float64(total)
	}
}

func libraryQueue(db *sheaf.DB, key string) func(int) error {
	jobs, job := db.List(key), []byte(data.job(0))
	for range scaled(1000) {
		_, err := jobs.PushBack(job)
		must(err)
	}
	return func(i int) (err error) {
		if i%2 == 0 {
			_, err = jobs.PushBack(job)
		} else {
			_, err = jobs.PopFront()
		}
		return err
	}
}

func libraryMember(db *sheaf.DB, key string) func(int) error {
	seen, members := db.Set(key), make([]string, scaled(1_000_000))
	for i := range members {
		members[i] = data.id(i)
	}
	_, err := seen.Add(members...)
	must(err)
	return func(i int) error {
		found, err := seen.Contains(members[i%len(members)])
		if err == nil && !found {
			return errors.New("a member is missing")
		}
		return err
	}
}

func libraryFanout(db *sheaf.DB, key string) func(int) error {
	feeds, posts := make([]sheaf.List, feedCount()), make([][]byte, feedLength)
	for i := range posts {
		posts[i] = []byte("post:" + data.number(i))
	}
	for i := range feeds {
		feeds[i] = db.List(key + ":" + feedKey(i))
		_, err := feeds[i].PushFront(posts...)
		must(err)
	}
	return func(i int) error {
		_, err := feeds[i%len(feeds)].PushEvicting(sheaf.Front, feedLength, posts[i%len(posts)])
		return err
	}
}
