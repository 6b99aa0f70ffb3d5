package ops

import (
	"errors"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

func writeRDBStream(w *rdb.Writer, v *value.Value, pacer *pace.Pacer) {
	s := stream.Of(v)
	history := s.History()
	state := rdb.StreamState{
		LastID: rdb.StreamID(history.LastID), MaxDeletedID: rdb.StreamID(history.MaxDeletedID), EntriesAdded: uint64(history.EntriesAdded),
		Idempotence: idempotenceOf(stream.ProducersOf(v)),
	}
	for name, g := range s.Groups() {
		group := rdb.Group{Name: []byte(name), LastID: rdb.StreamID(g.LastID), EntriesRead: g.EntriesRead}
		positions := map[string]int{}
		for name, c := range g.Consumers() {
			positions[name] = len(group.Consumers)
			group.Consumers = append(group.Consumers, rdb.Consumer{Name: []byte(name), SeenMS: c.SeenMS, ActiveMS: c.ActiveMS})
		}
		for id, d := range g.Pending(stream.ID{}, nil) {
			pacer.Step(1)
			p := rdb.Pending{ID: rdb.StreamID(id), Consumer: rdb.NoConsumer, Deliveries: uint64(d.Count)}
			if !d.Released() {
				p.Consumer, p.DeliveredMS = positions[d.Consumer], d.TimeMS
			}
			group.Pending = append(group.Pending, p)
		}
		for id := range g.Released() {
			pacer.Step(editSteps)
			i, _ := slices.BinarySearchFunc(group.Pending, rdb.StreamID(id), func(p rdb.Pending, id rdb.StreamID) int { return p.ID.Compare(id) })
			group.Released = append(group.Released, i)
		}
		state.Groups = append(state.Groups, group)
	}
	var fields [][]byte
	var copies []byte // an entry lends out one pair at a time
	keep := func(b []byte) []byte {
		copies = append(copies, b...)
		return copies[len(copies)-len(b):]
	}
	w.Stream(func(yield func(rdb.StreamID, [][]byte) bool) {
		for entry := range s.All() {
			fields, copies = fields[:0], copies[:0]
			for range entry.Pairs {
				name, val := entry.Next()
				fields = append(fields, keep(name), keep(val))
			}
			if pacer.Step(len(fields)); !yield(rdb.StreamID(entry.ID), fields) {
				return
			}
		}
	}, state)
}

func idempotenceOf(ps *stream.Producers) (state rdb.Idempotence) {
	if ps == nil {
		return state
	}
	state.DurationS, state.MaxTokens = uint64(ps.Window().DurationS), uint64(ps.Window().Tokens)
	state.Added, state.Repeated = uint64(ps.Added), uint64(ps.Repeated)
	for t := range ps.Tokens() {
		if n := len(state.Producers); n == 0 || string(state.Producers[n-1].Name) != t.Producer {
			state.Producers = append(state.Producers, rdb.Producer{Name: []byte(t.Producer)})
		}
		p := &state.Producers[len(state.Producers)-1]
		p.Tokens = append(p.Tokens, rdb.Token{Text: []byte(t.Token), Entry: rdb.StreamID(t.Entry)})
	}
	return state
}

func clampCount(n uint64) int64 { return int64(min(n, math.MaxInt64)) }

// setIdempotence leaves a stream without producers if it has never had any, and its
// window is the usual one.
func setIdempotence(v *value.Value, state *rdb.Idempotence, settings *config.Settings) error {
	window := stream.Window{DurationS: clampCount(state.DurationS), Tokens: clampCount(state.MaxTokens)}
	if (window == stream.Window{} || window == StreamWindow(nil, settings)) && state.Added == 0 && len(state.Producers) == 0 {
		return nil
	} else if !window.Valid() {
		return errors.New("a stream's IDMP duration or size is out of range")
	}
	ps := stream.SetWindow(v, window)
	for _, p := range state.Producers {
		for _, token := range p.Tokens {
			ps.Remember(p.Name, token.Text, stream.ID(token.Entry))
		}
	}
	ps.Added, ps.Repeated = clampCount(state.Added), clampCount(state.Repeated)
	return nil
}

func setStreamState(v *value.Value, state *rdb.StreamState, settings *config.Settings) error {
	s := stream.Of(v)
	err := s.SetHistory(stream.History{
		LastID: stream.ID(state.LastID), MaxDeletedID: stream.ID(state.MaxDeletedID), EntriesAdded: int64(state.EntriesAdded),
	})
	if err != nil {
		return err
	}
	for _, g := range state.Groups {
		if g.Uncounted {
			g.EntriesRead = s.AddedUpTo(stream.ID(g.LastID))
		}
		group, created := s.CreateGroup(g.Name, stream.ID(g.LastID), g.EntriesRead)
		consumers := make([]*stream.Consumer, len(g.Consumers))
		for i := 0; i < len(consumers) && created; i++ {
			consumers[i], created = group.Join(g.Consumers[i].Name, g.Consumers[i].SeenMS)
			consumers[i].ActiveMS = g.Consumers[i].ActiveMS
		}
		if !created {
			return errRepeated
		}
		for _, p := range g.Pending {
			if p.Consumer != rdb.NoConsumer {
				group.Assign(stream.ID(p.ID), consumers[p.Consumer], p.DeliveredMS, clampCount(p.Deliveries))
			}
		}
		for _, i := range g.Released {
			group.Release(stream.ID(g.Pending[i].ID), clampCount(g.Pending[i].Deliveries))
		}
	}
	return setIdempotence(v, &state.Idempotence, settings)
}
