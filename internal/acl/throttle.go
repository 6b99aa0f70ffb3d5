package acl

import (
	"hash/crc32"
	"hash/maphash"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// FreeFailures wrong passwords are answered at once. Each further one waits twice as long as
	// the last, from firstDelay up to MaxDelay, until none has come for ForgetAfter.
	FreeFailures         = 10
	firstDelay, MaxDelay = 50 * time.Millisecond, time.Second
	ForgetAfter          = time.Minute
	// MaxQueue is how far behind a source's attempts may fall before more are turned away.
	MaxQueue = 5 * time.Second

	maxSources = 1 << 14
	// nameBuckets stand for all names, so that made-up ones cannot fill the table.
	nameBuckets = 256
)

// A Throttle slows the guessing of passwords.
//
// To delay only wrong answers would not do, since a guesser need not wait for them, and
// can open more connections. So each new wrong password pushes back a queue, and every attempt
// from that address for that name, right or wrong, waits its turn. A client that
// keeps sending one stale password learns nothing by it: it is slowed, but holds nobody up.
type Throttle struct {
	mu      sync.Mutex
	sources map[source]*suspect
	swept   time.Time
}

type source struct {
	network netip.Prefix // zero for a Unix socket
	name    uint32
}

type suspect struct {
	failures   int
	last, turn time.Time
	stale      [4]uint64 // the latest wrong passwords, hashed
}

var staleSeed = maphash.MakeSeed()

// An Attempt is one try of a password.
type Attempt struct {
	// Address is the client's, with a port. Any other text stands for this machine.
	Address, Name string
	Password      []byte
	Right         bool
	// Impatient says that the client cannot be kept waiting.
	Impatient bool
}

func (a *Attempt) source() source {
	from, _ := netip.ParseAddrPort(a.Address)
	ip := from.Addr().Unmap()
	network, _ := ip.Prefix(min(ip.BitLen(), 64)) // one IPv6 host commonly has a /64 to itself
	return source{network, crc32.ChecksumIEEE([]byte(a.Name)) % nameBuckets}
}

// Admit returns how long to wait before the client is told the outcome. If ok is
// false it must not be told at all.
func (t *Throttle) Admit(a Attempt, now time.Time) (wait time.Duration, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.find(a.source(), now, !a.Right)
	if s == nil {
		return 0, true
	}
	wait = max(s.turn.Sub(now), 0)
	if wait > MaxQueue || a.Impatient && s.failures >= FreeFailures {
		return 0, false
	}
	if a.Right {
		return wait, true
	}
	if s.failures, s.last = s.failures+1, now; s.failures > FreeFailures {
		wait += min(firstDelay<<min(s.failures-FreeFailures-1, 16), MaxDelay)
	}
	if hash := maphash.Bytes(staleSeed, a.Password); !slices.Contains(s.stale[:], hash) {
		copy(s.stale[1:], s.stale[:])
		s.stale[0], s.turn = hash, now.Add(wait)
	}
	return wait, true
}

// find returns what is known of a source. While the table is full, new sources share
// the entries of the zero network.
func (t *Throttle) find(from source, now time.Time, create bool) *suspect {
	if now.Sub(t.swept).Abs() > time.Second {
		maps.DeleteFunc(t.sources, func(_ source, s *suspect) bool { return now.Sub(s.last).Abs() > ForgetAfter })
		t.swept = now
	}
	if t.sources[from] == nil && len(t.sources) >= maxSources {
		from.network = netip.Prefix{}
	}
	if t.sources[from] == nil && create {
		if t.sources == nil {
			t.sources = map[source]*suspect{}
		}
		t.sources[from] = new(suspect)
	}
	return t.sources[from]
}
