//go:build linux

// Bench runs the same workloads against a server and its peers, turn about, and prints how far
// ahead of the best peer the server is. It needs Linux, taskset and two cores: the server gets
// core 0, the load gets core 1.
//
//	go run ./bench [-group | -cluster] [flags] SERVER PEER...
//	go run ./bench -once [flags] SERVER
//	go run ./bench -library [flags]
//
// Every binary is started with redis-server's flags, on loopback, in a scratch directory.
// Each rows_*.go file has the workloads of one topic. With -library it compares package
// sheaf on two cores with itself on one.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

func main() {
	log.SetFlags(0)
	pattern := flag.String("run", "", "run only the workloads that match this regular expression")
	list := flag.Bool("list", false, "name the workloads and run none")
	library := flag.Bool("library", false, "measure the Go library on two cores and on one, and no server")
	once := flag.Bool("once", false, "compare one server's LPUSHONCE with its LPUSH")
	rounds := flag.Int("rounds", 3, "runs of each workload on each server; the median counts")
	check := flag.Bool("check", false, "exit 1 if a lead is below its target")
	markdown := flag.String("markdown", "", "write the results as a Markdown table to this `file`")
	chart := flag.String("chart", "", "draw the leads as an SVG chart in this `file`")
	groups := flag.Bool("group", false, "measure a group of three, beside peers that have two replicas")
	clusters := flag.Bool("cluster", false, "measure a cluster of two nodes and its moves, beside the peers' clusters")
	flag.Float64Var(&data.scale, "scale", 1, "multiply the size of every data set by this")
	flag.Uint64Var(&data.seed, "seed", 1, "seed of the generated data")
	flag.StringVar(&data.prefix, "prefix", "user:", "what stands before the number in an id")
	flag.Parse()

	selected, err := regexp.Compile(*pattern)
	if err != nil {
		log.Fatal(err)
	}
	if (*groups || *clusters) && flag.NArg() >= 2 && *rounds >= 1 {
		nodes, rows := "three", groupRows
		if *clusters {
			nodes, rows = "two", clusterRows
		}
		if moveToCore1(); !runGroupRows(groupBench{flag.Arg(0), flag.Args()[1:], *rounds}, nodes, rows, selected) && *check {
			os.Exit(1)
		}
		return
	}
	rows := matching(workloads(), selected)
	if *library {
		rows = matching(libraryWorkloads, selected)
	} else if *once {
		rows = matching(onceWorkloads, selected)
	}
	switch {
	case len(rows) == 0:
		log.Fatalf("no workload matches %q; -list names them", *pattern)
	case *list:
		for _, w := range rows {
			fmt.Printf("%-24s %s\n", w.name, w.about)
		}
		return
	case *library && flag.NArg() > 0, *once && flag.NArg() != 1, !*library && !*once && flag.NArg() < 2:
		log.Fatal("usage: bench [flags] SERVER PEER...\n       bench -once [flags] SERVER\n       bench -library [flags]")
	case *rounds < 1:
		log.Fatal("-rounds must be at least 1")
	case !(data.scale >= minScale && data.scale <= maxScale):
		log.Fatalf("-scale must be between %v and %v", minScale, maxScale)
	}

	r := report{setting: "the Go library", subjects: librarySubjects}
	if !*library {
		r = report{setting: "one server core", subjects: servers(flag.Args())}
		if *once {
			r.subjects = onceSubjects(r.subjects[0])
		}
		moveToCore1()
	}
	r.printHeader()
	for _, w := range rows {
		costs, err := measure(w, r.subjects, *rounds)
		r.add(result{w, costs, err})
	}
	r.printSummary()
	save(*markdown, r.markdown)
	save(*chart, r.chart)
	if *check && len(r.short()) > 0 {
		os.Exit(1)
	}
}

func moveToCore1() {
	if err := exec.Command("taskset", "-acp", "1", strconv.Itoa(os.Getpid())).Run(); err != nil {
		log.Fatalf("taskset: %v", err)
	}
	runtime.GOMAXPROCS(1)
}

func save(path string, render func() []byte) {
	if path == "" {
		return
	}
	if err := os.WriteFile(path, render(), 0o644); err != nil {
		log.Fatal(err)
	}
}

// A subject is one column of the report: something that workloads are run on.
type subject struct {
	name, version string
	run           func(workload) float64
}

func (s subject) String() string { return strings.TrimSpace(s.name + " " + s.version) }

// servers makes a subject of each binary. Every run gets a process of its own.
func servers(binaries []string) []subject {
	subjects := make([]subject, len(binaries))
	for i, binary := range binaries {
		text, _ := exec.Command(binary, "--version").Output() // one that tells none goes without
		version := regexp.MustCompile(`\d+\.\d+\.\d+`).Find(text)
		subjects[i] = subject{filepath.Base(binary), string(version), func(w workload) float64 {
			s := newServer(binary, w.flags)
			defer s.discard()
			s.start()
			return w.run(s)
		}}
	}
	return subjects
}

// measure returns each subject's median cost. Subjects take turns, so drift hits all alike.
// A workload's panic becomes the error.
func measure(w workload, subjects []subject, rounds int) (medians []float64, err error) {
	var current subject
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%s: %v", current.name, r)
		}
	}()
	samples := make([][]float64, len(subjects))
	for range rounds {
		for i := range subjects {
			current = subjects[i]
			samples[i] = append(samples[i], current.run(w))
		}
	}
	for _, s := range samples {
		medians = append(medians, median(s))
	}
	return medians, nil
}

func median(samples []float64) float64 { return quantile(samples, 0.5) }

func quantile(samples []float64, q float64) float64 {
	slices.Sort(samples)
	return samples[int(q*float64(len(samples)))]
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
