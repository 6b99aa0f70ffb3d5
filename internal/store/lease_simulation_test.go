package store_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/sys/clock"
	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

var leaseSeeds = flag.Uint64("lease.seeds", 8, "how many seeds the lease simulation runs")

const simulatedTries = 3

// A simulatedJob is what must be true of a job, given the replies so far.
type simulatedJob struct {
	receipt     string // of its latest lease, until that is settled
	hiddenUntil int64  // when that lease, or a delay, ends
	tries       int
	acked, dead bool
}

// A ticket is a worker's hold on a job. A worker that stalls uses it too late.
type ticket struct {
	job     *simulatedJob
	receipt string
}

// A leaseSimulation has workers take jobs and finish, fail, stall or die, while the
// server is killed or loses power, sometimes with a command under way.
type leaseSimulation struct {
	*testing.T
	*rand.Rand
	clock  *clock.Fake
	disk   *vfs.Memory
	server *storetest.Store
	client *peertest.Client

	jobs     map[string]*simulatedJob
	tickets  []ticket
	receipts map[string]bool
	seen     map[string]int // how often each thing happened
}

func (s *leaseSimulation) now() int64 { return s.clock.Now().UnixMilli() }

func (s *leaseSimulation) do(args ...any) resp.Reply {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = fmt.Sprint(arg)
	}
	reply := s.client.Do(words...)
	if reply.Type == '-' {
		s.Fatalf("%v: %v", args, reply)
	}
	return reply
}

func (s *leaseSimulation) start() {
	settings := storetest.Settings(s.T, "appendonly", "yes", "appendfsync", "always")
	settings.Dir = "data"
	s.server = storetest.Open(s.T, store.Options{Settings: settings, Clock: s.clock, FS: s.disk})
	s.client = s.server.Client()
}

// crash restarts the server from what a kill or a power loss leaves. Sometimes one
// more lease is granted that the disk never heard of, as if it had not been synced.
func (s *leaseSimulation) crash() {
	if s.disk = s.disk.AfterKill(); s.IntN(2) == 0 {
		s.disk = s.disk.AfterPowerLoss(s.Rand)
	}
	if reply := s.do("LLEASE", 1, "jobs", "RIGHT", 1000); reply.Type != '_' {
		lost := reply.Items[1].Items[0].Items
		s.noteReceipt(lost[0].Text)
		s.tickets = append(s.tickets, ticket{s.jobs[lost[1].Text], lost[0].Text})
	}
	if err := s.server.Close(); err != nil {
		s.Fatal(err)
	}
	s.clock.Advance(time.Duration(s.IntN(2)*s.IntN(300)) * time.Millisecond)
	s.start()
	s.seen["crash"]++
}

func (s *leaseSimulation) noteReceipt(receipt string) {
	if s.receipts[receipt] {
		s.Fatalf("receipt %s was handed out twice", receipt)
	}
	s.receipts[receipt] = true
}

func (s *leaseSimulation) produce() {
	name, job := "job "+strconv.Itoa(len(s.jobs)), &simulatedJob{}
	if s.jobs[name] = job; s.IntN(4) > 0 {
		s.do("LPUSH", "jobs", name)
		return
	}
	job.hiddenUntil = s.now() + s.Int64N(300)
	s.noteReceipt(s.do("LSCHEDULE", "jobs", "LEFT", "PXAT", job.hiddenUntil, name).Items[0].Text)
}

// ready reports whether a job should be in the list's view.
func (s *leaseSimulation) ready(job *simulatedJob) bool {
	if job.receipt != "" && job.hiddenUntil <= s.now() {
		job.receipt, job.dead = "", job.tries >= simulatedTries
	}
	return !job.acked && !job.dead && job.hiddenUntil <= s.now()
}

func (s *leaseSimulation) lease() {
	leaseMS := 1 + s.Int64N(200)
	reply := s.do("LLEASE", 1, "jobs", "RIGHT", leaseMS, "COUNT", 1+s.IntN(3), "DEAD", "dead", simulatedTries)
	if reply.Type == '_' {
		return
	}
	for _, delivery := range reply.Items[1].Items {
		receipt, name, try := delivery.Items[0].Text, delivery.Items[1].Text, delivery.Items[2].Text
		job := s.jobs[name]
		if !s.ready(job) || try != strconv.Itoa(job.tries+1) {
			s.Fatalf("%s was delivered, as try %s, at %d, when it was %+v", name, try, s.now(), job)
		}
		s.noteReceipt(receipt)
		job.receipt, job.hiddenUntil, job.tries = receipt, s.now()+leaseMS, job.tries+1
		if s.IntN(8) > 0 { // else the worker dies
			s.tickets = append(s.tickets, ticket{job, receipt})
		}
	}
}

func (s *leaseSimulation) settle() {
	i := len(s.tickets) - 1 - s.IntN(len(s.tickets))>>s.IntN(6)
	t, ms := s.tickets[i], s.Int64N(100)
	if s.IntN(4) > 0 { // else the worker will use the receipt again
		s.tickets = slices.Delete(s.tickets, i, i+1)
	}
	after := *t.job
	var command []any
	switch after.receipt, after.hiddenUntil = "", 0; s.IntN(6) {
	case 0:
		command, after.tries = []any{"LRELEASE", "jobs", t.receipt}, after.tries-1
	case 1:
		command, after.receipt, after.hiddenUntil = []any{"LRENEW", "jobs", ms + 1, t.receipt}, t.receipt, s.now()+ms+1
	case 2, 3:
		ms *= s.Int64N(2)
		command, after.hiddenUntil, after.dead = []any{"LNACK", "jobs", ms, t.receipt}, s.now()+ms, after.tries >= simulatedTries
	default:
		command, after.acked = []any{"LACK", "jobs", t.receipt}, true
	}
	live := t.job.receipt == t.receipt && t.job.hiddenUntil > s.now()
	if settled := s.do(command...).Items[0].Text == "1"; settled != live {
		s.Fatalf("%v gave %v at %d, when the job was %+v", command, settled, s.now(), t.job)
	}
	if s.seen[fmt.Sprint(command[0], " live ", live)]++; live {
		*t.job = after
	}
}

// audit compares both lists with the model, and returns how many jobs are unfinished.
func (s *leaseSimulation) audit() (unfinished int) {
	want := map[string][]string{"jobs": nil, "dead": nil}
	for name, job := range s.jobs {
		if s.ready(job) {
			want["jobs"] = append(want["jobs"], name)
		}
		if job.dead {
			want["dead"] = append(want["dead"], name)
			s.seen["dead letter"]++
		} else if !job.acked {
			unfinished++
		}
	}
	for _, key := range []string{"dead", "jobs"} {
		var got []string
		for _, element := range s.do("LRANGE", key, 0, -1).Items {
			got = append(got, element.Text)
		}
		slices.Sort(got)
		if slices.Sort(want[key]); !slices.Equal(got, want[key]) {
			s.Fatalf("%s holds %q, want %q", key, got, want[key])
		}
	}
	return unfinished
}

func (s *leaseSimulation) step(producing bool) {
	switch choice := s.IntN(400); {
	case choice < 60 && producing:
		s.produce()
	case choice < 180:
		s.lease()
	case choice < 340 && len(s.tickets) > 0:
		s.settle()
	case choice < 395:
		s.clock.Advance(time.Duration(s.IntN(40)) * time.Millisecond)
	case choice < 397:
		s.do("SAVE")
	default:
		s.crash()
		s.audit()
	}
}

func TestEveryJobEndsAcknowledgedOrDead(t *testing.T) {
	seen := map[string]int{}
	for seed := range *leaseSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := &leaseSimulation{
				T: t, Rand: rand.New(rand.NewPCG(seed, 0)), clock: clock.NewFake(storetest.Epoch), disk: vfs.NewMemory(),
				jobs: map[string]*simulatedJob{}, receipts: map[string]bool{}, seen: seen,
			}
			s.start()
			for range 1500 {
				s.step(true)
			}
			for s.audit() > 0 {
				s.step(false)
			}
			s.client.Expect("EXISTS jobs", ":0")
		})
	}
	if t.Log(seen); len(seen) != 10 {
		t.Error("the simulation missed some outcome of four commands, crashes or dead letters")
	}
}
