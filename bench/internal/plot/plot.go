// Package plot draws charts as SVG that needs no script and no other file.
package plot

import (
	"encoding/json"
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"
)

// The drawing area, in the units of the viewBox.
const (
	width, height       = 1000.0, 200.0
	left, right, bottom = 58.0, 14.0, 26.0
)

// Line is a named series. NaN leaves a gap.
type Line struct {
	Name  string
	Color string
	Y     []float64
}

// Mark is a labelled vertical rule.
type Mark struct {
	X     float64
	Label string
}

// Chart is some lines over one X axis, which starts at 0.
type Chart struct {
	Title string
	// Unit follows each value, and XUnit each X.
	Unit, XUnit string
	X           []float64
	// Nines makes X a percentile: 1 is p90, 2 is p99 and so on.
	Nines bool
	Lines []Line
	Marks []Mark
	Log   bool
	// AtLeast is the lowest that the top of the Y axis may be.
	AtLeast float64
}

// Empty reports whether there is no point to draw.
func (c Chart) Empty() bool { _, high := c.extent(); return math.IsInf(high, -1) }

func (c Chart) drawn(y float64) bool { return !math.IsNaN(y) && (!c.Log || y > 0) }

func (c Chart) extent() (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, line := range c.Lines {
		for _, y := range line.Y {
			if c.drawn(y) {
				low, high = min(low, y), max(high, y)
			}
		}
	}
	return low, high
}

// yAxis returns the ticks, and where a value lies from 0 at the bottom to 1 at the top.
func (c Chart) yAxis() (ticks []float64, place func(float64) float64) {
	low, high := c.extent()
	if c.Log {
		from := math.Floor(math.Log10(low))
		to := max(math.Ceil(math.Log10(high)), from+1)
		for e := from; e <= to; e++ {
			ticks = append(ticks, math.Pow(10, e))
		}
		return ticks, func(y float64) float64 { return (math.Log10(y) - from) / (to - from) }
	}
	high = max(high, c.AtLeast, 1e-9)
	step := roundStep(high / 4)
	steps := math.Ceil(high/step - 1e-9)
	for i := 0.0; i <= steps; i++ {
		ticks = append(ticks, i*step)
	}
	return ticks, func(y float64) float64 { return y / (steps * step) }
}

func roundStep(rough float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, factor := range []float64{1, 2, 2.5, 5} {
		if factor*unit >= rough {
			return factor * unit
		}
	}
	return 10 * unit
}

func short(v float64) string {
	switch {
	case v >= 1e6:
		return short(v/1e6) + "M"
	case v >= 1e3:
		return short(v/1e3) + "k"
	}
	return strconv.FormatFloat(v, 'g', 4, 64)
}

func nines(x float64) string { return fmt.Sprintf("p%.*g", int(x)+2, 100-100*math.Pow(10, -x)) }

// SVG draws a chart that is not Empty. Its data-points attribute holds, for each X, the position
// and the text of the values, for a page to show under the pointer.
func (c Chart) SVG() string {
	var b strings.Builder
	end := max(c.X[len(c.X)-1], 1e-9)
	px := func(x float64) float64 { return left + x/end*(width-left-right) }
	ticks, place := c.yAxis()
	top, stroke := 12.0, 1.8
	if len(c.Marks) > 0 {
		top = 36 // two rows of labels
	}
	if len(c.X) > 300 {
		stroke = 1
	}
	py := func(y float64) float64 { return height - bottom - place(y)*(height-top-bottom) }

	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" role="img" aria-label="%s" font-size="12" fill="currentColor" data-points="%s">`,
		width, height, html.EscapeString(c.Title), html.EscapeString(c.points(px)))
	for _, y := range ticks {
		fmt.Fprintf(&b, `<path d="M%g %.1fH%g" stroke="currentColor" opacity=".12"/><text x="%g" y="%.1f" text-anchor="end" opacity=".7">%s</text>`,
			left, py(y), width-right, left-8, py(y)+4, short(y))
	}
	step := roundStep(end / 10)
	if c.Nines {
		step = 1
	}
	for i := 0; float64(i)*step <= end*1.001; i++ {
		label := short(float64(i)*step) + c.XUnit
		if c.Nines {
			label = nines(float64(i))
		}
		fmt.Fprintf(&b, `<text x="%.1f" y="%g" text-anchor="middle" opacity=".7">%s</text>`, min(px(float64(i)*step), width-2*right), height-6, html.EscapeString(label))
	}
	for i, m := range c.Marks {
		fmt.Fprintf(&b, `<path d="M%.1f 0V%g" stroke="currentColor" stroke-dasharray="3 3" opacity=".4"/><text x="%.1f" y="%d" font-size="11" opacity=".85">%s</text>`,
			px(m.X), height-bottom, min(px(m.X)+3, width-6.5*float64(len(m.Label))), 11+i%2*14, html.EscapeString(m.Label))
	}
	for _, line := range c.Lines {
		b.WriteString(`<path d="`)
		joined := false
		for i, y := range line.Y {
			if c.drawn(y) && joined {
				fmt.Fprintf(&b, "L%.1f %.1f", px(c.X[i]), py(y))
			} else if c.drawn(y) {
				fmt.Fprintf(&b, "M%.1f %.1fh0", px(c.X[i]), py(y)) // a lone point is a dot
			}
			joined = c.drawn(y)
		}
		fmt.Fprintf(&b, `" fill="none" stroke="%s" stroke-width="%g" stroke-linejoin="round" stroke-linecap="round"/>`, html.EscapeString(line.Color), stroke)
	}
	b.WriteString("</svg>")
	return b.String()
}

func (c Chart) points(px func(float64) float64) string {
	points := make([][]any, len(c.X))
	for i, x := range c.X {
		at := fmt.Sprintf("at %.2f%s", x, c.XUnit)
		if c.Nines {
			at = nines(x)
		}
		points[i] = []any{math.Round(px(x)), at}
		for _, line := range c.Lines {
			value := "–"
			if c.drawn(line.Y[i]) {
				value = short(line.Y[i]) + c.Unit
			}
			points[i] = append(points[i], value)
		}
	}
	text, _ := json.Marshal(points) // finite numbers and strings
	return string(text)
}
