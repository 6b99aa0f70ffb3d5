package command

import (
	"cmp"
	"iter"
	"math"
	"strconv"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func streamInfoCommands() Family {
	return Family{Group: "stream", Categories: category.Stream, Rows: []Command{
		{Name: "xinfo|stream", Arity: -3, Flags: ReadOnly, Keys: keyAt(2, Reads), Run: streamInfo, Syntax: "key [FULL [COUNT count]]", Summary: "Describes a stream."},
		{Name: "xinfo|groups", Arity: 3, Flags: ReadOnly, Keys: keyAt(2, Reads), Run: streamGroupsInfo, Syntax: "key", Summary: "Describes a stream's consumer groups."},
		{Name: "xinfo|consumers", Arity: 4, Flags: ReadOnly, Keys: keyAt(2, Reads), Run: streamConsumersInfo, Syntax: "key group", Summary: "Describes a group's consumers."},
		{Name: "xpending", Arity: -3, Flags: ReadOnly, Keys: oneKey(Reads), Run: streamPending,
			Syntax: "key group [[IDLE min-idle-ms] start end count [consumer]]", Summary: "Sums up or lists the entries that await acknowledgement."},
	}}
}

// streamFacts writes the pairs of XINFO's maps.
type streamFacts struct{ *resp.Writer }

// recentFacts are what Redis 8.8 tells of a stream and 7.2 does not. Some clients fail on a
// field that they don't know, so only a stream that uses idempotence or XNACK has these.
type recentFacts struct {
	window                             stream.Window
	producers, tokens, added, repeated int64
}

func recentFactsOf(c *Call, v *value.Value) *recentFacts {
	ps := stream.ProducersOf(v)
	if ps == nil && !stream.Of(v).HasReleased() {
		return nil
	}
	facts := &recentFacts{window: ops.StreamWindow(ps, c.Tx.Settings())}
	if ps != nil {
		facts.producers, facts.tokens = ps.Count()
		facts.added, facts.repeated = ps.Added, ps.Repeated
	}
	return facts
}

func (w streamFacts) text(name, text string) {
	w.String(name)
	w.String(text)
}

func (w streamFacts) number(name string, n int64) { w.numberIfKnown(name, n, true) }

func (w streamFacts) numberIfKnown(name string, n int64, known bool) {
	if w.String(name); known {
		w.Int(n)
	} else {
		w.Null()
	}
}

func (w streamFacts) list(name string, count int64) {
	w.String(name)
	w.Array(count)
}

func (w streamFacts) entry(name string, e stream.Entry, found bool) {
	if w.String(name); found {
		writeEntry(w.Writer, e)
	} else {
		w.Null()
	}
}

// overview begins the map of a stream, which is to have so many more pairs.
func (w streamFacts) overview(st *stream.Stream, recent *recentFacts, more int64) {
	if recent != nil {
		more += 6
	}
	w.Map(7 + more)
	nodes, levels := st.Nodes()
	w.number("length", st.Len())
	w.number("radix-tree-keys", nodes)
	w.number("radix-tree-nodes", nodes+levels)
	w.text("last-generated-id", st.History().LastID.String())
	w.text("max-deleted-entry-id", st.History().MaxDeletedID.String())
	w.number("entries-added", st.History().EntriesAdded)
	w.text("recorded-first-entry-id", st.FirstID().String())
	if recent != nil {
		w.number("idmp-duration", recent.window.DurationS)
		w.number("idmp-maxsize", recent.window.Tokens)
		w.number("pids-tracked", recent.producers)
		w.number("iids-tracked", recent.tokens)
		w.number("iids-added", recent.added)
		w.number("iids-duplicates", recent.repeated)
	}
}

// progress writes three pairs.
func (w streamFacts) progress(st *stream.Stream, g *stream.Group) {
	lag, known := st.Lag(g)
	w.text("last-delivered-id", g.LastID.String())
	w.numberIfKnown("entries-read", g.EntriesRead, g.EntriesRead != stream.Unknown)
	w.numberIfKnown("lag", lag, known)
}

// pending writes a pair with the pending entries of a group, or of one consumer.
func (w streamFacts) pending(g *stream.Group, owner *stream.Consumer, count, limit int64) {
	w.list("pending", min(count, limit))
	for id, d := range g.Pending(stream.ID{}, owner) {
		if limit--; limit < 0 || w.Abandoned() {
			return
		}
		if owner == nil {
			w.Array(4)
			w.text(id.String(), d.Consumer)
		} else {
			w.Array(3)
			writeStreamID(w.Writer, id)
		}
		w.Int(max(d.TimeMS, 0))
		w.Int(d.Count)
	}
}

func (w streamFacts) everything(st *stream.Stream, recent *recentFacts, limit int64) {
	w.overview(st, recent, 2)
	w.String("entries")
	entryList{from: st, run: st.After(stream.ID{}, limit)}.write(w.Writer)
	w.list("groups", st.GroupCount())
	for name, g := range st.Groups() {
		if recent != nil {
			w.Map(8)
		} else {
			w.Map(7)
		}
		w.text("name", name)
		w.progress(st, g)
		if w.number("pel-count", g.PendingCount()); recent != nil {
			w.number("nacked-count", g.ReleasedCount())
		}
		w.pending(g, nil, g.PendingCount(), limit)
		w.list("consumers", g.ConsumerCount())
		for name, c := range g.Consumers() {
			w.Map(5)
			w.text("name", name)
			w.number("seen-time", c.SeenMS)
			w.number("active-time", c.ActiveMS)
			w.number("pel-count", c.PendingCount())
			w.pending(g, c, c.PendingCount(), limit)
		}
	}
}

func existingStream(c *Call, key []byte) (*stream.Stream, error) {
	st, err := ops.StreamRead(c.Tx, key)
	if st == nil && err == nil {
		err = ops.ErrNoSuchKey
	}
	return st, err
}

func streamInfo(c *Call, args [][]byte) error {
	k, err := c.Tx.Read(args[2], value.Stream)
	if k == nil {
		return cmp.Or(err, error(ops.ErrNoSuchKey))
	}
	st, recent := stream.Of(&k.Value), recentFactsOf(c, &k.Value)
	if len(args) == 3 {
		w := streamFacts{&c.Out}
		w.overview(st, recent, 3)
		w.number("groups", st.GroupCount())
		first, found := st.Get(st.FirstID())
		w.entry("first-entry", first, found)
		last, found := st.Last()
		w.entry("last-entry", last, found)
		return nil
	}
	if !is(args[3], "full") || len(args) > 4 && (len(args) != 6 || !is(args[4], "count")) {
		return badSubcommandOptions(args)
	}
	limit := int64(10)
	if len(args) == 6 {
		switch count, err := intArg(args[5]); {
		case err != nil:
			return err
		case count == 0:
			limit = math.MaxInt64
		case count > 0:
			limit = count
		}
	}
	replyFromStream(c, st, st.SizeBytes() > session.StreamBytes, func(w *resp.Writer, st *stream.Stream) { streamFacts{w}.everything(st, recent, limit) })
	return nil
}

func streamGroupsInfo(c *Call, args [][]byte) error {
	st, err := existingStream(c, args[2])
	if err != nil {
		return err
	}
	replyFromStream(c, st, st.GroupCount() > session.StreamElements, func(out *resp.Writer, st *stream.Stream) {
		w := streamFacts{out}
		w.Array(st.GroupCount())
		for name, g := range st.Groups() {
			w.Map(6)
			w.text("name", name)
			w.number("consumers", g.ConsumerCount())
			w.number("pending", g.PendingCount())
			w.progress(st, g)
		}
	})
	return nil
}

func streamConsumersInfo(c *Call, args [][]byte) error {
	st, err := existingStream(c, args[2])
	if err != nil {
		return err
	}
	g, now := st.Group(args[3]), c.Tx.Now()
	if g == nil {
		return noGroupInKey(args[2], args[3])
	}
	replyFromStream(c, st, g.ConsumerCount() > session.StreamElements, func(out *resp.Writer, st *stream.Stream) {
		w, g := streamFacts{out}, st.Group(args[3])
		w.Array(g.ConsumerCount())
		for name, c := range g.Consumers() {
			w.Map(4)
			w.text("name", name)
			w.number("pending", c.PendingCount())
			w.number("idle", max(now-c.SeenMS, 0))
			if c.ActiveMS == stream.Never {
				w.number("inactive", stream.Never)
			} else {
				w.number("inactive", max(now-c.ActiveMS, 0))
			}
		}
	})
	return nil
}

// A pendingQuery is the long form of XPENDING.
type pendingQuery struct {
	nowMS, minIdleMS, count int64
	from, to                stream.ID
	consumer                [][]byte // one name, or none for all
}

func pendingQueryArgs(args [][]byte) (q pendingQuery, err error) {
	if len(args) < 3 || len(args) > 6 {
		return q, errSyntax
	}
	if is(args[0], "idle") {
		if q.minIdleMS, err = intArg(args[1]); err != nil {
			return q, err
		}
		if args = args[2:]; len(args) < 3 {
			return q, errSyntax
		}
	}
	if q.count, err = intArg(args[2]); err == nil {
		q.from, q.to, err = streamIntervalArgs(args[0], args[1])
	}
	q.consumer = args[3:]
	return q, err
}

func (q *pendingQuery) matches(g *stream.Group) iter.Seq2[stream.ID, stream.Delivery] {
	return func(yield func(stream.ID, stream.Delivery) bool) {
		var owner *stream.Consumer
		if len(q.consumer) > 0 {
			if owner = g.Consumer(q.consumer[0]); owner == nil {
				return
			}
		}
		left := q.count
		for id, d := range g.Pending(q.from, owner) {
			if left <= 0 || q.to.Less(id) {
				return
			}
			if q.minIdleMS == 0 || d.Released() || q.nowMS-d.TimeMS >= q.minIdleMS {
				if left--; !yield(id, d) {
					return
				}
			}
		}
	}
}

func (q *pendingQuery) write(w *resp.Writer, g *stream.Group) {
	var count int64
	for range q.matches(g) {
		count++
	}
	w.Array(count)
	for id, d := range q.matches(g) {
		w.Array(4)
		writeStreamID(w, id)
		w.String(d.Consumer)
		if d.Released() {
			w.Int(-1)
		} else {
			w.Int(max(q.nowMS-d.TimeMS, 0))
		}
		if w.Int(d.Count); w.Abandoned() {
			return
		}
	}
}

func writePendingSummary(w *resp.Writer, g *stream.Group) {
	w.Array(4)
	if w.Int(g.PendingCount()); g.PendingCount() == 0 {
		w.Null()
		w.Null()
		w.NullArray()
		return
	}
	first, last := g.PendingBounds()
	writeStreamID(w, first)
	writeStreamID(w, last)
	var owners []*stream.Consumer
	for _, c := range g.Consumers() {
		if c.PendingCount() > 0 {
			owners = append(owners, c)
		}
	}
	w.Array(int64(len(owners)))
	for _, c := range owners {
		w.Strings(c.Name, strconv.FormatInt(c.PendingCount(), 10))
	}
}

func streamPending(c *Call, args [][]byte) (err error) {
	var q pendingQuery
	if len(args) > 3 {
		if q, err = pendingQueryArgs(args[3:]); err != nil {
			return err
		}
	}
	st, err := ops.StreamRead(c.Tx, args[1])
	if err != nil {
		return err
	}
	if st == nil || st.Group(args[2]) == nil {
		return noKeyOrGroup(args[1], args[2], "")
	}
	g := st.Group(args[2])
	if len(args) == 3 {
		replyFromStream(c, st, g.ConsumerCount() > session.StreamElements, func(w *resp.Writer, st *stream.Stream) {
			writePendingSummary(w, st.Group(args[2]))
		})
		return nil
	}
	q.nowMS = c.Tx.Now()
	long := g.PendingCount() > session.StreamElements && (q.count > session.StreamElements || q.minIdleMS > 0)
	replyFromStream(c, st, long, func(w *resp.Writer, st *stream.Stream) { q.write(w, st.Group(args[2])) })
	return nil
}
