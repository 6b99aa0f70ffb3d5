package command

// What hashes and sorted sets, both collections of pairs, have in common.

import (
	"iter"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/sheafdb/sheaf/internal/container/table"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

// nothing stands in for a missing key. It is only ever read.
var nothing value.Value

// readOrEmpty returns a key's value for reading. That of a missing key is empty,
// and so is the one that comes with an error.
func readOrEmpty(c *Call, key []byte, kind value.Kind) (*value.Value, error) {
	k, err := c.Tx.Read(key, kind)
	if k == nil {
		return &nothing, err
	}
	return &k.Value, nil
}

func bulkOrNull(w *resp.Writer, text []byte, found bool) {
	if found {
		w.Bulk(text)
	} else {
		w.Null()
	}
}

// maxInlineReplyBytes is the most of a value that is copied out under its lock.
// It is above session.StreamBytes because a view makes the next writes copy.
const maxInlineReplyBytes = 4 * session.StreamBytes

// A valueReply is a reply that can be written from a value or from its view.
type valueReply interface {
	write(w *resp.Writer, v *value.Value)
}

// replyFrom writes a reply that holds count of the length elements of v: at once
// if it is short, and otherwise from a view.
func replyFrom[R valueReply](c *Call, v *value.Value, count, length int64, reply R) {
	if count == 0 || count <= session.StreamElements && v.SizeBytes() <= maxInlineReplyBytes/count*length {
		reply.write(&c.Out, v)
		return
	}
	view := v.Clone()
	c.Stream(view.SizeBytes(), func(w *resp.Writer) { reply.write(w, &view) })
}

// startPairs starts an array of n names that may each have a second half. RESP3
// nests such pairs, and the result says whether to.
func startPairs(w *resp.Writer, n int64, paired bool) (nested bool) {
	if paired && !w.RESP3 {
		n *= 2
	}
	w.Array(n)
	return paired && w.RESP3
}

// drawOptions are the arguments of HRANDFIELD and ZRANDMEMBER after the key.
type drawOptions struct {
	count           int64
	repeats, paired bool
}

func drawArgs(args [][]byte, pairWord string) (o drawOptions, err error) {
	if len(args) == 0 {
		return o, nil
	}
	count, err := rangeArg(args[0], -math.MaxInt64, math.MaxInt64, nil)
	o = drawOptions{max(count, -count), count < 0, len(args) == 2}
	switch {
	case err != nil:
		return o, err
	case len(args) > 2 || o.paired && !is(args[1], pairWord):
		return o, errSyntax
	case o.paired && o.count > math.MaxInt64/2:
		return o, resp.Error("ERR value is out of range")
	}
	return o, nil
}

// size returns how many elements a draw from length of them yields.
func (o drawOptions) size(length int64) int64 {
	if o.repeats && length > 0 {
		return o.count
	}
	return min(o.count, length)
}

func replyDraw[R interface {
	hashDraw | zsetDraw
	valueReply
}](c *Call, v *value.Value, length int64, reply R) error {
	o := drawOptions(reply)
	if o.repeats {
		if err := c.CheckReplySize(o.size(length), 0); err != nil {
			return err
		}
	}
	replyFrom(c, v, o.size(length), length, reply)
	return nil
}

// writeDraw writes elements drawn from a collection of the given length. Every
// choice of them has the same chance.
func writeDraw[V any](w *resp.Writer, o drawOptions, length int64,
	all iter.Seq2[[]byte, V], random func() ([]byte, V), writeSecond func(*resp.Writer, V),
) {
	wanted := o.size(length)
	nested := startPairs(w, wanted, o.paired)
	write := func(name []byte, second V) {
		if wanted--; nested {
			w.Array(2)
		}
		if w.Bulk(name); o.paired {
			writeSecond(w, second)
		}
	}
	const walkStepsPerDraw = 16
	if !o.repeats && wanted > length/walkStepsPerDraw {
		for name, second := range all {
			if rand.Int64N(length) < wanted {
				write(name, second)
			}
			if length--; wanted == 0 || w.Abandoned() {
				return
			}
		}
	}
	var (
		drawn table.Table
		pacer pace.Pacer
	)
	for wanted > 0 && !w.Abandoned() {
		if name, second := random(); o.repeats || drawn.Add(name) {
			write(name, second)
		}
		pacer.Step(walkStepsPerDraw)
	}
}

// scanValueArgs reads the key, cursor and options of a scan within a value. As in
// Redis, the options of a missing key are not looked at.
func scanValueArgs(c *Call, args [][]byte, kind value.Kind, other func(rest [][]byte) int) (v *value.Value, o scanOptions, err error) {
	if _, err = cursorArg(args[2]); err != nil {
		return nil, o, err
	}
	if v, err = readOrEmpty(c, args[1], kind); v != &nothing {
		o, err = scanArgs(args[2:], other)
	}
	return v, o, err
}

// replyPage replies to a scan whose items have been written to page.
func replyPage(c *Call, cursor uint64, items int64, page *resp.Writer) {
	startPage(c, cursor)
	c.Out.Array(items)
	c.Out.Buf = append(c.Out.Buf, page.Buf...)
}

// startPage writes a scan's reply up to the array of its items.
func startPage(c *Call, cursor uint64) {
	c.Out.Array(2)
	c.Out.String(strconv.FormatUint(cursor, 10))
}
