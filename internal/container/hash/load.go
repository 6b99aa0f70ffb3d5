package hash

import (
	"github.com/sheafdb/sheaf/internal/container/table"
	"github.com/sheafdb/sheaf/internal/container/value"
)

// A Loader makes a hash from fields that should be distinct, faster than Set does.
type Loader struct {
	hash   Hash
	limits Limits
	count  int64
	piled  *table.Loader // holds the fields once the hash is large
}

// NewLoader returns a Loader that fills v, which must be empty.
func NewLoader(v *value.Value, limits Limits) Loader { return Loader{hash: Of(v), limits: limits} }

// Add copies in fields and values, which alternate.
func (l *Loader) Add(pairs ...[]byte) {
	first := l.count == 0
	if l.count += int64(len(pairs) / 2); first && l.hash.fill(pairs, l.limits) {
		return
	}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		big := l.hash.large()
		if big == nil || big.order != nil {
			l.hash.Set(pairs[0], pairs[1], l.limits)
			continue
		}
		if l.piled == nil {
			l.piled = new(table.Loader)
			for field, val := range big.fields.Drain {
				l.piled.Add(field, val)
			}
		}
		big.bigClass = big.bigClass || int64(max(len(pairs[0]), len(pairs[1]))) > l.limits.MaxValueBytes
		l.piled.Add(pairs[0], pairs[1])
	}
}

// Finish completes the value, and reports whether no field came twice.
func (l *Loader) Finish() (distinct bool) {
	if big := l.hash.large(); l.piled != nil {
		big.fields = *l.piled.Table()
		big.bigClass = big.bigClass || big.fields.Len() > l.limits.MaxEntries
	}
	return l.hash.Len() == l.count
}

// fill packs an empty hash in one allocation, if the pairs make one of the small
// class. It passes over a field that is repeated.
func (h Hash) fill(pairs [][]byte, limits Limits) bool {
	var room Digits
	total := headerBytes
	for _, text := range pairs {
		if int64(len(text)) > min(limits.MaxValueBytes, maxBodyBytes/4) {
			return false
		}
		total += pack(text, &room).sizeBytes()
	}
	if len(pairs) == 0 || int64(len(pairs)/2) > limits.MaxEntries || total > value.MaxPackedBytes {
		return false
	}
	var sieve table.Sieve
	p, end, count := packed(h.v.Resize(total)), headerBytes, 0
	for ; len(pairs) > 0; pairs = pairs[2:] {
		field := pack(pairs[0], &room)
		if sieve.MayRepeat(pairs[0]) {
			if _, _, found := p[:end].find(field); found {
				continue
			}
		}
		end += field.put(p[end:])
		end += pack(pairs[1], &room).put(p[end:])
		count++
	}
	p.setHeader(count, false)
	h.v.Resize(end)
	return true
}
