package ops

import (
	"fmt"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// The first effect code of each family. Codes and their fields are a stored
// format: never renumber or reuse one.
const (
	keyEffects       = 2
	stringEffects    = 16
	listEffects      = 32
	setEffects       = 64
	hashEffects      = 96
	zsetEffects      = 112
	streamEffects    = 144
	bitmapHLLEffects = 176
)

// A replayer reads an effect's fields and makes its change again. The fields come
// from a file, so it checks r.Err and their ranges before it acts. It looks up no key
// that the operation which logged the effect did not, since only those are locked, and
// keeps none of r's bytes. The logical result depends on no clock, chance or setting.
type replayer func(tx *keyspace.Tx, key []byte, r *codec.Reader) error

// A replayTable has the replayers of one family, by effect code.
type replayTable map[byte]replayer

var replayers = joinReplayers(
	keyReplayers,
	listReplayers,
	setReplayers,
	setExpiryReplayers,
	stringReplayers,
	hashReplayers,
	zsetReplayers,
	streamReplayers,
	streamProducerReplayers,
	hllReplayers,
	bitmapReplayers,
)

func joinReplayers(families ...replayTable) (all [256]replayer) {
	for _, family := range families {
		for code, replay := range family {
			if all[code] != nil {
				panic(fmt.Sprint("ops: two effects have the code ", code))
			}
			all[code] = replay
		}
	}
	return all
}

// Replay applies one log record, through a Runner from NewReplayRunner that has begun
// on every shard.
func Replay(runner *keyspace.Runner, record []byte) error {
	defer runner.Finish()
	return replayEffects(runner, codec.NewReader(record))
}

// NewApplier returns an Applier of these effects to a live keyspace.
func NewApplier(ks *keyspace.Keyspace) *keyspace.Applier { return ks.NewApplier(replayEffects) }

func replayEffects(runner *keyspace.Runner, r *codec.Reader) error {
	tx := runner.Tx()
	for tx.DB = 0; r.More(); runner.Next() {
		code, key := r.Byte(), r.Bytes()
		if r.Err() == nil && replayers[code] == nil {
			return fmt.Errorf("effect %d is unknown", code)
		}
		err := r.Err()
		if err == nil {
			err = replayers[code](tx, key, r)
		}
		if r.Err() != nil {
			err = r.Err()
		}
		if err != nil {
			return fmt.Errorf("effect %d on key %.100q: %w", code, key, err)
		}
	}
	return nil
}
