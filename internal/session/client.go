package session

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/sheafdb/sheaf/internal/pubsub"
)

// clientInfo is what other goroutines may know of a session. It is brought up to
// date after each batch, so that commands need no lock to change what it mirrors.
type clientInfo struct {
	Profile
	totals
	topics
	command                             *Command
	lastActive                          time.Time
	db, queued, watched                 int
	queuedBytes, viewBytes              int64
	resp3, blocked, noTouch, monitoring bool
	tracking                            *Tracking
}

func (s *Session) publish(now time.Time) {
	info := clientInfo{
		Profile: s.Profile, totals: s.meter.totals, topics: s.topics, command: s.Command, lastActive: now,
		db: s.Tx.DB, queued: -1, watched: s.watch.Len(), queuedBytes: s.multi.sizeBytes,
		resp3: s.Out.RESP3, blocked: s.waiting != nil, noTouch: s.Tx.NoTouch, monitoring: s.monitoring, tracking: s.cache.tracking,
	}
	if s.multi.open {
		info.queued = len(s.multi.queue)
	}
	info.viewBytes = s.viewBytes()
	s.shared.mu.Lock()
	s.shared.info = info
	s.shared.mu.Unlock()
}

func (s *Session) snapshot() clientInfo {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	return s.shared.info
}

type namedFlag struct {
	set  bool
	name string
}

func namesOfSet(flags []namedFlag) (names []string) {
	for _, flag := range flags {
		if flag.set {
			names = append(names, flag.name)
		}
	}
	return names
}

// describe appends the session's line of CLIENT LIST.
func (s *Session) describe(line []byte, now time.Time) []byte {
	info := s.snapshot()
	t := info.tracking
	flags := cmp.Or(strings.Join(namesOfSet([]namedFlag{
		{info.monitoring, "O"}, {info.listening, "P"}, {info.queued >= 0, "x"}, {info.blocked, "b"},
		{t != nil, "t"}, {t != nil && t.Broadcast, "B"}, {info.NoEvict, "e"}, {info.noTouch, "T"},
	}), ""), "N")
	command := "NULL"
	if info.command != nil {
		command = info.command.Name
	}
	var topics [3]int64
	if info.subscriber != nil {
		topics = [3]int64{info.subscriber.Count(pubsub.Channel), info.subscriber.Count(pubsub.Pattern), info.subscriber.Count(pubsub.Shard)}
	}
	backlog, events := s.transport.Backlog(), "r"
	if backlog > 0 {
		events = "rw"
	}
	remote, local := s.transport.Addrs()
	// Clients insist on all of Redis's fields. Here no descriptor is shown, arguments
	// stay in the query buffer, and all unread output is in a list of chunks.
	line = fmt.Appendf(line, "id=%d addr=%s laddr=%s fd=-1 name=%s age=%d idle=%d flags=%s db=%d sub=%d psub=%d ssub=%d multi=%d watch=%d ",
		s.ID, remote, local, info.Name, now.Sub(s.created)/time.Second, now.Sub(info.lastActive)/time.Second, flags,
		info.db, topics[0], topics[1], topics[2], info.queued, info.watched)
	line = fmt.Appendf(line, "qbuf=%d qbuf-free=%d argv-mem=0 multi-mem=%d obl=0 oll=%d omem=%d tot-mem=%d events=%s ",
		max(s.shared.waitingInputBytes.Load()-info.queuedBytes, 0), info.spareInputBytes, info.queuedBytes,
		(backlog+StreamBytes-1)/StreamBytes, backlog, s.bufferedBytes()+info.spareInputBytes, events)
	return fmt.Appendf(line, "cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s tot-net-in=%d tot-net-out=%d tot-cmds=%d\n",
		command, s.User().Name, t.Redirection(), protocolVersion(info.resp3), info.LibName, info.LibVersion, info.inputBytes, info.outputBytes, info.commandCount)
}

func protocolVersion(resp3 bool) int64 {
	if resp3 {
		return 3
	}
	return 2
}

// A Profile is what a client says of itself.
type Profile struct {
	Name, LibName, LibVersion string
	// NoEvict exempts it from maxmemory-clients.
	NoEvict bool
}

// Describe returns the lines of CLIENT LIST for sessions.
func (s *Session) Describe(sessions []*Session) string {
	now := s.Engine.keyspace.Clock().Now()
	s.publish(now)
	var text []byte
	for _, other := range sessions {
		text = other.describe(text, now)
	}
	return string(text)
}

// Addrs returns the client's address and the server's. Any goroutine may call it.
func (s *Session) Addrs() (remote, local string) { return s.transport.Addrs() }

// Listening reports whether the client has subscriptions. Any goroutine may call it.
func (s *Session) Listening() bool { return s.snapshot().listening }

// Age returns how long the client has been connected. Any goroutine may call it.
func (s *Session) Age() time.Duration { return s.Engine.keyspace.Clock().Now().Sub(s.created) }
