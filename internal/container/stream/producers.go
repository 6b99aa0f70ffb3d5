package stream

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A producer may give an entry a token, and a stream remembers the entry's ID by it for
// a while, so that an addition that is sent again adds nothing. Redis calls the two
// a PID and an IID.

// A Window says how long a stream remembers tokens, from the time in their entries' IDs.
type Window struct {
	DurationS int64
	Tokens    int64 // of each producer; the oldest make way
}

// The widest Window.
const (
	MaxWindowS      = 86_400
	MaxWindowTokens = 10_000
)

// Valid reports whether both parts are in range.
func (w Window) Valid() bool {
	return w.DurationS >= 1 && w.DurationS <= MaxWindowS && w.Tokens >= 1 && w.Tokens <= MaxWindowTokens
}

// Producers is what a stream knows of idempotent additions. It is a value.Timed
// that stands around the stream once that has a Window, so other streams pay nothing.
type Producers struct {
	// Added and Repeated count the tokens ever remembered, and the additions that they stopped.
	Added, Repeated int64

	stream    *Stream
	window    Window
	byName    index[string, *producer]
	byAge     index[moment, heldToken]
	serial    uint64
	heldBytes int64 // the sum of the producers' sizes, with their strings
}

type producer struct {
	name     string
	tokens   index[string, tokenRecord]
	arrivals index[ID, string]
}

type tokenRecord struct {
	entry   ID
	arrival ID // only its Seq is set, from a counter
}

func (r tokenRecord) moment() moment {
	return moment{int64(min(r.entry.MS, math.MaxInt64/2)), r.arrival}
}

type heldToken struct{ producer, token string }

func (p *producer) fork() *producer { return &producer{p.name, p.tokens.clone(), p.arrivals.clone()} }

func (p *producer) sizeBytes() int64 {
	return sizeOf[producer]() + int64(len(p.name)) + p.tokens.sizeBytes() + p.arrivals.sizeBytes()
}

// Clone implements value.Large.
func (ps *Producers) Clone() value.Large {
	cloned := *ps
	cloned.stream, cloned.byName, cloned.byAge = ps.stream.Clone().(*Stream), ps.byName.clone(), ps.byAge.clone()
	return &cloned
}

// SizeBytes implements value.Large.
func (ps *Producers) SizeBytes() int64 {
	return sizeOf[Producers]() + ps.stream.SizeBytes() + ps.byName.sizeBytes() + ps.byAge.sizeBytes() + ps.heldBytes
}

// NextDue implements value.Timed. It is when the first token is to be forgotten.
func (ps *Producers) NextDue() (soonest, crossKey int64) {
	if ps.byAge.len() > 0 {
		soonest = ps.byAge.keyAt(0).timeMS + 1000*ps.window.DurationS
	}
	return soonest, 0
}

// ProducersOf returns nil until the stream in v has a Window.
func ProducersOf(v *value.Value) *Producers {
	ps, _ := v.Large().(*Producers)
	return ps
}

// SetWindow gives the stream in v a valid Window. If that is a change, it forgets every token.
func SetWindow(v *value.Value, w Window) *Producers {
	if old := ProducersOf(v); old == nil {
		v.SetLarge(&Producers{stream: Of(v), window: w})
	} else if old.window != w {
		*old = Producers{Added: old.Added, Repeated: old.Repeated, stream: old.stream, window: w}
	}
	return ProducersOf(v)
}

// Window returns how long tokens are remembered.
func (ps *Producers) Window() Window { return ps.window }

// Count returns how many producers have tokens, and how many those are.
func (ps *Producers) Count() (producers, tokens int64) { return ps.byName.len(), ps.byAge.len() }

// Find returns the ID of the entry that was added with a token. ps may be nil.
func (ps *Producers) Find(name, token []byte) (id ID, found bool) {
	if ps == nil {
		return id, false
	}
	p, found := ps.byName.get(byName(name))
	if !found {
		return id, false
	}
	record, found := p.tokens.get(byName(token))
	return record.entry, found
}

// Remember notes a token as its producer's newest.
func (ps *Producers) Remember(name, token []byte, id ID) {
	if _, found := ps.Find(name, token); found {
		ps.forget(heldToken{string(name), string(token)})
	}
	if _, found := ps.byName.get(byName(name)); !found {
		p := &producer{name: string(name)}
		ps.byName.insert(byName(name), p.name, p)
		ps.heldBytes += p.sizeBytes()
	}
	ps.serial++
	ps.Added = increment(ps.Added)
	p, record := *ps.byName.edit(byName(name)), tokenRecord{id, ID{Seq: ps.serial}}
	held, before := heldToken{p.name, string(token)}, p.sizeBytes()
	p.tokens.insert(byName(token), held.token, record)
	p.arrivals.insert(byID(record.arrival), record.arrival, held.token)
	ps.byAge.insert(byMoment(record.moment()), record.moment(), held)
	ps.heldBytes += p.sizeBytes() - before + int64(len(token))
	if p.tokens.len() > ps.window.Tokens {
		held.token, _ = p.arrivals.get(byID(p.arrivals.keyAt(0)))
		ps.forget(held)
	}
}

func (ps *Producers) forget(held heldToken) {
	p := *ps.byName.edit(byName(held.producer))
	ps.heldBytes -= p.sizeBytes() + int64(len(held.token))
	record, _ := p.tokens.remove(byName(held.token))
	p.arrivals.remove(byID(record.arrival))
	ps.byAge.remove(byMoment(record.moment()))
	if p.tokens.len() == 0 {
		ps.byName.remove(byName(p.name))
	} else {
		ps.heldBytes += p.sizeBytes()
	}
}

// DueThrough returns the time in the ID of the last entry whose token is due at nowMS,
// or about the limit-th if there are more. The stream must be due.
func (ps *Producers) DueThrough(nowMS, limit int64) (timeMS int64) {
	return min(nowMS-1000*ps.window.DurationS, ps.byAge.keyAt(min(limit, ps.byAge.len())-1).timeMS)
}

// ForgetThrough forgets the tokens of the entries up to a time.
func (ps *Producers) ForgetThrough(timeMS int64) {
	const forgetSteps = 64
	var pacer pace.Pacer
	for ps.byAge.len() > 0 && ps.byAge.keyAt(0).timeMS <= timeMS {
		held, _ := ps.byAge.get(byMoment(ps.byAge.keyAt(0)))
		ps.forget(held)
		pacer.Step(forgetSteps)
	}
}

// A Token is one that is remembered.
type Token struct {
	Producer, Token string
	Entry           ID
}

// Tokens yields the tokens by producer, each one's oldest first.
func (ps *Producers) Tokens() iter.Seq[Token] {
	return func(yield func(Token) bool) {
		for name, p := range ps.byName.all() {
			for _, token := range p.arrivals.all() {
				if record, _ := p.tokens.get(byName(token)); !yield(Token{name, token, record.entry}) {
					return
				}
			}
		}
	}
}

// TokenOf returns the token that stands for an entry's fields in any order. It is
// the one that Redis makes, so a repeat is known after a move either way.
func TokenOf(fields [][]byte) []byte {
	var sum, xor xxh3.Uint128
	var length [8]byte
	hasher := xxh3.New()
	for ; len(fields) >= 2; fields = fields[2:] {
		hasher.Reset()
		binary.LittleEndian.PutUint64(length[:], uint64(len(fields[0])))
		for _, part := range [...][]byte{fields[0], length[:], fields[1]} {
			_, _ = hasher.Write(part) // it never fails
		}
		pair := hasher.Sum128()
		sum.Lo, sum.Hi, xor.Lo, xor.Hi = sum.Lo+pair.Lo, sum.Hi+pair.Hi, xor.Lo^pair.Lo, xor.Hi^pair.Hi
	}
	token := binary.LittleEndian.AppendUint64(make([]byte, 0, 16), sum.Lo^bits.RotateLeft64(xor.Hi, 1))
	return binary.LittleEndian.AppendUint64(token, sum.Hi^bits.RotateLeft64(xor.Lo, 1))
}

func (ps *Producers) check() error {
	if ps == nil {
		return nil
	}
	var tokens, size int64
	for name, p := range ps.byName.all() {
		for token, record := range p.tokens.all() {
			arrived, _ := p.arrivals.get(byID(record.arrival))
			if held, _ := ps.byAge.get(byMoment(record.moment())); arrived != token || held != (heldToken{name, token}) {
				return errors.New("a token is missing from an order")
			}
			size += int64(len(token))
		}
		if count := p.tokens.len(); count == 0 || count > ps.window.Tokens || count != p.arrivals.len() {
			return errors.New("a producer has no token, or too many")
		}
		tokens, size = tokens+p.tokens.len(), size+p.sizeBytes()
	}
	if tokens != ps.byAge.len() || size != ps.heldBytes {
		return errors.New("tokens or their bytes are miscounted")
	}
	return errors.Join(ps.byName.check(byName[string]), ps.byAge.check(byMoment))
}
