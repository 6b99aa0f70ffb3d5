package set_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/container/value"
	"github.com/sheafdb/sheaf/internal/testkit/settest"
)

func encoded(s set.Set) []byte {
	var w codec.Writer
	s.Encode(&w)
	return w.Buffered()
}

func decoded(data []byte) (set.Set, error) {
	var v value.Value
	r := codec.NewReader(data)
	set.Decode(r, &v)
	return set.Of(&v), r.Err()
}

func deadlines(s set.Set) map[string]int64 {
	all := map[string]int64{}
	for member, at := range s.Deadlines {
		all[string(member)] = at
	}
	return all
}

func TestCodecKeepsMembersClassAndDeadlines(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		s, want := settest.Mixed(random)
		for range min(s.Len(), random.Int64N(3)*100) {
			s.SetDeadline(s.AppendRandom(nil, random), 1+random.Int64N(set.MaxDeadline))
		}
		class, order, due := s.Encoding(), members(s), deadlines(s)
		back, err := decoded(encoded(s))
		if err != nil {
			t.Fatal(err)
		}
		settest.Expect(t, back, want)
		if back.Encoding() != class || class != "hashtable" && !slices.Equal(members(back), order) || !maps.Equal(deadlines(back), due) {
			t.Fatalf("a %s of %d came back otherwise", class, len(want))
		}
	}
}

func TestStoredFormatStaysReadable(t *testing.T) {
	const stored = "\x02\x01" + "\x02u:\x03" + "\x01\x00\x01\x02\x07\x2a" + "\x01\x01x" + "\x01\x01x\xc8\x01"
	s, err := decoded([]byte(stored))
	if err != nil {
		t.Fatal(err)
	}
	settest.Expect(t, s, settest.Model{"u:007": true, "u:042": true, "x": true})
	if at := s.Deadline([]byte("x")); at != 100 {
		t.Errorf("the deadline is %d", at)
	}
}

func TestStoredSlotsStayReadable(t *testing.T) {
	const head = "\x11\x02u:\x84\x02"
	s, err := decoded([]byte(head + "\x04" + "\x00\xf7\x24\xff"))
	if err != nil {
		t.Fatal(err)
	}
	settest.Expect(t, s, settest.Model{"u:007": true, "u:42": true})
	for _, slots := range []string{"\x00", "\x03\x00\xf7\x24", "\x02\x0a\x00", "\x02\xff\x00", "\x04\x24\xff\x24\xff"} {
		if _, err := decoded([]byte(head + slots)); err == nil {
			t.Errorf("the slots %x were accepted", slots)
		}
	}
}

func TestDecodeFindsARepeatedMember(t *testing.T) {
	for _, format := range []string{"x%d", "user:%08d", "user:%d:with-a-long-tail"} {
		var members [][]byte
		for i := range 100 {
			members = append(members, fmt.Appendf(nil, format, i))
		}
		for _, repeats := range []bool{false, true} {
			if repeats {
				members[99] = members[7]
			}
			stored := new(codec.Writer).Byte(1).Uint(0).List(members).Uint(0).Buffered()
			if s, err := decoded(stored); (err != nil) != repeats || !repeats && s.Len() != 100 {
				t.Errorf("%s, with repeats %v: got %v", format, repeats, err)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, shape := range settest.Shapes {
		for _, count := range []int{3, 8, 140} {
			s := set.New()
			for i := range count {
				add(s, shape(i))
			}
			if count < 100 { // encoding would use up a large one
				f.Add(encoded(s))
			}
			s.SetDeadline([]byte(shape(1)), 5)
			f.Add(encoded(s))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := decoded(data); err == nil {
			want := settest.Model{}
			for member := range s.All {
				want[string(member)] = true
			}
			settest.Expect(t, s, want)
		}
	})
}

func BenchmarkDecodeMillionIds(b *testing.B) {
	s := set.New()
	for i := range 1_000_000 {
		add(s, fmt.Sprint("user:", 10_000_000+i*89))
	}
	data := encoded(s)
	for b.Loop() {
		if _, err := decoded(data); err != nil {
			b.Fatal(err)
		}
	}
}
