package ops

import (
	"encoding/binary"
	"errors"
	"hash/crc64"
	"strconv"
	"testing"

	"github.com/sheafdb/sheaf/internal/config"
	"github.com/sheafdb/sheaf/internal/container/hash"
	"github.com/sheafdb/sheaf/internal/container/list"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/stream"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/container/zset"
	"github.com/sheafdb/sheaf/internal/rdb"
)

// FuzzUndump gives each input a right checksum, as an attacker would.
func FuzzUndump(f *testing.F) {
	settings := config.Defaults()
	var values [value.Stream + 1]value.Value
	seed := func() {
		for kind := value.String; kind <= value.Stream; kind++ {
			clone := values[kind].Clone()
			payload := Dump(kind, &clone)
			f.Add(payload[:len(payload)-10])
		}
	}
	for i := range uint64(3) {
		item := strconv.AppendUint([]byte("n:"), i, 10)
		list.Of(&values[value.List]).Push(list.Right, [][]byte{item}, ListLimits(&settings))
		set.Of(&values[value.Set]).Add(SetLimits(&settings), item)
		hash.Of(&values[value.Hash]).Set(item, item, HashLimits(&settings))
		zset.Of(&values[value.ZSet]).Add(item, float64(i), ZSetLimits(&settings))
		stream.Of(&values[value.Stream]).Append(stream.ID{MS: 1, Seq: i}, [][]byte{item, item}, stream.Limits{})
	}
	seed()
	list.Of(&values[value.List]).Lease(nil, list.Terms{Count: 1, DueMS: 9}, list.Receipt{Serial: 1}, ListLimits(&settings))
	list.Of(&values[value.List]).Schedule(list.Right, [][]byte{{'x'}}, 9, list.Receipt{Serial: 2})
	set.Of(&values[value.Set]).SetDeadline([]byte("n:1"), 9)
	group, _ := stream.Of(&values[value.Stream]).CreateGroup([]byte("g"), stream.ID{}, 0)
	consumer, _ := group.Join([]byte("c"), 1)
	group.Deliver(consumer, 2, false, 1)
	seed()

	jones := crc64.MakeTable(0x95AC9329AC4BC9B5)
	f.Fuzz(func(t *testing.T, body []byte) {
		payload := binary.LittleEndian.AppendUint16(body[:len(body):len(body)], rdb.Version)
		kind, v, err := Undump(binary.LittleEndian.AppendUint64(payload, ^crc64.Update(^uint64(0), jones, payload)), &settings)
		if err != nil {
			return
		}
		if err := types[kind].Check(&v); err != nil {
			t.Fatalf("a payload made a broken %s: %v", kind, err)
		}
		length := types[kind].Len(&v)
		if _, again, err := Undump(Dump(kind, &v), &settings); err != nil || types[kind].Len(&again) != length {
			t.Fatalf("a restored %s does not survive another round: %v", kind, err)
		}
	})
}

// The sizes cross from one block to a table, and from one batch to several.
func TestUndumpAtEverySizeAndOrder(t *testing.T) {
	settings := config.Defaults()
	orders := map[string]func(i int) float64{
		"rising":   func(i int) float64 { return float64(i) },
		"falling":  func(i int) float64 { return float64(-i) },
		"shuffled": func(i int) float64 { return float64(i * 7 % 5) },
	}
	for _, kind := range []value.Kind{value.Set, value.Hash, value.ZSet} {
		for order, score := range orders {
			for _, size := range []int{1, 2, 100, 128, 129, 512, 513, 9000} {
				if kind != value.ZSet && order != "rising" {
					continue
				}
				payload := func(count int) []byte {
					return rdb.NewPayload(func(w *rdb.Writer) {
						w.Collection(kind, int64(count))
						for i := range count {
							switch w.Item([]byte("member:" + strconv.Itoa(i%size))); kind {
							case value.Hash:
								w.Item([]byte(strconv.Itoa(i)))
							case value.ZSet:
								w.Score(score(i))
							}
						}
					})
				}
				_, v, err := Undump(payload(size), &settings)
				if err != nil || types[kind].Check(&v) != nil || types[kind].Len(&v) != int64(size) {
					t.Fatalf("a %s %s of %d: %v, %v", order, kind, size, err, types[kind].Check(&v))
				}
				small := size <= 128 || kind == value.Hash && size <= 512
				if encoding := types[kind].Encoding(&v); (encoding == "listpack") != small {
					t.Errorf("a %s %s of %d is a %s", order, kind, size, encoding)
				}
				if _, _, err := Undump(payload(size+1), &settings); !errors.Is(err, errRepeated) {
					t.Errorf("a %s %s of %d and a repeat gave %v", order, kind, size, err)
				}
			}
		}
	}
}
