package session

import (
	"strconv"
	"sync"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/pubsub"
)

func (e *Engine) startNotifier() {
	n := &notifier{engine: e}
	follow := func(_, next *config.Settings) {
		e.keyspace.Observe(n, next.KeyspaceEvents&(config.OnKeyChannel|config.OnEventChannel) != 0)
	}
	e.settings.Watch(follow)
	follow(nil, e.settings.Get())
}

// A notifier publishes keyspace notifications. It observes the keyspace only while
// notify-keyspace-events asks for some.
type notifier struct {
	engine *Engine

	mu      sync.Mutex
	scratch []byte
}

var kindEvents = [...]config.Events{
	value.String: config.StringEvents, value.List: config.ListEvents, value.Set: config.SetEvents,
	value.Hash: config.HashEvents, value.ZSet: config.ZSetEvents, value.Stream: config.StreamEvents,
}

func eventClass(kind value.Kind, event string) config.Events {
	switch event {
	case "":
		return 0
	case "del", "expire", "persist", "rename_from", "rename_to", "move_from", "move_to", "copy_to", "restore":
		return config.GenericEvents
	case "expired":
		return config.ExpiredEvents
	case "evicted":
		return config.EvictedEvents
	case "new":
		return config.NewKeyEvents
	case "keymiss":
		return config.MissEvents
	}
	return kindEvents[kind]
}

func (n *notifier) KeyChanged(tx *keyspace.Tx, db int, key []byte, kind value.Kind, event string) {
	broker, wanted := &n.engine.Broker, n.engine.settings.Get().KeyspaceEvents
	if broker.Idle() || wanted&eventClass(kind, event) == 0 {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.scratch = append(n.scratch[:0], event...)
	eventName := n.scratch
	publish := func(prefix string, subject, payload []byte) {
		b := strconv.AppendInt(append(n.scratch[:len(event)], prefix...), int64(db), 10)
		n.scratch = append(append(b, "__:"...), subject...)
		broker.Publish(pubsub.Message{Channel: n.scratch[len(event):], Payload: payload, Origin: tx})
	}
	if wanted&config.OnKeyChannel != 0 {
		publish("__keyspace@", key, eventName)
	}
	if wanted&config.OnEventChannel != 0 {
		publish("__keyevent@", eventName, key)
	}
	if cap(n.scratch) > retainedOutputBytes {
		n.scratch = nil
	}
}

func (n *notifier) KeyRead(tx *keyspace.Tx, key []byte, found bool) {
	if !found {
		n.KeyChanged(tx, tx.DB, key, value.None, "keymiss")
	}
}

// Flushed announces nothing, as in Redis.
func (n *notifier) Flushed(*keyspace.Tx) {}
