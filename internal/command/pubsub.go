package command

import (
	"slices"

	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/pubsub"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func pubsubCommands() Family {
	const leaving, joining = PubSub | NoScript | Subscribed | Lasting, PubSub | NoScript | Subscribed | Lasting | DenyOOM
	return Family{Group: "pubsub", Rows: []Command{
		{Name: "subscribe", Arity: -2, Flags: joining, Channels: session.Channels{Last: -1}, Manage: subscribe(pubsub.Channel), Syntax: "channel [channel ...]", Summary: "Listens to channels."},
		{Name: "psubscribe", Arity: -2, Flags: joining, Channels: session.Channels{Kind: pubsub.Pattern, Last: -1}, Manage: subscribe(pubsub.Pattern), Syntax: "pattern [pattern ...]", Summary: "Listens to the channels that match patterns."},
		{Name: "ssubscribe", Arity: -2, Flags: joining, Channels: session.Channels{Kind: pubsub.Shard, Last: -1}, Manage: subscribe(pubsub.Shard), Syntax: "channel [channel ...]", Summary: "Listens to shard channels."},
		{Name: "unsubscribe", Arity: -1, Flags: leaving, Channels: session.Channels{Last: -1, Leaves: true}, Manage: unsubscribe(pubsub.Channel), Syntax: "[channel ...]", Summary: "Stops listening to some channels, or all."},
		{Name: "punsubscribe", Arity: -1, Flags: leaving, Channels: session.Channels{Kind: pubsub.Pattern, Last: -1, Leaves: true}, Manage: unsubscribe(pubsub.Pattern), Syntax: "[pattern ...]", Summary: "Stops listening to some patterns, or all."},
		{Name: "sunsubscribe", Arity: -1, Flags: leaving, Channels: session.Channels{Kind: pubsub.Shard, Last: -1, Leaves: true}, Manage: unsubscribe(pubsub.Shard), Syntax: "[channel ...]", Summary: "Stops listening to some shard channels, or all."},
		{Name: "publish", Arity: 3, Flags: PubSub | Fast | Spreads, Channels: session.Channels{Last: 1}, Manage: publishTo(pubsub.Channel), Syntax: "channel message", Summary: "Sends a message to a channel's listeners, and counts them."},
		{Name: "spublish", Arity: 3, Flags: PubSub | Fast | Spreads, Channels: session.Channels{Kind: pubsub.Shard, Last: 1}, Manage: publishTo(pubsub.Shard), Syntax: "channel message", Summary: "Sends a message to a shard channel's listeners, and counts them."},
		{Name: "pubsub|channels", Arity: -2, Flags: PubSub, Manage: listChannels(pubsub.Channel), Syntax: "[pattern]", Summary: "Lists the channels that have listeners."},
		{Name: "pubsub|shardchannels", Arity: -2, Flags: PubSub, Manage: listChannels(pubsub.Shard), Syntax: "[pattern]", Summary: "Lists the shard channels that have listeners."},
		{Name: "pubsub|numsub", Arity: -2, Flags: PubSub, Manage: countListeners(pubsub.Channel), Syntax: "[channel ...]", Summary: "Counts the listeners of channels, leaving out patterns."},
		{Name: "pubsub|shardnumsub", Arity: -2, Flags: PubSub, Manage: countListeners(pubsub.Shard), Syntax: "[channel ...]", Summary: "Counts the listeners of shard channels."},
		{Name: "pubsub|numpat", Arity: 2, Flags: PubSub, Manage: countPatterns, Summary: "Counts the distinct patterns that have listeners."},
	}}
}

func subscribe(kind pubsub.Kind) manager {
	return func(s *Session, args [][]byte) error {
		if kind == pubsub.Shard && s.Nested() {
			return resp.Error("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client")
		}
		s.Subscribe(kind, args[1:])
		return nil
	}
}

func unsubscribe(kind pubsub.Kind) manager {
	return func(s *Session, args [][]byte) error {
		s.Unsubscribe(kind, args[1:])
		return nil
	}
}

func publishTo(kind pubsub.Kind) manager {
	return func(s *Session, args [][]byte) error {
		message := pubsub.Message{Kind: kind, Channel: args[1], Payload: args[2], Origin: s.Tx}
		if s.Out.Int(s.Engine.Broker.Publish(message)); s.Engine.Group != nil {
			s.Engine.Group.Relay(message, s.Tx.Mark())
		}
		return nil
	}
}

func listChannels(kind pubsub.Kind) manager {
	return func(s *Session, args [][]byte) error {
		if len(args) > 3 {
			return badSubcommandOptions(args)
		}
		names := s.Engine.Broker.Topics(kind)
		if len(args) == 3 {
			names = slices.DeleteFunc(names, func(name string) bool { return !glob.Match(args[2], name) })
		}
		s.Out.Strings(names...)
		return nil
	}
}

func countListeners(kind pubsub.Kind) manager {
	return func(s *Session, args [][]byte) error {
		s.Out.Array(2 * int64(len(args)-2))
		for _, name := range args[2:] {
			s.Out.Bulk(name)
			s.Out.Int(s.Engine.Broker.SubscriberCount(kind, name))
		}
		return nil
	}
}

func countPatterns(s *Session, _ [][]byte) error {
	s.Out.Int(s.Engine.Broker.TopicCount(pubsub.Pattern))
	return nil
}

func pubsubClientsInfo(s *Session, r *report) {
	r.add("pubsub_clients", s.Engine.Broker.ActiveSubscribers())
}

func pubsubStatsInfo(s *Session, r *report) {
	r.add("pubsub_channels", s.Engine.Broker.TopicCount(pubsub.Channel))
	r.add("pubsub_patterns", s.Engine.Broker.TopicCount(pubsub.Pattern))
	r.add("pubsubshard_channels", s.Engine.Broker.TopicCount(pubsub.Shard))
}
