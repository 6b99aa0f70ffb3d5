package session

import (
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/pubsub"
	"github.com/sheafdb/sheaf/internal/resp"
)

var messageTitles = [...]string{pubsub.Channel: "message", pubsub.Pattern: "pmessage", pubsub.Shard: "smessage"}

// hear is the session's pubsub.Receiver. It runs on the publisher's goroutine,
// under the broker's lock, which also guards the engine's messageFrame.
func (s *Session) hear(m pubsub.Message) {
	s.shared.mu.Lock()
	resp3 := s.shared.info.resp3
	s.shared.mu.Unlock()
	w := &s.Engine.messageFrame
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
	s.Out.Push(3)
	if s.Out.String(s.Command.Name); name == nil {
		s.Out.Null()
	} else {
		s.Out.String(*name)
	}
	if kind == pubsub.Shard {
		s.Out.Int(s.topics.subscriber.Count(pubsub.Shard))
	} else {
		s.Out.Int(s.topics.subscriber.Count(pubsub.Channel) + s.topics.subscriber.Count(pubsub.Pattern))
	}
}

// stoppedListening follows the end of a subscription. Its last messages must go
// out before the confirmation, after which a client no longer expects any.
func (s *Session) stoppedListening() {
	if s.topics.listening = s.topics.subscriber.Active(); s.shared.hasMail.Load() {
		s.takeMail()
	}
}

// Subscribed reports that the client may use only the commands that have that flag.
func (s *Session) Subscribed() bool { return s.topics.listening && !s.Out.RESP3 }

// Subscribe listens to channels or patterns, and confirms each.
func (s *Session) Subscribe(kind pubsub.Kind, names [][]byte) {
	s.topics.listening = true
	s.publish(s.Engine.keyspace.Clock().Now()) // publishers need its protocol and its class at once
	for _, arg := range names {
		name := string(arg)
		s.topics.subscriber.Subscribe(kind, name)
		s.confirm(kind, &name)
	}
	if s.leaveIfRevoked(); s.routing.routes != s.Engine.routes.Load() { // it held no lock
		s.reviewChannels()
	}
}

// Unsubscribe stops listening to some channels or patterns, or with none to all of
// that kind, and confirms each.
func (s *Session) Unsubscribe(kind pubsub.Kind, args [][]byte) {
	var names []string
	for _, arg := range args {
		names = append(names, string(arg))
	}
	if names == nil {
		names = s.topics.subscriber.Names(kind)
	}
	if len(names) == 0 {
		s.confirm(kind, nil)
	}
	for _, name := range names {
		s.topics.subscriber.Unsubscribe(kind, name)
		s.stoppedListening()
		s.confirm(kind, &name)
	}
}
