package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/certtest"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
	"github.com/sheafdb/sheaf/internal/tool/remote"
)

// A member is a node of a group, in a process of its own. Tests reach it by a Unix socket.
type member struct {
	t         *testing.T
	addr, dir string
	socket    remote.Endpoint
	command   []string
	process   *exec.Cmd
}

func newMember(t *testing.T, addr string) *member {
	scratch, err := os.MkdirTemp("", "") // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	m := &member{t: t, addr: addr, dir: filepath.Join(scratch, "data"), socket: remote.Endpoint{Socket: filepath.Join(scratch, "socket")}}
	log := filepath.Join(scratch, "log")
	m.command = []string{os.Args[0], "--port", portOf(addr), "--dir", m.dir, "--unixsocket", m.socket.Socket, "--logfile", log, "--election-timeout", "300"}
	t.Cleanup(func() {
		if _ = m.end(syscall.SIGKILL); t.Failed() {
			text, _ := os.ReadFile(log)
			t.Logf("%s:\n%s", addr, text)
		}
		os.RemoveAll(scratch)
	})
	return m
}

func onLoopback(t *testing.T, count int) (members []*member) {
	for range count {
		members = append(members, newMember(t, fmt.Sprint("127.0.0.1:", peertest.FreePort(t))))
	}
	return members
}

func foundGroup(members []*member, flags ...string) {
	var addrs []string
	for _, m := range members {
		addrs = append(addrs, m.addr)
	}
	for _, m := range members {
		m.start(append(flags, "--members", strings.Join(addrs, ","))...)
	}
}

// start adds flags to those that it had before.
func (m *member) start(flags ...string) {
	m.command = append(m.command, flags...)
	m.process = exec.Command(m.command[0], m.command[1:]...)
	if m.process.Stderr = m.t.Output(); m.process.Start() != nil {
		m.t.Fatal("cannot run ", m.command)
	}
}

func (m *member) signal(signal syscall.Signal) {
	if err := m.process.Process.Signal(signal); err != nil {
		m.t.Fatal(err)
	}
}

func (m *member) end(signal syscall.Signal) (err error) {
	if m.process != nil {
		m.signal(signal)
		err, m.process = m.process.Wait(), nil
	}
	return err
}

// do returns a command's reply, or why there is none.
func (m *member) do(command ...string) string {
	conn, err := m.socket.Dial(m.t.Context())
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	reply, err := conn.Do(command...)
	if err != nil {
		return err.Error()
	}
	return reply.String()
}

// awaitWhole returns the leader of a group in which these members, and no others, vote and
// have the same data.
func awaitWhole(t *testing.T, members []*member) (leader *member) {
	t.Helper()
	peertest.Eventually(t, "the group to be whole", func() bool {
		for _, leader = range members {
			info := leader.do("GROUP", "INFO")
			if strings.Contains(info, fmt.Sprintf(`"leader" %q`, leader.addr)) && strings.Count(info, `"role" "follower" "state" "up"`) == len(members)-1 {
				digests := leader.do("GROUP", "DIGEST")
				if strings.Contains(digests, "different") {
					t.Fatal(digests)
				}
				return strings.Contains(digests, "equal")
			}
		}
		return false
	})
	return leader
}

func wantOutput(t *testing.T, status int, pattern string, args ...string) {
	t.Helper()
	if output, got := runSheaf(t, args...); got != status || !regexp.MustCompile(pattern).MatchString(output) {
		t.Fatalf("%q gave status %d and:\n%s", args, got, output)
	}
}

func TestADirectoryOfFormat1BecomesAGroupOfOneAndThenOfThree(t *testing.T) {
	t.Parallel()
	members := onLoopback(t, 3)
	first, lone := members[0], onLoopback(t, 1)[0]
	for _, m := range []*member{first, lone} {
		if err := os.CopyFS(m.dir, os.DirFS("../../internal/persist/testdata/format-1")); err != nil {
			t.Fatal(err)
		}
	}
	lone.start()
	foundGroup(members[:1])
	awaitWhole(t, members[:1])
	for _, m := range members[1:] {
		m.start("--join", first.addr)
	}
	awaitWhole(t, members)
	if err := first.end(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	const survey = `local dumps = {}
		for db = 0, 15 do
			redis.call('SELECT', db)
			for _, key in ipairs(redis.call('KEYS', '*')) do
				dumps[#dumps+1] = db .. key .. redis.call('TYPE', key).ok .. redis.call('PEXPIRETIME', key) .. #redis.call('DUMP', key)
			end
		end
		table.sort(dumps)
		return dumps`
	peertest.Eventually(t, "a later member to show what a lone server does", func() bool {
		want := lone.do("EVAL_RO", survey, "0")
		return strings.Contains(want, "after the flush") && members[2].do("EVAL_RO", survey, "0") == want
	})
	wantOutput(t, 1, "belongs to a member of a group", "--port", portOf(first.addr), "--dir", first.dir)
}

// The simulation cannot try this, since its time stands still while a script runs.
func TestAnEndlessScriptHoldsUpNoChangeOfRole(t *testing.T) {
	t.Parallel()
	members := onLoopback(t, 2)
	foundGroup(members, "--busy-reply-threshold", "10")
	spin := func(m *member, script string) <-chan string {
		reply := make(chan string, 1)
		go func() { reply <- m.do("EVAL", script+" while true do end", "0") }()
		peertest.Eventually(t, "the script to run", func() bool { return len(reply) > 0 || strings.Contains(m.do("GET", "k"), "BUSY") })
		return reply
	}
	roles := func() (leader, follower *member) {
		if leader = awaitWhole(t, members); leader == members[0] {
			return leader, members[1]
		}
		return leader, members[0]
	}
	leader, follower := roles()
	reply := spin(follower, "")
	peertest.Eventually(t, "an elected node to end the script", func() bool { leader.do("FAILOVER"); return len(reply) > 0 })

	leader, follower = roles()
	spin(leader, "redis.call('SET', 'k', 'half')")
	follower.signal(syscall.SIGSTOP)
	peertest.Eventually(t, "a deposed leader to undo the script", func() bool { return leader.do("GET", "k") == "nil" })
	follower.signal(syscall.SIGCONT)
	if got := awaitWhole(t, members).do("GET", "k"); got == `"half"` {
		t.Error("half of a script was kept")
	}
}

func TestPeersUseTLSAndTheSecret(t *testing.T) {
	t.Parallel()
	root := certtest.New(t, "root", nil)
	secure := func(m *member, identity *certtest.Identity) {
		m.command = append(m.command, "--port", "0", "--tls-port", portOf(m.addr), "--tls-ca-cert-file", root.CertFile,
			"--tls-cert-file", identity.CertFile, "--tls-key-file", identity.KeyFile, "--group-secret", "shared", "--requirepass", "p")
		m.socket.Password = "p"
	}
	members, stranger := onLoopback(t, 3), onLoopback(t, 1)[0]
	for _, m := range members {
		secure(m, certtest.New(t, "node", root))
	}
	foundGroup(members)
	leader := awaitWhole(t, members)
	secure(stranger, certtest.New(t, "self-made", nil))
	stranger.start("--join", leader.addr)
	peertest.Eventually(t, "the stranger to be turned away", func() bool {
		log, _ := os.ReadFile(filepath.Join(stranger.dir, "../log"))
		return strings.Contains(string(log), "tls:")
	})
	if got := awaitWhole(t, members).do("SET", "k", "v"); got != "+OK" {
		t.Error(got)
	}
}

func TestHealthMetricsAndTheSentinelPort(t *testing.T) {
	t.Parallel()
	members, pages, sentinelPort := onLoopback(t, 3), map[*member]string{}, strconv.Itoa(peertest.FreePort(t))
	for _, m := range members {
		pages[m] = fmt.Sprint("127.0.0.1:", peertest.FreePort(t))
		m.command = append(m.command, "--http", pages[m])
	}
	members[0].command = append(members[0].command, "--sentinel-port", sentinelPort)
	foundGroup(members)
	shows := func(m *member, path string, status int, texts ...string) bool {
		response, err := http.Get("http://" + pages[m] + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		for _, text := range texts {
			if !strings.Contains(string(body), text) {
				return false
			}
		}
		return response.StatusCode == status
	}
	peertest.Eventually(t, "each node to show its role", func() bool {
		leader, right := awaitWhole(t, members), true
		for _, m := range members {
			if right = right && shows(m, "/healthz", 200); m != leader {
				right = right && shows(m, "/healthz?role=leader", 503) && shows(m, "/metrics", 200, `sheaf_group_role{role="follower"} 1`) &&
					shows(leader, "/metrics", 200, fmt.Sprintf("sheaf_group_lag_entries{member=%q} 0", m.addr))
			}
		}
		return right && shows(leader, "/healthz?role=leader", 200) &&
			shows(leader, "/metrics", 200, "sheaf_group_has_leader 1", "sheaf_group_term", "sheaf_group_elections_total", "sheaf_group_commit_duration_seconds_count")
	})
	sentinel := peertest.Dial(t, "127.0.0.1:"+sentinelPort)
	sentinel.Expect("ROLE", `["sentinel" ["mymaster"]]`)
	if info := sentinel.Do("INFO", "server").Text; !strings.Contains(info, "redis_mode:sentinel") {
		t.Error(info)
	}
	for _, m := range members[1:] {
		_ = m.end(syscall.SIGKILL)
	}
	peertest.Eventually(t, "the last node to fail its check", func() bool {
		return shows(members[0], "/healthz", 503) && shows(members[0], "/metrics", 200, "sheaf_group_has_leader 0")
	})
}

func TestTheToolsShowAndRecoverAGroup(t *testing.T) {
	t.Parallel()
	members := onLoopback(t, 3)
	foundGroup(members)
	peertest.Eventually(t, "a write", func() bool { return awaitWhole(t, members).do("SET", "k", "v") == "+OK" })
	awaitWhole(t, members)
	survivor := members[1]
	wantOutput(t, 0, `(?s)(\S+ +(leader|follower) +up .*){3}`, "group", "status", survivor.addr)
	wantOutput(t, 1, "in use by another Sheaf", "group", "recover", "--dir", survivor.dir)
	for _, m := range members {
		_ = m.end(syscall.SIGKILL)
	}
	wantOutput(t, 0, "keys: 1\nNothing was changed", "group", "recover", "--dir", survivor.dir, "--dry-run")
	survivor.start()
	peertest.Eventually(t, "a start", func() bool { return survivor.do("PING") == "+PONG" })
	wantOutput(t, 1, "knows no leader", "group", "status", survivor.addr)
	_ = survivor.end(syscall.SIGTERM)
	wantOutput(t, 0, `(?s)is now a group of one.*are lost`, "group", "recover", "--dir", survivor.dir)
	survivor.start()
	if got := awaitWhole(t, members[1:2]).do("GET", "k"); got != `"v"` {
		t.Error(got)
	}
}

// freePorts returns the first of three in a row, below those that the kernel hands out.
func freePorts(t *testing.T) int {
	free := 0
	for port := 10000 + os.Getpid()%10000; port < 30000; port++ {
		probe, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if free++; err != nil || probe.Close() != nil {
			free = 0
		} else if free == demoNodes {
			return port - demoNodes + 1
		}
	}
	t.Fatal("no ports are free")
	return 0
}

func TestTheDemoShowsAFailover(t *testing.T) {
	t.Parallel()
	demo := exec.Command(os.Args[0], "group", "demo", "--port", strconv.Itoa(freePorts(t)))
	output, err := demo.StdoutPipe()
	if demo.Stderr = t.Output(); err != nil || demo.Start() != nil {
		t.Fatal("cannot start the demo")
	}
	defer func() {
		if err := demo.Process.Signal(syscall.SIGINT); err != nil || demo.Wait() != nil {
			t.Error("the demo did not end well")
		}
	}()
	lines := bufio.NewScanner(output)
	nextLeader := func() (client *peertest.Client, pid int) {
		for lines.Scan() {
			if found := regexp.MustCompile(`^(\S+) leads.* kill -9 (\d+)`).FindStringSubmatch(lines.Text()); found != nil {
				pid, _ = strconv.Atoi(found[2])
				return peertest.Dial(t, found[1]), pid
			}
		}
		t.Fatal("the demo has ended")
		return nil, 0
	}
	client, pid := nextLeader()
	client.Expect("RPUSH jobs a", ":1")
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	client, _ = nextLeader()
	client.Expect("LPOP jobs", `"a"`)
}
