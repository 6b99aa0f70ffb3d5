package command

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/pubsub"
	"github.com/sheafdb/sheaf/internal/resp"
)

// A Transport is a session's connection. Wake, Alive, Backlog, Close and Addrs may
// be called from any goroutine, and the rest only from the session's.
type Transport interface {
	// Send passes on a copy of p. It never waits for the client.
	Send(p []byte)
	// Backlog returns how many of the bytes sent are still queued.
	Backlog() int64
	// AwaitRoom returns once the backlog is small, or false if the client is gone.
	AwaitRoom() bool
	// Pause returns after a Wake, or false if the client is gone. It may return
	// early. Arguments already parsed stay valid across it, and across AwaitRoom.
	Pause() bool
	// Wake ends a Pause, or has the session's owner call Flush soon.
	Wake()
	// Alive reports whether the client is still connected.
	Alive() bool
	// Close drops the connection, with whatever is queued.
	Close()
	// Addrs returns the client's address and the server's.
	Addrs() (remote, local string)
}

// A Session is one client's state. One goroutine drives it:
//
//	s.Start()      a batch of commands has arrived
//	s.Run(args)    for each
//	s.Flush()      before waiting for more
type Session struct {
	engine       *Engine
	transport    Transport
	id           int64
	created      time.Time
	runner       *keyspace.Runner
	lockedScript keyspace.Script
	tx           *keyspace.Tx
	out          resp.Writer
	scratch      resp.Writer // for a few replies whose count must come first

	command       *Command // the one running, or else the last
	depth         int      // how many transactions and scripts it is inside
	inScript      bool
	authenticated bool
	closing       bool
	replies       replyMode
	replyStart    int // where in out the running command's reply begins
	// listening is set while it has subscriptions, which makes it a pubsub client.
	listening  bool
	subscriber *pubsub.Subscriber

	name, libName, libVersion string
	monitoring, noEvict       bool
	tracking                  *tracking
	caching                   bool // CLIENT CACHING applies to the next command

	scriptHost scriptHost

	multi    transaction
	watch    keyspace.Watch
	deferred []deferredReply
	waiting  *wait
	ahead    lookahead

	lap      time.Duration // cpu.Elapsed when the last command ended
	took     time.Duration // by the last command
	lockedAt time.Duration
	tally    tally
	// totals of this client, for CLIENT LIST
	commandCount, inputBytes, outputBytes int64
	spareInputBytes                       int64

	running           atomic.Bool // between Start and Flush
	hasMail           atomic.Bool
	waitingInputBytes atomic.Int64
	life              context.Context // until Kill
	end               context.CancelFunc
	kill              sync.Once

	// The patrol's own: the backlog when it last looked, and when that last moved.
	patrolledBacklog int64
	drainedAt        time.Time

	mu        sync.Mutex // guards what other goroutines use:
	info      clientInfo
	mailbox   mailbox
	blockedOn *wait
	overSoft  time.Time // since when its output has been past the soft limit
}

// ErrTooManyClients is the refusal of a connection past maxclients.
const ErrTooManyClients = resp.Error("ERR max number of clients reached")

// Connect returns the session of a new client, which must be closed.
func (e *Engine) Connect(transport Transport) (*Session, error) {
	s := e.newSession(transport)
	s.authenticated = e.settings.Get().RequirePass == ""
	s.publish(s.created)
	e.mu.Lock()
	defer e.mu.Unlock()
	if int64(len(e.sessions)) >= e.settings.Get().MaxClients {
		e.Stats.RejectedConnections.Add(1)
		return nil, ErrTooManyClients
	}
	e.Stats.Connections.Add(1)
	e.sessions[s.id] = s
	return s, nil
}

func (e *Engine) newSession(transport Transport) *Session {
	s := &Session{
		engine: e, transport: transport, id: e.lastID.Add(1), created: e.keyspace.Clock().Now(),
		runner: e.keyspace.NewRunner(),
	}
	s.tx = s.runner.Tx()
	s.life, s.end = context.WithCancel(context.Background())
	s.tx.Client, s.runner.Impatient = s.id, true
	s.subscriber = e.broker.NewSubscriber(s.hear)
	return s
}

// sessionResets let a family drop what a session holds of it, on RESET and when
// the session closes.
var sessionResets []func(s *Session)

func (s *Session) reset() {
	s.discard()
	for _, reset := range sessionResets {
		reset(s)
	}
}

// Close ends the session.
func (s *Session) Close() {
	s.runner.Unlock()
	s.runner.Impatient = false // this is the last chance to take its watches away
	s.reset()
	s.tally.flush(&s.engine.Stats)
	s.engine.forget(s)
}

// Kill disconnects the client. Any goroutine may call it.
func (s *Session) Kill() {
	s.kill.Do(func() {
		s.end()
		s.hasMail.Store(true) // so that it notices after the command under way
		s.transport.Close()
	})
}

func (s *Session) isKilled() bool { return s.life.Err() != nil }

// drop kills a client that has passed a limit, and counts it.
func (s *Session) drop(setting string, count *atomic.Int64) {
	if !s.isKilled() {
		remote, _ := s.transport.Addrs()
		s.engine.log.Warn("dropping a client that is past a limit", "client", s.id, "addr", remote, "limit", setting)
		count.Add(1)
		s.Kill()
	}
}

// Closing reports that no more commands are to be run.
func (s *Session) Closing() bool { return s.closing }

// Guest reports that the client has yet to give the password.
func (s *Session) Guest() bool {
	return !s.authenticated && s.engine.settings.Get().RequirePass != ""
}

// maxGuestBufferBytes bounds what a client may have waiting, each way, before it authenticates.
const maxGuestBufferBytes = 1 << 20

// CheckInput is told how much has been read and not yet run, and the room that is
// left. It drops the client if the first, with the commands that wait for EXEC, is past the limit.
func (s *Session) CheckInput(sizeBytes, spareBytes int) {
	s.spareInputBytes = int64(spareBytes)
	size := int64(sizeBytes) + s.multi.sizeBytes
	if size != s.waitingInputBytes.Load() {
		s.waitingInputBytes.Store(size)
	}
	if size > maxGuestBufferBytes && (size > s.engine.settings.Get().QueryBufferBytes || s.Guest()) {
		s.drop("client-query-buffer-limit", &s.engine.Stats.QueryLimitDrops)
	}
}

// bufferedBytes returns the memory that the client's input and output take.
func (s *Session) bufferedBytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waitingInputBytes.Load() + s.transport.Backlog() + int64(len(s.mailbox.frames))
}

// Refuse replies with an error that ends the session.
func (s *Session) Refuse(err error) {
	s.fail(err)
	s.closing = true
}

// clientInfo is what other goroutines may know of a session. It is brought up to
// date after each batch, so that commands need no lock to change what it mirrors.
type clientInfo struct {
	name, libName, libVersion             string
	command                               *Command
	lastActive                            time.Time
	db, queued, watched                   int
	subscriber                            *pubsub.Subscriber
	spareInputBytes                       int64
	queuedBytes, viewBytes                int64
	commandCount, inputBytes, outputBytes int64
	resp3, blocked, listening, noTouch    bool
	monitoring, noEvict                   bool
	tracking                              *tracking
}

func (s *Session) publish(now time.Time) {
	info := clientInfo{
		name: s.name, libName: s.libName, libVersion: s.libVersion, command: s.command, lastActive: now,
		db: s.tx.DB, queued: -1, watched: s.watch.Len(), queuedBytes: s.multi.sizeBytes,
		commandCount: s.commandCount, inputBytes: s.inputBytes, outputBytes: s.outputBytes,
		resp3: s.out.RESP3, blocked: s.waiting != nil, listening: s.listening, noTouch: s.tx.NoTouch,
		monitoring: s.monitoring, noEvict: s.noEvict, tracking: s.tracking, subscriber: s.subscriber, spareInputBytes: s.spareInputBytes,
	}
	if s.multi.open {
		info.queued = len(s.multi.queue)
	}
	info.viewBytes = s.viewBytes()
	s.mu.Lock()
	s.info = info
	s.mu.Unlock()
}

func (s *Session) snapshot() clientInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.info
}
