//go:build linux

// Bench runs the same workloads against a server and its peers, turn about, and prints how far
// ahead of the best peer the server is. It needs Linux, taskset and two cores: the server gets
// core 0, the load gets core 1.
//
//	go run ./bench [flags] SERVER PEER...
//
// Every binary is started with redis-server's flags, on loopback, in a scratch directory.
// Each rows_*.go file registers the workloads of one topic.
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
)

func main() {
	log.SetFlags(0)
	pattern := flag.String("run", "", "run only the workloads that match this regular expression")
	list := flag.Bool("list", false, "name the workloads and run none")
	rounds := flag.Int("rounds", 3, "runs of each workload on each server; the median counts")
	check := flag.Bool("check", false, "exit 1 if a lead is below its target")
	markdown := flag.String("markdown", "", "write the results as a Markdown table to this `file`")
	chart := flag.String("chart", "", "draw the leads as an SVG chart in this `file`")
	flag.Float64Var(&data.scale, "scale", 1, "multiply the size of every data set by this")
	flag.Uint64Var(&data.seed, "seed", 1, "seed of the generated data")
	flag.StringVar(&data.prefix, "prefix", "user:", "what stands before the number in an id")
	flag.Parse()

	selected, err := regexp.Compile(*pattern)
	if err != nil {
		log.Fatal(err)
	}
	rows := matching(selected)
	switch {
	case len(rows) == 0:
		log.Fatalf("no workload matches %q; -list names them", *pattern)
	case *list:
		for _, w := range rows {
			fmt.Printf("%-24s %s\n", w.name, w.about)
		}
		return
	case flag.NArg() < 2:
		log.Fatal("usage: bench [flags] SERVER PEER...")
	case *rounds < 1:
		log.Fatal("-rounds must be at least 1")
	case !(data.scale >= minScale && data.scale <= maxScale):
		log.Fatalf("-scale must be between %v and %v", minScale, maxScale)
	}
	if err := pin("1"); err != nil {
		log.Fatalf("taskset: %v", err)
	}
	runtime.GOMAXPROCS(1)

	r := report{binaries: flag.Args()}
	r.printHeader()
	for _, w := range rows {
		costs, err := measure(w, r.binaries, *rounds)
		r.add(result{w, costs, err})
	}
	r.printSummary()
	save(*markdown, r.markdown)
	save(*chart, r.chart)
	if *check && len(r.short()) > 0 {
		os.Exit(1)
	}
}

// pin confines every thread of this process to the listed cores.
func pin(cores string) error {
	return exec.Command("taskset", "-acp", cores, strconv.Itoa(os.Getpid())).Run()
}

func save(path string, render func() []byte) {
	if path == "" {
		return
	}
	if err := os.WriteFile(path, render(), 0o644); err != nil {
		log.Fatal(err)
	}
}

// measure returns each binary's median cost. Servers take turns, so drift hits all alike.
func measure(w workload, binaries []string, rounds int) ([]float64, error) {
	samples := make([][]float64, len(binaries))
	for range rounds {
		for i, binary := range binaries {
			cost, err := runOnce(w, binary)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", filepath.Base(binary), err)
			}
			samples[i] = append(samples[i], cost)
		}
	}
	medians := make([]float64, len(binaries))
	for i, s := range samples {
		medians[i] = median(s)
	}
	return medians, nil
}

// runOnce turns a workload's panic into an error, so that the server is always stopped.
func runOnce(w workload, binary string) (cost float64, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%v", r)
		}
	}()
	s := newServer(binary, w.flags)
	defer s.discard()
	s.start()
	return w.run(s), nil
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
