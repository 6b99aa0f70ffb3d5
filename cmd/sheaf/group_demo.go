package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sheafdb/sheaf/internal/tool/remote"
)

const (
	demoNodes = 3
	// demoDowntime is how long a node that was killed stays away.
	demoDowntime = 5 * time.Second
)

// A demo is a group of child processes on loopback.
type demo struct {
	dir   string
	addrs []string
	flags []string // for every node, besides those of a group

	mu   sync.Mutex
	pids map[string]int
}

func groupDemo(flags *flag.FlagSet) func([]string) error {
	port, dir := flags.Int("port", 6379, ""), flags.String("dir", "", "")
	return func(arguments []string) (err error) {
		if len(arguments) > 0 || *port < 1 || *port > 65536-demoNodes {
			return errors.New("group demo: takes only --port, from 1 to 65533, and --dir")
		}
		d := &demo{dir: *dir, pids: map[string]int{}}
		if d.dir == "" {
			if d.dir, err = os.MkdirTemp("", "sheaf-demo-"); err != nil {
				return err
			}
			defer os.RemoveAll(d.dir)
		}
		for i := range demoNodes {
			d.addrs = append(d.addrs, "127.0.0.1:"+strconv.Itoa(*port+i))
		}
		return d.run()
	}
}

func (d *demo) run() error {
	interrupted, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Ignore(syscall.SIGPIPE) // which would leave the nodes running
	ctx, fail := context.WithCancelCause(interrupted)
	defer fail(nil)
	fmt.Printf("Starting a group called mymaster, with its data and logs in %s. Ctrl-C ends it.\n", d.dir)
	var nodes sync.WaitGroup
	for _, addr := range d.addrs {
		nodes.Go(func() { fail(d.keep(ctx, addr)) })
	}
	for leader := ""; pause(ctx, 100*time.Millisecond); {
		if next := d.leader(); next != "" && next != leader {
			leader = next
			d.mu.Lock()
			fmt.Printf("%s leads. Use it:  sheaf cli -p %s    Kill it:  kill -9 %d\n", leader, portOf(leader), d.pids[leader])
			d.mu.Unlock()
		}
	}
	if nodes.Wait(); interrupted.Err() != nil {
		return nil
	}
	return context.Cause(ctx)
}

func portOf(addr string) string { return addr[strings.LastIndexByte(addr, ':')+1:] }

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// keep runs a node until ctx ends or it fails by itself.
func (d *demo) keep(ctx context.Context, addr string) error {
	program, err := os.Executable()
	if err == nil {
		err = os.MkdirAll(d.dir, 0o700)
	}
	if err != nil {
		return err
	}
	for dir := filepath.Join(d.dir, portOf(addr)); ; {
		var complaint strings.Builder
		node := exec.CommandContext(ctx, program, append([]string{"--port", portOf(addr), "--bind", "127.0.0.1",
			"--members", strings.Join(d.addrs, ","), "--dir", dir, "--logfile", dir + ".log"}, d.flags...)...)
		node.Stderr = &complaint
		node.Cancel, node.WaitDelay = func() error { return node.Process.Signal(syscall.SIGTERM) }, demoDowntime
		if err := node.Start(); err != nil {
			return err
		}
		d.mu.Lock()
		d.pids[addr] = node.Process.Pid
		d.mu.Unlock()
		if _ = node.Wait(); node.ProcessState.ExitCode() > 0 || ctx.Err() != nil {
			return fmt.Errorf("%s: %s", addr, strings.TrimPrefix(strings.TrimSpace(complaint.String()), "sheaf: "))
		}
		fmt.Printf("%s has stopped, and will start again in %v.\n", addr, demoDowntime)
		if !pause(ctx, demoDowntime) {
			return nil
		}
	}
}

// leader returns the node that says that it leads, or "".
func (d *demo) leader() string {
	for _, addr := range d.addrs {
		if info, err := askGroup(remote.Endpoint{Port: portOf(addr)}); err == nil && info["role"].Text == "leader" {
			return addr
		}
	}
	return ""
}
