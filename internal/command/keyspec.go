package command

import (
	"github.com/sheafdb/sheaf/internal/pubsub"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

// writeKeySpecs tells clients how to find a command's keys, and its shard channels,
// which a cluster routes alike.
func writeKeySpecs(w *resp.Writer, c *Command) {
	if ch := c.Channels; ch.Kind == pubsub.Shard {
		w.Set(1)
		writeKeySpec(w, session.KeySpec{First: 1, Last: ch.Last, Step: 1}, []string{"not_key"})
		return
	}
	w.Set(int64(len(c.Keys)))
	for _, k := range c.Keys {
		flags := k.Mode.Names()
		if k.ModeOf != nil {
			flags = append(flags, "variable_flags")
		}
		writeKeySpec(w, k, flags)
	}
}

func writeKeySpec(w *resp.Writer, k session.KeySpec, flags []string) {
	search := func(step, kind string, fields int64) {
		w.String(step)
		w.Map(2)
		w.String("type")
		w.String(kind)
		w.String("spec")
		w.Map(fields)
	}
	number := func(name string, n int) {
		w.String(name)
		w.Int(int64(n))
	}
	w.Map(3)
	w.String("flags")
	writeStatuses(w, flags)
	switch {
	case k.Keyword != "":
		search("begin_search", "keyword", 2)
		w.String("keyword")
		w.String(k.Keyword)
		number("startfrom", k.KeywordFrom)
	case k.First > 0, k.CountAt > 0:
		search("begin_search", "index", 1)
		number("index", k.First+k.CountAt)
	default:
		search("begin_search", "unknown", 0)
		search("find_keys", "unknown", 0)
		return
	}
	if k.CountAt > 0 {
		search("find_keys", "keynum", 3)
		number("keynumidx", 0)
		number("firstkey", 1)
		number("keystep", max(k.Step, 1))
		return
	}
	if k.Last > 0 {
		k.Last -= k.First
	}
	search("find_keys", "range", 3)
	number("lastkey", k.Last)
	number("keystep", max(k.Step, 1))
	number("limit", k.Limit)
}
