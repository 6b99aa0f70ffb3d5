package store_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/store"
	"github.com/sheafdb/sheaf/internal/testkit/storetest"
)

const historyKeys = 3

// A listCall pops from the first of its sources that has an element, and pushes what
// it popped, or else its own element, on its destination.
type listCall struct {
	sources     []int
	destination int // -1 for none
	element     byte
	blocks      bool
}

// listState holds each list as a string of one-byte elements.
type listState [historyKeys]string

func (c listCall) command(names []string) []string {
	const timeout = "0.002"
	switch {
	case c.sources == nil:
		return []string{"RPUSH", names[c.destination], string([]byte{c.element})}
	case c.destination >= 0 && c.blocks:
		return []string{"BLMOVE", names[c.sources[0]], names[c.destination], "LEFT", "RIGHT", timeout}
	case c.destination >= 0:
		return []string{"LMOVE", names[c.sources[0]], names[c.destination], "LEFT", "RIGHT"}
	case c.blocks:
		return []string{"BLPOP", names[c.sources[0]], names[c.sources[1]], timeout}
	}
	return []string{"LPOP", names[c.sources[0]]}
}

// apply returns the reply and the state after the call.
func (c listCall) apply(lists listState, names []string) (string, listState) {
	if c.sources == nil {
		lists[c.destination] += string([]byte{c.element})
		return fmt.Sprint(":", len(lists[c.destination])), lists
	}
	for _, source := range c.sources {
		if lists[source] == "" {
			continue
		}
		element := resp.Reply{Type: '$', Text: lists[source][:1]}
		if lists[source] = lists[source][1:]; c.destination >= 0 {
			lists[c.destination] += element.Text
		} else if c.blocks {
			return fmt.Sprintf("[%q %v]", names[source], element), lists
		}
		return element.String(), lists
	}
	return "nil", lists
}

func randomListCall(r *rand.Rand, element byte) listCall {
	key, blocks := r.IntN(historyKeys), r.IntN(4) > 0
	switch choice := r.IntN(10); {
	case choice < 3:
		return listCall{destination: key, element: element}
	case choice < 7: // mostly round the ring, so that waiters form chains and cycles
		return listCall{sources: []int{key}, destination: (key + 1 + r.IntN(5)/3*r.IntN(3)) % historyKeys, blocks: blocks}
	case blocks:
		return listCall{sources: []int{key, r.IntN(historyKeys)}, destination: -1, blocks: true}
	}
	return listCall{sources: []int{key}, destination: -1}
}

// namesInDistinctShards returns keys that share no lock.
func namesInDistinctShards(s *storetest.Store, prefix string) (names []string) {
	var taken uint64
	for name := prefix; len(names) < historyKeys; name += "x" {
		if shard := uint64(s.Keyspace.ShardsOf([]byte(name))); taken&shard == 0 {
			names, taken = append(names, name), taken|shard
		}
	}
	return names
}

func TestBlockingPopsAndMovesAreLinearizable(t *testing.T) {
	s := storetest.Open(t, store.Options{Settings: storetest.Settings(t)})
	const clients, calls = 6, 40
	for seed := range uint64(15) {
		names := namesInDistinctShards(s, fmt.Sprint(seed))
		history := make([]porcupine.Operation, clients*calls)
		var ticks atomic.Int64
		var running sync.WaitGroup
		for id := range clients {
			client, r := s.Client(), rand.New(rand.NewPCG(seed, uint64(id)))
			running.Go(func() {
				for i := id * calls; i < (id+1)*calls; i++ {
					call, began := randomListCall(r, byte(i)), ticks.Add(1)
					reply := client.Do(call.command(names)...).String()
					history[i] = porcupine.Operation{ClientId: id, Input: call, Call: began, Output: reply, Return: ticks.Add(1)}
				}
			})
		}
		running.Wait()
		// Emptying the lists shows any element that was lost or doubled.
		client := s.Client()
		for key := range historyKeys {
			for call, reply := (listCall{sources: []int{key}, destination: -1}), ""; reply != "nil"; {
				reply = client.Do(call.command(names)...).String()
				history = append(history, porcupine.Operation{Input: call, Call: ticks.Add(1), Output: reply, Return: ticks.Add(1)})
			}
		}
		model := porcupine.Model{
			Init: func() any { return listState{} },
			Step: func(state, call, reply any) (bool, any) {
				want, next := call.(listCall).apply(state.(listState), names)
				return want == reply, next
			},
		}
		if result := porcupine.CheckOperationsTimeout(model, history, time.Minute); result != porcupine.Ok {
			var lines strings.Builder
			for _, op := range history {
				fmt.Fprintf(&lines, "%d-%d %q => %s\n", op.Call, op.Return, op.Input.(listCall).command(names), op.Output)
			}
			t.Fatalf("seed %d is %s:\n%s", seed, result, &lines)
		}
	}
}
