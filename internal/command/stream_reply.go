package command

import (
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func writeStreamID(w *resp.Writer, id stream.ID) {
	var text [stream.MaxIDBytes]byte
	w.Bulk(id.Append(text[:0]))
}

func writeStreamIDs(w *resp.Writer, ids []stream.ID) {
	w.Array(int64(len(ids)))
	for _, id := range ids {
		writeStreamID(w, id)
	}
}

func writeEntry(w *resp.Writer, e stream.Entry) {
	w.Array(2)
	writeEntryParts(w, e)
}

// writeClaimedEntry adds how long the entry had waited, and how often it had been delivered.
func writeClaimedEntry(w *resp.Writer, e stream.Entry, was stream.IdleEntry) {
	w.Array(4)
	writeEntryParts(w, e)
	w.Int(was.IdleMS)
	w.Int(was.Count)
}

func writeEntryParts(w *resp.Writer, e stream.Entry) {
	writeStreamID(w, e.ID)
	w.Array(2 * int64(e.Pairs))
	for range e.Pairs {
		name, value := e.Next()
		w.Bulk(name)
		w.Bulk(value)
	}
}

// An entryList is the entries of a reply: a run of them, or those with some IDs.
type entryList struct {
	from *stream.Stream
	run  stream.Range
	ids  []stream.ID
	// claims is set for XREADGROUP's CLAIM. The entries that it points to come before the run.
	claims *[]stream.IdleEntry
}

func (l entryList) len() int64 {
	if l.claims != nil {
		return int64(len(*l.claims)) + l.run.Len
	}
	return l.run.Len + int64(len(l.ids))
}

func (l entryList) writeWithClaims(w *resp.Writer) {
	for _, was := range *l.claims {
		e, _ := l.from.Get(was.ID)
		if writeClaimedEntry(w, e, was); w.Abandoned() {
			return
		}
	}
	for e := range l.from.Entries(l.run) {
		if writeClaimedEntry(w, e, stream.IdleEntry{}); w.Abandoned() {
			return
		}
	}
}

// write gives an ID whose entry was deleted a null for its fields.
func (l entryList) write(w *resp.Writer) {
	if w.Array(l.len()); l.claims != nil {
		l.writeWithClaims(w)
		return
	}
	for e := range l.from.Entries(l.run) {
		if writeEntry(w, e); w.Abandoned() {
			return
		}
	}
	for i := 0; i < len(l.ids) && !w.Abandoned(); i++ {
		if e, found := l.from.Get(l.ids[i]); found {
			writeEntry(w, e)
			continue
		}
		w.Array(2)
		writeStreamID(w, l.ids[i])
		w.NullArray()
	}
}

func replyEntries(c *Call, l entryList) {
	count, gatheredBytes := l.len(), c.ReplyBytes() // one XREAD may name any number of streams
	if count <= session.StreamElements && count*(l.from.EntryBytes()/max(l.from.Len(), 1)) <= session.StreamBytes && gatheredBytes <= maxGatheredBytes {
		l.write(&c.Out)
		return
	}
	run, ids, claims := l.run, l.ids, l.claims
	replyFromStream(c, l.from, true, func(w *resp.Writer, view *stream.Stream) { entryList{view, run, ids, claims}.write(w) })
}

// replyFromStream has write reply from a stream: at once, or if that may take
// long, from a view after unlocking.
func replyFromStream(c *Call, st *stream.Stream, long bool, write func(*resp.Writer, *stream.Stream)) {
	if !long {
		write(&c.Out, st)
		return
	}
	view := st.Clone().(*stream.Stream)
	c.Stream(view.SizeBytes(), func(w *resp.Writer) { write(w, view) })
}
