package console

import (
	"bytes"
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/glob"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

const (
	// maxSearchTime is how long one request looks for rows.
	maxSearchTime   = 2 * time.Second
	maxPatternBytes = 256
	// stepRows is how many keys or elements one step of a scan asks for.
	stepRows = pageRows / 2
)

// scanPage gathers a page by the steps of a scan. It goes on until it has seen a row beyond
// the page, so that the last page is known as such. next is "" after the last.
func scanPage[Row any](from string, step func(cursor uint64) (found []Row, next uint64, err error)) (rows []Row, next string, err error) {
	cursor, err := strconv.ParseUint(cmp.Or(from, "0"), 10, 64)
	if err != nil {
		return nil, "", invalid("cursor")
	}
	for began := time.Now(); ; pace.Yield() {
		found, after, err := step(cursor)
		if err != nil {
			return nil, "", err
		}
		if len(rows) >= pageRows && len(found) > 0 {
			break
		}
		if rows, cursor = append(rows, found...), after; cursor == 0 {
			return rows, "", nil
		}
		if time.Since(began) > maxSearchTime {
			break
		}
	}
	return rows, strconv.FormatUint(cursor, 10), nil
}

// A searchPage is some of the keys that match a pattern.
type searchPage[Row any] struct {
	Rows      []Row      `json:"rows"`
	Next      string     `json:"next"`
	Databases []database `json:"databases"`
	// CostMS is the work that the page took, without any wait for locks.
	CostMS int64 `json:"cost"`
}

// search finds the keys of a kind, or of any if that is None. A key whose name is the very text
// of the pattern comes first, so a name can be pasted whatever it holds.
func search[Row any](c *Console, r *http.Request, kind value.Kind, rowOf func(*keyspace.Tx, *keyspace.Key) Row) (page searchPage[Row], err error) {
	db, err := c.databaseOf(r)
	if err != nil {
		return page, err
	}
	pattern, name, wild := unescape(cmp.Or(r.FormValue("match"), "*"))
	if wild && len(name) > maxPatternBytes {
		return page, refuse(http.StatusBadRequest, "a pattern may have up to %d bytes", maxPatternBytes)
	}
	sees, from := c.sees(r), r.FormValue("cursor")
	suits := func(k *keyspace.Key) bool { return (kind == value.None || k.Kind() == kind) && sees(k.Name()) }
	err = c.look(r.Context(), db, keyspace.All, func(tx *keyspace.Tx) {
		page.Databases = c.databases(tx)
		if k := tx.Peek(name); k != nil && from == "" && suits(k) {
			page.Rows = append(page.Rows, rowOf(tx, k))
		}
	})
	if err != nil || !wild {
		return page, err
	}
	var cost time.Duration
	rows, next, err := scanPage(from, func(cursor uint64) (found []Row, next uint64, err error) {
		err = c.look(r.Context(), db, keyspace.All, timed(&cost, func(tx *keyspace.Tx) {
			next = tx.Global().Scan(cursor, stepRows, func(k *keyspace.Key) {
				if glob.Match(pattern, k.Name()) && !bytes.Equal(k.Name(), name) && suits(k) {
					found = append(found, rowOf(tx, k))
				}
			})
		}))
		return found, next, err
	})
	page.Rows, page.Next, page.CostMS = append(page.Rows, rows...), next, cost.Milliseconds()
	return page, err
}

// timed returns f, but adding the time that it takes to total.
func timed(total *time.Duration, f func(*keyspace.Tx)) func(*keyspace.Tx) {
	return func(tx *keyspace.Tx) {
		began := time.Now()
		f(tx)
		*total += time.Since(began)
	}
}

func (c *Console) keys(r *http.Request) (any, error) { return search(c, r, value.None, describe) }

func (c *Console) lists(r *http.Request) (any, error) {
	return search(c, r, value.List, func(tx *keyspace.Tx, k *keyspace.Key) queue {
		q := queue{keyName: nameOf(tx.DB, k.Name())}
		q.measure(tx, k)
		return q
	})
}
