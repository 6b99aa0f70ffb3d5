package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// The scripts are the manual's own text.
func TestTheManualsWorkerAndItsRotationUnderLoad(t *testing.T) {
	if _, err := exec.LookPath("sha256sum"); err != nil {
		peertest.Missing(t, err.Error())
	}
	manual, err := os.ReadFile("../../docs/users.md")
	if err != nil {
		t.Fatal(err)
	}
	scripts := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(manual), 2)
	setUp, rotation := scripts[0][1], regexp.MustCompile(`(?m)^# .*`).Split(scripts[1][1], 2)
	functions := strings.Join(regexp.MustCompile(`(?m)^\w+\(\) .*\n`).FindAllString(setUp+rotation[0], -1), "")
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// The manual leaves the port out.
	using := func(server *peertest.Server) string {
		_, port, _ := net.SplitHostPort(server.Addr)
		return fmt.Sprintf("set -e\nsheaf() { if [ $1 = cli ]; then shift; '%s' cli -p %s \"$@\"; else exec '%[1]s' \"$@\" $flags; fi; }\n", program, port)
	}
	t.Chdir(t.TempDir())
	server := startThrough(t, "flags=$*\n"+using(peertest.Start(t, program))+setUp, "--appendonly", "no")
	shell := func(script string) {
		if output, err := exec.CommandContext(t.Context(), "sh", "-c", using(server)+functions+script).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", script, err, output)
		}
	}
	password := func(file string) string {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(text))
	}
	login := func(addr, user, password string) *peertest.Client {
		c := peertest.Dial(t, addr)
		c.Expect("AUTH "+user+" "+password, "+OK")
		return c
	}

	old := password("worker.pass")
	admin, worker := login(server.Addr, "admin", password("admin.pass")), login(server.Addr, "worker", old)
	peertest.Dial(t, server.Addr).Expect("PING", "-NOAUTH...")
	admin.Expect("LPUSH jobs bad", ":1")
	worker.Expect("LNACK jobs 0 "+worker.Do(strings.Fields("BLLEASE 5 1 jobs RIGHT 30000 DEAD jobs:dead 1")...).Items[1].Items[0].Items[0].Text, "[:1]")
	admin.Expect("LRANGE jobs:dead 0 -1", `["bad"]`)
	worker.Expect("BLLEASE 5 1 jobs:dead RIGHT 30000", "-NOPERM No permissions to access a key")
	worker.Expect("FLUSHALL", "-NOPERM User worker has no permissions to run the 'flushall' command")

	// One worker keeps its connection throughout, and the other logs in for each job.
	var current atomic.Pointer[string]
	var settled [2]atomic.Int64
	var workers sync.WaitGroup
	var done atomic.Bool
	current.Store(&old)
	stop := func() { done.Store(true); workers.Wait() }
	defer stop()
	for i := range settled {
		producer, c := login(server.Addr, "admin", password("admin.pass")), login(server.Addr, "worker", old)
		workers.Go(func() {
			for ; !done.Load(); settled[i].Add(1) {
				if i == 1 {
					c.Expect("RESET", "+RESET")
					c.Expect("AUTH worker "+*current.Load(), "+OK")
				}
				producer.Expect("LPUSH jobs x", ":...")
				job := c.Do(strings.Fields("BLLEASE 0 1 jobs RIGHT 600000 DEAD jobs:dead 5")...)
				if len(job.Items) < 2 {
					t.Errorf("worker %d got %s", i, job)
					return
				}
				c.Expect("LACK jobs "+job.Items[1].Items[0].Items[0].Text, "[:1]")
			}
		})
	}
	awaitWork := func() {
		before := [2]int64{settled[0].Load(), settled[1].Load()}
		peertest.Eventually(t, "work", func() bool { return t.Failed() || settled[0].Load() > before[0]+1 && settled[1].Load() > before[1]+1 })
	}
	shell(rotation[0])
	awaitWork()
	renewed := password("new.pass")
	current.Store(&renewed)
	awaitWork()
	shell(rotation[1])
	awaitWork()
	stop()
	admin.Expect("EXISTS jobs", ":0")

	for _, addr := range []string{server.Addr, peertest.Start(t, program, "--aclfile", "users.acl").Addr} {
		login(addr, "worker", renewed).Expect("AUTH worker "+old, "-WRONGPASS...")
	}
}
