package group

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/group/peer"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/pubsub"
)

// maxRelayBytes of messages may wait for a commit. More are not passed on.
const maxRelayBytes = 32 << 20

// A relay passes what clients publish to the other members' subscribers, at most once. It
// goes past the log: nothing is stored, and a follower's clients may publish too.
//
// A frame is, for each message, Byte kind, Bytes channel and Bytes payload.
type relay struct {
	node      *Node
	queue     *queue[relayed]
	sizeBytes atomic.Int64
}

type relayed struct {
	data []byte
	// after is what the publisher had seen, which must be committed before anybody hears.
	after keyspace.Mark
	// during is the reign in which it saw that, if any. A mark says nothing once that is undone.
	during *reign
}

// Relay has the other members publish a message too. It never waits.
func (n *Node) Relay(m pubsub.Message, after keyspace.Mark) {
	if n.relay.sizeBytes.Load() >= maxRelayBytes {
		return
	}
	var w codec.Writer
	w.Byte(byte(m.Kind)).Bytes(m.Channel).Bytes(m.Payload)
	n.relay.sizeBytes.Add(int64(entryOverheadBytes + len(w.Buffered())))
	during := n.reign.Load()
	if during != nil && during.cleared.Load() {
		during = nil
	}
	n.relay.queue.put(relayed{w.Buffered(), after, during})
}

func (y *relay) run() error {
	n := y.node
	runner := n.ks.NewRunner()
	for messages := y.queue.take(n.life); messages != nil; messages = y.queue.take(n.life) {
		var frame, foreign []byte
		var after keyspace.Mark
		for _, m := range messages {
			frame, after = append(frame, m.data...), after.Join(m.after)
			if n.cluster != nil && pubsub.Kind(m.data[0]) == pubsub.Channel {
				foreign = append(foreign, m.data...)
			}
		}
		runner.Follow(after)
		undone := func(m relayed) bool { return m.during != nil && m.during.undone.Load() }
		if runner.Await(n.life.Done()) == nil && !slices.ContainsFunc(messages, undone) {
			if y.tellMembers(frame); foreign != nil {
				n.cluster.Publish(foreign)
			}
		}
		y.sizeBytes.Add(-int64(entryOverheadBytes*len(messages) + len(frame)))
	}
	return nil
}

func (y *relay) tellMembers(frame []byte) {
	y.node.withRaft(func() {
		for _, c := range y.node.contacts {
			c.bulk.Publish(frame)
		}
	})
}

// deliver publishes the messages in a peer's frame.
func (y *relay) deliver(frame []byte) error {
	for r := codec.NewReader(frame); r.More(); {
		kind, channel, payload := pubsub.Kind(r.Byte()), r.Bytes(), r.Bytes()
		if r.Err() != nil || kind != pubsub.Channel && kind != pubsub.Shard {
			return fmt.Errorf("%w: it holds no message for subscribers", peer.ErrMalformed)
		}
		y.node.Store.Engine.Announce(kind, channel, payload)
	}
	return nil
}
