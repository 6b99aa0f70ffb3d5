package ops

import (
	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/resp"
)

var streamProducerReplayers = replayTable{
	effectStreamWindow: onStream(func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader) {
		if window := (stream.Window{DurationS: r.Int(), Tokens: r.Int()}); window.Valid() {
			StreamSetWindow(tx, k, window)
		} else {
			r.Failf("the window is out of range")
		}
	}),
	effectStreamRemember: onProducers(func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader) {
		remember(tx, k, Token{r.Bytes(), r.Bytes()}, stream.ReadID(r))
	}),
	effectStreamRepeat: onProducers(func(tx *keyspace.Tx, k *keyspace.Key, _ *codec.Reader) { countRepeat(tx, k) }),
	effectStreamForget: onProducers(func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader) { forgetTokens(tx, k, r.Int()) }),
}

func onProducers(apply func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader)) replayer {
	return onStream(func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader) {
		if stream.ProducersOf(&k.Value) == nil {
			r.Failf("the stream has no window")
		} else {
			apply(tx, k, r)
		}
	})
}

// A Token is what a producer calls an entry, so that a stream knows a repeat of it.
type Token struct{ Producer, Text []byte }

// StreamWindow returns the window of a stream's producers, or that of the settings
// if they are nil.
func StreamWindow(ps *stream.Producers, s *config.Settings) stream.Window {
	if ps != nil {
		return ps.Window()
	}
	return stream.Window{DurationS: s.StreamIdempotenceS, Tokens: s.StreamIdempotenceTokens}
}

// StreamSetWindow gives a valid window to a stream key that came from Write. If that
// is a change, the stream forgets its tokens.
func StreamSetWindow(tx *keyspace.Tx, k *keyspace.Key, window stream.Window) {
	if ps := stream.ProducersOf(&k.Value); ps == nil || ps.Window() != window {
		stream.SetWindow(&k.Value, window)
		tx.ChangedQuietly(k)
		tx.Log(effectStreamWindow, k.Name()).Int(window.DurationS).Int(window.Tokens)
	}
}

// StreamRemember gives a token to an entry of a stream key that came from Write.
func StreamRemember(tx *keyspace.Tx, k *keyspace.Key, token Token, id stream.ID) error {
	known, found := stream.ProducersOf(&k.Value).Find(token.Producer, token.Text)
	switch _, exists := stream.Of(&k.Value).Get(id); {
	case !exists && !tx.Replaying(): // a token may outlive its entry
		return resp.Error("ERR No such message in stream")
	case found && known == id:
	case found && !tx.Replaying(): // see stopRepeat
		return resp.Error("ERR IID already exists for this producer with a different stream ID")
	default:
		remember(tx, k, token, id)
	}
	return nil
}

func remember(tx *keyspace.Tx, k *keyspace.Key, token Token, id stream.ID) {
	StreamSetWindow(tx, k, StreamWindow(stream.ProducersOf(&k.Value), tx.Settings()))
	stream.ProducersOf(&k.Value).Remember(token.Producer, token.Text, id)
	tx.ChangedQuietly(k)
	stream.WriteID(tx.Log(effectStreamRemember, k.Name()).Bytes(token.Producer).Bytes(token.Text), id)
}

// stopRepeat reports whether an addition is a repeat, and if so counts it and returns
// the entry that has its token.
//
// Redis forgets tokens without a word to its log, so in replay it is the form that
// tells: an addition is logged with the ID that it got, and a repeat still with *.
func stopRepeat(tx *keyspace.Tx, k *keyspace.Key, a *StreamAddition) (id stream.ID, repeated bool) {
	ps := stream.ProducersOf(&k.Value)
	if id, repeated = ps.Find(a.Token.Producer, a.Token.Text); tx.Replaying() {
		repeated = a.AutoID
	}
	if repeated && ps != nil {
		countRepeat(tx, k)
	}
	return id, repeated
}

func countRepeat(tx *keyspace.Tx, k *keyspace.Key) {
	ps := stream.ProducersOf(&k.Value)
	ps.Repeated = max(ps.Repeated, ps.Repeated+1)
	tx.ChangedQuietly(k)
	tx.Log(effectStreamRepeat, k.Name())
}

// streamDue forgets the tokens whose time has come.
func streamDue(tx *keyspace.Tx, k *keyspace.Key, limit int) {
	if ps := stream.ProducersOf(&k.Value); ps != nil {
		if due, _ := ps.NextDue(); due != 0 && due <= tx.Now() {
			forgetTokens(tx, k, ps.DueThrough(tx.Now(), int64(limit)))
		}
	}
}

func forgetTokens(tx *keyspace.Tx, k *keyspace.Key, throughMS int64) {
	stream.ProducersOf(&k.Value).ForgetThrough(throughMS)
	tx.ChangedQuietly(k)
	tx.Log(effectStreamForget, k.Name()).Int(throughMS)
}
