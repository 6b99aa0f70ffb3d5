// Command queue-go is a worker that takes each job under a lease, so that a crash
// loses none. It embeds the store, and serves it so that producers can push:
//
//	go run ./examples/queue-go
//	redis-cli RPUSH jobs send-welcome:42
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"os/signal"
	"time"

	"github.com/sheafdb/sheaf"
)

func main() {
	dir := flag.String("dir", "queue-data", "where the queue is kept")
	addr := flag.String("addr", "127.0.0.1:6379", "where producers connect")
	flag.Parse()
	if err := run(*dir, *addr); err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func run(dir, addr string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	db, err := sheaf.Open(dir)
	if err != nil {
		return err
	}
	defer db.Close()
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	go db.Serve(listener) //nolint:errcheck // it ends when db closes
	return work(ctx, db.List("jobs"))
}

// work handles jobs until ctx ends.
func work(ctx context.Context, jobs sheaf.List) error {
	terms := sheaf.LeaseOptions{From: sheaf.Front, Duration: 30 * time.Second, MaxTries: 5, DeadLog: "jobs:dead"}
	for {
		leases, err := jobs.LeaseWait(ctx, terms)
		if err != nil {
			return err
		}
		job := leases[0]
		if failure := handle(job.Element); failure != nil {
			log.Printf("try %d of %q failed: %v", job.Try, job.Element, failure)
			_, err = jobs.NackWithReason(time.Second<<job.Try, failure.Error(), job.Receipt)
		} else {
			_, err = jobs.Ack(job.Receipt)
		}
		if err != nil {
			return err
		}
	}
}

// handle does the work. A job may arrive twice, so doing it twice must be harmless.
func handle(job []byte) error {
	if len(job) == 0 {
		return errors.New("an empty job")
	}
	fmt.Printf("done: %q\n", job)
	return nil
}
