package ops

import (
	"errors"
	"math"
	"slices"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/keyspace"
)

// Effects on lists, and their fields. An end is a Byte. A receipt is Uint serial,
// Uint salt, and a run of receipts ends with Uint 0. A grant is the first of the
// receipts handed out, then Int deadline.
const (
	effectListPush        = listEffects + iota // end, List elements
	effectListDrop                             // Uint on the left, Uint on the right
	effectListSet                              // Uint index, Bytes element
	effectListInsert                           // Uint index, Bytes element
	effectListRemove                           // end, Uint count, Bytes element
	effectListMove                             // Bytes destination, end, end, Uint count, Bool keep order
	effectListLease                            // grant, end, Uint count, Uint tries, Bytes dead key
	effectListSchedule                         // grant, end, List elements
	effectListAck                              // receipts
	effectListRenew                            // Int deadline, receipts
	effectListRelease                          // receipts
	effectListReturn                           // receipts
	effectListDelay                            // grant, receipts
	effectListReissue                          // Uint salt
	effectListLeaseLogged                      // as effectListLease, where the dead key is a stream
)

var errListDiffers = errors.New("the list is not as it was when this was logged")

var listReplayers = replayTable{
	effectListPush: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		_, err := ListPush(tx, key, readListEnd(r), r.List())
		return err
	},
	effectListDrop: onList(func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader) {
		length := list.Of(&k.Value).Len()
		left := readAtMost(r, length)
		listDrop(tx, k, [2]int64{left, readAtMost(r, length-left)}, "ltrim")
	}),
	effectListSet: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		return ListSet(tx, key, readAtMost(r, math.MaxInt64), r.Bytes())
	},
	effectListInsert: onList(func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader) {
		listInsert(tx, k, readAtMost(r, list.Of(&k.Value).Len()), r.Bytes())
	}),
	effectListRemove: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		from, count := readListEnd(r), readAtMost(r, math.MaxInt64)
		removed, err := ListRemove(tx, key, count*(1-2*int64(from)), r.Bytes(), nil)
		return listAsLogged(removed == count, err)
	},
	effectListMove: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		m := ListMovement{key, r.Bytes(), readListEnd(r), readListEnd(r), max(readAtMost(r, math.MaxInt64), 1), true, r.Bool()}
		return listAsLogged(ListMove(tx, m, func(*value.Value, int64, int64) {}))
	},
	effectListLease:       replayLease(false),
	effectListLeaseLogged: replayLease(true),
	effectListSchedule: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		k, err := tx.Create(key, value.List)
		if err != nil {
			return err
		}
		first, dueMS := readGrant(r, k)
		end, elements := readListEnd(r), r.List()
		if r.Err() != nil || len(elements) == 0 {
			return errListDiffers
		}
		listSchedule(tx, k, end, dueMS, first, elements)
		return nil
	},
	effectListAck: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		receipts := readReceipts(r)
		return allSettled(receipts, ListAck(tx, key, receipts))
	},
	effectListRenew: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		dueMS, receipts := max(r.Int(), 1), readReceipts(r)
		return allSettled(receipts, ListRenew(tx, key, dueMS, receipts))
	},
	effectListRelease: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		receipts := readReceipts(r)
		return allSettled(receipts, ListRelease(tx, key, receipts))
	},
	effectListReturn: func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		receipts := readReceipts(r)
		k, batch, err := takeEach(tx, key, receipts, false)
		if k != nil {
			listReturn(tx, k, batch)
			tx.Changed(k, "lreturn")
		}
		return allSettled(receipts, err)
	},
	effectListDelay: onList(func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader) {
		first, dueMS := readGrant(r, k)
		receipts := readReceipts(r)
		k, batch, _ := takeEach(tx, k.Name(), receipts, true)
		if k == nil || len(batch) < len(receipts) {
			r.Failf("%w", errListDiffers)
		}
		if k != nil {
			listDelay(tx, k, batch, dueMS, first)
			tx.Changed(k, "lnack")
		}
	}),
	effectListReissue: onList(func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader) {
		listReissue(tx, k, r.Uint())
	}),
}

func replayLease(isLogged bool) replayer {
	return onList(func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader) {
		first, dueMS := readGrant(r, k)
		terms := list.Terms{
			DueMS: dueMS, End: readListEnd(r), Count: readAtMost(r, math.MaxInt64),
			MaxTries: readAtMost(r, math.MaxInt64), Dead: list.DeadKey{Name: r.Bytes(), IsLog: isLogged},
		}
		if r.Err() == nil {
			listLease(tx, nil, k, terms, first)
		}
	})
}

// onList makes the replayer of an effect on a list that must exist.
func onList(replay func(tx *keyspace.Tx, k *keyspace.Key, r *codec.Reader)) replayer {
	return func(tx *keyspace.Tx, key []byte, r *codec.Reader) error {
		k, err := tx.Write(key, value.List)
		if k != nil {
			replay(tx, k, r)
		}
		return listAsLogged(k != nil, err)
	}
}

func listAsLogged(same bool, err error) error {
	if err == nil && !same {
		return errListDiffers
	}
	return err
}

func allSettled(receipts []list.Receipt, err error) error {
	return listAsLogged(!slices.Contains(receipts, list.Receipt{}), err)
}

func readListEnd(r *codec.Reader) list.End { return list.End(readAtMost(r, int64(list.Right))) }

func readAtMost(r *codec.Reader, limit int64) int64 {
	n := r.Uint()
	if n > uint64(limit) {
		r.Failf("%d is more than %d", n, limit)
		return 0
	}
	return int64(n)
}

func readGrant(r *codec.Reader, k *keyspace.Key) (first list.Receipt, dueMS int64) {
	first, dueMS = list.Receipt{Serial: r.Uint(), Salt: r.Uint()}, r.Int()
	if !list.Of(&k.Value).IsUnused(first) || dueMS <= 0 {
		r.Failf("%w", errListDiffers)
	}
	return first, dueMS
}

func readReceipts(r *codec.Reader) (receipts []list.Receipt) {
	for serial := r.Uint(); serial != 0; serial = r.Uint() {
		receipts = append(receipts, list.Receipt{Serial: serial, Salt: r.Uint()})
	}
	return receipts
}
