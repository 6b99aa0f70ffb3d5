//go:build linux

package main

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The chart's geometry, in pixels.
const (
	chartWidth = 820
	plotLeft   = 230
	plotRight  = chartWidth - 70
	plotTop    = 84
	rowHeight  = 18
	groupGap   = 10
)

const (
	aheadColor  = "#1f7a8c"
	behindColor = "#d1603d"
)

// chart draws each lead as a bar from 1× on a logarithmic axis, with a tick at its target.
func (r *report) chart() []byte {
	rows := slices.DeleteFunc(slices.Clone(r.results), func(row result) bool { return row.err != nil })
	lowest, highest := 0.5, 2.0
	for _, row := range rows {
		lowest, highest = min(lowest, row.lead()), max(highest, row.lead(), row.target)
	}
	x := func(lead float64) float64 {
		return plotLeft + (plotRight-plotLeft)*math.Log(lead/lowest)/math.Log(highest/lowest)
	}

	var bars bytes.Buffer
	y := plotTop
	for i, row := range rows {
		if i > 0 && row.group() != rows[i-1].group() {
			y += groupGap
		}
		lead, color := row.lead(), aheadColor
		if lead < 1 {
			color = behindColor
		}
		fmt.Fprintf(&bars, `<text x="16" y="%d">%s</text>`, y+13, html.EscapeString(row.name))
		fmt.Fprintf(&bars, `<rect x="%.1f" y="%d" width="%.1f" height="12" fill="%s"/>`, x(min(lead, 1)), y+3, math.Abs(x(lead)-x(1)), color)
		fmt.Fprintf(&bars, `<path d="M%.1f %dv16" stroke="#111" stroke-width="2"/>`, x(row.target), y+1)
		fmt.Fprintf(&bars, `<text x="%.1f" y="%d">%s×</text>`+"\n", x(max(lead, row.target, 1))+6, y+13, figure(lead))
		y += rowHeight
	}

	var peers []string
	for _, peer := range r.subjects[1:] {
		peers = append(peers, peer.String())
	}
	var out bytes.Buffer
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12" fill="#222">`+"\n", chartWidth, y+16)
	out.WriteString(`<rect width="100%" height="100%" fill="#fff"/>` + "\n")
	fmt.Fprintf(&out, `<text x="16" y="26" font-size="15" font-weight="bold">Lead of %s over the best of %s</text>`+"\n",
		html.EscapeString(r.subjects[0].String()), html.EscapeString(strings.Join(peers, " and ")))
	fmt.Fprintf(&out, `<text x="16" y="46" fill="#555">Times faster, shorter or smaller, for %s. The axis is logarithmic; a black tick marks the target.</text>`+"\n", r.setting)
	for decade := math.Pow(10, math.Floor(math.Log10(lowest))); decade <= highest; decade *= 10 {
		for _, step := range []float64{1, 2, 5} {
			if line := decade * step; line >= lowest && line <= highest {
				fmt.Fprintf(&out, `<path d="M%.1f %dV%d" stroke="#ddd"/><text x="%[1]f" y="%[4]d" text-anchor="middle" fill="#555">%.4[5]g×</text>`+"\n",
					x(line), plotTop-4, y+4, plotTop-10, line)
			}
		}
	}
	out.Write(bars.Bytes())
	out.WriteString("</svg>\n")
	return out.Bytes()
}
