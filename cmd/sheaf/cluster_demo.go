package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"

	"github.com/sheafdb/sheaf/internal/tool/remote"
)

const maxDemoNodes = 60

func clusterDemo(flags *flag.FlagSet) func([]string) error {
	port, dir := flags.Int("port", 6379, ""), flags.String("dir", "", "")
	groups, size := flags.Int("groups", 3, ""), flags.Int("nodes", demoNodes, "")
	return func(arguments []string) (err error) {
		count := min(*groups, maxDemoNodes+1) * min(*size, maxDemoNodes+1)
		if len(arguments) > 0 || *groups < 1 || *size < 1 || count > maxDemoNodes || *port < 1 || *port > 65535-count {
			return fmt.Errorf("cluster demo: takes only --dir, --port, and --groups and --nodes that make from 1 to %d nodes", maxDemoNodes)
		}
		if *dir == "" {
			if *dir, err = os.MkdirTemp("", "sheaf-demo-"); err != nil {
				return err
			}
			defer os.RemoveAll(*dir)
		}
		interrupted, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		signal.Ignore(syscall.SIGPIPE) // which would leave the nodes running
		ctx, fail := context.WithCancelCause(interrupted)
		defer fail(nil)
		fmt.Printf("Starting a cluster, with its data and logs in %s. Ctrl-C ends it.\n", *dir)
		var nodes sync.WaitGroup
		var firsts []remote.Endpoint
		for g := range *groups {
			d := &demo{dir: *dir, pids: map[string]int{}, flags: []string{"--cluster-enabled", "yes"}}
			for i := range *size {
				d.addrs = append(d.addrs, "127.0.0.1:"+strconv.Itoa(*port+g**size+i))
			}
			for _, addr := range d.addrs {
				nodes.Go(func() { fail(d.keep(ctx, addr)) })
			}
			firsts = append(firsts, remote.Endpoint{Port: portOf(d.addrs[0])})
		}
		if err := (&operator{ctx, os.Stdout}).create(firsts); err != nil {
			fail(errors.New(printable(err.Error())))
		} else {
			fmt.Printf("Use it:   sheaf cli -c -p %d\nGrow it:  sheaf --port %d --cluster-enabled yes --dir more-data &\n"+
				"          sheaf cluster add 127.0.0.1:%[1]d 127.0.0.1:%[2]d\n", *port, *port+count)
		}
		if nodes.Wait(); interrupted.Err() != nil {
			return nil
		}
		return context.Cause(ctx)
	}
}
