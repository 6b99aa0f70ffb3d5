// Package keyspace holds the keys: their shards and locks, their deadlines, and
// the clients that wait on or watch them. It knows nothing of what values mean.
//
// A command runs between a Runner's Begin, which locks its shards, and Finish, which
// serves the clients that it unblocked. Unlock then hands the effects that were
// logged to the Sink as one record, still under the locks, so the log's order is
// the order in which things happened. The command itself gets only a Tx, which
// reaches the keys of the locked shards, or a Global if those are all of them.
//
// Lock order: the census turn, the script turn, the script latch, the shards in ascending order,
// then any one of a waiter's, a walk's, the sink's or an observer's own locks.
// Nothing reads or writes a socket or a data file while it holds a shard, though Admit may
// have the sink reserve room in one, and a waiter about to be served is asked if it is Alive.
// Nor does a holder wait for any event, but long work does give up its processor for
// moments, through package pace.
package keyspace

import (
	"bytes"
	"errors"
	"hash/maphash"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/slot"
	"github.com/sheafdb/sheaf/internal/sys/clock"
)

// Errors, worded as the replies that clients get.
var (
	ErrWrongType   = resp.Error("WRONGTYPE Operation against a key holding the wrong kind of value")
	ErrOutOfMemory = resp.Error("OOM command not allowed when used memory > 'maxmemory'.")
	ErrBusy        = errors.New("a script is busy")
	ErrClosed      = errors.New("the store is closed")
)

const shardCount = 64

// never is the time of what is not due at all.
const never = math.MaxInt64

// Shards is a set of shards, one to a bit.
type Shards uint64

// All is every shard.
const All = ^Shards(0)

func (s Shards) first() int { return bits.TrailingZeros64(uint64(s)) }

// A Keyspace is the data of one store.
type Keyspace struct {
	shards [shardCount]shard

	seed     maphash.Seed
	settings *config.Live
	clock    clock.Clock
	onDue    DueFunc

	// These change only while every shard is locked.
	sink    Sink
	logging bool
	closed  bool
	slotState

	replicated bool // set before it is shared

	role    atomic.Uint32 // Reasons
	resumed atomic.Bool   // it has turned active, and its waiters have yet to be served
	floor   atomic.Int64  // of Now
	era     atomic.Uint64

	observers   atomic.Pointer[[]Observer]
	extras      atomic.Pointer[Extras]
	onExtras    []func()
	brake       atomic.Pointer[<-chan struct{}]
	crossKeyDue atomic.Int64            // no value changes another key before this time
	targets     atomic.Pointer[targets] // nil while crossKeyDue has only been never
	crowd       atomic.Int32            // commands that have stepped aside, or give way to one
	bulkShards  atomic.Uint64           // see mayHaveBulk
	started     time.Time
	age         atomic.Uint32 // ticks since started
	census      censusTaker

	_         [64]byte // keep what is written often off the line that every command reads
	usedBytes atomic.Int64
	scripts   scriptLatch
	timer     timer
	evictor   evictor
	queues    queueCensus
}

// A shard is one lock's share of every database.
type shard struct {
	mu       sync.Mutex
	dbs      []database
	position uint64 // of the last log record that changed it
	// reach is the shards that serving its waiters may write to, which must be
	// locked along with it.
	reach        Shards
	reachCounts  *[shardCount]int32
	pendingBytes int64        // memory not yet added to usedBytes
	soonest      atomic.Int64 // nothing in it is due before this time
	crossKeyDue  atomic.Int64 // nor does any of its values change another key
	counters
	_ [64]byte
}

type database struct {
	table   *table // nil until it has a key
	note    countNote
	waiters map[string]*waitQueue
	needed  int64 // queues with a waiter that NeedsKeys
	watches map[string]map[*tripwire]struct{}
	queues  map[string]*Queue
}

type counters struct {
	hits, misses, changes, expired, evicted atomic.Int64
	leases                                  [leaseEvents]atomic.Int64
}

// New returns an empty keyspace. No key falls due by itself until Start.
func New(settings *config.Live, clock clock.Clock, onDue DueFunc) *Keyspace {
	ks := &Keyspace{seed: maphash.MakeSeed(), settings: settings, clock: clock, onDue: onDue, started: clock.Now()}
	ks.clustered = settings.Get().ClusterEnabled
	count := int(settings.Get().Databases)
	dbs := make([]database, shardCount*count)
	for i := range ks.shards {
		ks.shards[i].dbs = dbs[i*count : (i+1)*count]
		ks.shards[i].soonest.Store(never)
		ks.shards[i].crossKeyDue.Store(never)
	}
	ks.usedBytes.Store(emptyBytes + int64(len(dbs))*databaseBytes)
	ks.extras.Store(new(Extras))
	ks.crossKeyDue.Store(never)
	ks.census.turn = make(turn, 1)
	ks.census.epoch.Store(1)
	ks.scripts.init()
	ks.timer.init()
	ks.initQueues()
	return ks
}

// Close stops the timer and makes every later Begin fail. It returns once the
// commands under way have unlocked.
func (ks *Keyspace) Close() {
	ks.timer.stop()
	r := ks.NewRunner()
	r.lock(All)
	r.tx.Global().Seal()
	r.Unlock()
}

// Seal makes every later Begin fail, so that the data stays as it is now.
func (g Global) Seal() {
	g.tx.ks.closed = true
}

// Settings returns the store's settings.
func (ks *Keyspace) Settings() *config.Live { return ks.settings }

// Clock returns the store's clock.
func (ks *Keyspace) Clock() clock.Clock { return ks.clock }

// Databases returns how many databases there are.
func (ks *Keyspace) Databases() int { return len(ks.shards[0].dbs) }

// An address says where a key lives.
type address struct {
	shard uint16
	slot  slot.Slot // only in a cluster
	hash  uint32    // never 0
}

// locate picks the shard by the key's hash tag, as Redis Cluster picks a slot,
// so that keys meant to be used together share a lock.
func (ks *Keyspace) locate(name []byte) address {
	hash := maphash.Bytes(ks.seed, name)
	if ks.clustered {
		s := slot.Of(name)
		return address{uint16(s % shardCount), s, uint32(hash>>32) | 1}
	}
	shardHash := hash
	if open := bytes.IndexByte(name, '{'); open >= 0 {
		if length := bytes.IndexByte(name[open+1:], '}'); length > 0 {
			shardHash = maphash.Bytes(ks.seed, name[open+1:][:length])
		}
	}
	return address{uint16(shardHash % shardCount), 0, uint32(hash>>32) | 1}
}

// ShardsOf returns the shards of the keys.
func (ks *Keyspace) ShardsOf(names ...[]byte) (shards Shards) {
	for _, name := range names {
		shards |= 1 << ks.locate(name).shard
	}
	return shards
}

// Stats counts what has happened to keys.
type Stats struct {
	Hits, Misses, Expired, Evicted int64
	Leases                         LeaseCounts
	// Changes only grows: ResetStats leaves it alone.
	Changes int64
}

// Stats returns the counts. It takes no lock.
func (ks *Keyspace) Stats() (total Stats) {
	for i := range ks.shards {
		c := &ks.shards[i].counters
		total.Hits += c.hits.Load()
		total.Misses += c.misses.Load()
		total.Expired += c.expired.Load()
		total.Evicted += c.evicted.Load()
		total.Changes += c.changes.Load()
		for event := range c.leases {
			total.Leases[event] += c.leases[event].Load()
		}
	}
	return total
}

// ResetStats sets the counts to zero.
func (ks *Keyspace) ResetStats() {
	for i := range ks.shards {
		c := &ks.shards[i].counters
		for _, counter := range []*atomic.Int64{&c.hits, &c.misses, &c.expired, &c.evicted} {
			counter.Store(0)
		}
		for event := range c.leases {
			c.leases[event].Store(0)
		}
	}
}

// lower moves a time back to at, if that is sooner.
func lower(time *atomic.Int64, at int64) (lowered bool) {
	for {
		old := time.Load()
		if at >= old {
			return false
		}
		if time.CompareAndSwap(old, at) {
			return true
		}
	}
}
