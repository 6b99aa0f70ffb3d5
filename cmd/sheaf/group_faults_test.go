package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/tool/remote"
)

var (
	namespaces  = flag.Bool("namespaces", false, "partition a group between network namespaces; needs root, ip and nft")
	faultRounds = flag.Int("fault-rounds", 1, "how often a group suffers each fault")
)

// A ledger is clients that append to one list and read its length, on whichever node says
// that it leads. A push replies with its element's place, so the final list shows any lost write.
type ledger struct {
	t *testing.T

	mu      sync.Mutex
	sent    int
	places  map[string]int // of the elements that were acknowledged
	refused map[string]bool
	longest int // that any reply has told of
}

func (l *ledger) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

// use stays with a member for as long as that keeps the connection, through any pause.
func (l *ledger) use(ctx context.Context, m *member, writes bool) {
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		conn, err := m.socket.Dial(ctx)
		if err != nil {
			continue
		}
		stop := context.AfterFunc(ctx, conn.Close)
		role, err := conn.Do("ROLE")
		for leads := err == nil && role.Items[0].Text == "master"; leads; time.Sleep(time.Millisecond) {
			leads = l.step(conn, writes)
		}
		stop()
		conn.Close()
	}
}

func (l *ledger) step(conn *remote.Conn, writes bool) (ok bool) {
	command, known := []string{"LLEN", "ledger"}, 0
	l.locked(func() {
		if known = l.longest; writes {
			l.sent++
			command = []string{"RPUSH", "ledger", strconv.Itoa(l.sent)}
		}
	})
	reply, err := conn.Do(command...)
	length, _ := strconv.Atoi(reply.Text)
	l.locked(func() {
		if l.longest = max(l.longest, length); writes && err == nil {
			l.places[command[2]] = length
		} else if writes && reply.Type == '-' {
			l.refused[command[2]] = true
		}
	})
	if err == nil && length < known {
		l.t.Errorf("%s gave %d after another client was told %d", command[0], length, known)
	}
	return err == nil
}

func (l *ledger) awaitProgress() {
	l.t.Helper()
	var before, now int
	l.locked(func() { before = len(l.places) })
	peertest.Eventually(l.t, "more writes", func() bool { l.locked(func() { now = len(l.places) }); return now > before+50 })
}

// endure has a group's leader suffer each fault in turn, under load. A fault returns its cure.
func endure(t *testing.T, members []*member, faults ...func(leader *member) (cure func())) {
	l := &ledger{t: t, places: map[string]int{}, refused: map[string]bool{}}
	ctx, stop := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	for _, m := range members {
		for i := range 4 {
			clients.Go(func() { l.use(ctx, m, i > 0) })
		}
	}
	for round := range *faultRounds * len(faults) {
		l.awaitProgress()
		cure := faults[round%len(faults)](awaitWhole(t, members))
		l.awaitProgress()
		cure()
	}
	stop()
	clients.Wait()
	conn, err := awaitWhole(t, members).socket.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	final, err := conn.Do("LRANGE", "ledger", "0", "-1")
	if err != nil || len(final.Items) < l.longest {
		t.Fatalf("%d elements are left of %d: %v", len(final.Items), l.longest, err)
	}
	for element, place := range l.places {
		if final.Items[place-1].Text != element {
			t.Fatalf("%s was acknowledged at %d, which now holds %s", element, place, final.Items[place-1].Text)
		}
	}
	for _, element := range final.Items {
		if l.refused[element.Text] {
			t.Fatalf("%s was refused, or is there twice", element.Text)
		}
		l.refused[element.Text] = true
	}
	t.Logf("%d writes were acknowledged, and none lost", len(l.places))
}

func killing(m *member) func() {
	_ = m.end(syscall.SIGKILL)
	return func() { m.start() }
}

func pausing(m *member) func() {
	m.signal(syscall.SIGSTOP)
	return func() { m.signal(syscall.SIGCONT) }
}

func TestAGroupLosesNothingToKillsAndPauses(t *testing.T) {
	t.Parallel()
	members := onLoopback(t, 3)
	foundGroup(members, "--auto-aof-rewrite-min-size", "16kb")
	endure(t, members, killing, pausing, func(m *member) func() {
		if err := m.end(syscall.SIGTERM); err != nil {
			t.Error(err)
		}
		if err := os.RemoveAll(m.dir); err != nil {
			t.Fatal(err)
		}
		return func() { m.start() }
	})
}

func TestAGroupLosesNothingToPartitions(t *testing.T) {
	if !*namespaces {
		t.Skip("run it as root, with -namespaces")
	}
	run := func(format string, args ...any) {
		t.Helper()
		words := strings.Fields(fmt.Sprintf(format, args...))
		if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%q: %v: %s", words, err, output)
		}
	}
	namespace := func(name any) string {
		ns := fmt.Sprint("sheaf-", os.Getpid(), "-", name)
		run("ip netns add %s", ns)
		t.Cleanup(func() { run("ip netns delete %s", ns) })
		return ns
	}
	hub, homes := namespace("hub"), map[*member]string{}
	run("ip -n %s link add switch up type bridge", hub)
	var members []*member
	for i := 1; i <= 3; i++ {
		ns := namespace(i)
		run("ip -n %s link add port%d type veth peer name eth0 netns %s", hub, i, ns)
		run("ip -n %s link set port%d master switch up", hub, i)
		run("ip -n %s address add 192.0.2.%d/24 dev eth0", ns, i)
		run("ip -n %s link set eth0 up", ns)
		run("ip -n %s link set lo up", ns)
		run("ip netns exec %s nft add table ip faults", ns)
		run("ip netns exec %s nft add chain ip faults input { type filter hook input priority 0 ; }", ns)
		m := newMember(t, fmt.Sprintf("192.0.2.%d:6379", i))
		m.command, homes[m] = append([]string{"ip", "netns", "exec", ns}, m.command...), ns
		members = append(members, m)
	}
	foundGroup(members, "--group-secret", "shared", "--auto-aof-rewrite-min-size", "16kb")

	// partition drops what the leader sends to some of the others, or gets from them, or both.
	partition := func(others int, sent, received bool) func(*member) func() {
		return func(leader *member) func() {
			drop := func(from, to *member) {
				run("ip netns exec %s nft add rule ip faults input ip saddr %s drop", homes[to], strings.TrimSuffix(from.addr, ":6379"))
			}
			left := others
			for _, m := range members {
				if m == leader || left == 0 {
					continue
				}
				if left--; sent {
					drop(leader, m)
				}
				if received {
					drop(m, leader)
				}
			}
			time.Sleep(time.Second) // so that it lasts past an election, even if writes go on
			return func() {
				for _, m := range members {
					run("ip netns exec %s nft flush chain ip faults input", homes[m])
				}
			}
		}
	}
	isolating := partition(2, true, true)
	endure(t, members, isolating, partition(2, true, false), partition(2, false, true), partition(1, true, true), killing,
		func(leader *member) func() { // it wakes alone
			resume := pausing(leader)
			defer resume()
			return isolating(leader)
		})
}
