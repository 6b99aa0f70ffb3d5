package list

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/digits"
	"github.com/sheafdb/sheaf/internal/container/value"
)

var defaults = Limits{MaxListpackSize: -2}

func scramble(i int) uint64 { return rand.NewPCG(uint64(i), 1).Uint64() }

func post(i int) []byte { return fmt.Appendf(nil, "post:%d", 10_000_000+scramble(i)%90_000_000) }

func job(i int) []byte {
	return fmt.Appendf(nil, `{"id":"%016x%08x","template":"welcome","to":"user:%s"}`, scramble(i), uint32(scramble(-i)), post(i)[5:])
}

func filled(n int, element func(int) []byte, limits Limits) (*value.Value, List) {
	v := new(value.Value)
	for i := range n {
		Of(v).Push(Right, [][]byte{element(i)}, limits)
	}
	return v, Of(v)
}

func words(text string) [][]byte { return bytes.Fields([]byte(text)) }

func contents(l List) string {
	var all []string
	for element := range l.All() {
		all = append(all, string(element))
	}
	return strings.Join(all, " ")
}

func TestSizeClass(t *testing.T) {
	l, limits := Of(new(value.Value)), Limits{MaxListpackSize: 4}
	expect := func(want string) {
		t.Helper()
		if got := l.Encoding(); got != want {
			t.Errorf("%d elements under %+v are a %s, want a %s", l.Len(), limits, got, want)
		}
	}
	l.Push(Right, words("a b c d"), limits)
	expect("listpack")
	l.Push(Right, words("e"), limits)
	expect("quicklist")
	l.Drop(Left, 2, limits)
	expect("quicklist")
	l.Drop(Left, 1, limits)
	expect("listpack")

	limits.MaxListpackSize = -5
	l.Insert(1, make([]byte, 60_000), limits)
	expect("listpack")
	l.Set(0, make([]byte, 6000), limits)
	expect("quicklist")
	l.Set(1, nil, limits)
	expect("listpack")
}

func TestATimelineIsSmallerThanItsTextAndStaysPut(t *testing.T) {
	var posts [][]byte
	for i := range 100 {
		posts = append(posts, post(i))
	}
	v := value.Value{}
	l := Of(&v)
	l.Push(Left, posts, defaults)
	allocs := testing.AllocsPerRun(1, func() {
		for i := range 1000 {
			l.Push(Left, posts[i%100:][:1], defaults)
			l.Drop(Right, 1, defaults)
		}
	})
	if v.SizeBytes() > 704 || allocs > 0 {
		t.Errorf("1,300 bytes of posts take %d bytes, and %v allocations to churn", v.SizeBytes(), allocs)
	}
}

func TestIdsTakeHalfTheirDigitsAndAStraySpoilsOneChunk(t *testing.T) {
	const count = 50_000
	for slotBytes, id := range map[int]func(int) []byte{
		4:  post,
		10: func(i int) []byte { return fmt.Append(nil, scramble(i)>>(i%5)) },
		8:  func(i int) []byte { return fmt.Appendf(nil, "t_%016X", scramble(i)) },
		16: func(i int) []byte {
			return fmt.Appendf(nil, "%08x-1b2c-4d3e-8f90-%012x", scramble(i)>>32, scramble(-i)>>16)
		},
	} {
		v, l := filled(count, id, defaults)
		l.Insert(count/2, []byte("stray"), defaults)
		l.Push(Left, words("stray"), defaults)
		if most := int64(count*slotBytes*11/10 + 4*maxBlockBytes); v.SizeBytes() > most {
			t.Errorf("%d like %s take %d bytes", count, id(1), v.SizeBytes())
		}
		if removed := l.Remove(Left, []byte("stray"), 5, defaults); removed != 2 {
			t.Errorf("%d strays were found", removed)
		}
		i := 0
		for element := range l.All() {
			if !bytes.Equal(element, id(i)) {
				t.Fatalf("element %d is %q, want %q", i, element, id(i))
			}
			i++
		}
	}
}

func TestASteadyQueueKeepsItsSize(t *testing.T) {
	for _, backlog := range []int{1, 30, 1000, 20_000} {
		v, l := filled(backlog, job, defaults)
		element := [][]byte{job(0)}
		allocs := testing.AllocsPerRun(1, func() {
			for range 50_000 {
				l.Push(Left, element, defaults)
				l.Pop(Right, new(digits.Room), defaults)
			}
		})
		if most := int64(backlog*90 + 4*maxBlockBytes); allocs > 200 || v.SizeBytes() > most {
			t.Errorf("a backlog of %d: %v allocations for 50,000 jobs, and %d bytes", backlog, allocs, v.SizeBytes())
		}
	}
}

func TestMemoryFollowsRemovals(t *testing.T) {
	v, l := filled(50_000, func(i int) []byte { return job(i * max(i%50-48, 0)) }, defaults)
	l.Remove(Left, job(0), 50_000, defaults)
	if l.Len() != 1000 || v.SizeBytes() > 1000*110 {
		t.Errorf("%d elements are left, in %d bytes", l.Len(), v.SizeBytes())
	}
	if l.Drop(Right, 998, defaults); v.SizeBytes() > 512 {
		t.Errorf("two elements take %d bytes", v.SizeBytes())
	}
}

func TestCompressionHalvesSimilarLines(t *testing.T) {
	plain, _ := filled(30_000, job, defaults)
	small, _ := filled(30_000, job, Limits{MaxListpackSize: -2, CompressDepth: 1})
	if 2*small.SizeBytes() > plain.SizeBytes() {
		t.Errorf("%d bytes compress to %d", plain.SizeBytes(), small.SizeBytes())
	}
}

func TestAViewIsReadWhileTheListChanges(t *testing.T) {
	limits := Limits{MaxListpackSize: -2, CompressDepth: 1}
	v, l := filled(5000, job, limits)
	held := l.Lease(nil, Terms{Count: 1000, DueMS: 5}, l.NextReceipt(1, 1), limits)
	want, view := encoded(v), v.Clone()
	var got codec.Writer
	var reader sync.WaitGroup
	reader.Go(func() { Of(&view).Encode(&got) })
	for i, h := range held {
		l.Take(h.Receipt, true)
		l.Set(int64(scramble(i)%4000), post(i), limits)
		l.Pop(End(i%2), new(digits.Room), limits)
		l.Push(End(i/2%2), [][]byte{post(i)}, limits)
	}
	if reader.Wait(); !bytes.Equal(got.Buffered(), want) {
		t.Error("the view changed")
	}
}

func TestDelayedElementsKeepTheirOrder(t *testing.T) {
	l := Of(new(value.Value))
	l.Push(Right, words("a b c d"), defaults)
	held := l.Lease(nil, Terms{Count: 3, DueMS: 5}, l.NextReceipt(1, 1), defaults)
	for _, i := range []int{1, 0, 2} {
		h, _ := l.Take(held[i].Receipt, true)
		l.Delay([]Held{h}, 9, l.NextReceipt(1, 1))
	}
	if l.Return(l.TakeSoonest(nil, 10), defaults); contents(l) != "a b c d" {
		t.Errorf("got %s", contents(l))
	}
}

func TestReissue(t *testing.T) {
	v, l := filled(0, nil, defaults)
	l.Push(Right, words("a b c"), defaults)
	l.Lease(nil, Terms{Count: 2, DueMS: 5}, l.NextReceipt(1, 1), defaults)
	old := l.NextReceipt(1, 1)
	l.Schedule(Right, words("z"), 9, old)
	copied := Of(new(v.Clone()))
	copied.Reissue(2, defaults)
	_, oldWorks := copied.Take(old, false)
	if got := slices.Collect(copied.Scheduled()); contents(copied) != "a b c" || len(got) != 1 || oldWorks || contents(l) != "c" {
		t.Errorf("the copy has %q and %v, the original %q", contents(copied), got, contents(l))
	}
	if _, _, tries := copied.Pop(Left, new(digits.Room), defaults); tries != 1 {
		t.Errorf("%d tries were kept, want 1", tries)
	}
}

// stored is a list in the stored form, which must stay readable.
const stored = "\x00\x01\x00\x01c\x01\x01\x01b\x02\x00\x02" +
	"\x07\x09\x07\x0a\x03\x06\x01a\x04dead" + "\x08\x09\x00\x0c\x00\x01\x01z"

func TestStoredForm(t *testing.T) {
	r, v := codec.NewReader([]byte(stored)), new(value.Value)
	Decode(r, v, defaults)
	l := Of(v)
	soonest, crossKey := v.Large().(value.Timed).NextDue()
	h, _ := l.Take(Receipt{7, 9}, true)
	dead := h.Dead.Name
	got := fmt.Sprintf("%v %s %d %d %s %d %s %d", r.Err(), contents(l), soonest, crossKey, h.Element, h.Tries, dead, l.NextDueMS())
	if want := "<nil> c b 6 5 a 3 dead 6"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(stored))
	f.Add([]byte("\x00\xff\xff\xff\xff\xff\x0f\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, v := codec.NewReader(data), new(value.Value)
		if Decode(r, v, defaults); r.Err() == nil {
			if err := Of(v).Check(); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func BenchmarkQueue(b *testing.B) {
	for _, backlog := range []int{1, 30, 100_000} {
		b.Run(fmt.Sprint("backlog ", backlog), func(b *testing.B) {
			_, l := filled(backlog, job, defaults)
			jobs := [][]byte{job(0), job(1)}
			for i := 0; b.Loop(); i++ {
				l.Push(Left, jobs[i%2:][:1], defaults)
				l.Pop(Right, new(digits.Room), defaults)
			}
		})
	}
}

func BenchmarkIndex(b *testing.B) {
	jobs := [][]byte{job(0), job(1)}
	_, l := filled(2_000_000, func(i int) []byte { return jobs[i%2] }, defaults)
	buf := make([]byte, 100)
	for b.Loop() {
		l.Scan(Left, rand.Int64N(2_000_000), 1, func(_, rest []byte) bool { return copy(buf, rest) > 0 })
	}
}

func BenchmarkLease(b *testing.B) {
	_, l := filled(10_000, job, defaults)
	held := l.Lease(nil, Terms{Count: 10_000, DueMS: 1}, l.NextReceipt(1, 1), defaults)
	element := [][]byte{job(0)}
	for i := int64(0); b.Loop(); i++ {
		slot := held[rand.IntN(len(held)):]
		l.Take(slot[0].Receipt, false)
		l.Push(Left, element, defaults)
		l.Lease(slot[:0], Terms{End: Right, Count: 1, DueMS: 1 + i/1000}, l.NextReceipt(1, 1), defaults)
	}
}

func TestFlattenKeepsTheOrderOfService(t *testing.T) {
	l := Of(new(value.Value))
	l.Push(Left, [][]byte{[]byte("first"), []byte("second"), []byte("delayed"), []byte("third")}, defaults)
	l.Schedule(Left, [][]byte{[]byte("tomorrow")}, 900, l.NextReceipt(1, 1))
	l.Schedule(Right, [][]byte{[]byte("tonight")}, 800, l.NextReceipt(1, 1))
	for _, dueMS := range []int64{10, 20} {
		l.Lease(nil, Terms{End: Right, Count: 1, DueMS: dueMS}, l.NextReceipt(1, 1), defaults)
	}
	failed, _ := l.Take(l.Lease(nil, Terms{End: Right, Count: 1, DueMS: 5}, l.NextReceipt(1, 1), defaults)[0].Receipt, true)
	l.Delay([]Held{failed}, 700, l.NextReceipt(1, 1))
	l.Flatten(defaults)
	if got, want := contents(l), "tomorrow tonight delayed third second first"; got != want || l.Total() != 6 {
		t.Errorf("got %q, want %q", got, want)
	}
}
