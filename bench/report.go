//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A result is a workload's cost on each subject, or why it has none.
type result struct {
	workload
	costs []float64
	err   error
}

// lead is how many times the best peer's cost is the first subject's.
func (r result) lead() float64 { return slices.Min(r.costs[1:]) / r.costs[0] }

// A report prints results as they come, and keeps them for the table and the chart.
type report struct {
	setting  string // what the figures are for
	subjects []subject
	results  []result
}

func (r *report) printHeader() {
	fmt.Printf("%-24s %-10s", "workload", "unit")
	for _, s := range r.subjects {
		fmt.Printf(" %14s", s.name)
	}
	fmt.Printf(" %8s %7s\n", "lead", "target")
}

func (r *report) add(row result) {
	r.results = append(r.results, row)
	if row.err != nil {
		fmt.Printf("%-24s failed: %v\n", row.name, row.err)
		return
	}
	fmt.Printf("%-24s %-10s", row.name, row.unit)
	for _, cost := range row.costs {
		fmt.Printf(" %14.2f", cost)
	}
	fmt.Printf(" %7.2fx %6gx\n", row.lead(), row.target)
}

// short describes the rows that failed or missed their targets.
func (r *report) short() []string {
	var rows []string
	for _, row := range r.results {
		if row.err != nil {
			rows = append(rows, row.name+" failed")
		} else if !(row.lead() >= row.target) {
			rows = append(rows, fmt.Sprintf("%s %.2f/%g", row.name, row.lead(), row.target))
		}
	}
	return rows
}

func (r *report) printSummary() {
	short := r.short()
	fmt.Printf("%d on target, %d short: %s\n", len(r.results)-len(short), len(short), strings.Join(short, ", "))
}

// markdown is the table, under a line that says what it was measured on.
func (r *report) markdown() []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "Figures for %s on %s, at scale %g with seed %d. Lower costs are better.\n\n", r.setting, processor(), data.scale, data.seed)
	out.WriteString("| Workload | Measures | Log | Unit |")
	for _, s := range r.subjects {
		fmt.Fprintf(&out, " %s |", s)
	}
	fmt.Fprintf(&out, " Lead | Target |\n| --- | --- | --- | --- |%s\n", strings.Repeat(" ---: |", len(r.subjects)+2))
	for _, row := range r.results {
		log := "off"
		if i := slices.Index(row.flags, "--appendonly"); i >= 0 && row.flags[i+1] == "yes" {
			log = "on"
		}
		fmt.Fprintf(&out, "| `%s` | %s | %s | %s |", row.name, strings.ReplaceAll(row.about, "|", `\|`), log, row.unit)
		if row.err != nil {
			fmt.Fprintf(&out, "%s failed | %g× |\n", strings.Repeat(" |", len(r.subjects)), row.target)
			continue
		}
		for _, cost := range row.costs {
			fmt.Fprintf(&out, " %s |", figure(cost))
		}
		fmt.Fprintf(&out, " %s× | %g× |\n", figure(row.lead()), row.target)
	}
	return out.Bytes()
}

// figure shows three significant digits, or all the whole ones.
func figure(x float64) string {
	decimals := 0
	for limit := 100.0; x < limit && decimals < 3; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

func processor() string {
	text, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return "an unnamed processor"
}
