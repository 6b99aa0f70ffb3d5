package keyspace

import (
	"sync/atomic"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// Cross-key work is what a value.Sender does to another key when its time comes, as a
// list does with a dead letter. A lookup never does it, since it may not hold the other
// key's shard. It is done in steps instead, soonest first over the whole keyspace, each
// for one pair of keys and under their shards alone. No step leads to another.
//
// The timer takes those steps. So does a command whose keys may be at either end of one,
// before it begins, and so it sees all that was due when it came. Other commands go by.

// crossKeyParts is the most that one step sends.
const crossKeyParts = 256

// targets is a Bloom filter of the names that values have ever meant to write to. Each
// sets three bits of one word. A false match makes a command wait for steps that it had no
// need of; with a million names, fewer than one key in a hundred is one.
type targets [1 << targetWordBits]atomic.Uint64

const targetWordBits = 18

func (t *targets) bits(at address) (word *atomic.Uint64, mask uint64) {
	h := (uint64(at.hash)*shardCount + uint64(at.shard)) * 0x9e3779b97f4a7c15
	return &t[h>>(64-targetWordBits)], 1<<(h>>40%64) | 1<<(h>>34%64) | 1<<(h>>28%64)
}

func (t *targets) add(at address) {
	if word, mask := t.bits(at); word.Load()&mask != mask {
		word.Or(mask)
	}
}

func (t *targets) mayHold(at address) bool {
	word, mask := t.bits(at)
	return word.Load()&mask == mask
}

// WillSendTo notes that a stored value.Sender has gained a name among its CrossKeys.
func (tx *Tx) WillSendTo(name []byte) {
	if tx.ks.targets.Load() == nil {
		tx.ks.targets.CompareAndSwap(nil, new(targets))
	}
	tx.ks.targets.Load().add(tx.ks.locate(name))
}

// scheduleCrossKey notes when a stored value next writes to another key; 0 is never.
func (tx *Tx) scheduleCrossKey(s *shard, t *table, b *box, at int64) {
	if b.crossKeyDue == 0 {
		for name := range b.value.Large().(value.Sender).CrossKeys {
			tx.WillSendTo(name)
		}
	}
	if t.crossKey.set(b, at); at != 0 && lower(&s.crossKeyDue, at) {
		lower(&tx.ks.crossKeyDue, at)
		tx.ks.timer.wakeBy(at)
	}
}

// owes reports whether a key has something to send before its deadline. It lives on
// until it has, which only a command that came just before that time can notice.
func (e *entry) owes(deadline int64) bool {
	return e.boxed() && e.box().crossKeyDue != 0 && e.box().crossKeyDue < deadline
}

// mustCatchUp reports whether the command that has locked shards may use a key at either
// end of cross-key work that is due. Unless Route was told all its keys, it may.
func (r *Runner) mustCatchUp(shards Shards) bool {
	tx := &r.tx
	if tx.replaying || tx.ks.Passive() != 0 || tx.ks.crossKeyDue.Load() > tx.Now() {
		return false
	}
	if r.namedCount > uint(len(r.named)) {
		return true
	}
	targets := tx.ks.targets.Load()
	for _, at := range r.named[:r.namedCount] {
		shards &^= 1 << at.shard
		if targets.mayHold(at) || tx.held&at.bit() != 0 && tx.mayBeSender(at) {
			return true
		}
	}
	return shards != 0
}

// mayBeSender reports whether a key at an address, in any database, has cross-key work due.
func (tx *Tx) mayBeSender(at address) bool {
	for _, db := range tx.ks.shards[at.shard].dbs {
		if db.table == nil || len(db.table.crossKey) == 0 {
			continue
		}
		s := db.table.segment(at.hash)
		for slot := s.seek(at.hash); s.slots[slot].hash == at.hash; slot++ {
			if s.entry(slot).owes(tx.Now() + 1) {
				return true
			}
		}
	}
	return false
}

// catchUp unlocks, and does the cross-key work that is due by now.
func (r *Runner) catchUp(now int64) error {
	r.Unlock()
	var pacer pace.Pacer
	for {
		if more, err := r.stepCrossKey(now, &pacer); !more {
			return err
		}
	}
}

// stepCrossKey takes the next step of the work that is due by now, unless there is none.
// Nothing is locked before or after.
func (r *Runner) stepCrossKey(now int64, pacer *pace.Pacer) (more bool, err error) {
	tx := &r.tx
	first, at, _ := tx.ks.soonestCrossKey()
	if at > now {
		tx.ks.renewCrossKeyDue()
		return false, nil
	}
	selected, client := tx.DB, tx.Client
	tx.Client = 0
	for shards := Shards(1) << first; shards != 0; {
		if err = r.open(shards); err != nil {
			break
		}
		if shards, more = 0, !tx.passive; more {
			tx.now = max(tx.Now(), now)
			shards = tx.sendFrom(first, now)
		}
		r.Finish()
		r.Unlock()
	}
	tx.DB, tx.Client = selected, client
	pacer.Step(16 * keySteps)
	return more && err == nil, err
}

// sendFrom has a locked shard's soonest value send what is due by now, if that is still
// the soonest of all. Should it lack a lock for that, it returns the shards to come back with.
func (tx *Tx) sendFrom(shardIndex int, now int64) (wanted Shards) {
	s := &tx.ks.shards[shardIndex]
	b, db, next := s.soonestSender()
	defer s.renewCrossKeyDue()
	if b == nil || b.crossKeyDue > now {
		return 0
	}
	if tx.Hides(b.name) {
		s.dbs[db].table.park(b)
		return 0
	}
	s.crossKeyDue.Store(b.crossKeyDue)
	if _, at, elsewhere := tx.ks.soonestCrossKey(); at == b.crossKeyDue {
		next = min(next, elsewhere)
	} else {
		return 0
	}
	tx.DB = db
	if b.deadline != 0 && !b.owes(b.deadline) {
		tx.catchUpSome(b.name, whole) // it expired first
		return 0
	}
	for target := range b.value.Large().(value.Sender).CrossKeys {
		wanted = 1<<shardIndex | tx.ks.ShardsOf(target)
		break
	}
	if tx.held&wanted != wanted {
		return wanted
	}
	if until := min(now, next); b.deadline != 0 {
		tx.send(b.name, min(until, b.deadline-1))
	} else {
		tx.send(b.name, until)
	}
	return 0
}

func (tx *Tx) send(name []byte, until int64) {
	k := tx.reload(tx.newHandle(name, tx.locate(name)))
	db := k.database
	trip(db.watches[string(name)]) // ChangedQuietly would not
	tx.preserve(k)
	asked := len(tx.effects.Buffered()) - tx.dueBytes
	tx.sending = true
	tx.ks.onDue(tx, k, Due{Limit: crossKeyParts, CrossKeyUntil: until})
	tx.sending = false
	tx.dueBytes = len(tx.effects.Buffered()) - asked
}

// soonestSender returns the shard's value that is first to write to another key, or nil,
// with its database, and when the second one does.
func (s *shard) soonestSender() (first *box, db int, second int64) {
	second = never
	for i := range s.dbs {
		t := s.dbs[i].table
		if t == nil {
			continue
		}
		for _, b := range t.crossKey[:min(len(t.crossKey), 3)] { // a heap's root and its children
			if first == nil || b.crossKeyDue < first.crossKeyDue {
				first, b, db = b, first, i
			}
			if b != nil {
				second = min(second, b.crossKeyDue)
			}
		}
	}
	return first, db, second
}

func (s *shard) renewCrossKeyDue() {
	at := int64(never)
	if b, _, _ := s.soonestSender(); b != nil {
		at = b.crossKeyDue
	}
	s.crossKeyDue.Store(at)
}

// soonestCrossKey returns the shard whose crossKeyDue is the least, that time, and the
// second least. It needs no lock.
func (ks *Keyspace) soonestCrossKey() (shardIndex int, first, second int64) {
	first, second = never, never
	for i := range ks.shards {
		at := ks.shards[i].crossKeyDue.Load()
		if at < first {
			shardIndex, first, at = i, at, first
		}
		second = min(second, at)
	}
	return shardIndex, first, second
}

func (ks *Keyspace) renewCrossKeyDue() {
	old := ks.crossKeyDue.Load()
	if _, at, _ := ks.soonestCrossKey(); at > old && ks.crossKeyDue.CompareAndSwap(old, at) {
		// A shard's time may have been lowered after it was read, and found old low enough.
		_, at, _ = ks.soonestCrossKey()
		lower(&ks.crossKeyDue, at)
	}
}
