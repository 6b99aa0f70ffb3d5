package stream

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/value"
)

// reloaded returns a copy of a stream that has been through its stored form.
func reloaded(t *testing.T, original *value.Value) *value.Value {
	t.Helper()
	var w codec.Writer
	Encode(new(original.Clone()), &w)
	r, v := codec.NewReader(w.Buffered()), new(value.Value)
	if Decode(r, v); r.Err() != nil || r.More() {
		t.Fatalf("decoding: %v", r.Err())
	}
	return v
}

func holding(s value.Large) *value.Value {
	v := new(value.Value)
	v.SetLarge(s)
	return v
}

func TestIdleEntriesComeReleasedFirstAndThenOldestFirst(t *testing.T) {
	defer func(old int) { pageItems = old }(pageItems)
	pageItems = 4
	for seed := range uint64(10) {
		rng, s := rand.New(rand.NewPCG(seed, 0)), new(Stream)
		for seq := range uint64(40) {
			s.Append(ID{1, seq}, [][]byte{nil, nil}, Limits{})
		}
		s.CreateGroup(nil, ID{}, 0)
		since := map[ID]int64{} // negative if released
		for now := int64(1); now < 600; now++ {
			before := s.Clone().(*Stream)
			e, _ := s.Edit(nil)
			id, name := ID{1, rng.Uint64N(40)}, []byte("ab"[:rng.IntN(3)])
			c, _ := e.Join(name, now)
			switch rng.IntN(12) {
			case 0, 1:
				e.Release(id, 1)
				since[id] = now - 1000
			case 2:
				e.Ack(id)
				delete(since, id)
			case 3:
				for id := range e.Pending(ID{}, c) {
					delete(since, id)
				}
				e.Dismiss(name)
			case 4:
				for _, id := range e.Redeliver(c, ID{}, 3, now) {
					since[id] = now
				}
			case 5:
				s = Of(reloaded(t, holding(s)))
			default:
				since[id] = now - rng.Int64N(min(now, 9))
				e.Assign(id, c, since[id], 1)
			}
			want := slices.SortedFunc(maps.Keys(since), func(a, b ID) int { return cmp.Or(cmp.Compare(since[a], since[b]), cmp.Compare(a.Seq, b.Seq)) })
			want = slices.DeleteFunc(want, func(id ID) bool { return now-since[id] < 20 })
			e, _ = s.Edit(nil)
			entries, _ := e.Idle(now, 20, math.MaxInt64)
			if !slices.EqualFunc(entries, want, func(e IdleEntry, id ID) bool { return e.ID == id }) || s.Check() != nil || before.Check() != nil {
				t.Fatalf("seed %d at %d: got %v, want %v; %v; %v", seed, now, entries, want, s.Check(), before.Check())
			}
		}
	}
}

func TestTokensLastUntilTheyAreOldOrCrowdedOut(t *testing.T) {
	defer func(old int) { pageItems = old }(pageItems)
	pageItems = 4
	rng, v := rand.New(rand.NewPCG(1, 0)), new(value.Value)
	SetWindow(v, Window{DurationS: 1, Tokens: 6})
	want := map[string][]Token{}
	for now := int64(1); now < 20_000; now += rng.Int64N(30) {
		before, ps := v.Clone(), ProducersOf(v)
		for due, _ := ps.NextDue(); due != 0 && due <= now; due, _ = ps.NextDue() {
			ps.ForgetThrough(ps.DueThrough(now, 2))
		}
		token := Token{fmt.Sprint(rng.IntN(1 + rng.IntN(12))), fmt.Sprint(rng.IntN(12)), ID{MS: uint64(now)}}
		ps.Remember([]byte(token.Producer), []byte(token.Token), token.Entry)
		var all []Token
		want[token.Producer] = slices.DeleteFunc(want[token.Producer], func(old Token) bool { return old.Token == token.Token })
		want[token.Producer] = append(want[token.Producer], token)
		for _, name := range slices.Sorted(maps.Keys(want)) {
			kept := slices.DeleteFunc(want[name], func(old Token) bool { return int64(old.Entry.MS)+1000 <= now })
			want[name] = kept[max(len(kept)-6, 0):]
			all = append(all, want[name]...)
		}
		if rng.IntN(20) == 0 {
			v = reloaded(t, v)
		}
		if got := slices.Collect(ProducersOf(v).Tokens()); !slices.Equal(got, all) || Check(v) != nil || Check(&before) != nil {
			t.Fatalf("at %d: got %v, want %v; %v; %v", now, got, all, Check(v), Check(&before))
		}
	}
}

func TestTokenOfFieldsIsRedis(t *testing.T) {
	if got := fmt.Sprintf("%x", TokenOf([][]byte{{'b'}, {'2'}, {'a'}, {'1'}})); got != "c5b282935f77a53123e1ff7a302a11f2" {
		t.Errorf("got %s", got)
	}
}

func TestStreamsAndGroupsFitASizeClass(t *testing.T) {
	if stream, group := sizeOf[Stream](), sizeOf[Group](); stream > 128 || group > 128 {
		t.Errorf("a stream takes %d bytes and a group %d", stream, group)
	}
}
