package query

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/sheafdb/sheaf/internal/codec"
	"github.com/sheafdb/sheaf/internal/container/set"
	"github.com/sheafdb/sheaf/internal/testkit/settest"
)

func TestSyntaxErrors(t *testing.T) {
	for _, c := range []struct {
		text   string
		offset int
		reason string
	}{
		{"", 0, "expected ( or a key"},
		{"$1 &", 4, "expected ( or a key"},
		{"()", 1, "expected ( or a key"},
		{"$1 $2", 3, "or the end"},
		{"$1)", 2, "or the end"},
		{"($1 | $2", 8, "or )"},
		{"$1 & $2 | $3", 8, "mix & and |"},
		{"$0", 0, "from $1 to $3"},
		{"$1|$4", 3, "from $1 to $3"},
		{"$ 1", 0, "from $1 to $3"},
		{"$18446744073709551617", 0, "from $1 to $3"},
		{strings.Repeat("(", 65) + "$1", 64, "64 levels"},
		{strings.Repeat("$1|", 1024) + "$1", 3072, "1024 operands"},
	} {
		var fault *SyntaxError
		if _, err := Parse([]byte(c.text), 3); !errors.As(err, &fault) || fault.Offset != c.offset || !strings.Contains(fault.Reason, c.reason) {
			t.Errorf("%.30q gave %v, want %q at %d", c.text, err, c.reason, c.offset)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"$1", "($1 & $2) - $3", "$1|$2|($3-$1-$2)\r\n", "$1 & $2 | $3",
		strings.Repeat("$1&(", MaxLevels) + "$2|$3" + strings.Repeat(")", MaxLevels),
		strings.Repeat("$1|", MaxOperands-1) + "$2",
	} {
		f.Add([]byte(seed))
	}
	sets := []set.Set{settest.SetOf("a", "b"), settest.SetOf("b", "c"), settest.SetOf()}
	f.Fuzz(func(t *testing.T, text []byte) {
		e, err := Parse(text, len(sets))
		if err != nil {
			var fault *SyntaxError
			if !errors.As(err, &fault) || fault.Offset < 0 || fault.Offset > len(text) {
				t.Fatalf("the error is %v", err)
			}
			return
		}
		var w codec.Writer
		e.Encode(&w)
		r := codec.NewReader(w.Buffered())
		if !reflect.DeepEqual(Decode(r, len(sets)), e) || r.Err() != nil {
			t.Fatalf("the expression changed in the log: %v", r.Err())
		}
		p := e.Plan(sets)
		if b := []byte("b"); p.Has(b) != p.All().Contains(b) {
			t.Fatal("probing and building disagree")
		}
	})
}

// randomExpression returns the text of an expression and its value by the model.
func randomExpression(random *rand.Rand, models []settest.Model, depth int) (string, settest.Model) {
	if depth == 0 || random.IntN(4) == 0 {
		key := random.IntN(len(models))
		return fmt.Sprint("$", key+1), maps.Clone(models[key])
	}
	operator := "&|-"[random.IntN(3)]
	text, result := randomExpression(random, models, depth-1)
	for range 1 + random.IntN(2) {
		more, other := randomExpression(random, models, depth-1)
		text += " "[:random.IntN(2)] + string(operator) + more
		if operator == '|' {
			maps.Copy(result, other)
		} else {
			maps.DeleteFunc(result, func(member string, _ bool) bool { return other[member] != (operator == '&') })
		}
	}
	return "(" + text + ")", result
}

func plan(t testing.TB, text string, sets ...set.Set) Plan {
	t.Helper()
	e, err := Parse([]byte(text), len(sets))
	if err != nil {
		t.Fatal(err)
	}
	return e.Plan(sets)
}

func TestAnswersMatchModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		sets, models := make([]set.Set, 5), make([]settest.Model, 5)
		for i := range sets {
			sets[i], models[i] = settest.Mixed(random)
		}
		for range 12 {
			text, want := randomExpression(random, models, 3)
			p, size := plan(t, text, sets...), int64(len(want))
			t.Log(text)
			settest.Expect(t, p.All(), want)
			for _, n := range []int64{0, 1, 7, 200, NoLimit} {
				if got := p.Count(n); got != min(n, size) {
					t.Fatalf("Count(%d) is %d of %d", n, got, size)
				}
				for _, part := range []set.Set{p.Some(n), p.Pool(n, random)} {
					if part.Len() < min(n, size) {
						t.Fatalf("asked for %d of %d and got %d", n, size, part.Len())
					}
					for member := range part.All {
						if !want[string(member)] {
							t.Fatalf("%q is not in the result", member)
						}
					}
				}
			}
			for range 50 {
				if member := settest.AnyMember(random); p.Has([]byte(member)) != want[member] {
					t.Fatalf("Has is wrong about %q", member)
				}
			}
		}
		for i := range sets {
			settest.Expect(t, sets[i], models[i])
		}
	}
}

func ids(from, to int) set.Set {
	s := set.New()
	for i := from; i < to; i++ {
		s.Add(set.DefaultLimits, fmt.Append(nil, "user:", i*997))
	}
	return s
}

func TestPoolIsUniformWhereOperandsOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	p := plan(t, "($1 | $2) - $3", ids(0, 300), ids(100, 400), ids(350, 2000))
	counts := map[string]int{}
	for range 10_000 {
		pool := p.Pool(3, random)
		if pool.Len() != 3 {
			t.Fatalf("the pool has %d members, so the result was built", pool.Len())
		}
		for member := range pool.All {
			counts[string(member)]++
		}
	}
	settest.ExpectUniform(t, counts, 350)
}

func BenchmarkRandomFive(b *testing.B) {
	random := rand.New(rand.NewPCG(5, 6))
	p := plan(b, "($1 | $2) - $3", ids(0, 100_000), ids(50_000, 150_000), ids(100_000, 200_000))
	for b.Loop() {
		p.Pool(5, random)
	}
}

func TestScanMatchesModel(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 30 {
		sets, models := make([]set.Set, 4), make([]settest.Model, 4)
		for i := range sets {
			sets[i], models[i] = settest.Mixed(random)
		}
		text, want := randomExpression(random, models, 2)
		e, _ := Parse([]byte(text), len(sets))
		seen := settest.Model{}
		for cursor, first := uint64(0), true; first || cursor != 0; first = false {
			cursor = e.Scan(sets, cursor, 50, func(member []byte) { seen[string(member)] = true })
		}
		if !maps.Equal(seen, want) {
			t.Fatalf("a scan of %s saw %d members, want %d", text, len(seen), len(want))
		}
	}
}

func TestScanGoesOnWhenAnotherOperandBecomesTheSmallest(t *testing.T) {
	sets := []set.Set{settest.SetOf("x"), settest.SetOf("y")}
	for i := range 600 {
		for j, s := range sets {
			s.Add(set.DefaultLimits, fmt.Append(nil, "user:", i), fmt.Append(nil, "only", j, ":", i))
		}
	}
	e, visits := Chain(Both, 2), 0
	for cursor, pages := uint64(0), 0; pages == 0 || cursor != 0; pages++ {
		if pages > 1000 {
			t.Fatal("the scan does not end")
		}
		sets[pages%2].Add(set.DefaultLimits, []byte("extra"))
		sets[1-pages%2].Remove([]byte("extra"))
		cursor = e.Scan(sets, cursor, 10, func([]byte) { visits++ })
	}
	if visits != 600 {
		t.Errorf("the scan made %d visits", visits)
	}
}
