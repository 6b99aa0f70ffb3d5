package replica

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/sheafdb/sheaf/internal/keyspace"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
	"github.com/sheafdb/sheaf/internal/sys/pace"
)

const (
	// batchBytes of commands, at most, are applied under one hold of the locks, unless one is larger.
	batchBytes = 128 << 10
	// maxArgumentBytes is far above any proto-max-bulk-len, which does not bind a source.
	maxArgumentBytes = 4 << 30
)

// A unit is a command, or those of a transaction. Offsets lie only between units.
type unit struct {
	commands  [][][]byte
	sizeBytes int
}

// A batch is the units that have arrived together.
type batch struct {
	units     []unit
	sizeBytes int
	changes   bool // some unit has a command
	wantsAck  bool
}

// A feed splits the source's stream into batches.
type feed struct {
	in     io.Reader
	parser resp.Parser
	// unparsed is never written over, since the arguments of an open transaction point behind it.
	unparsed []byte
	unit     unit
	inMulti  bool
}

// next waits for at least one whole unit.
func (f *feed) next() (b batch, err error) {
	for {
		args, n, err := f.parser.Next(f.unparsed)
		switch {
		case err != nil:
			return b, stop{fmt.Errorf("the source's commands cannot be read: %w", err)}
		case n > 0:
			f.unparsed = f.unparsed[n:]
			if f.add(&b, args, n); b.sizeBytes >= batchBytes {
				return b, nil
			}
		case len(b.units) > 0:
			return b, nil
		default:
			if err := f.read(); err != nil {
				return b, err
			}
		}
	}
}

func (f *feed) add(b *batch, args [][]byte, sizeBytes int) {
	switch f.unit.sizeBytes += sizeBytes; {
	case len(args) == 0, resp.Is(args[0], "ping"):
	case resp.Is(args[0], "replconf") && len(args) > 1 && resp.Is(args[1], "getack"):
		b.wantsAck = true
	case resp.Is(args[0], "multi"):
		f.inMulti = true
	case resp.Is(args[0], "exec"):
		f.inMulti = false
	default:
		f.unit.commands = append(f.unit.commands, slices.Clone(args))
	}
	if !f.inMulti {
		b.units, b.sizeBytes = append(b.units, f.unit), b.sizeBytes+f.unit.sizeBytes
		b.changes, f.unit = b.changes || len(f.unit.commands) > 0, unit{}
	}
}

func (f *feed) read() error {
	held := len(f.unparsed)
	if cap(f.unparsed)-held < batchBytes/8 {
		f.unparsed = append(make([]byte, 0, held+max(held, batchBytes)), f.unparsed...)
	}
	n, err := f.in.Read(f.unparsed[held:cap(f.unparsed)])
	if f.unparsed = f.unparsed[:held+n]; n > 0 {
		return nil
	}
	return err
}

// applyCommands runs the source's stream until it ends, and returns why it did.
func (l *link) applyCommands(c *conn) error {
	f := feed{in: c.in, parser: resp.Parser{MaxBulkBytes: maxArgumentBytes}}
	// A source that sent its snapshot without a disk holds its commands back until the first acknowledgement.
	offset, wantsAck := l.source.Offset, true
	for {
		if wantsAck {
			if err := c.acknowledge(offset); err != nil {
				return err
			}
		}
		b, err := f.next()
		if err != nil {
			return err
		}
		l.show(func(status *session.LinkStatus) { status.ReadOffset = offset + int64(b.sizeBytes) })
		if b.changes { // an idle source's pings are not worth a record
			err = l.commit(b.sizeBytes, func(tx *keyspace.Tx) (ops.Source, error) { return l.apply(tx, b, offset) })
		}
		if err != nil {
			return err
		}
		offset, wantsAck = offset+int64(b.sizeBytes), b.wantsAck
		l.show(func(status *session.LinkStatus) { status.Offset = offset })
		pace.Yield()
	}
}

// apply runs a batch that starts at offset, and returns the position that the data then has.
func (l *link) apply(tx *keyspace.Tx, b batch, offset int64) (ops.Source, error) {
	at := l.source
	if at.Offset, tx.DB = offset, at.DB; at.DB >= l.replica.ks.Databases() {
		return at, stop{fmt.Errorf("the source uses database %d, but the setting databases is %d", at.DB, l.replica.ks.Databases())}
	}
	for _, u := range b.units {
		for _, args := range u.commands { // so that a transaction is seldom left half done
			if err := l.replayer.CanFollow(args); err != nil {
				return at, cannotApply(args, err)
			}
		}
		for i, args := range u.commands {
			if err := l.replayer.Follow(args); err != nil {
				if i > 0 {
					at.History = ""
				}
				return at, cannotApply(args, err)
			}
		}
		at.Offset, at.DB = at.Offset+int64(u.sizeBytes), tx.DB
	}
	return at, nil
}

// cannotApply names a command and its key, but none of its values.
func cannotApply(args [][]byte, why error) error {
	if reply, ok := errors.AsType[resp.Error](why); ok {
		if before, _, found := bytes.Cut([]byte(reply), []byte(", with args")); found {
			why = resp.Error(before)
		}
	}
	return stop{fmt.Errorf("Sheaf cannot apply the source's command %.200q: %w", bytes.Join(args[:min(2, len(args))], []byte(" ")), why)} //nolint:staticcheck // a name
}
