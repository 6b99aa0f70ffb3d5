package persist_test

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/sheafdb/sheaf/internal/sys/vfs"
	"github.com/sheafdb/sheaf/internal/testkit/peertest"
)

// fill runs a command with count more arguments, each its number in the format.
func fill(client *peertest.Client, format string, count int, command ...string) {
	for i := range count {
		command = append(command, fmt.Sprintf(format, i))
	}
	client.Do(command...)
}

// race runs long rounds times, while other clients write in every way: alone and in
// a transaction, which give way, and from a script that names no key, which cannot.
// It returns how many writes they made.
func race(connect func() *peertest.Client, rounds int, long func(c *peertest.Client, round int), write ...string) (writes int) {
	var running, started sync.WaitGroup
	var counts [3]int
	started.Add(len(counts))
	done := make(chan struct{})
	for way := range counts {
		c := connect()
		running.Go(func() {
			start := sync.OnceFunc(started.Done)
			defer start()
			for ; way < 2 || counts[way] < 50; counts[way]++ {
				select {
				case <-done:
					return
				default:
				}
				switch words := append(slices.Clip(write), fmt.Sprint("new", way, "-", counts[way])); way {
				case 0:
					c.Do(words...)
				case 1:
					c.Do("MULTI")
					c.Do(words...)
					c.Do("EXEC")
				default:
					c.Do(append([]string{"EVAL", "return redis.call(unpack(ARGV))", "0"}, words...)...)
				}
				start()
			}
		})
	}
	started.Wait() // or the rounds could be over before any write
	for c, round := connect(), 0; round < rounds; round++ {
		long(c, round)
	}
	close(done)
	running.Wait()
	return counts[0] + counts[1] + counts[2]
}

func TestLongSearchesLoseNoWriteAndReplayAlike(t *testing.T) {
	const length, rounds = 150_000, 30
	disk := vfs.NewMemory()
	s := serve(t, disk)
	client := s.Client()
	fill(client, "%d", length, "RPUSH", "q")
	writes := race(s.Client, rounds, func(c *peertest.Client, round int) {
		pivot := strconv.Itoa(length - 1 - round)
		c.Do("LINSERT", "q", "AFTER", pivot, "mark")
		c.Expect("LREM q 0 "+pivot, ":1")
		c.Expect("LREM q 0 "+pivot, ":0")
		c.Expect("LINSERT q AFTER "+pivot+" mark", ":-1")
	}, "LPUSH", "q")
	client.Expect("LLEN q", fmt.Sprint(":", length+writes))
	client.Expect(fmt.Sprint("LPOS q mark RANK ", -rounds), fmt.Sprint(":", length+writes-rounds))
	if serve(t, disk.AfterKill()).Client().Do("LRANGE", "q", "0", "-1").String() != client.Do("LRANGE", "q", "0", "-1").String() {
		t.Error("the list differs after recovery")
	}
}

func TestLongStoresLoseNoWriteAndReplayAlike(t *testing.T) {
	const size, rounds = 30_000, 10
	disk := vfs.NewMemory()
	s := serve(t, disk)
	client := s.Client()
	fill(client, "%d is long enough for these to take a few megabytes in all", size, "SADD", "a")
	fill(client, "%d is long enough for these to take a few megabytes, too", size, "SADD", "b")
	client.Expect("SADDEX b EX 100 MEMBERS 1 brief", ":1")
	var sizes []string
	writes := race(s.Client, rounds, func(c *peertest.Client, round int) {
		c.Do("SUNIONSTORE", "a", "a", "b")
		sizes = append(sizes, c.Do("SDIFFSTORE", fmt.Sprint("rest", round), "a", "b").String())
	}, "SADD", "a")
	for _, c := range []*peertest.Client{client, serve(t, disk.AfterKill()).Client()} {
		c.Expect("SCARD a", fmt.Sprint(":", 2*size+1+writes))
		c.Expect("STTL a MEMBERS 1 brief", "[:100]")
		for round, want := range sizes {
			c.Expect(fmt.Sprint("SCARD rest", round), want)
		}
	}
}
