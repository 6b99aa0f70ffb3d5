package command

import (
	"errors"
	"math"
	"time"

	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/resp"
)

func init() {
	register("generic", []Command{
		{Name: "dump", Arity: 2, Flags: ReadOnly, Keys: oneKey, run: dump, Syntax: "key", Summary: "Returns a value in the form that RESTORE takes, here or in Redis or Valkey."},
		{Name: "restore", Arity: -4, Flags: Write | DenyOOM, Keys: oneKey, run: restore, Syntax: "key ttl-ms payload [REPLACE] [ABSTTL] [IDLETIME seconds|FREQ count]", Summary: "Creates a key from what DUMP returned."},
	})
}

func dump(s *Session, args [][]byte) error {
	k := s.readAny(args[1], s.tx.NoTouch)
	if k == nil {
		s.out.Null()
		return nil
	}
	kind, view := k.Kind(), k.Value.Clone()
	if sizeBytes := view.SizeBytes(); sizeBytes > streamBytes || ops.TypeOf(kind).Len(&view) > streamElements {
		s.stream(sizeBytes, func(w *resp.Writer) { w.Bulk(ops.Dump(kind, &view)) })
	} else {
		s.out.Bulk(ops.Dump(kind, &view))
	}
	return nil
}

type restoreOptions struct {
	replace          bool
	unit             timeUnit
	idleS, frequency int64 // -1 if not given
}

func restoreArgs(args [][]byte) (o restoreOptions, err error) {
	o = restoreOptions{unit: inMilliseconds, idleS: -1, frequency: -1}
	for ; len(args) > 0 && err == nil; args = args[1:] {
		switch {
		case is(args[0], "replace"):
			o.replace = true
		case is(args[0], "absttl"):
			o.unit = atMilliseconds
		case is(args[0], "idletime") && len(args) > 1 && o.frequency < 0:
			args = args[1:]
			if o.idleS, err = intArg(args[0]); o.idleS < 0 {
				err = resp.Error("ERR Invalid IDLETIME value, must be >= 0")
			}
		case is(args[0], "freq") && len(args) > 1 && o.idleS < 0:
			args = args[1:]
			if o.frequency, err = intArg(args[0]); o.frequency < 0 || o.frequency > math.MaxUint8 {
				err = resp.Error("ERR Invalid FREQ value, must be >= 0 and <= 255")
			}
		default:
			err = errSyntax
		}
	}
	return o, err
}

func restore(s *Session, args [][]byte) error {
	key := args[1]
	o, err := restoreArgs(args[4:])
	if err != nil {
		return err
	}
	if !o.replace && s.tx.Peek(key) != nil {
		return resp.Error("BUSYKEY Target key name already exists.")
	}
	deadline, err := intArg(args[2])
	if deadline < 0 {
		err = resp.Error("ERR Invalid TTL value, must be >= 0")
	} else if deadline > 0 {
		deadline, err = s.deadlineArg(args[2], o.unit, 1)
	}
	if err != nil {
		return err
	}
	kind, v, err := ops.Undump(args[3], s.tx.Settings())
	if err != nil {
		return payloadError(err)
	}
	if deadline != 0 && s.tx.HasPassed(deadline) {
		ops.Delete(s.tx, key)
		return s.replyOK(nil)
	}
	k := ops.Put(s.tx, key, kind, v, deadline, "restore")
	if o.idleS >= 0 {
		s.tx.SetIdle(k, time.Duration(min(o.idleS, math.MaxInt32))*time.Second)
	}
	if o.frequency >= 0 {
		s.tx.SetFrequency(k, uint8(o.frequency))
	}
	return s.replyOK(nil)
}

func payloadError(err error) error {
	if errors.Is(err, rdb.ErrFooter) {
		return resp.Error("ERR DUMP payload version or checksum are wrong")
	}
	if unsupported, ok := errors.AsType[*rdb.Unsupported](err); ok {
		return unsupported
	}
	return resp.Error("ERR Bad data format")
}
