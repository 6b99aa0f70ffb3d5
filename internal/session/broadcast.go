package session

import (
	"slices"
	"strings"

	"github.com/sheafdb/sheaf/internal/keyspace"
)

// A broadcast is the changes that one Tx has made since it took its locks. They go
// to the clients in BCAST mode just before it unlocks, as a message for each prefix.
type broadcast struct {
	changes   []change
	sizeBytes int
}

type change struct {
	key    string
	writer int64 // 0 for nobody
}

// A broadcast is sent early once it is this large, so that a long script holds no
// more than its readers' output limits allow.
const maxBroadcastKeys, maxBroadcastBytes = 1024, 64 << 10

func (tr *tracker) gather(tx *keyspace.Tx, key []byte, writer int64) {
	b := tr.pending[tx]
	if b == nil {
		b = new(broadcast)
		tr.pending[tx] = b
		tx.BeforeUnlock(func() {
			tr.mu.Lock()
			defer tr.mu.Unlock()
			delete(tr.pending, tx)
			tr.send(tx, b)
		})
	}
	b.changes = append(b.changes, change{string(key), writer})
	if b.sizeBytes += len(key); len(b.changes) == maxBroadcastKeys || b.sizeBytes >= maxBroadcastBytes {
		tr.send(tx, b)
	}
}

func (tr *tracker) send(tx *keyspace.Tx, b *broadcast) {
	slices.SortFunc(b.changes, func(a, b change) int { return strings.Compare(a.key, b.key) })
	var keys []string
	for _, t := range tr.broadcasters {
		for rest := b.changes; len(rest) > 0; {
			prefix, covered := t.prefixOf(rest[0].key)
			if !covered {
				rest = rest[1:]
				continue
			}
			for keys = keys[:0]; len(rest) > 0 && strings.HasPrefix(rest[0].key, prefix); rest = rest[1:] {
				if t.hearsOf(rest[0].writer) {
					keys = append(keys, rest[0].key)
				}
			}
			if len(keys) > 0 {
				t.invalidate(tx, slices.Compact(keys)...)
			}
		}
	}
	*b = broadcast{changes: b.changes[:0]}
}

// prefixOf finds the prefix that covers key. They are sorted and do not overlap, so
// it can only be the last one that is not past key.
func (t *Tracking) prefixOf(key string) (prefix string, covered bool) {
	at, same := slices.BinarySearch(t.Prefixes, key)
	if same {
		return key, true
	}
	if at == 0 {
		return "", false
	}
	return t.Prefixes[at-1], strings.HasPrefix(key, t.Prefixes[at-1])
}
