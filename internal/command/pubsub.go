package command

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/pubsub"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	const leaving, joining = PubSub | NoScript | Subscribed, PubSub | NoScript | Subscribed | DenyOOM
	register("pubsub", []Command{
		{Name: "subscribe", Arity: -2, Flags: joining, run: subscribe(pubsub.Channel), Syntax: "channel [channel ...]", Summary: "Listens to channels."},
		{Name: "psubscribe", Arity: -2, Flags: joining, run: subscribe(pubsub.Pattern), Syntax: "pattern [pattern ...]", Summary: "Listens to the channels that match patterns."},
		{Name: "ssubscribe", Arity: -2, Flags: joining, run: subscribe(pubsub.Shard), Syntax: "channel [channel ...]", Summary: "Listens to shard channels."},
		{Name: "unsubscribe", Arity: -1, Flags: leaving, run: unsubscribe(pubsub.Channel), Syntax: "[channel ...]", Summary: "Stops listening to some channels, or all."},
		{Name: "punsubscribe", Arity: -1, Flags: leaving, run: unsubscribe(pubsub.Pattern), Syntax: "[pattern ...]", Summary: "Stops listening to some patterns, or all."},
		{Name: "sunsubscribe", Arity: -1, Flags: leaving, run: unsubscribe(pubsub.Shard), Syntax: "[channel ...]", Summary: "Stops listening to some shard channels, or all."},
		{Name: "publish", Arity: 3, Flags: PubSub | Fast, run: publishTo(pubsub.Channel), Syntax: "channel message", Summary: "Sends a message to a channel's listeners, and counts them."},
		{Name: "spublish", Arity: 3, Flags: PubSub | Fast, run: publishTo(pubsub.Shard), Syntax: "channel message", Summary: "Sends a message to a shard channel's listeners, and counts them."},
		{Name: "pubsub|channels", Arity: -2, Flags: PubSub, run: listChannels(pubsub.Channel), Syntax: "[pattern]", Summary: "Lists the channels that have listeners."},
		{Name: "pubsub|shardchannels", Arity: -2, Flags: PubSub, run: listChannels(pubsub.Shard), Syntax: "[pattern]", Summary: "Lists the shard channels that have listeners."},
		{Name: "pubsub|numsub", Arity: -2, Flags: PubSub, run: countListeners(pubsub.Channel), Syntax: "[channel ...]", Summary: "Counts the listeners of channels, leaving out patterns."},
		{Name: "pubsub|shardnumsub", Arity: -2, Flags: PubSub, run: countListeners(pubsub.Shard), Syntax: "[channel ...]", Summary: "Counts the listeners of shard channels."},
		{Name: "pubsub|numpat", Arity: 2, Flags: PubSub, run: countPatterns, Summary: "Counts the distinct patterns that have listeners."},
	})
	sessionResets = append(sessionResets, func(s *Session) {
		if s.listening {
			s.subscriber.UnsubscribeAll()
			s.stoppedListening()
		}
	})
	addInfo("Clients", func(s *Session, r *report) { r.add("pubsub_clients", s.engine.broker.ActiveSubscribers()) })
	addInfo("Stats", func(s *Session, r *report) {
		r.add("pubsub_channels", s.engine.broker.TopicCount(pubsub.Channel))
		r.add("pubsub_patterns", s.engine.broker.TopicCount(pubsub.Pattern))
		r.add("pubsubshard_channels", s.engine.broker.TopicCount(pubsub.Shard))
	})
}

var messageTitles = [...]string{pubsub.Channel: "message", pubsub.Pattern: "pmessage", pubsub.Shard: "smessage"}

// hear is the session's pubsub.Receiver. It runs on the publisher's goroutine,
// under the broker's lock, which also guards the engine's messageFrame.
func (s *Session) hear(m pubsub.Message) {
	s.mu.Lock()
	resp3 := s.info.resp3
	s.mu.Unlock()
	w := &s.engine.messageFrame
	if !m.Repeat || w.RESP3 != resp3 || w.Buf == nil {
		w.Buf, w.RESP3 = w.Buf[:0], resp3
		writeMessage(w, &m)
	}
	if s.post(w.Buf, m.Origin.(*keyspace.Tx)); cap(w.Buf) > retainedOutputBytes {
		w.Buf = nil
	}
}

func writeMessage(w *resp.Writer, m *pubsub.Message) {
	if m.Kind == pubsub.Pattern {
		w.Push(4)
		w.String(messageTitles[m.Kind])
		w.String(m.Pattern)
	} else {
		w.Push(3)
		w.String(messageTitles[m.Kind])
	}
	w.Bulk(m.Channel)
	w.Bulk(m.Payload)
}

// confirm answers for one name of a command that subscribes or unsubscribes, or
// for none if name is nil.
func (s *Session) confirm(kind pubsub.Kind, name *string) {
	s.out.Push(3)
	if s.out.String(s.command.Name); name == nil {
		s.out.Null()
	} else {
		s.out.String(*name)
	}
	if kind == pubsub.Shard {
		s.out.Int(s.subscriber.Count(pubsub.Shard))
	} else {
		s.out.Int(s.subscriber.Count(pubsub.Channel) + s.subscriber.Count(pubsub.Pattern))
	}
}

func subscribe(kind pubsub.Kind) handler {
	return func(s *Session, args [][]byte) error {
		if kind == pubsub.Shard && s.depth > 0 {
			return resp.Error("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client")
		}
		s.listening = true
		s.publish(s.engine.keyspace.Clock().Now()) // publishers need its protocol and its class at once
		for _, arg := range args[1:] {
			name := string(arg)
			s.subscriber.Subscribe(kind, name)
			s.confirm(kind, &name)
		}
		return nil
	}
}

// stoppedListening follows the end of a subscription. Its last messages must go
// out before the confirmation, after which a client no longer expects any.
func (s *Session) stoppedListening() {
	if s.listening = s.subscriber.Active(); s.hasMail.Load() {
		s.takeMail()
	}
}

func unsubscribe(kind pubsub.Kind) handler {
	return func(s *Session, args [][]byte) error {
		var names []string
		for _, arg := range args[1:] {
			names = append(names, string(arg))
		}
		if names == nil {
			names = s.subscriber.Names(kind)
		}
		if len(names) == 0 {
			s.confirm(kind, nil)
		}
		for _, name := range names {
			s.subscriber.Unsubscribe(kind, name)
			s.stoppedListening()
			s.confirm(kind, &name)
		}
		return nil
	}
}

func publishTo(kind pubsub.Kind) handler {
	return func(s *Session, args [][]byte) error {
		s.out.Int(s.engine.broker.Publish(pubsub.Message{Kind: kind, Channel: args[1], Payload: args[2], Origin: s.tx}))
		return nil
	}
}

func listChannels(kind pubsub.Kind) handler {
	return func(s *Session, args [][]byte) error {
		if len(args) > 3 {
			return badSubcommandOptions(args)
		}
		names := s.engine.broker.Topics(kind)
		if len(args) == 3 {
			names = slices.DeleteFunc(names, func(name string) bool { return !glob.Match(args[2], name) })
		}
		s.out.Strings(names...)
		return nil
	}
}

func countListeners(kind pubsub.Kind) handler {
	return func(s *Session, args [][]byte) error {
		s.out.Array(2 * int64(len(args)-2))
		for _, name := range args[2:] {
			s.out.Bulk(name)
			s.out.Int(s.engine.broker.SubscriberCount(kind, name))
		}
		return nil
	}
}

func countPatterns(s *Session, _ [][]byte) error {
	s.out.Int(s.engine.broker.TopicCount(pubsub.Pattern))
	return nil
}
