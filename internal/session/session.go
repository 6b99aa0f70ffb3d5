package session

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/gate"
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
	// Drain returns once the backlog is small, or false if the client is gone.
	Drain() bool
	// WaitForWake returns after one, or false if the client is gone. It may return
	// early. Arguments already parsed stay valid across it, and across Drain.
	WaitForWake() bool
	// Wake ends WaitForWake, or has the session's owner call Flush soon.
	Wake()
	// Alive reports whether the client is still connected. It is called under shard locks,
	// and must not wait.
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
//
// The handlers that manage a connection or the server are given it too.
type Session struct {
	Call
	Engine *Engine
	ID     int64
	Profile
	Transfer Transfer

	pass      gate.Pass
	runner    *keyspace.Runner
	transport Transport
	created   time.Time

	errand *gate.Errand          // for Do
	named  func(key []byte) bool // for DoWithin

	closing    bool
	replies    replyMode
	monitoring bool

	rights     rights
	routing    routing
	multi      transaction
	watch      keyspace.Watch
	topics     topics
	cache      clientCache
	scriptHost scriptHost
	meter      meter
	life       lifeline
	patrolled  patrolled
	shared     shared
}

// topics are a client's subscriptions.
type topics struct {
	subscriber *pubsub.Subscriber
	listening  bool // it has some, which makes it a pubsub client
}

// A clientCache is what the server knows of the keys that a client caches.
type clientCache struct {
	tracking *Tracking
	marked   bool // CLIENT CACHING applies to the next command
}

// A meter times a session's commands, and counts them and their bytes.
type meter struct {
	lap      time.Duration // cpu.Elapsed when the last command ended
	took     time.Duration // by the last command
	lockedAt time.Duration
	tally    tally
	totals   totals
}

// totals are a client's own, for CLIENT LIST.
type totals struct {
	commandCount, inputBytes, outputBytes int64
	spareInputBytes                       int64
}

// A lifeline lasts until Kill.
type lifeline struct {
	ctx  context.Context
	end  context.CancelFunc
	kill sync.Once
	// dismissed says that it ends once it has the replies of the commands that have begun.
	dismissed atomic.Bool
}

// patrolled is the patrol's own: the backlog when it last looked, and when that last moved.
type patrolled struct {
	backlog   int64
	drainedAt time.Time
}

// shared is what other goroutines use of a session.
type shared struct {
	running           atomic.Bool // between Start and Flush
	hasMail           atomic.Bool
	rerouted          atomic.Bool // some of its shard channels may have moved
	waitingInputBytes atomic.Int64

	mu        sync.Mutex
	info      clientInfo
	mailbox   mailbox
	blockedOn *blocked
	overSoft  time.Time // since when its output has been past the soft limit
}

// ErrTooManyClients is the refusal of a connection past maxclients.
const ErrTooManyClients = resp.Error("ERR max number of clients reached")

// Connect returns the session of a new client, which must be closed.
func (e *Engine) Connect(transport Transport) (*Session, error) {
	s := e.newSession(transport)
	e.mu.Lock()
	defer e.mu.Unlock()
	s.logOut() // under the lock, so that a change of users either comes first or finds the client
	s.publish(s.created)
	if int64(len(e.sessions)) >= e.settings.Get().MaxClients {
		e.Stats.RejectedConnections.Add(1)
		return nil, ErrTooManyClients
	}
	e.Stats.Connections.Add(1)
	e.sessions[s.ID] = s
	return s, nil
}

// newSession returns a session with every right, as the program that embeds the store has.
func (e *Engine) newSession(transport Transport) *Session {
	s := &Session{Engine: e, ID: e.lastID.Add(1), transport: transport, created: e.keyspace.Clock().Now()}
	s.rights.account.Store(e.Users.embedded)
	s.rights.authenticated = true
	s.runOn(e.Gate, e.keyspace.NewRunner())
	s.life.ctx, s.life.end = context.WithCancel(context.Background())
	s.Tx.Client, s.runner.Impatient = s.ID, true
	s.topics.subscriber = e.Broker.NewSubscriber(s.hear)
	return s
}

// runOn has the session's commands go through g to runner.
func (s *Session) runOn(g *gate.Gate, runner *keyspace.Runner) {
	s.Call, s.pass, s.runner = Call{Tx: runner.Tx(), session: s}, g.Pass(runner), runner
}

// letGo gives up all that the session holds in the Engine and the keyspace.
func (s *Session) letGo() {
	s.discard()
	s.SetMonitoring(false)
	if s.topics.listening {
		s.topics.subscriber.UnsubscribeAll()
		s.stoppedListening()
	}
	s.track(nil)
}

// Reset makes the session as new.
func (s *Session) Reset() {
	s.letGo()
	s.Tx.DB, s.Tx.NoTouch, s.NoEvict = 0, false, false
	s.Name, s.replies = "", repliesOn
	s.SetFollowerReads(false)
	s.SetProtocol(false)
	s.logOut()
}

// Quit closes the connection after the running command's reply.
func (s *Session) Quit() { s.closing = true }

// Close ends the session.
func (s *Session) Close() {
	s.runner.Unlock()
	s.runner.Impatient = false // this is the last chance to take its watches away
	s.letGo()
	s.meter.tally.flush(&s.Engine.Stats)
	s.Engine.forget(s)
}

// Kill disconnects the client. Any goroutine may call it.
func (s *Session) Kill() {
	s.life.kill.Do(func() {
		s.life.end()
		s.shared.hasMail.Store(true) // so that it notices after the command under way
		s.transport.Close()
	})
}

func (s *Session) isKilled() bool { return s.life.ctx.Err() != nil }

// drop kills a client that has passed a limit, and counts it.
func (s *Session) drop(setting string, count *atomic.Int64) {
	if !s.isKilled() {
		remote, _ := s.transport.Addrs()
		s.Engine.Log.Warn("dropping a client that is past a limit", "client", s.ID, "addr", remote, "limit", setting)
		count.Add(1)
		s.Kill()
	}
}

// Closing reports that no more commands are to be run.
func (s *Session) Closing() bool { return s.closing }

// maxGuestBufferBytes bounds what a client may have waiting, each way, before it authenticates.
const maxGuestBufferBytes = 1 << 20

// CheckInput is told how much has been read and not yet run, and the room that is
// left. It drops the client if the first, with the commands that wait for EXEC, is past the limit.
func (s *Session) CheckInput(sizeBytes, spareBytes int) {
	s.meter.totals.spareInputBytes = int64(spareBytes)
	size := int64(sizeBytes) + s.multi.sizeBytes
	if size != s.shared.waitingInputBytes.Load() {
		s.shared.waitingInputBytes.Store(size)
	}
	if size > maxGuestBufferBytes && (size > s.Engine.settings.Get().QueryBufferBytes || s.Guest()) {
		s.drop("client-query-buffer-limit", &s.Engine.Stats.QueryLimitDrops)
	}
}

// bufferedBytes returns the memory that the client's input and output take.
func (s *Session) bufferedBytes() int64 {
	s.shared.mu.Lock()
	defer s.shared.mu.Unlock()
	return s.shared.waitingInputBytes.Load() + s.transport.Backlog() + int64(len(s.shared.mailbox.frames))
}

// Refuse replies with an error that ends the session.
func (s *Session) Refuse(err error) {
	s.fail(err)
	s.closing = true
}
