package command

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func streamReadCommands() Family {
	const sources = "STREAMS key [key ...] id [id ...]"
	return Family{Group: "stream", Categories: category.Stream, Rows: []Command{
		{Name: "xread", Arity: -4, Flags: ReadOnly | Blocking, Keys: streamKeys(1, Reads), Run: streamRead,
			Syntax: "[COUNT count] [BLOCK ms] " + sources, Summary: "Returns the entries after an ID in each stream, or waits for some."},
		{Name: "xreadgroup", Arity: -7, Flags: Write | Blocking, Keys: streamKeys(4, Reads|Updates), Run: streamRead,
			Syntax:  "GROUP group consumer [COUNT count] [BLOCK ms] [CLAIM min-idle-ms] [NOACK] " + sources,
			Summary: "Gives a consumer new entries or its pending ones, or waits for some."},
	}}
}

// streamKeys are the first half of what follows STREAMS, which stands at from or later.
func streamKeys(from int, mode session.KeyMode) Keys {
	return Keys{{Find: streamReadKeys, Keyword: "STREAMS", KeywordFrom: from, Last: -1, Limit: 2, Mode: mode}}
}

// streamReadKeys steps over the options, since a group may be called STREAMS.
func streamReadKeys(args [][]byte) [][]byte {
	for i := 1; i < len(args); i++ {
		switch {
		case is(args[i], "streams"):
			return args[i+1:][:(len(args)-i-1)/2]
		case is(args[i], "group"):
			i += 2
		case !is(args[i], "noack"):
			i++
		}
	}
	return nil
}

// A streamQuery is an XREAD or an XREADGROUP.
type streamQuery struct {
	grouped, noAck, blocks, claims bool
	group, consumer                []byte
	count, timeoutMS, minIdleMS    int64
	keys, ids                      [][]byte
}

// A streamSource is one stream of a query, with what was read from it.
type streamSource struct {
	after   stream.ID
	pending bool // the consumer's own pending entries are wanted, not new ones
	entries entryList
}

// hasReply leaves out a stream with no news.
func (source *streamSource) hasReply() bool { return source.pending || source.entries.len() > 0 }

func streamQueryArgs(c *Call, q *streamQuery, args [][]byte) (err error) {
	const misplaced = "ERR The %s option is only supported by XREADGROUP. You called XREAD instead."
	for hasGroup := false; len(args) > 0 && err == nil; {
		switch option := args[0]; {
		case is(option, "count") && len(args) > 1:
			q.count, err = intArg(args[1])
			args = args[2:]
		case is(option, "block") && len(args) > 1:
			q.timeoutMS, err = millisecondsArg(c, args[1])
			q.blocks, args = true, args[2:]
		case is(option, "group") && len(args) > 2:
			if !q.grouped {
				return resp.Errorf(misplaced, "GROUP")
			}
			hasGroup, q.group, q.consumer, args = true, args[1], args[2], args[3:]
		case is(option, "claim") && len(args) > 1:
			if !q.grouped {
				return resp.Errorf(misplaced, "CLAIM")
			}
			q.minIdleMS, err = minIdleArg(args[1])
			q.claims, args = true, args[2:]
		case is(option, "noack"):
			if !q.grouped {
				return resp.Errorf(misplaced, "NOACK")
			}
			q.noAck, args = true, args[1:]
		case !is(option, "streams") || len(args) == 1:
			return errSyntax
		case len(args)%2 == 0 && q.grouped:
			return resp.Error("ERR Unbalanced 'xreadgroup' list of streams: for each stream key an ID or '>' must be specified.")
		case len(args)%2 == 0:
			return resp.Error("ERR Unbalanced 'xread' list of streams: for each stream key an ID, '+', or '$' must be specified.")
		case q.grouped && !hasGroup:
			return resp.Error("ERR Missing GROUP option for XREADGROUP")
		default:
			if q.keys, q.ids = args[1:][:len(args)/2], args[1:][len(args)/2:]; q.count <= 0 {
				q.count = math.MaxInt64
			}
			return nil
		}
	}
	return cmp.Or(err, error(errSyntax))
}

func minIdleArg(arg []byte) (int64, error) {
	ms, ok := resp.ParseInt(arg)
	if !ok {
		return 0, resp.Error("ERR min-idle-time is not an integer or out of range")
	} else if ms < 0 {
		return 0, resp.Error("ERR min-idle-time must be a positive integer")
	}
	return ms, nil
}

func (q *streamQuery) openGroup(tx *keyspace.Tx, key []byte) (ops.Group, error) {
	g, err := ops.OpenGroup(tx, key, q.group)
	if isMissingGroup(err) {
		err = noKeyOrGroup(key, q.group, " in XREADGROUP with GROUP option")
	}
	return g, err
}

// resolve checks a source, and works out where to start in it.
func (q *streamQuery) resolve(tx *keyspace.Tx, key, id []byte) (source streamSource, err error) {
	if !q.grouped {
		if source.entries.from, err = ops.StreamRead(tx, key); err == nil {
			source.after, err = streamStartArg(source.entries.from, id)
		}
		return source, err
	}
	if _, err := q.openGroup(tx, key); err != nil || is(id, ">") {
		return source, err
	}
	if is(id, "$") || is(id, "+") {
		return source, resp.Errorf("ERR The %s ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer "+
			"by specifying a proper ID, or use the > ID to get new messages. The %[1]s ID would just return an empty result set.", id)
	}
	source.after, err = streamIDArg(id, 0)
	source.pending = source.after != stream.MaxID // to Redis, that is another way to write >
	return source, err
}

// streamStartArg reads the ID after which XREAD starts in a stream, which may be nil.
func streamStartArg(st *stream.Stream, arg []byte) (after stream.ID, err error) {
	switch {
	case is(arg, ">"):
		return after, resp.Error("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
	case !is(arg, "$") && !is(arg, "+"):
		return streamIDArg(arg, 0)
	case st == nil:
	case is(arg, "$"):
		after = st.History().LastID
	default:
		last, _ := st.Last()
		if id, ok := last.ID.Prev(); ok {
			after = id
		}
	}
	return after, nil
}

// read fills in the entries of sources that were checked, and returns how many
// of them have a reply.
func (q *streamQuery) read(tx *keyspace.Tx, sources []streamSource) (replies int64) {
	for i := range sources {
		source := &sources[i]
		if l := &source.entries; q.grouped {
			g, _ := q.openGroup(tx, q.keys[i])
			visit := ops.Visit{Consumer: q.consumer, NowMS: tx.Now()}
			switch l.from = g.Stream; {
			case source.pending:
				l.ids = g.Redeliver(visit, source.after, q.count)
			case q.claims:
				l.claims = new(g.ClaimIdle(visit, q.minIdleMS, q.count))
				l.run = g.Deliver(visit, q.count-int64(len(*l.claims)), q.noAck)
			default:
				l.run = g.Deliver(visit, q.count, q.noAck)
			}
		} else if l.from != nil {
			l.run = l.from.After(source.after, q.count)
		}
		if source.hasReply() {
			replies++
		}
	}
	return replies
}

// reply writes a map from keys to entries, which RESP2 gets as pairs.
func (q *streamQuery) reply(w *resp.Writer, sources []streamSource, replies int64, write func(entryList)) {
	if w.RESP3 {
		w.Map(replies)
	} else {
		w.Array(replies)
	}
	for i := range sources {
		if !sources[i].hasReply() {
			continue
		}
		if !w.RESP3 {
			w.Array(2)
		}
		w.Bulk(q.keys[i])
		write(sources[i].entries)
	}
}

func streamRead(c *Call, args [][]byte) error {
	q := streamQuery{grouped: c.Command.Flags&Write != 0}
	if err := streamQueryArgs(c, &q, args[1:]); err != nil {
		return err
	}
	sources := make([]streamSource, 0, 4)
	for i, key := range q.keys {
		source, err := q.resolve(c.Tx, key, q.ids[i])
		if err != nil {
			return err
		}
		sources = append(sources, source)
	}
	switch replies := q.read(c.Tx, sources); {
	case replies > 0:
		q.reply(&c.Out, sources, replies, func(l entryList) { replyEntries(c, l) })
	case q.blocks:
		// A waiter is picky because what one reader has seen may be news to the next.
		blocked := &blockedStreamQuery{q, slices.Clone(sources)}
		blocked.forgetStreams()
		wait := session.Wait{
			Keys: q.keys, Others: q.keys, Kind: value.Stream, TimeoutMS: q.timeoutMS,
			Wants: blocked.wants, NeedsKeys: q.grouped, Try: blocked.retry,
		}
		if q.claims {
			wait.RetryInMS = blocked.untilIdleMS
		}
		c.Wait(wait)
	default:
		c.Out.NullArray()
	}
	return nil
}

type blockedStreamQuery struct {
	streamQuery
	sources []streamSource
}

// forgetStreams keeps a long wait from pinning a stream that was deleted.
func (q *blockedStreamQuery) forgetStreams() {
	for i := range q.sources {
		q.sources[i].entries = entryList{}
	}
}

// untilIdleMS returns how soon a pending entry could have waited long enough to be claimed.
func (q *blockedStreamQuery) untilIdleMS(tx *keyspace.Tx) int64 {
	const minPauseMS = 20 // or a reader that claims after no time at all would spin
	soonest := q.minIdleMS
	for _, key := range q.keys {
		if g, err := q.openGroup(tx, key); err == nil {
			if entries, waitMS := g.Idle(q.minIdleMS, 1); len(entries) > 0 {
				soonest = 0
			} else {
				soonest = min(soonest, waitMS)
			}
		}
	}
	return max(soonest, minPauseMS)
}

// hasWork reports whether a group has something for the reader.
func (q *blockedStreamQuery) hasWork(g *ops.Group) bool {
	if q.claims {
		if entries, _ := g.Idle(q.minIdleMS, 1); len(entries) > 0 {
			return true
		}
	}
	return g.HasNews()
}

// wants reports whether a key has news. A plain reader sits out a key's deletion or
// change of type, but a group is lost with it.
func (q *blockedStreamQuery) wants(tx *keyspace.Tx, key []byte) bool {
	if q.grouped {
		g, err := q.openGroup(tx, key)
		return err != nil || q.hasWork(&g)
	}
	k := tx.Peek(key)
	if k == nil || k.Kind() != value.Stream {
		return false
	}
	last, _ := stream.Of(&k.Value).Last()
	for i := range q.keys {
		if q.sources[i].after.Less(last.ID) && bytes.Equal(q.keys[i], key) {
			return true
		}
	}
	return false
}

// retry runs the whole query again once a key has news, since one transaction may
// have added to several.
func (q *blockedStreamQuery) retry(tx *keyspace.Tx, key []byte, w *resp.Writer) (done bool, err error) {
	if !q.wants(tx, key) {
		return false, nil
	}
	defer q.forgetStreams()
	for i, key := range q.keys {
		if q.grouped {
			_, err = q.openGroup(tx, key)
		} else {
			q.sources[i].entries.from, err = ops.StreamRead(tx, key)
		}
		if err != nil {
			return false, err
		}
	}
	replies := q.read(tx, q.sources)
	if replies > 0 {
		q.reply(w, q.sources, replies, func(l entryList) { l.write(w) })
	}
	return replies > 0, nil
}
