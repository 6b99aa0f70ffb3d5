package rdb

import (
	"errors"
	"math"
	"strconv"

	"github.com/sheafdb/sheaf/internal/container/value"
)

// A batch is passed on when it has reached either size. One holds any value that
// is small by Redis's default settings.
const (
	batchItems = 1024
	batchBytes = 64 << 10
)

// A Batch is the next piece of a value. Its bytes are borrowed.
type Batch struct {
	// Items is a whole string, elements of a list, members of a set or a sorted
	// set, or fields and values in turn: of a hash, or of one entry of a stream.
	Items [][]byte
	// Scores has one score for each member of a sorted set. None is NaN.
	Scores []float64
	// Deadlines is empty, or has a Unix time in milliseconds for each field of a hash;
	// 0 is never.
	Deadlines []int64
	// ID is that of a stream's entry.
	ID StreamID
}

// A Value is a value that is yet to be read.
type Value struct {
	// Kind is value.None for a type that Sheaf lacks.
	Kind value.Kind
	// Stream is the rest of a stream, once Read has delivered its entries.
	Stream StreamState

	*source
	valkey      bool
	rdbType     byte
	unread      bool
	unsupported *Unsupported

	deliver func(*Batch) error
	batch   Batch
	arena   []byte // holds those items that the source would overwrite
}

var kinds = [...]value.Kind{
	typeString: value.String,

	typeList: value.List, typeListZiplist: value.List, typeListZiplists: value.List, typeListListpacks: value.List,

	typeSet: value.Set, typeSetIntset: value.Set, typeSetListpack: value.Set,

	typeZSet: value.ZSet, typeZSetText: value.ZSet, typeZSetZiplist: value.ZSet, typeZSetListpack: value.ZSet,

	typeHash: value.Hash, typeHashZipmap: value.Hash, typeHashZiplist: value.Hash, typeHashListpack: value.Hash,
	typeHashTimed: value.Hash, typeHashTimedEarly: value.Hash,
	typeHashPackedTimed: value.Hash, typeHashPackedEarly: value.Hash,

	typeStream: value.Stream, typeStreamCounted: value.Stream, typeStreamActive: value.Stream,
	typeStreamProducers: value.Stream, typeStreamReleased: value.Stream,

	typeModule: value.None, typeArray: value.None,
}

// begin makes v stand for the next value of its source.
func (v *Value) begin(rdbType byte) {
	known := int(rdbType) < len(kinds) && (kinds[rdbType] != value.None || rdbType == typeModule || rdbType == typeArray)
	if !known || v.valkey && rdbType > typeHashTimedEarly {
		v.failf("the type %d is unknown", rdbType)
		return
	}
	v.Kind, v.Stream, v.rdbType, v.unread = kinds[rdbType], StreamState{}, rdbType, true
}

// Read passes the value to deliver, in order. After an error, what was delivered
// must be dropped, unless the error is a partial Unsupported.
func (v *Value) Read(deliver func(*Batch) error) error {
	if v.unread {
		v.unread, v.deliver = false, deliver
		v.decode()
		v.flush()
	}
	if v.err == nil && v.unsupported != nil {
		return v.unsupported
	}
	return v.err
}

func (v *Value) decode() {
	switch v.rdbType {
	case typeString:
		v.batch.Items = append(v.batch.Items, v.string())
	case typeList, typeSet:
		v.times(func() { v.keep(v.string()); v.spill() })
	case typeHash:
		v.times(func() { v.field(); v.spill() })
	case typeZSet:
		v.times(func() { v.keep(v.string()); v.score(math.Float64frombits(v.little(8)), nil) })
	case typeZSetText:
		v.times(func() { v.keep(v.string()); v.score(v.textScore()) })
	case typeListZiplist, typeHashZiplist, typeZSetZiplist:
		v.packed(ziplist)
	case typeSetListpack, typeHashListpack, typeZSetListpack:
		v.packed(listpack)
	case typeSetIntset:
		v.packed(intset)
	case typeHashZipmap:
		v.packed(zipmap)
	case typeListZiplists:
		v.times(func() { v.packed(ziplist) })
	case typeListListpacks:
		v.times(v.listNode)
	case typeHashTimed, typeHashTimedEarly, typeHashPackedTimed, typeHashPackedEarly:
		v.timedHash()
	case typeModule:
		v.refuse("a value of the module type " + v.moduleValue())
	case typeArray:
		v.skipArray()
		v.refuse("an array")
	default:
		v.stream()
	}
}

func (v *Value) refuse(what string) {
	if v.unsupported == nil || v.unsupported.Partial {
		v.unsupported = &Unsupported{What: what}
	}
}

func (v *Value) omit(what string) {
	if v.unsupported == nil {
		v.unsupported = &Unsupported{What: what, Partial: true}
	}
}

// keep adds a copy of item to the batch.
func (v *Value) keep(item []byte) {
	start := len(v.arena)
	v.arena = append(v.arena, item...)
	v.batch.Items = append(v.batch.Items, v.arena[start:len(v.arena):len(v.arena)])
}

// add adds c to the batch, which must be flushed before c's block is dropped.
func (v *Value) add(c cell) {
	if c.text == nil {
		start := len(v.arena)
		v.arena = strconv.AppendInt(v.arena, c.number, 10)
		c.text = v.arena[start:len(v.arena):len(v.arena)]
	}
	v.batch.Items = append(v.batch.Items, c.text)
}

func (v *Value) score(score float64, err error) {
	if err != nil || math.IsNaN(score) {
		v.fail(errors.New("a score is not a number"))
	}
	v.batch.Scores = append(v.batch.Scores, score)
	v.spill()
}

func (v *Value) spill() {
	if len(v.batch.Items) >= batchItems || len(v.arena) >= batchBytes {
		v.flush()
	}
}

func (v *Value) flush() {
	if len(v.batch.Items) > 0 && v.err == nil {
		v.fail(v.deliver(&v.batch))
	}
	v.batch.Items, v.batch.Scores, v.batch.Deadlines = v.batch.Items[:0], v.batch.Scores[:0], v.batch.Deadlines[:0]
	v.arena = v.arena[:0]
}

func (v *Value) field() {
	v.keep(v.string())
	v.keep(v.string())
}

// textScore reads a length and that many digits, or one of three special lengths.
func (v *Value) textScore() (float64, error) {
	switch length := v.byte(); length {
	case 253:
		return math.NaN(), nil
	case 254:
		return math.Inf(1), nil
	case 255:
		return math.Inf(-1), nil
	default:
		return strconv.ParseFloat(string(v.take(uint64(length))), 64)
	}
}

// packed reads a string that holds a block.
func (v *Value) packed(open packing) {
	cells := open(v.string())
	for v.err == nil && cells.more() {
		v.add(cells.next())
		switch v.Kind {
		case value.ZSet:
			v.score(cells.next().score())
		case value.Hash:
			if v.add(cells.next()); v.rdbType >= typeHashPackedEarly {
				v.batch.Deadlines = append(v.batch.Deadlines, cells.number())
			}
		}
		v.fail(cells.err())
		v.spill()
	}
	v.fail(cells.err())
	v.flush()
}

func (v *Value) listNode() {
	const plainNode, packedNode = 1, 2
	switch container := v.length(); container {
	case plainNode:
		v.batch.Items = append(v.batch.Items, v.string())
		v.flush()
	case packedNode:
		v.packed(listpack)
	default:
		v.failf("a list has a node of the unknown kind %d", container)
	}
}

// timedHash reads a hash whose fields may expire. Its forms, after a count:
//
//	Valkey's     field, value, deadline (8 bytes) or -1
//	Redis's      deadline or 0 (a length), field, value
//	and packed   a listpack, with no count before it, of field, value, deadline or 0
//
// From 7.4's release on, both of Redis's begin with the soonest deadline (8 bytes),
// and the first gives each deadline as 1 + how much later it is.
func (v *Value) timedHash() {
	var base int64
	if v.rdbType >= typeHashTimed {
		base = int64(v.little(8)) - 1
	}
	if v.rdbType == typeHashPackedTimed || v.rdbType == typeHashPackedEarly {
		v.packed(listpack)
		return
	}
	v.times(func() {
		var deadline int64
		if v.valkey {
			v.field()
			if stored := int64(v.little(8)); stored != -1 {
				deadline = max(stored, 1)
			}
		} else {
			if stored := int64(v.length()); stored != 0 {
				deadline = base + stored
			}
			v.field()
		}
		v.batch.Deadlines = append(v.batch.Deadlines, deadline)
		v.spill()
	})
}
