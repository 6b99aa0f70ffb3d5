package hash

import (
	"bytes"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/expiry"
	"github.com/sheafdb/sheaf/internal/container/value"
)

var defaults = Limits{MaxEntries: 512, MaxValueBytes: 64}

var awkward = []string{"", "0", "-0", "00", "+1", "-1", "\x00", "\x02", "9223372036854775807", "-9223372036854775808", "9223372036854775808"}

func randomText(rng *rand.Rand, kinds, longest int) string {
	switch n := rng.IntN(kinds); {
	case n < len(awkward):
		return awkward[n]
	case n%3 == 0:
		return strconv.Itoa(n * n * n)
	default:
		return strings.Repeat("x", n*n%longest) + strconv.Itoa(n)
	}
}

func verify(t *testing.T, h Hash, want map[string]string) {
	t.Helper()
	walked, scanned := map[string]string{}, map[string]string{}
	for field, val := range h.All {
		walked[string(field)] = string(val)
	}
	note := func(field, val []byte) { scanned[string(field)] = string(val) }
	for cursor := h.Scan(0, 7, note); cursor != 0; {
		cursor = h.Scan(cursor, 7, note)
	}
	if err := h.Check(); err != nil || h.Len() != int64(len(want)) || !maps.Equal(walked, want) || !maps.Equal(scanned, want) {
		t.Fatalf("%d fields differ from the model's %d: %v", h.Len(), len(want), err)
	}
	if len(want) > 0 {
		if field, val := h.Random(new([2]Digits)); want[string(field)] != string(val) {
			t.Fatalf("Random gave %q, %q", field, val)
		}
	}
}

func TestHashFollowsAMap(t *testing.T) {
	for seed := range uint64(48) {
		rng := rand.New(rand.NewPCG(seed, 0))
		limits := []Limits{defaults, {0, 0}, {math.MaxInt64, math.MaxInt64}}[seed%3]
		fields, longest := []int{15, 100, 700, 2000}[seed/3%4], []int{1, 40, 400, 17000}[seed/12]
		v := value.Of(bytes.Repeat([]byte{0xa5}, 64)[:0])
		h, want, bigClass := Of(&v), map[string]string{}, false
		for step := range 1500 {
			field := randomText(rng, fields, min(longest, 300))
			old, had := want[field]
			if got, found := h.Get([]byte(field), new(Digits)); found != had || string(got) != old {
				t.Fatalf("seed %d: Get(%q) = %q, %v", seed, field, got, found)
			}
			if rng.IntN(4) == 0 {
				if delete(want, field); h.Remove([]byte(field)) != had {
					t.Fatalf("seed %d: Remove(%q) is wrong", seed, field)
				}
				continue
			}
			val := randomText(rng, 200, longest)
			if want[field] = val; h.Set([]byte(field), []byte(val), limits) == had {
				t.Fatalf("seed %d: Set(%q) is wrong", seed, field)
			}
			bigClass = bigClass || int64(len(want)) > limits.MaxEntries || int64(max(len(field), len(val))) > limits.MaxValueBytes
			if (h.Encoding() == "hashtable") != bigClass {
				t.Fatalf("seed %d: the class is %s", seed, h.Encoding())
			}
			if step%300 == 0 {
				verify(t, roundTrip(t, v.Clone(), limits), want)
			}
		}
		verify(t, h, want)
	}
}

func roundTrip(t *testing.T, v value.Value, limits Limits) Hash {
	var w codec.Writer
	Of(&v).Encode(&w)
	r, decoded := codec.NewReader(w.Buffered()), new(value.Value)
	if Decode(r, decoded, limits); r.Err() != nil || r.More() {
		t.Fatalf("decoding: %v", r.Err())
	}
	return Of(decoded)
}

func TestFieldsKeepTheirDeadlinesUntilTheyGo(t *testing.T) {
	for seed := range uint64(12) {
		rng := rand.New(rand.NewPCG(seed, 0))
		fields, v := []int{13, 100, 900}[seed%3], value.Of(bytes.Repeat([]byte{0xa5}, 64)[:0])
		h, deadlines, want, wantAt := Of(&v), expiry.Of(&v), map[string]string{}, map[string]int64{}
		for now := range int64(1500) {
			field := randomText(rng, fields, 1+int(seed)*10)
			switch _, had := want[field]; rng.IntN(6) {
			case 0:
				h.Remove([]byte(field))
				delete(want, field)
				delete(wantAt, field)
			case 1, 2:
				if had {
					wantAt[field] = now + 1 + rng.Int64N(int64(fields))
					deadlines.Set([]byte(field), wantAt[field])
				}
			default:
				want[field] = randomText(rng, 200, 40)
				h.Set([]byte(field), []byte(want[field]), defaults)
			}
			if due := deadlines.CountDue(now); due > 0 {
				deadlines.ExpireFirst(due, h.content())
			}
			maps.DeleteFunc(want, func(field, _ string) bool { return wantAt[field] == now && now > 0 })
			maps.DeleteFunc(wantAt, func(_ string, at int64) bool { return at == now })
			if now%100 == 0 && len(want) > 0 {
				decoded, gotAt := roundTrip(t, v.Clone(), defaults), map[string]int64{}
				for field, at := range expiry.Of(decoded.v).All {
					gotAt[string(field)] = at
				}
				if verify(t, decoded, want); !maps.Equal(gotAt, wantAt) {
					t.Fatalf("seed %d: the deadlines are %v, want %v", seed, gotAt, wantAt)
				}
			}
		}
		verify(t, h, want)
	}
}

func TestSmallHashKeepsItsOrderAndStoredForm(t *testing.T) {
	h := Of(new(value.Value))
	for _, pair := range [][2]string{{"b", "1"}, {"a", ""}, {"b", "300"}} {
		h.Set([]byte(pair[0]), []byte(pair[1]), defaults)
	}
	var w codec.Writer
	if h.Encode(&w); string(w.Buffered()) != "\x02\x01b\x03300\x01a\x00" {
		t.Errorf("encoded as %q", w.Buffered())
	}
}

func TestSmallClassKeepsItsOrderWhenTooBigToPack(t *testing.T) {
	v := new(value.Value)
	var want, got []string
	for i := range 500 {
		want = append(want, strconv.Itoa(i))
		Of(v).Set([]byte(want[i]), bytes.Repeat([]byte("v"), 64), defaults)
	}
	Of(v).Remove([]byte("7"))
	clone := v.Clone()
	Of(v).Set([]byte("later"), nil, defaults)
	for field := range roundTrip(t, clone, defaults).All {
		got = append(got, string(field))
	}
	if v.Large() == nil || !slices.Equal(got, slices.Delete(want, 7, 8)) {
		t.Errorf("the fields came as %q", got)
	}
}

func TestLongestPackedValue(t *testing.T) {
	for length := value.MaxPackedBytes/2 - 2; length < value.MaxPackedBytes+2; length += 1 + length%3*500 {
		h, val := Of(new(value.Value)), bytes.Repeat([]byte("v"), length)
		h.Set(nil, val, Limits{10, math.MaxInt64})
		verify(t, h, map[string]string{"": string(val)})
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x02\x01a\x01b\x01a\x01c"))
	f.Add(slices.Concat(bytes.Repeat([]byte{0xff}, 9), []byte("\x01\x01a\x00")))
	f.Add([]byte("\x00\x01\x01a\x01b\x01\x01a\x02"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, v := codec.NewReader(data), new(value.Value)
		if Decode(r, v, Limits{2, 4}); r.Err() == nil && data[0]&0x7f != 0 && uint64(Of(v).Len()) != codec.NewReader(data).Uint() {
			t.Error("accepted with the wrong count")
		}
		if err := Of(v).Check(); err != nil {
			t.Error(err)
		}
	})
}
