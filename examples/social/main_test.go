package main

import (
	"os"
	"regexp"
	"testing"
)

func TestOnEmbeddedSheaf(t *testing.T) {
	output := must(os.CreateTemp(t.TempDir(), "output"))
	defer output.Close()
	args, stdout := os.Args, os.Stdout
	os.Args, os.Stdout = args[:1], output
	main()
	os.Args, os.Stdout = args, stdout

	const want = `graph: following both bob and cy: [ann]
graph: ann might follow dee
roles: bob may post: true and ban: false
queue: publishing generics on try 1
queue: a try failed
queue: publishing sourdough on try 2
timeline: ann reads generics by cy
timeline: ann reads sourdough by bob
timeline: dee reads generics by cy
timeline: ann reads generics by cy
timeline: ann reads sourdough by bob
viewers: generics today: {Total:3 Unique:2}
recent: ann's last three: [sourdough generics sourdough]
tags: howto and not food: [generics]
raffle: of cy's 3 followers, the mug goes to `
	if got := must(os.ReadFile(output.Name())); !regexp.MustCompile("^" + regexp.QuoteMeta(want) + "(ann|bob|dee)\n$").Match(got) {
		t.Errorf("got:\n%s", got)
	}
}
