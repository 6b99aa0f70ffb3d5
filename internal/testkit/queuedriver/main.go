// Command queuedriver is the driver of package patterns in the tests of compat/, which as a module
// of its own can't import it. compat/foreman_test.go has the protocol. There are three more roles:
//
//	dead   prints the dead letters as JSON
//	write  is produce for every pattern in turn
//	read   takes a JSON array of ids on standard input, and fails unless what write did for each is there
//
// Before the role, "cluster" says that the nodes are a cluster's.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/sheafdb/sheaf/patterns"
)

type queue = patterns.Queue[string]

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	nodes, password := strings.Split(os.Getenv("SHEAF_NODES"), ","), os.Getenv("SHEAF_PASSWORD")
	var client redis.UniversalClient = redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName: "mymaster", SentinelAddrs: nodes, Password: password, SentinelPassword: password,
		// go-redis leaves a silent Sentinel only if four reads time out within one dial.
		ReadTimeout: 2 * time.Second, DialTimeout: 10 * time.Second,
	})
	if os.Args[1] == "cluster" {
		client = redis.NewClusterClient(&redis.ClusterOptions{Addrs: nodes, Password: password})
	}
	store, err := patterns.New(ctx, client)
	for ; err != nil && ctx.Err() == nil; store, err = patterns.New(ctx, client) {
		log.Print(err) // a driver may start during an election
		time.Sleep(100 * time.Millisecond)
	}
	if err == nil {
		roles := map[string]func(context.Context, *queue) error{
			"produce": produce, "work": work, "dead": printDead,
			"write": func(ctx context.Context, _ *queue) error { return writeTrials(trials(ctx, store)) },
			"read":  func(ctx context.Context, _ *queue) error { return readTrials(trials(ctx, store)) },
		}
		err = roles[os.Args[len(os.Args)-1]](ctx, patterns.NewQueue[string](store, "jobs", patterns.QueueOptions{}))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func produce(ctx context.Context, q *queue) error {
	return offer(func(id, job string) error { return errorOf(q.Push(ctx, job, patterns.ID(id))) })
}

// offer tells the foreman of each job that push accepts, for as long as the foreman answers.
func offer(push func(id, job string) error) error {
	for {
		job, err := ask("next")
		if err != nil {
			return err
		}
		id, _, _ := strings.Cut(job, "-")
		if err := push(id, job); err != nil {
			log.Print(err)
			time.Sleep(100 * time.Millisecond)
		} else if _, err := ask("accepted/" + job); err != nil {
			return err
		}
	}
}

func work(ctx context.Context, q *queue) error {
	options := patterns.WorkOptions{Workers: 4, Lease: 3 * time.Second, MaxTries: 8, Backoff: func(int) time.Duration { return 5 * time.Millisecond }}
	return q.Work(ctx, options, func(_ context.Context, job patterns.Job[string]) error {
		_, err := ask(fmt.Sprintf("run/%s/%d", job.Value, job.Try))
		return err
	})
}

func printDead(ctx context.Context, q *queue) error {
	var letters []patterns.DeadLetter
	for letter, err := range q.DeadLetters(ctx) {
		if err != nil {
			return err
		}
		letters = append(letters, letter)
	}
	return json.NewEncoder(os.Stdout).Encode(letters)
}

func ask(path string) (string, error) {
	response, err := http.Get("http://" + os.Getenv("SHEAF_FOREMAN") + "/" + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch response.StatusCode {
	case http.StatusOK:
		return string(text), err
	case http.StatusUnprocessableEntity:
		return "", fmt.Errorf("%s: %w", text, patterns.ErrNoRetry)
	default:
		return "", errors.New(string(text))
	}
}
