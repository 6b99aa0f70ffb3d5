package console

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/sheafdb/sheaf/internal/container/hash"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/str"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// A pager reads one page of a private clone of a value. What a cursor means is up to each
// reader, but "" is the first page.
type pager struct {
	Rows []row `json:"rows"`
	// These are the cursors of other pages, or "" where there is none or it is not known.
	Next     string `json:"next"`
	Previous string `json:"previous"`
	Last     string `json:"last"`

	ctx     context.Context
	cursor  string
	byTries bool
	source  *keyName // whose dead letters are wanted, if not all
	nowMS   int64
	window  window
	see     func(raw []byte, digest string)
}

// A row is one element. Handle is its index, rank, receipt or ID.
type row struct {
	Handle string  `json:"handle"`
	Cells  []piece `json:"cells"`
	Score  string  `json:"score,omitempty"`
	Tries  int64   `json:"tries"`
	LeftMS int64   `json:"left"`
}

func (p *pager) row(handle string, cells ...[]byte) row {
	r := row{Handle: handle}
	for _, raw := range cells {
		cell := pieceOf(raw, 0, cellBytes)
		if cell.Digest = digest(raw); p.see != nil {
			p.see(raw, cell.Digest)
		}
		r.Cells = append(r.Cells, cell)
	}
	return r
}

// span reads the cursor as an index among length things. One past the end gives the last page.
func (p *pager) span(length, perPage int64) (from, n int64, err error) {
	if from, err = number("cursor", p.cursor); err != nil {
		return 0, 0, err
	}
	last := max(length-1, 0) / perPage * perPage
	if from >= length {
		from = last
	}
	if from > 0 {
		p.Previous = fmt.Sprint(max(from-perPage, 0))
	}
	if from+perPage < length {
		p.Next, p.Last = fmt.Sprint(from+perPage), fmt.Sprint(last)
	}
	return from, min(perPage, length-from), nil
}

// A window is a copy of the part of a string that is on a page. A clone would not do, since it
// makes the next write copy the part string.
type window struct {
	raw             []byte
	from, sizeBytes int
	err             error
}

// copyWindow needs the string's lock.
func (p *pager) copyWindow(v *value.Value) {
	raw := str.Of(v).Bytes()
	from, n, err := p.span(int64(len(raw)), pieceBytes)
	start := int(from)
	if start > 0 {
		start = boundary(raw, start) // where the page before ended
	}
	p.window = window{slices.Clone(raw[start:max(start, boundary(raw, int(from+n)))]), start, len(raw), err}
}

func (p *pager) bytes(*value.Value) error {
	w := p.window
	part := piece{Text: escaped(string(w.raw)), From: w.from, To: w.from + len(w.raw), SizeBytes: w.sizeBytes}
	if len(w.raw) == w.sizeBytes {
		part.JSON = laidOut(w.raw)
	}
	p.Rows = []row{{Cells: []piece{part}}}
	return w.err
}

func (p *pager) elements(v *value.Value) error {
	index, n, err := p.span(list.Of(v).Len(), pageRows)
	if n > 0 {
		list.Of(v).Scan(list.Left, index, n, list.Whole(func(element []byte) bool {
			p.Rows, index = append(p.Rows, p.row(fmt.Sprint(index), element)), index+1
			return true
		}))
	}
	return err
}

func (p *pager) scores(v *value.Value) error {
	rank, n, err := p.span(zset.Of(v).Len(), pageRows)
	if n > 0 {
		zset.Of(v).Walk(rank, rank+n, false, func(member []byte, score float64) bool {
			r := p.row(fmt.Sprint(rank), member)
			r.Score = scoreText(score)
			p.Rows, rank = append(p.Rows, r), rank+1
			return true
		})
	}
	return err
}

// scoreText keeps the digits of a timestamp, which %g would put in an exponent.
func scoreText(score float64) string {
	if text := strconv.FormatFloat(score, 'f', -1, 64); len(text) <= 24 {
		return strings.ToLower(text)
	}
	return strconv.FormatFloat(score, 'g', -1, 64)
}

func (p *pager) members(v *value.Value) (err error) {
	p.Rows, p.Next, err = scanPage(p.cursor, func(cursor uint64) (found []row, next uint64, _ error) {
		next = set.Of(v).Scan(cursor, stepRows, func(member []byte) { found = append(found, p.row("", member)) })
		return found, next, nil
	})
	return err
}

func (p *pager) fields(v *value.Value) (err error) {
	p.Rows, p.Next, err = scanPage(p.cursor, func(cursor uint64) (found []row, next uint64, _ error) {
		next = hash.Of(v).Scan(cursor, stepRows, func(field, val []byte) { found = append(found, p.row("", field, val)) })
		return found, next, nil
	})
	return err
}

// newestFirst yields a stream's entries from an ID down, or from the last if that is "".
func newestFirst(s *stream.Stream, from string) (iter.Seq[stream.Entry], error) {
	id, ok := stream.ParseID([]byte(cmp.Or(from, stream.MaxID.String())), 0)
	if !ok {
		return nil, invalid("cursor")
	}
	return s.Entries(s.Range(stream.ID{}, id, s.Len(), true)), nil
}

// entries has a row for each field, since one entry may fill many pages. Its cursor is an ID,
// a dot, and how many of that entry's fields to skip.
func (p *pager) entries(v *value.Value) error {
	from, skipped, _ := strings.Cut(p.cursor, ".")
	skip, err := number("cursor", skipped)
	if err != nil {
		return err
	}
	entries, err := newestFirst(stream.Of(v), from)
	if err != nil {
		return err
	}
	for entry := range entries {
		id := entry.ID.String()
		for i := range int64(entry.Pairs) {
			if len(p.Rows) >= pageRows && i == 0 || len(p.Rows) == 2*pageRows {
				p.Next = fmt.Sprint(id, ".", i)
				return nil
			}
			if field, val := entry.Next(); id != from || i >= skip {
				p.Rows = append(p.Rows, p.row(id, field, val))
			}
		}
	}
	return nil
}

func (p *pager) leased(v *value.Value) error    { return p.held(list.Of(v).Leased()) }
func (p *pager) scheduled(v *value.Value) error { return p.held(list.Of(v).Scheduled()) }

// held pages through leases or schedules, which come soonest first. Its cursor is the place
// in the order of the last one shown, so it stays good as others come and go.
func (p *pager) held(all iter.Seq[*list.Held]) error {
	order := func(a, b *list.Held) int {
		if p.byTries && a.Tries != b.Tries {
			return cmp.Compare(b.Tries, a.Tries)
		}
		return cmp.Or(cmp.Compare(a.DueMS, b.DueMS), cmp.Compare(a.Receipt.Serial, b.Receipt.Serial))
	}
	const cursorFormat = "%d.%d.%d"
	var after list.Held
	if _, err := fmt.Sscanf(p.cursor, cursorFormat, &after.Tries, &after.DueMS, &after.Receipt.Serial); err != nil && p.cursor != "" {
		return invalid("cursor")
	}
	var top []*list.Held
	var pacer pace.Pacer
	for h := range all {
		if pacer.Step(16); p.cursor == "" || order(h, &after) > 0 {
			top = rank(top, pageRows+1, h, order, func(h *list.Held) *list.Held { return h })
		}
		if len(top) > pageRows && !p.byTries || p.ctx.Err() != nil {
			break
		}
	}
	if len(top) > pageRows {
		last := top[pageRows-1]
		top, p.Next = top[:pageRows], fmt.Sprintf(cursorFormat, last.Tries, last.DueMS, last.Receipt.Serial)
	}
	for _, h := range top {
		receipt := h.Receipt.Text()
		r := p.row(string(receipt[:]), h.Element)
		r.Tries, r.LeftMS = int64(h.Tries), h.DueMS-p.nowMS
		p.Rows = append(p.Rows, r)
	}
	return p.ctx.Err()
}
