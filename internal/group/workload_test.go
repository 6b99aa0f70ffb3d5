package group_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/testkit/sim"
)

// A workload is the simulation's clients, and what they saw. Its objects are lists, sets and
// the jobs of one queue. Besides those, the list "trail" only grows, so that whatever a
// follower or a subscriber shows of it must still be so at the end.
type workload struct {
	*sim.World
	t       *testing.T
	history sim.History

	mu        sync.Mutex
	serial    int
	answered  int
	ages      map[string]int // of each kind of object: how many have had their share of commands
	doubts    map[string]int // of each object: how many of its commands had no reply
	sightings [][]string     // of the trail
	heard     []string
}

// These keep a history easy enough to check.
const commandsPerObject, doubtsPerObject = 50, 4

func (l *workload) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

func (l *workload) unique() (text string) {
	l.locked(func() { l.serial++; text = strconv.Itoa(l.serial) })
	return text
}

// current returns the object of a kind that is in use.
func (l *workload) current(kind string) (object string) {
	l.locked(func() {
		if object = fmt.Sprint(kind, l.ages[kind]); l.history.Len(object) >= commandsPerObject || l.doubts[object] >= doubtsPerObject {
			l.ages[kind]++
		}
	})
	return object
}

// visit has use work on one node after another until ctx ends.
func (l *workload) visit(ctx context.Context, use func(c *sim.Client)) {
	for ; ctx.Err() == nil; time.Sleep(l.Upto(sim.Timeout / 10)) {
		machines := l.Machines()
		if c, err := l.Connect(machines[l.Random.IntN(len(machines))].Addr); err == nil {
			// Some clients soon look for another leader, and some stay with a paused one.
			c.Patience = []time.Duration{sim.Timeout / 2, sim.Timeout, 8 * sim.Timeout}[l.Random.IntN(3)]
			use(c)
			c.Close()
		}
	}
}

// work trusts a connection for as long as it lasts, once its node has said that it leads.
func (l *workload) work(ctx context.Context) {
	l.visit(ctx, func(c *sim.Client) {
		if role, err := c.Do("ROLE"); err != nil || len(role.Items) == 0 || role.Items[0].Text != "master" {
			return
		}
		tasks := []func(*sim.Client) bool{l.useList, l.useList, l.useSet, l.useQueue, l.extendTrail, l.stir}
		for ctx.Err() == nil && tasks[l.Random.IntN(len(tasks))](c) {
			time.Sleep(l.Upto(sim.Timeout / 4))
		}
	})
}

// A call is a command and the outcome, as far as the client knows it.
type call struct {
	command  []string
	began    int64
	reply    resp.Reply
	answered bool
}

// refused reports an error reply, which promises that the command did not run.
func (c call) refused() bool { return c.reply.Type == '-' }

// gave reports whether the reply, if any, was this one.
func (c call) gave(want string) bool { return !c.answered || c.reply.String() == want }

func (l *workload) do(c *sim.Client, command ...string) call {
	began := l.history.Begin()
	reply, err := c.Do(command...)
	if reply.Type == '-' && !slices.Contains([]string{"MISCONF", "READONLY", "LOADING", "MASTERDOWN"}, strings.Fields(reply.Text)[0]) {
		l.t.Errorf("%q: %s", command, reply)
	} else if err == nil && reply.Type != '-' {
		l.locked(func() { l.answered++ })
	}
	return call{command, began, reply, err == nil}
}

// note adds a call to an object's history, and reports whether the connection is still of use.
func (l *workload) note(object string, c call, step sim.Step) bool {
	if !c.answered {
		l.locked(func() { l.doubts[object]++ })
	}
	if !c.refused() {
		l.history.Add(object, c.began, c.answered, fmt.Sprintf("%q => %s, at %v", c.command, c.reply, l.Age()), step)
	}
	return c.answered
}

func texts(reply resp.Reply) (items []string) {
	for _, item := range reply.Items {
		items = append(items, item.Text)
	}
	return items
}

// read notes the whole of a list or a set, whose state is its elements with spaces between.
func (l *workload) read(c *sim.Client, key string) bool {
	command := []string{"LRANGE", key, "0", "-1"}
	if strings.HasPrefix(key, "set") {
		command = []string{"SORT_RO", key}
	}
	got := l.do(c, command...)
	return got.answered && l.note(key, got, func(state string) (string, bool) {
		return state, slices.Equal(strings.Fields(state), texts(got.reply))
	})
}

func (l *workload) useList(c *sim.Client) bool {
	key := l.current("list")
	switch choice := l.Random.IntN(6); choice {
	case 0, 1:
		return l.read(c, key)
	case 2, 3:
		element := l.unique()
		push := l.do(c, "RPUSH", key, element)
		return l.note(key, push, func(state string) (string, bool) {
			return state + element + " ", push.gave(fmt.Sprint(":", strings.Count(state, " ")+1))
		})
	default:
		pop := l.do(c, [][]string{{"LPOP", key}, {"BLPOP", key, "0.05"}}[choice-4]...)
		popped := append([]string{pop.reply.Text}, texts(pop.reply)...)
		return l.note(key, pop, func(state string) (string, bool) {
			first, rest, _ := strings.Cut(state, " ")
			return rest, !pop.answered || first == popped[len(popped)-1]
		})
	}
}

func (l *workload) useSet(c *sim.Client) bool {
	key, member, choice := l.current("set"), strconv.Itoa(l.Random.IntN(4)), l.Random.IntN(3)
	if choice == 2 {
		return l.read(c, key)
	}
	adds := choice == 1
	change := l.do(c, []string{"SREM", "SADD"}[choice], key, member)
	return l.note(key, change, func(state string) (string, bool) {
		members := strings.Fields(state)
		i, has := slices.BinarySearch(members, member)
		if has == adds {
			return state, change.gave(":0")
		} else if adds {
			members = slices.Insert(members, i, member)
		} else {
			members = slices.Delete(members, i, i+1)
		}
		return strings.Join(members, " "), change.gave(":1")
	})
}

// useQueue pushes a job, or leases one. A job's state is empty, or "ready" or "held" and its
// last known try. One on a short lease counts as ready, since that may end at any moment.
func (l *workload) useQueue(c *sim.Client) bool {
	if l.Random.IntN(2) == 0 {
		job := "job" + l.unique()
		return l.note(job, l.do(c, "RPUSH", "queue", job), func(string) (string, bool) { return "ready 0", true })
	}
	standing, leaseMS := "ready ", "30"
	if l.Random.IntN(3) == 0 {
		standing, leaseMS = "held ", "3600000"
	}
	lease := l.do(c, "BLLEASE", "0.02", "1", "queue", "LEFT", leaseMS)
	if len(lease.reply.Items) == 0 {
		return lease.answered
	}
	got := texts(lease.reply.Items[1].Items[0])
	receipt, job, leased := got[0], got[1], standing+got[2]
	l.note(job, lease, func(state string) (string, bool) {
		before, ready := strings.CutPrefix(state, "ready ")
		last, _ := strconv.Atoi(before)
		try, _ := strconv.Atoi(got[2])
		return leased, ready && try > last
	})
	time.Sleep(l.Upto(50 * time.Millisecond))
	ack := l.do(c, "LACK", "queue", receipt)
	return l.note(job, ack, func(state string) (string, bool) {
		if state == leased && ack.gave("[:1]") {
			return "", true
		}
		return state, ack.gave("[:0]") && (standing == "ready " || state != leased)
	})
}

func (l *workload) extendTrail(c *sim.Client) bool {
	const script = `redis.call('RPUSH', 'trail', ARGV[1]); return redis.call('PUBLISH', 'trail', ARGV[1])`
	return l.do(c, "EVAL", script, "0", l.unique()).answered
}

// stir makes changes that chance and time decide, for the digests to compare.
func (l *workload) stir(c *sim.Client) bool {
	n := l.unique()
	commands := [][]string{
		{"SADD", "bag", n, n + "x"}, {"SPOP", "bag"}, {"SET", "brief" + n[:1], n, "PX", "150"}, {"INCRBYFLOAT", "sum", "0.1"},
		{"XADD", "stream", "MAXLEN", "5", "*", "n", n}, {"LSCHEDULE", "later", "LEFT", "PX", "100", n},
		{"LLEASE", "1", "later", "LEFT", "40", "DEAD", "dead", "1"}, {"SET", "bulk", strings.Repeat(n, 150)},
	}
	return l.do(c, commands[l.Random.IntN(len(commands))]...).answered
}

// watch reads the trail on any node.
func (l *workload) watch(ctx context.Context) {
	l.visit(ctx, func(c *sim.Client) {
		seen := texts(l.do(c, "LRANGE", "trail", "0", "-1").reply)
		l.locked(func() { l.sightings = append(l.sightings, seen) })
		time.Sleep(sim.Timeout / 2)
	})
}

// listen subscribes on any node.
func (l *workload) listen(ctx context.Context) {
	l.visit(ctx, func(c *sim.Client) {
		for reply, err := c.Do("SUBSCRIBE", "trail"); err == nil && ctx.Err() == nil; reply, err = c.Receive() {
			if message := texts(reply); len(message) == 3 && message[0] == "message" {
				l.locked(func() { l.heard = append(l.heard, message[2]) })
			}
		}
	})
}

// finish reads everything from the leader of a group that is at peace.
func (l *workload) finish(c *sim.Client) {
	defer c.Close()
	const survey = `local jobs = redis.call('LRANGE', 'queue', 0, -1)
		for _, lease in ipairs(redis.call('LLEASES', 'queue', 'COUNT', 10000)) do jobs[#jobs+1] = lease[2] end
		return jobs`
	jobs, trail := l.do(c, "EVAL", survey, "0"), l.do(c, "LRANGE", "trail", "0", "-1")
	if jobs.reply.Type != '*' || trail.reply.Type != '*' {
		l.t.Fatalf("the last reads gave %s and %s", jobs.reply, trail.reply)
	}
	left := map[string]int{}
	for _, job := range texts(jobs.reply) {
		if left[job]++; left[job] > 1 || l.history.Len(job) == 0 {
			l.t.Errorf("%s is in the queue twice, or though it was refused", job)
		}
	}
	for _, object := range l.history.Objects() {
		if strings.HasPrefix(object, "job") {
			l.history.Add(object, jobs.began, true, fmt.Sprint("left in the queue: ", left[object]), func(state string) (string, bool) {
				return state, (state != "") == (left[object] > 0)
			})
		} else if !l.read(c, object) {
			l.t.Fatalf("cannot read %s", object)
		}
	}
	final := texts(trail.reply)
	for _, seen := range l.sightings {
		if !slices.Equal(seen, final[:min(len(seen), len(final))]) {
			l.t.Fatalf("a node showed what was undone:\n%v\n%v", seen, final)
		}
	}
	for _, message := range l.heard {
		if !slices.Contains(final, message) {
			l.t.Fatalf("a subscriber heard of %s, which was undone", message)
		}
	}
}
