package list

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/digits"
	"github.com/sheafdb/sheaf/internal/container/value"
)

type tried struct {
	text  string
	tries uint32
}

// A subject is a list beside the slices that say what it should hold.
type subject struct {
	value  value.Value
	ready  []tried
	held   []Held // in the order of their first receipts
	limits Limits
}

func (s *subject) list() List { return Of(&s.value) }

func (s *subject) clone() *subject {
	return &subject{s.value.Clone(), slices.Clone(s.ready), slices.Clone(s.held), s.limits}
}

func (s *subject) modelPush(end End, e tried) {
	s.ready = slices.Insert(s.ready, int(end)*len(s.ready), e)
}

func (s *subject) modelPop(end End) tried {
	i := int(end) * (len(s.ready) - 1)
	e := s.ready[i]
	s.ready = slices.Delete(s.ready, i, i+1)
	return e
}

// An elementSource mostly gives one shape of element, and now and then another.
type elementSource struct {
	*rand.Rand
	shape, strayOdds int
}

func (r elementSource) element() []byte {
	shape := r.shape
	if r.IntN(r.strayOdds) == 0 {
		shape = r.IntN(12)
	}
	switch shape {
	case 0:
		return fmt.Appendf(nil, "post:%d", r.IntN(30))
	case 1:
		return bytes.Repeat([]byte("a"), r.IntN(3))
	case 2:
		return fmt.Appendf(nil, "%s%d", strings.Repeat("p", 50+r.IntN(2)), r.IntN(5))
	case 3:
		return fmt.Appendf(nil, "%x", r.Uint64()>>r.IntN(64))
	case 4:
		return bytes.Repeat([]byte("p"), 245+r.IntN(70))
	case 5:
		return fmt.Appendf(nil, "post:%d", 1e7+r.IntN(9)*11111111)
	case 6:
		return fmt.Appendf(nil, "%0*d", r.IntN(9), r.Uint64()>>r.IntN(64)>>r.IntN(64))
	case 7:
		return fmt.Appendf(nil, "%08x-0000-4fff-8abc-%012x", r.IntN(9)*0x1234567, r.IntN(3))
	case 8:
		return fmt.Appendf(nil, "id%015X", r.Uint64()>>4)
	case 9:
		return fmt.Appendf(nil, "%s%064x", strings.Repeat("p", 48), sha256.Sum256([]byte{byte(r.IntN(9))}))
	case 10:
		return bytes.Repeat([]byte("m"), maxBlockBytes-20+r.IntN(24))
	}
	return bytes.Repeat([]byte("h"), r.IntN(70_000)>>r.IntN(12))
}

func (s *subject) change(t *testing.T, r elementSource) {
	l, end, n := s.list(), End(r.IntN(2)), len(s.ready)
	switch choice := r.IntN(100); {
	case choice < 35 || n == 0:
		elements := make([][]byte, 1+r.IntN(30)*r.IntN(4)/3*r.IntN(2))
		for i := range elements {
			elements[i] = r.element()
			s.modelPush(end, tried{text: string(elements[i])})
		}
		l.Push(end, elements, s.limits)
	case choice < 38:
		s.moveWithin(end, End(r.IntN(2)), 1+r.IntN(min(n, 20)), r.IntN(2) == 0)
	case choice < 55:
		prefix, rest, tries := l.Pop(end, new(digits.Room), s.limits)
		got := slices.Concat(prefix, rest)
		if want := s.modelPop(end); want != (tried{string(got), tries}) {
			t.Fatalf("popped %.40q after %d tries, want %.40v", got, tries, want)
		}
	case choice < 58:
		count := r.IntN(n+1) >> r.IntN(4)
		l.Drop(end, int64(count), s.limits)
		s.ready = s.ready[count*int(end.Opposite()) : n-count*int(end)]
	case choice < 70:
		i, element := r.IntN(n+1), r.element()
		l.Insert(int64(i), element, s.limits)
		s.ready = slices.Insert(s.ready, i, tried{text: string(element)})
	case choice < 80:
		i, element := r.IntN(n), r.element()
		l.Set(int64(i), element, s.limits)
		s.ready[i] = tried{text: string(element)}
	case choice < 86:
		s.remove(t, end, s.ready[r.IntN(n)].text, 1+r.Int64N(1<<r.IntN(8)))
	case choice < 90:
		s.read(t, r.Rand, end)
	case choice < 91:
		s.reload(t)
	case r.strayOdds%2 == 0:
		s.changeHeld(t, r, end)
	}
}

func (s *subject) moveWithin(from, to End, n int, keepOrder bool) {
	s.list().MoveTo(s.list(), from, to, int64(n), keepOrder, s.limits)
	var moved []tried
	for range n {
		moved = append(moved, s.modelPop(from))
	}
	if keepOrder && from == to {
		slices.Reverse(moved)
	}
	for _, e := range moved {
		s.modelPush(to, e)
	}
}

func (s *subject) remove(t *testing.T, from End, text string, limit int64) {
	var found, want []int64
	s.list().Find(from, s.list().Len(), []byte(text), func(index int64) bool {
		found = append(found, index)
		return int64(len(found)) < limit
	})
	for distance := range int64(len(s.ready)) {
		if i := from.index(distance, int64(len(s.ready))); s.ready[i].text == text && int64(len(want)) < limit {
			want = append(want, i)
		}
	}
	if removed := s.list().Remove(from, []byte(text), limit, s.limits); !slices.Equal(found, want) || removed != int64(len(want)) {
		t.Fatalf("found %v and removed %d, want %v", found, removed, want)
	}
	slices.Sort(want)
	for _, i := range slices.Backward(want) {
		s.ready = slices.Delete(s.ready, int(i), int(i)+1)
	}
}

func (s *subject) read(t *testing.T, r *rand.Rand, from End) {
	length := int64(len(s.ready))
	skip := r.Int64N(length)
	n, next := 1+r.Int64N(length-skip), skip
	visit := Whole(func(got []byte) bool {
		i := from.index(next, length)
		if next++; string(got) != s.ready[i].text {
			t.Fatalf("element %d is %.40q, want %.40q", i, got, s.ready[i].text)
		}
		return true
	})
	if view := s.value.Clone(); n%2 == 0 {
		Of(&view).Drain(from, skip, n, visitingWriter(visit))
	} else {
		s.list().Scan(from, skip, n, visit)
	}
	if next != skip+n {
		t.Fatalf("visited %d elements, want %d", next-skip, n)
	}
}

type visitingWriter Visitor

func (visit visitingWriter) BulkParts(prefix, rest []byte) bool { return visit(prefix, rest) }

func (visit visitingWriter) BulkRun(prefix, lengths, rests []byte) bool {
	for _, size := range lengths {
		visit(prefix, rests[:size])
		rests = rests[size:]
	}
	return true
}

func (visit visitingWriter) BulkRow(prefix []byte, length int, rests []byte) bool {
	return visit.BulkRun(prefix, bytes.Repeat([]byte{byte(length)}, len(rests)/length), rests)
}

func encoded(v *value.Value) []byte {
	var w codec.Writer
	view := v.Clone()
	Of(&view).Encode(&w)
	return w.Buffered()
}

func (s *subject) reload(t *testing.T) {
	r, class := codec.NewReader(encoded(&s.value)), s.list().Encoding()
	s.value = value.Value{}
	if Decode(r, &s.value, s.limits); r.Err() != nil || r.More() || s.list().Encoding() != class {
		t.Fatalf("reloading a %s gave a %s: %v", class, s.list().Encoding(), r.Err())
	}
}

func (s *subject) changeHeld(t *testing.T, r elementSource, end End) {
	l, dueMS := s.list(), 1+r.Int64N(20)
	first := l.NextReceipt(1, r.Uint64())
	switch choice := r.IntN(10); {
	case choice < 3 || len(s.held) == 0:
		terms := Terms{End: end, Count: 1 + r.Int64N(20), DueMS: dueMS, MaxTries: r.Int64N(4), Dead: DeadKey{[]byte("dead"), r.IntN(2) == 0}}
		batch := l.Lease(nil, terms, first, s.limits)
		for _, h := range batch {
			want := s.modelPop(end)
			last := h.LastTry
			if string(h.Element) != want.text || h.Tries != want.tries+1 ||
				last != (terms.MaxTries > 0 && int64(h.Tries) >= terms.MaxTries) || last && len(batch) > 1 {
				t.Fatalf("leased %+v in a batch of %d, want %v", h, len(batch), want)
			}
		}
		s.held = append(s.held, batch...)
	case choice < 4:
		element := r.element()
		l.Schedule(end, [][]byte{element}, dueMS, first)
		s.held = append(s.held, Held{Receipt: first, Element: element, DueMS: dueMS, End: end})
	case choice < 6:
		h := &s.held[r.IntN(len(s.held))]
		if l.Renew(h.Receipt, dueMS) != h.Leased || l.Renew(Receipt{h.Receipt.Serial, ^h.Receipt.Salt}, dueMS) {
			t.Fatalf("renewing %+v went wrong", h)
		} else if h.Leased {
			h.DueMS = dueMS
		}
	case choice < 7:
		var batch []Held
		for i := range s.held {
			if h := &s.held[i]; h.Leased && r.IntN(2) == 0 {
				taken, _ := l.Take(h.Receipt, true)
				batch = append(batch, taken)
				h.DueMS, h.Leased, h.LastTry = dueMS, false, false
			}
		}
		r.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
		l.Delay(batch, dueMS, first)
		for i := range batch {
			s.held[slices.IndexFunc(s.held, func(h Held) bool { return h.Receipt == batch[i].Receipt })].Receipt = first.Plus(i)
		}
	case choice < 9:
		for range r.IntN(min(len(s.held), 8) + 1) {
			i := r.IntN(len(s.held))
			if h, ok := l.Take(s.held[i].Receipt, false); !ok || !bytes.Equal(h.Element, s.held[i].Element) {
				t.Fatalf("took %+v, want %+v", h, s.held[i])
			}
			s.held = slices.Delete(s.held, i, i+1)
		}
	default:
		s.returnSoonest(t)
	}
}

func (s *subject) returnSoonest(t *testing.T) {
	soonest := slices.MinFunc(s.held, func(a, b Held) int { return cmp.Compare(a.DueMS, b.DueMS) }).DueMS
	l, limit := s.list(), 1+len(s.held)%7
	for l.NextReturnMS() == soonest {
		batch := l.TakeSoonest(nil, limit)
		if l.Return(batch, s.limits); len(batch) > limit {
			t.Fatalf("%d elements came back in a step of %d", len(batch), limit)
		}
	}
	for l.NextDueMS() == soonest {
		l.TakeLastTries(soonest, limit)
	}
	for _, h := range s.held {
		if h.DueMS == soonest && h.Tries == 0 {
			s.modelPush(h.End, tried{string(h.Element), h.Tries})
		}
	}
	for _, h := range slices.Backward(s.held) {
		if h.DueMS == soonest && h.Tries > 0 && !h.LastTry {
			s.modelPush(h.End, tried{string(h.Element), h.Tries})
		}
	}
	s.held = slices.DeleteFunc(s.held, func(h Held) bool { return h.DueMS == soonest })
}

func (s *subject) verify() error {
	l := s.list()
	if err := l.Check(); err != nil {
		return err
	}
	if l.Len() != int64(len(s.ready)) || l.Total() != int64(len(s.ready)+len(s.held)) {
		return fmt.Errorf("%d ready of %d, want %d and %d more", l.Len(), l.Total(), len(s.ready), len(s.held))
	}
	i := 0
	for element := range l.All() {
		if string(element) != s.ready[i].text {
			return fmt.Errorf("element %d is %.40q, want %.40q", i, element, s.ready[i].text)
		}
		i++
	}
	return nil
}

var seeds = flag.Int("seeds", 100, "how many histories TestAgainstModel tries")

func TestAgainstModel(t *testing.T) {
	defer func(block, rows int) { maxBlockBytes, maxRows = block, rows }(maxBlockBytes, maxRows)
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			r := elementSource{rng, int(seed % 10), []int{3, 4, 41, 40, 1001, 1000}[rng.IntN(6)]}
			maxBlockBytes, maxRows = []int{128, 128, 512, 2048, 8192}[rng.IntN(5)], 4
			limits := Limits{MaxListpackSize: rng.IntN(10) - 4, CompressDepth: rng.IntN(3)}
			all := []*subject{{value: value.Of(bytes.Repeat([]byte{0xa5}, rng.IntN(200))[:0]), limits: limits}}
			for step := range 1200 {
				s := all[rng.IntN(len(all))]
				if s.change(t, r); rng.IntN(60) == 0 {
					all = []*subject{s, s.clone()}
				}
				if step%8 == 0 {
					if err := s.verify(); err != nil {
						t.Fatalf("step %d: %v", step, err)
					}
				}
			}
		})
	}
}
