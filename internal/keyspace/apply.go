package keyspace

import (
	"errors"
	"fmt"

	"github.com/sheafdb/sheaf/internal/codec"
)

// ErrDamaged is how Begin fails once a record has, until Install. It is an ErrClosed.
var ErrDamaged = fmt.Errorf("%w until it is reloaded, as a record could not be applied", ErrClosed)

var errUnlocked = errors.New("keyspace: a key or a database was used without its locks")

// An Applier makes the changes that another keyspace has logged, while clients read.
// It belongs to one goroutine. Its changes trip watches and raise events, but are not
// logged and serve no waiter.
type Applier struct {
	runner *Runner
	replay func(r *Runner, effects *codec.Reader) error
	reader codec.Reader
}

// NewApplier returns an Applier that has replay carry out each record's effects.
func (ks *Keyspace) NewApplier(replay func(r *Runner, effects *codec.Reader) error) *Applier {
	r := ks.NewReplayRunner()
	r.tx.applying = true
	return &Applier{runner: r, replay: replay}
}

// Apply applies one record, of which it keeps no bytes. One from a replicated keyspace
// locks only its keys' shards, and raises exactly the events that its commands did. Any
// other locks them all, and raises events that are near those.
//
// A record that fails may have changed some keys, and this copy can follow its log no
// further. So before anybody can look, the keyspace starts to refuse every command with
// ErrDamaged. Walks that began earlier still see their instant.
func (a *Applier) Apply(record []byte) error { return a.apply(record, nil) }

// apply is Relay if it is given admit, which claims the record's room in the log.
func (a *Applier) apply(record []byte, admit func() error) (err error) {
	r, tx := a.runner, &a.runner.tx
	a.reader = *codec.NewReader(record)
	shards, entries, err := a.readHead(record)
	if err != nil {
		tx.ks.SetPassive(damaged, true)
		return err
	}
	if err := r.Begin(shards); err != nil {
		return err
	}
	if admit != nil {
		if err := admit(); err != nil {
			return err
		}
	}
	applied := false
	defer func() {
		if !applied {
			tx.ks.SetPassive(damaged, true)
			if cause := recover(); cause == errUnlocked { //nolint:errorlint // the very value
				err = errors.New("the record uses a key that its manifest does not list")
			} else if cause != nil {
				defer panic(cause)
			}
		}
		a.reader = codec.Reader{}
		r.Finish()
		r.Unlock()
	}()
	if entries != nil {
		tx.manifestMode = obeyManifest
	}
	if err := a.replay(r, &a.reader); err != nil {
		return err
	}
	if observers := tx.ks.observers.Load(); observers != nil {
		_, _ = tx.readManifest(entries, *observers) // it has been checked
	}
	if applied = true; admit != nil {
		tx.changed = tx.held
		tx.appendRecord(record)
	}
	return nil
}

// readHead takes the manifest, if there is one, off the record in a.reader.
func (a *Applier) readHead(record []byte) (shards Shards, entries []byte, err error) {
	if len(record) == 0 || record[0] != EffectManifest {
		return All, nil, nil
	}
	a.reader.Byte()
	if entries = a.reader.Bytes(); a.reader.Err() != nil {
		return 0, nil, a.reader.Err()
	}
	if shards, err = a.runner.tx.readManifest(entries, nil); shards == 0 {
		shards = All
	}
	return shards, entries, err
}

// Install replaces all the data with that of side, as Adopt does, even in a keyspace
// that is damaged. It calls at, unless that is nil, just before and under every lock.
func (ks *Keyspace) Install(side *Keyspace, at func()) error {
	r := ks.NewReplayRunner()
	r.lock(All)
	defer r.Unlock()
	ks.SetPassive(damaged, false)
	if err := r.Begin(All); err != nil {
		return err
	}
	defer r.Finish()
	if at != nil {
		at()
	}
	mode := r.tx.manifestMode
	r.tx.manifestMode = noManifest // this is no change for a log to hear of
	r.tx.Global().Adopt(side)
	r.tx.manifestMode = mode
	return nil
}
