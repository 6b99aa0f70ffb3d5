package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"
)

const released = `package p
const Limit = 10
type base struct{ name string }
func (base) Name() string
type Queue[T any] struct{ base; Size int }
func (*Queue[T]) Push(job T) error
type Store interface{ Open() }
type Option interface{ apply(*base) }
type Delay int
func (Delay) apply(*base)
`

func compile(t *testing.T, source string) api {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", source, 0)
	if err != nil {
		t.Fatal(err)
	}
	p, err := (&types.Config{IgnoreFuncBodies: true}).Check("p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return api{p}
}

func TestOnlyBreakingChangesToAnAPIAreReported(t *testing.T) {
	listing := compile(t, released).list()
	for _, c := range []struct{ from, to, want string }{
		{"", "", ""},
		{"Size int", "Size, More int; hidden bool", ""},
		{"const Limit = 10", "const Limit, Other = 10, 1", ""},
		{"Limit = 10", "Limit = 11", "Limit"},
		{"func (base) Name() string", "", "Name"},
		{"(base) Name", "(*base) Name", "Name"},
		{"job T", "jobs ...T", "Push"},
		{"Size int", "Size int64", "Size"},
		{"func (Delay) apply(*base)", "", "Delay"},
		{"Open()", "Open(); Close()", "Close"},
	} {
		broken, err := compile(t, strings.Replace(released, c.from, c.to, 1)).breaks(listing)
		if got := strings.Join(broken, "\n"); err != nil || (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%q for %q: got %q, %v", c.to, c.from, got, err)
		}
	}
}

func TestOnlyNamesThatAreGoneAreReported(t *testing.T) {
	broken, _ := names{all: []string{"get", "getex"}}.breaks("get\r\n\r\nset\r\n")
	if !slices.Equal(broken, []string{"set: removed"}) {
		t.Errorf("got %q", broken)
	}
}
