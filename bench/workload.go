//go:build linux

package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A workload is one row of the report.
type workload struct {
	name   string   // group/what
	about  string   // what is measured, for the table
	unit   string   // of the cost
	target float64  // the lead wanted over the best peer
	flags  []string // the server's; nil turns the log off
	// run gets a fresh server and returns a cost: lower is better. It panics on a wrong reply.
	// It sizes its data with scaled, and may ask server.knows to give each server its best commands.
	run func(*server) float64
}

var (
	everySecond = []string{"--appendonly", "yes", "--appendfsync", "everysec"}
	everyWrite  = []string{"--appendonly", "yes", "--appendfsync", "always"}
)

// groups is the order of the report. Any other group follows these.
var groups = []string{"hot", "big", "stall", "mem", "disk", "lua"}

// workloads returns those of every rows_*.go file.
func workloads() []workload {
	return slices.Concat(
		bigRows(), diskRows(), evictRows(), hotRows(), importRows(), latencyRows(), leaseRows(),
		memoryRows(), neighboursRows(), patternsRows(), setsRows(), stallRows(), streamRows(),
	)
}

func (w workload) group() string {
	group, _, _ := strings.Cut(w.name, "/")
	return group
}

// matching returns the workloads whose names match, group by group.
func matching(all []workload, pattern *regexp.Regexp) []workload {
	rows := slices.DeleteFunc(slices.Clone(all), func(w workload) bool { return !pattern.MatchString(w.name) })
	rank := func(w workload) int {
		if i := slices.Index(groups, w.group()); i >= 0 {
			return i
		}
		return len(groups)
	}
	slices.SortStableFunc(rows, func(a, b workload) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.group(), b.group()))
	})
	return rows
}
