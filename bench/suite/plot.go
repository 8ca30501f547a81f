package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// plotted names the two sides of the rows that the plot shows.
var plotted = map[string][2]string{
	"nginx":    {"hopring", "nginx, map and access log"},
	"fasthttp": {"hopring", "bare fasthttp, constant answer"},
	"redis":    {"hopring", "net/http with Redis"},
	"ring":     {"hopring, ring of three", "hopring, one node"},
}

// drawPairs draws a pair of bars for each comparison. It has its own background, to be legible on
// any page.
func drawPairs(figures []figure) string {
	type bars struct {
		names [2]string
		pair
	}
	var all []bars
	longest := 0.0
	for _, f := range figures {
		b := bars{names: plotted[f.row]}
		if _, err := fmt.Sscanf(f.measured, pairScan, new(float64), &b.pair[0], &b.pair[1]); err == nil && b.names[0] != "" {
			all, longest = append(all, b), max(longest, slices.Max(b.pair[:]))
		}
	}
	const width, left, barRoom, top, each = 760, 230, 450, 66, 62
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="system-ui, sans-serif" font-size="13" fill="#1b2029">
<rect width="100%%" height="100%%" rx="8" fill="#fff"/>
<text x="20" y="28" font-size="16" font-weight="600">CPU for one cached redirect</text>
<text x="20" y="48" fill="#5c6676">Each pair shares one core at the same time, so compare within a pair. hopring counts every click.</text>
`, width, top+each*len(all))
	for i, b := range all {
		for j, cpu := range b.pair {
			y, length := top+each*i+23*j, barRoom*cpu/longest
			fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.1f" height="19" rx="2" fill="%s"/><text x="%.1f" y="%d">%.1f µs</text>`+"\n",
				left-10, y+14, html.EscapeString(b.names[j]), left, y, length, [2]string{"#2f7de1", "#aab2bf"}[j], left+length+8, y+14, cpu)
		}
	}
	return svg.String() + "</svg>\n"
}
