package cluster_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/slot"
	"github.com/sheafdb/sheaf/internal/testkit/sim"
)

// A workload is the simulation's clients, and what they saw. It keeps a list and a queue busy in
// each of several slots, and has ballast in many more, which nothing changes.
type workload struct {
	*rig
	history *sim.History
	tags    []string

	mu       sync.Mutex
	serial   int
	answered int
	ages     map[string]int // by tag: how many lists have had their share of commands
	doubts   map[string]int // by object: how many commands got no answer
}

const (
	busySlots, ballastKeys = 6, 60
	// These keep a history quick to check. Commands with no answer must be tried in every order.
	commandsPerList, doubtsPerList = 40, 2
)

func newWorkload(r *rig, history *sim.History) *workload {
	l := &workload{rig: r, history: history, ages: map[string]int{}, doubts: map[string]int{}}
	for i := range slot.Slot(busySlots) {
		const width = slot.Count / busySlots
		l.tags = append(l.tags, tagIn(i*width+width/4, i*width+width/2))
		r.expect("SETRANGE "+l.tags[i]+"large 140000 x", ":140001")
	}
	for i := range ballastKeys {
		r.expect(fmt.Sprint("SET ballast", i, " ", i), "+OK")
	}
	return l
}

func (l *workload) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

func (l *workload) unique() (text string) {
	l.locked(func() { l.serial++; text = strconv.Itoa(l.serial) })
	return text
}

// A client believes in a slot's node until that sends it on or fails it, as real ones do.
type client struct {
	*workload
	patience time.Duration
	conns    map[string]*sim.Client // by tag
}

func (l *workload) work(ctx context.Context, patience time.Duration) {
	c := &client{l, patience, map[string]*sim.Client{}}
	for ; ctx.Err() == nil; time.Sleep(l.Upto(sim.Timeout / 8)) {
		[]func(string){c.useList, c.useList, c.useQueue}[l.Random.IntN(3)](l.tags[l.Random.IntN(len(l.tags))])
	}
	for _, conn := range c.conns {
		conn.Close()
	}
}

// A call is a command and its outcome, as far as the client knows it.
type call struct {
	command []string
	began   int64
	reply   resp.Reply
	// refused says that it surely did not run.
	answered, refused bool
}

func (c call) gave(want string) bool { return !c.answered || c.reply.String() == want }

func (c call) texts() (items []string) {
	for _, item := range c.reply.Items {
		items = append(items, item.Text)
	}
	return items
}

func (c *client) do(tag string, command ...string) call {
	addr := c.Machines()[c.Random.IntN(len(c.Machines()))].Addr
	for range 4 {
		if c.conns[tag] == nil {
			conn, err := c.Connect(addr)
			if err != nil {
				break
			}
			c.conns[tag], conn.Patience = conn, c.patience
		}
		began := c.history.Begin()
		reply, err := c.conns[tag].Do(command...)
		if err == nil && reply.Type != '-' {
			c.locked(func() { c.answered++ })
			return call{command, began, reply, true, false}
		}
		c.conns[tag].Close()
		if delete(c.conns, tag); err != nil {
			return call{command: command, began: began}
		}
		words := strings.Fields(reply.Text)
		if words[0] != "MOVED" {
			if !slices.Contains([]string{"CLUSTERDOWN", "LOADING", "MASTERDOWN"}, words[0]) {
				c.t.Errorf("%q: %s", command, reply)
			}
			break
		}
		addr = words[2]
	}
	return call{refused: true}
}

func (l *workload) note(object string, c call, step sim.Step) {
	if !c.refused && !c.answered {
		l.locked(func() { l.doubts[object]++ })
	}
	if !c.refused {
		l.history.Add(object, c.began, c.answered, fmt.Sprintf("%q => %s, at %v", c.command, c.reply, l.Age()), step)
	}
}

// readList notes the whole of a list, whose state is its elements, each followed by a space.
func (c *client) readList(tag, key string) bool {
	got := c.do(tag, "LRANGE", key, "0", "-1")
	if got.answered {
		c.note(key, got, func(state string) (string, bool) { return state, slices.Equal(strings.Fields(state), got.texts()) })
	}
	return got.answered
}

func (c *client) useList(tag string) {
	var key string
	c.locked(func() {
		if key = fmt.Sprint(tag, "list", c.ages[tag]); c.history.Len(key) >= commandsPerList || c.doubts[key] >= doubtsPerList {
			c.ages[tag]++
		}
	})
	switch choice := c.Random.IntN(7); choice {
	case 0, 1:
		pop := c.do(tag, [][]string{{"LPOP", key}, {"BLPOP", key, "0.1"}}[choice]...)
		popped := append([]string{pop.reply.Text}, pop.texts()...)
		c.note(key, pop, func(state string) (string, bool) {
			first, rest, _ := strings.Cut(state, " ")
			return rest, !pop.answered || first == popped[len(popped)-1]
		})
	case 2, 3:
		c.readList(tag, key)
	default:
		element := c.unique()
		push := c.do(tag, "RPUSH", key, element)
		c.note(key, push, func(state string) (string, bool) {
			return state + element + " ", push.gave(fmt.Sprint(":", strings.Count(state, " ")+1))
		})
	}
}

// useQueue pushes a job, or leases one for longer than the simulation lasts and acknowledges it a
// little later. A job's state is empty, "ready" or "held".
func (c *client) useQueue(tag string) {
	queue := tag + "queue"
	if c.Random.IntN(2) == 0 {
		job := "job" + c.unique()
		c.note(job, c.do(tag, "RPUSH", queue, job), func(string) (string, bool) { return "ready", true })
		return
	}
	lease := c.do(tag, "BLLEASE", "0.02", "1", queue, "LEFT", "360000000")
	if len(lease.reply.Items) == 0 {
		return
	}
	got := lease.reply.Items[1].Items[0].Items
	c.note(got[1].Text, lease, func(state string) (string, bool) { return "held", state == "ready" })
	time.Sleep(c.Upto(sim.Timeout / 2))
	ack := c.do(tag, "LACK", queue, got[0].Text)
	c.note(got[1].Text, ack, func(state string) (string, bool) { return "", state == "held" && ack.gave("[:1]") })
}

// finish reads everything from a cluster that is at peace, and counts its keys.
func (l *workload) finish() {
	c, left, keys := &client{l, 10 * sim.Timeout, map[string]*sim.Client{}}, map[string]int{}, ballastKeys
	began := l.history.Begin()
	for _, tag := range l.tags {
		const survey = `local jobs = redis.call('LRANGE', KEYS[1], 0, -1)
			for _, lease in ipairs(redis.call('LLEASES', KEYS[1], 'COUNT', 10000)) do jobs[#jobs+1] = lease[2] end
			return table.concat(jobs, ' ')`
		for job := range strings.FieldsSeq(strings.Trim(l.ask("EVAL", survey, "1", tag+"queue"), `"`)) {
			if left[job]++; left[job] > 1 || l.history.Len(job) == 0 {
				l.t.Errorf("%s is in a queue twice, or though it was refused", job)
			}
		}
		l.expect("STRLEN "+tag+"large", ":140001")
		names := []string{"EXISTS", tag + "queue", tag + "large"}
		for age := range l.ages[tag] + 1 {
			key := fmt.Sprint(tag, "list", age)
			l.Await("a last read of "+key, func() bool { return c.readList(tag, key) })
			names = append(names, key)
		}
		keys += numberIn(l.ask(names...))
		c.conns[tag].Close()
	}
	for _, job := range l.history.Objects() {
		if strings.HasPrefix(job, "job") {
			l.history.Add(job, began, true, fmt.Sprint("left: ", left[job]), func(state string) (string, bool) { return state, (state != "") == (left[job] > 0) })
		}
	}
	for i := range ballastKeys {
		l.expect(fmt.Sprint("GET ballast", i), fmt.Sprintf(`"%d"`, i))
	}
	for _, g := range l.groups {
		keys -= numberIn(g.leader().Do("DBSIZE"))
	}
	if keys != 0 {
		l.t.Errorf("the groups have %d keys more than they should", -keys)
	}
}

func numberIn(reply string) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(reply, ":"))
	return n
}
