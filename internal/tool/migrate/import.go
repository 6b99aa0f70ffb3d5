// Package migrate moves data between a store and Redis or Valkey: in from an RDB
// file, append-only files or a running server, and out to an RDB file.
//
// An import changes only memory, and needs the store to itself. If it fails the
// caller drops the store unsaved, which is what leaves a directory as it was.
// Redis's files are only ever read.
package migrate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/session"
)

// Options say how to import.
type Options struct {
	// SkipUnsupported leaves out what Sheaf cannot hold, rather than fail.
	SkipUnsupported bool
	// Warn is told of each thing that is left out, or needs a second look.
	Warn func(message string)
	// Progress is told often how far the import is, in bytes or in keys.
	Progress func(done, total int64)
	// Courier, if set, takes the keys in the store's place. Deliver must then follow the loading.
	Courier *Courier
}

// ErrUnsupported matches the error of an import that SkipUnsupported would let go on.
var ErrUnsupported = errors.New("sheaf import --skip-unsupported leaves it out")

// An Importer adds Redis's data to a store that nobody else is using, and whose
// keys have not begun to expire.
type Importer struct {
	Options
	Summary Summary

	keyspace *keyspace.Keyspace
	runner   *keyspace.Runner
	replayer *session.Replayer
	intake   keyspace.Intake
	// expiredBy is the time up to which a key's deadline makes it not worth loading.
	// It is 0 when commands follow, which may have ended the deadline in time.
	expiredBy int64
	// wholeCluster says that every master of a cluster is being copied.
	wholeCluster bool
}

// NewImporter returns an Importer into the engine's store.
func NewImporter(engine *session.Engine, options Options) *Importer {
	ks := engine.Keyspace()
	return &Importer{
		Options: options, keyspace: ks, runner: ks.NewReplayRunner(), replayer: engine.NewReplayer(), expiredBy: ks.Clock().Now().UnixMilli(),
	}
}

// StoreIsEmpty reports whether the store has no key and no function library.
func (im *Importer) StoreIsEmpty() bool {
	count := int64(len(im.keyspace.Extras().ByName))
	_ = im.runner.Do(keyspace.All, func(tx *keyspace.Tx) error { // fails only on a closed store
		for db := range im.keyspace.Databases() {
			count += tx.Global().Census(db).Keys
		}
		return nil
	})
	return count == 0
}

// add loads one key, which by the next flush takes the place of any of that name.
func (im *Importer) add(db int, key []byte, deadline int64, in *rdb.Value) error {
	if deadline != 0 && deadline <= im.expiredBy {
		im.Summary.Expired++
		return nil
	}
	k := im.intake.Add(key)
	k.DB, k.Kind, k.Deadline = db, in.Kind, deadline
	keep, err := im.accept(db, key, deadline, k.Kind, &k.Value, ops.ReadRDB(in, &k.Value, im.keyspace.Settings().Get()))
	if !keep {
		im.intake.DropLast()
	}
	if err == nil && im.intake.Len() == intakeKeys {
		return im.flush()
	}
	return err
}

// intakeKeys are stored together.
const intakeKeys = 512

// flush stores the keys that add has kept back.
func (im *Importer) flush() error {
	defer im.intake.Reset(im.keyspace)
	return im.runner.Do(keyspace.All, func(tx *keyspace.Tx) error {
		return tx.Global().Store(&im.intake, func(in *keyspace.Incoming) error {
			ops.Place(tx, in.Name, in.Kind, in.Value, in.Deadline, "restore")
			return nil
		})
	})
}

// store puts a value under its key at once, unless the error of reading it says otherwise.
func (im *Importer) store(db int, key []byte, deadline int64, kind value.Kind, v value.Value, readErr error) error {
	if keep, err := im.accept(db, key, deadline, kind, &v, readErr); !keep {
		return err
	}
	im.runner.Tx().DB = db
	return im.runner.Do(im.runner.Route(key), func(tx *keyspace.Tx) error {
		ops.Place(tx, key, kind, v, deadline, "restore")
		return nil
	})
}

// accept counts a value that is to be stored.
func (im *Importer) accept(db int, key []byte, deadline int64, kind value.Kind, v *value.Value, readErr error) (keep bool, err error) {
	if readErr != nil {
		subject := fmt.Sprintf("key %.200q in database %d", key, db)
		switch unsupported, ok := errors.AsType[*rdb.Unsupported](readErr); {
		case errors.Is(readErr, ops.ErrEmptyValue):
			return false, nil // as Redis does
		case !ok:
			return false, fmt.Errorf("%s: %w", subject, readErr)
		case key == nil:
			return false, im.skip("a module", unsupported)
		default:
			if err := im.skip(subject, unsupported); err != nil || !unsupported.Partial {
				return false, err
			}
		}
	}
	if count := im.keyspace.Databases(); db >= count {
		return false, fmt.Errorf("the data uses database %d, but the setting databases is %d", db, count)
	}
	im.Summary.count(kind, v)
	if im.Courier != nil && im.expiredBy != 0 { // or else commands may yet change it
		return false, im.Courier.carry(db, key, deadline, kind, v)
	}
	return true, nil
}

// skip fails or warns, as the options say, for something that Sheaf lacks.
func (im *Importer) skip(subject string, why error) error {
	if !im.SkipUnsupported {
		return fmt.Errorf("%s: %w; %w", subject, why, ErrUnsupported)
	}
	im.Summary.Skipped++
	im.Warn(fmt.Sprintf("%s: %v; left it out", subject, why))
	return nil
}

func (im *Importer) addLibrary(source []byte) error {
	if err := im.replayer.Run([][]byte{[]byte("function"), []byte("load"), []byte("replace"), source}); err != nil {
		firstLine, _, _ := strings.Cut(string(source), "\n")
		return im.skip(fmt.Sprintf("function library %.100q", firstLine), err)
	}
	im.Summary.Libraries++
	return nil
}

// A Summary counts what was moved.
type Summary struct {
	Keys      [value.Stream + 1]int64 // by kind
	Elements  int64                   // a string is one
	Libraries int64
	Commands  int64
	Expired   int64
	Skipped   int64
}

func (s *Summary) count(kind value.Kind, v *value.Value) {
	if s.Keys[kind]++; kind == value.String {
		s.Elements++
	} else {
		s.Elements += ops.TypeOf(kind).Len(v)
	}
}

// String is such as "3 keys (2 string, 1 list) with 12 elements, 1 expired key left out".
func (s Summary) String() string {
	var keys int64
	var kinds []string
	for kind, count := range s.Keys {
		if keys += count; count > 0 {
			kinds = append(kinds, fmt.Sprint(count, " ", value.Kind(kind)))
		}
	}
	text := plural(keys, "key", "keys")
	if keys > 0 {
		text += fmt.Sprintf(" (%s) with %s", strings.Join(kinds, ", "), plural(s.Elements, "element", "elements"))
	}
	for _, part := range []struct {
		count     int64
		one, many string
	}{
		{s.Libraries, "function library", "function libraries"},
		{s.Commands, "command replayed", "commands replayed"},
		{s.Expired, "expired key left out", "expired keys left out"},
		{s.Skipped, "unsupported item left out", "unsupported items left out"},
	} {
		if part.count > 0 {
			text += ", " + plural(part.count, part.one, part.many)
		}
	}
	if s.Commands > 0 { // the keys that they made are not counted
		return strings.TrimPrefix(text, "0 keys, ")
	}
	return text
}

func plural(count int64, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprint(count, " ", many)
}
