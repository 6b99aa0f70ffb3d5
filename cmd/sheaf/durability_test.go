package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

func startOn(t *testing.T, dir string, flags ...string) (*peertest.Server, *peertest.Client) {
	t.Helper()
	server := peertest.Start(t, os.Args[0], append([]string{"--dir", dir}, flags...)...)
	client := peertest.Dial(t, server.Addr)
	client.Expect("PING", "+PONG")
	return server, client
}

// A counter adds one to two keys in a transaction, again and again until the server dies.
type counter struct {
	keys  [2]string
	heard atomic.Int64
}

func (c *counter) run(client *peertest.Client) {
	request := fmt.Sprintf("MULTI\r\nINCR %s\r\nRPUSH %s element\r\nEXEC\r\n", c.keys[0], c.keys[1])
	for {
		if _, err := client.Conn.Write([]byte(request)); err != nil {
			return
		}
		for range 4 {
			reply, err := client.TryReceive()
			if err != nil {
				return
			}
			if len(reply.Items) == 2 {
				c.heard.Add(1)
			}
		}
	}
}

// verify allows for one transaction that was logged but never answered.
func (c *counter) verify(t *testing.T, client *peertest.Client) {
	t.Helper()
	count, length := client.Do("INCRBY", c.keys[0], "0").Text, client.Do("LLEN", c.keys[1]).Text
	n, err := strconv.ParseInt(count, 10, 64)
	if heard := c.heard.Swap(n); err != nil || count != length || n < heard || n > heard+1 {
		t.Fatalf("%d transactions were acknowledged; the counter has %q and the list %q", heard, count, length)
	}
}

func TestSIGKILLUnderLoadLosesNothing(t *testing.T) {
	for _, policy := range []string{"always", "everysec", "no"} {
		t.Run(policy, func(t *testing.T) {
			dir, counters := t.TempDir(), make([]counter, 8)
			for i := range counters {
				counters[i].keys = [2]string{fmt.Sprint("count", i), fmt.Sprint("list", i)}
			}
			for round, midSnapshot := 0, 0; ; round++ {
				server, client := startOn(t, dir, "--appendfsync", policy)
				for i := range counters {
					counters[i].verify(t, client)
				}
				if round >= 3 && midSnapshot > 0 {
					return
				} else if round == 30 {
					t.Fatal("no kill fell within a snapshot")
				}
				client.Expect("SETRANGE ballast 4000000 x", ":4000001")
				var load sync.WaitGroup
				goal := counters[0].heard.Load() + 30
				for i := range counters {
					client := peertest.Dial(t, server.Addr)
					load.Go(func() { counters[i].run(client) })
				}
				peertest.Eventually(t, "the load", func() bool { return counters[0].heard.Load() >= goal })
				drafts := func() int {
					paths, _ := filepath.Glob(filepath.Join(dir, "*.snapshot.tmp")) // the pattern is sound
					return len(paths)
				}
				if round > 0 {
					client.Expect("SAVE", "+OK")
					peertest.Eventually(t, "a snapshot", func() bool { client.Do("BGSAVE"); return drafts() > 0 })
				}
				server.Kill()
				load.Wait()
				midSnapshot += drafts()
			}
		})
	}
}

func TestSignalsAndShutdownSave(t *testing.T) {
	dir := t.TempDir()
	for i, stop := range []func(*peertest.Server, *peertest.Client){
		func(s *peertest.Server, _ *peertest.Client) { _ = s.Process.Signal(syscall.SIGTERM) },
		func(_ *peertest.Server, c *peertest.Client) { c.Send("SHUTDOWN") },
		func(_ *peertest.Server, c *peertest.Client) { c.Send("SHUTDOWN", "NOSAVE") },
	} {
		server, client := startOn(t, dir, "--appendonly", "no")
		client.Expect("INCR starts", fmt.Sprint(":", i+1))
		stop(server, client)
		<-server.Exited()
	}
	_, client := startOn(t, dir)
	client.Expect("GET starts", `"2"`)
}

func TestDamageStopsStartUpUntilRepaired(t *testing.T) {
	dir := t.TempDir()
	server, client := startOn(t, dir, "--appendfsync", "always")
	client.Expect("SET kept 1", "+OK")
	client.Expect("SET last precious", "+OK")
	serve := []string{"--dir", dir, "--port", strconv.Itoa(peertest.FreePort(t))}
	expect := func(args []string, wantStatus int, wants ...string) {
		t.Helper()
		output, status := runSheaf(t, args...)
		for _, want := range wants {
			if status != wantStatus || !strings.Contains(output, want) {
				t.Fatalf("sheaf %q exited with %d and said %q; want %d and %q", args, status, output, wantStatus, want)
			}
		}
	}
	expect(serve, 1, dir, "in use by another Sheaf")
	server.Kill()
	expect([]string{"check", dir}, 0, "keys: 2", "is sound")

	path := filepath.Join(dir, "sheaf-00000001.log")
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	damaged := bytes.Replace(content, []byte("precious"), []byte("previous"), 1)
	if err := os.WriteFile(path, damaged, 0o600); err != nil {
		t.Fatal(err)
	}
	expect(serve, 1, path+" is damaged at offset ", "sheaf check --repair "+dir)
	expect([]string{"check", dir}, 1, path+" is damaged at offset ", "a repair would drop the writes")
	expect([]string{"check", "--repair", dir}, 0, "dropped the writes", "before-repair")
	expect([]string{"check", dir}, 0, "keys: 1", "is sound")
	expect([]string{"check", filepath.Join(dir, "nothing")}, 1, "holds no Sheaf data")
	if kept, err := os.ReadFile(filepath.Join(dir, "before-repair", filepath.Base(path))); err != nil || !bytes.Equal(kept, damaged) {
		t.Fatal("the damaged file was not kept: ", err)
	}
	_, client = startOn(t, dir)
	client.Expect("KEYS *", `["kept"]`)
}
