package pubsub

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestMessagesReachExactlyTheirSubscribers(t *testing.T) {
	type tie struct {
		who  int
		kind Kind
		name string
	}
	var broker Broker
	var got []string
	var subscribers []*Subscriber
	for who := range 5 {
		subscribers = append(subscribers, broker.NewSubscriber(func(m Message) {
			got = append(got, fmt.Sprint(who, m.Kind, m.Pattern, string(m.Channel), string(m.Payload)))
		}))
	}
	model, r := map[tie]bool{}, rand.New(rand.NewPCG(1, 1))
	for step := range 6000 {
		x := tie{r.IntN(5), Kind(r.IntN(3)), fmt.Sprint(r.IntN(30))}
		if x.kind == Pattern {
			x.name += "*"
		}
		if model[x] = step%2000 < 500; model[x] {
			subscribers[x.who].Subscribe(x.kind, x.name)
		} else {
			subscribers[x.who].Unsubscribe(x.kind, x.name)
		}

		var want []string
		kind, channel := []Kind{Channel, Shard}[r.IntN(2)], fmt.Sprint(r.IntN(30))
		for x, on := range model {
			if on && x.kind == kind && x.name == channel {
				want = append(want, fmt.Sprint(x.who, kind, "", channel, "hi"))
			} else if on && x.kind == Pattern && kind == Channel && strings.HasPrefix(channel, x.name[:len(x.name)-1]) {
				want = append(want, fmt.Sprint(x.who, Pattern, x.name, channel, "hi"))
			}
		}
		got = nil
		count := broker.Publish(Message{Kind: kind, Channel: []byte(channel), Payload: []byte("hi")})
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) || count != int64(len(want)) {
			t.Fatalf("step %d: %d deliveries %q, want %q", step, count, got, want)
		}
	}
	for _, s := range subscribers {
		if s.UnsubscribeAll(); s.Active() {
			t.Error("a subscriber is still active")
		}
	}
	if !broker.Idle() || broker.TopicCount(Channel)+broker.TopicCount(Pattern)+broker.TopicCount(Shard) > 0 {
		t.Error("the broker kept a topic")
	}
}

func TestSubscribersAgreeOnTheOrder(t *testing.T) {
	var broker Broker
	var heard [2][]byte
	for i, kind := range []Kind{Channel, Pattern} {
		broker.NewSubscriber(func(m Message) { heard[i] = append(heard[i], m.Payload...) }).Subscribe(kind, "news")
	}
	var publishers sync.WaitGroup
	for who := range byte(4) {
		publishers.Go(func() {
			visitor := broker.NewSubscriber(func(Message) {})
			for range 500 {
				visitor.Subscribe(Channel, "news")
				broker.Publish(Message{Channel: []byte("news"), Payload: []byte{who}})
				visitor.UnsubscribeAll()
			}
		})
	}
	publishers.Wait()
	if len(heard[0]) != 2000 || !slices.Equal(heard[0], heard[1]) {
		t.Errorf("the subscribers heard %d and %d messages, or in different orders", len(heard[0]), len(heard[1]))
	}
}
