package bench

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"hopring/bench/internal/plot"
)

// WriteText writes the comparison for a terminal.
func (c Comparison) WriteText(w io.Writer) error {
	var out bytes.Buffer
	if fmt.Fprintln(&out, c.Before); c.After != c.Before {
		fmt.Fprintln(&out, c.After)
	}
	c.table().write(&out)
	fmt.Fprintln(&out)
	for _, note := range c.notes() {
		fmt.Fprintln(&out, "Note:", note)
	}
	_, err := out.WriteTo(w)
	return err
}

// WriteHTML writes the comparison as one page that loads nothing else.
func (c Comparison) WriteHTML(w io.Writer) error {
	verdict := "PASSED: nothing got worse"
	if len(c.Regressions) > 0 {
		verdict = "FAILED: worse in " + strings.Join(c.Regressions, "; ")
	}
	return writePage(w, "compare.html", map[string]any{
		"Comparison": c, "Verdict": verdict, "Notes": c.notes(), "Tables": []table{c.table()}, "Charts": c.charts(),
	})
}

func (c Comparison) notes() (notes []string) {
	if c.After != c.Before {
		notes = append(notes, "The two runs have different settings.")
	}
	if !c.tested() {
		return append(notes, fmt.Sprintf("With fewer than %d runs on each side, noise cannot be told from change. Use bench --repeat 6.", leastRuns))
	}
	return append(notes, fmt.Sprintf("These are medians of %d runs and %d. A change of ~ could be chance.", c.Runs[0], c.Runs[1]))
}

func (c Comparison) table() table {
	t := table{Title: "Changes"}
	t.add("", "before", "after", "change", "")
	for _, f := range c.Changes {
		var change, p string
		if f.noise() {
			change = "~"
		} else if f.Before != 0 {
			change = fmt.Sprintf("%+.1f%%", 100*(f.After/f.Before-1))
		}
		if f.P != nil {
			p = fmt.Sprintf("p=%.3f", *f.P)
		}
		t.add(f.Figure, withSpread(f.Before, f.Spread[0]), withSpread(f.After, f.Spread[1]), change, p)
	}
	return t
}

func withSpread(v, spread float64) string {
	text := fmt.Sprintf("%.4g", v)
	if v >= 1000 {
		text = commas(v)
	}
	if spread > 0 && v > 0 {
		text += fmt.Sprintf(" ±%.0f%%", 100*spread/v)
	}
	return text
}

// charts show each side's runs from the lowest to the highest, so lines that cross are alike.
func (c Comparison) charts() (charts []plot.Chart) {
	most := max(len(c.sides[0]), len(c.sides[1]))
	for _, f := range readFigures {
		if f.worse == 0 || most < 2 {
			continue
		}
		chart := plot.Chart{Title: f.name + ", in each run from the lowest to the highest"}
		for i := range most {
			chart.X = append(chart.X, float64(i+1))
		}
		for i, line := range []plot.Line{{Name: "before", Color: grey}, {Name: "after", Color: blue}} {
			line.Y = slices.Sorted(slices.Values(f.values(c.sides[i])))
			line.Y = append(line.Y, slices.Repeat([]float64{math.NaN()}, most-len(line.Y))...)
			chart.Lines = append(chart.Lines, line)
		}
		charts = append(charts, chart)
	}
	return charts
}
