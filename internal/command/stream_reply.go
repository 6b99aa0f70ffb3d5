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
}

func (l entryList) len() int64 { return l.run.Len + int64(len(l.ids)) }

// write gives an ID whose entry was deleted a null for its fields.
func (l entryList) write(w *resp.Writer) {
	w.Array(l.len())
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
	run, ids := l.run, l.ids
	replyFromStream(c, l.from, true, func(w *resp.Writer, view *stream.Stream) { entryList{view, run, ids}.write(w) })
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
