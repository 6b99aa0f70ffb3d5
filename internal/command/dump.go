package command

import (
	"errors"
	"math"
	"time"

	"github.com/sheafdb/sheaf/internal/acl/category"
	"github.com/sheafdb/sheaf/internal/ops"
	"github.com/sheafdb/sheaf/internal/rdb"
	"github.com/sheafdb/sheaf/internal/resp"
	"github.com/sheafdb/sheaf/internal/session"
)

func dumpCommands() Family {
	return Family{Group: "generic", Categories: category.Keyspace, Rows: []Command{
		{Name: "dump", Arity: 2, Flags: ReadOnly, Keys: oneKey(Reads), Run: dump, Syntax: "key", Summary: "Returns a value in the form that RESTORE takes, here or in Redis or Valkey."},
		{Name: "restore", Arity: -4, Flags: Write | DenyOOM, Keys: oneKey(Overwrites), Categories: category.Dangerous, Run: restore, Syntax: "key ttl-ms payload [REPLACE] [ABSTTL] [IDLETIME seconds|FREQ count]", Summary: "Creates a key from what DUMP returned."},
	}}
}

func dump(c *Call, args [][]byte) error {
	k := readAny(c, args[1], c.Tx.NoTouch)
	if k == nil {
		c.Out.Null()
		return nil
	}
	kind, view := k.Kind(), k.Value.Clone()
	if sizeBytes := view.SizeBytes(); sizeBytes > session.StreamBytes || ops.TypeOf(kind).Len(&view) > session.StreamElements {
		c.Stream(sizeBytes, func(w *resp.Writer) { w.Bulk(ops.Dump(kind, &view)) })
	} else {
		c.Out.Bulk(ops.Dump(kind, &view))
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

func restore(c *Call, args [][]byte) error {
	key := args[1]
	o, err := restoreArgs(args[4:])
	if err != nil {
		return err
	}
	if !o.replace && c.Tx.Peek(key) != nil {
		return resp.Error("BUSYKEY Target key name already exists.")
	}
	deadline, err := intArg(args[2])
	if deadline < 0 {
		err = resp.Error("ERR Invalid TTL value, must be >= 0")
	} else if deadline > 0 {
		deadline, err = deadlineArg(c, args[2], o.unit, 1)
	}
	if err != nil {
		return err
	}
	kind, v, err := ops.Undump(args[3], c.Tx.Settings())
	if err != nil {
		return payloadError(err)
	}
	if deadline != 0 && c.Tx.HasPassed(deadline) {
		ops.Delete(c.Tx, key)
		return c.ReplyOK(nil)
	}
	k := ops.Put(c.Tx, key, kind, v, deadline, "restore")
	if o.idleS >= 0 {
		c.Tx.SetIdle(k, time.Duration(min(o.idleS, math.MaxInt32))*time.Second)
	}
	if o.frequency >= 0 {
		c.Tx.SetFrequency(k, uint8(o.frequency))
	}
	return c.ReplyOK(nil)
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
