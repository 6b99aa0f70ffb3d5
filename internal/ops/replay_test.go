package ops

import (
	"strings"
	"testing"
	"time"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/set/query"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/sys/clock"
)

// A key with a negative deadline would make the next snapshot unreadable.
func TestReplayRefusesANegativeDeadline(t *testing.T) {
	key, members := []byte("k"), [][]byte{[]byte("m")}
	for name, write := range map[string]func(w *codec.Writer, deadline int64){
		"deadline": func(w *codec.Writer, deadline int64) { w.Byte(effectDeadline).Bytes(key).Int(deadline) },
		"string":   func(w *codec.Writer, deadline int64) { w.Byte(effectStringSet).Bytes(key).Int(deadline).Bytes(nil) },
		"put": func(w *codec.Writer, deadline int64) {
			w.Byte(effectPut).Bytes(key).Byte(byte(value.String)).Int(deadline).Bool(false).Bytes(nil)
		},
		"store": func(w *codec.Writer, deadline int64) {
			f := SetChain(query.Either, [][]byte{key, key})
			f.Expr.Encode(w.Byte(effectSetStore).Bytes(key).Int(deadline).Byte(byte(f.inherits)).List(f.Keys))
		},
	} {
		t.Run(name, func(t *testing.T) {
			replay := func(deadline int64) error {
				var w codec.Writer
				write(w.Byte(effectSetAdd).Bytes(key).List(members), deadline)
				runner := keyspace.New(config.NewLive(config.Defaults()), clock.NewFake(time.Unix(1, 0)), Due).NewReplayRunner()
				return runner.Do(keyspace.All, func(*keyspace.Tx) error { return Replay(runner, w.Buffered()) })
			}
			if err := replay(25); err != nil {
				t.Errorf("deadline 25: %v", err)
			}
			if err := replay(-25); err == nil || !strings.Contains(err.Error(), "the deadline -25") {
				t.Errorf("deadline -25: got %v, want a refusal that names it", err)
			}
		})
	}
}
