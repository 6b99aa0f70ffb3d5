package console

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// recentLetters is how many of a stream's newest entries tell whose dead letters it takes.
const recentLetters = 256

// A deadLog is a stream of dead letters.
type deadLog struct {
	keyRow
	sources map[string]bool // the digests of their names
}

// field returns a field of an entry, which is borrowed from the stream.
func field(entry stream.Entry, wanted string) (val []byte, found bool) {
	const mostFields = 16 // a dead letter's come first, and another entry may have millions
	for range min(entry.Pairs, mostFields) {
		if name, val := entry.Next(); string(name) == wanted {
			return val, true
		}
	}
	return nil, false
}

// sourceOf returns the list that a dead letter came from. ok is false for any other entry.
func sourceOf(entry stream.Entry) (source []byte, ok bool) {
	for _, name := range []string{ops.DeadElement, ops.DeadTries, ops.DeadReason} {
		if _, found := field(entry, name); !found {
			return nil, false
		}
	}
	return field(entry, ops.DeadSource)
}

func isDeadLog(s *stream.Stream) bool {
	last, found := s.Last()
	_, isLetter := sourceOf(last)
	return found && isLetter
}

func mayHaveDeadLetters(s *snapshot) bool {
	return s.kind == value.List || s.kind == value.Stream && (s.row.Elements == 0 || isDeadLog(stream.Of(&s.value)))
}

func recentSources(s *stream.Stream) map[string]bool {
	sources := map[string]bool{}
	for entry := range s.Entries(s.Range(stream.ID{}, stream.MaxID, recentLetters, true)) {
		if source, ok := sourceOf(entry); ok && len(source) <= maxNameBytes {
			sources[digest(source)] = true
		}
	}
	return sources
}

// deadKeys finds the keys that hold a queue's dead letters. Only a lease knows its dead key, so
// this tries the one that the request names, the one last seen in a lease, the streams whose
// recent letters name the queue, and the name that the manual suggests.
func (c *Console) deadKeys(r *http.Request, q *queue) (rows []keyRow, err error) {
	var names []keyName
	if r.URL.Query().Has("dead") {
		named, err := c.keyOf(r, "dead")
		if err != nil {
			return nil, err
		}
		names = append(names, named)
	}
	if q.dead != nil {
		names = append(names, nameOf(q.DB, q.dead.Name))
	}
	for _, log := range c.findings(r).deadLogs {
		if log.DB == q.DB && log.sources[digest(q.key)] {
			names = append(names, log.keyName)
		}
	}
	for _, name := range append(names, nameOf(q.DB, slices.Concat(q.key, []byte(":dead")))) {
		if name.ID == nil || name.same(q.keyName) || !c.mayOpen(r, name) || slices.ContainsFunc(rows, func(row keyRow) bool { return row.same(name) }) {
			continue
		}
		if err := c.lookAt(r.Context(), name, func(tx *keyspace.Tx, k *keyspace.Key) {
			if k != nil && (k.Kind() == value.List || k.Kind() == value.Stream) {
				rows = append(rows, describe(tx, k))
			}
		}); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// chooseDeadKey turns a list's page to the dead key that the request names, or else to its first.
func (c *Console) chooseDeadKey(r *http.Request, page *keyPage) (s snapshot, err error) {
	s.kind = value.List
	if len(page.DeadKeys) == 0 || r.URL.Query().Has("dead") && *page.DeadKeys[0].ID != r.FormValue("dead") {
		return s, nil
	}
	err = c.lookAt(r.Context(), page.DeadKeys[0].keyName, func(tx *keyspace.Tx, k *keyspace.Key) {
		if k != nil && (k.Kind() == value.List || k.Kind() == value.Stream) {
			s = snapshotOf(tx, k)
		}
	})
	page.Dead, page.source = s.row, &page.name
	return s, err
}

// letters reads a stream's dead letters, newest first. Their cells are the element, the reason
// and the source.
func (p *pager) letters(v *value.Value) error {
	entries, err := newestFirst(stream.Of(v), p.cursor)
	if err != nil {
		return err
	}
	began, seen := time.Now(), 0
	var pacer pace.Pacer
	for entry := range entries {
		pacer.Step(64)
		source, wanted := sourceOf(entry)
		wanted = wanted && (p.source == nil || bytes.Equal(source, p.source.key))
		if seen++; wanted && len(p.Rows) == pageRows || seen%1024 == 0 && time.Since(began) > maxSearchTime {
			p.Next = entry.ID.String()
			break
		}
		if wanted {
			element, _ := field(entry, ops.DeadElement)
			reason, _ := field(entry, ops.DeadReason)
			tries, _ := field(entry, ops.DeadTries)
			r := p.row(entry.ID.String(), element, reason, source)
			r.Tries, _ = strconv.ParseInt(string(tries), 10, 64) // 0 if somebody else wrote the entry
			p.Rows = append(p.Rows, r)
		}
	}
	return nil
}
