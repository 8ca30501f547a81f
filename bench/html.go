package bench

import (
	"embed"
	"html/template"
	"io"
	"math"
	"slices"

	"github.com/HdrHistogram/hdrhistogram-go"

	"hopring/bench/internal/plot"
)

//go:embed pages
var pages embed.FS

// These read on white and on black.
const blue, amber, red, green, violet, grey = "#2f7de1", "#d98a00", "#e0454b", "#1a9f6e", "#8d67e0", "#98a1b0"

func writePage(w io.Writer, name string, data any) error {
	t, err := template.New("").Funcs(template.FuncMap{
		"svg": func(c plot.Chart) template.HTML { return template.HTML(c.SVG()) },
	}).ParseFS(pages, "pages/*")
	if err != nil {
		return err
	}
	return t.ExecuteTemplate(w, name, data)
}

// WriteHTML writes the report as one page that loads nothing else.
func (r *Report) WriteHTML(w io.Writer) error {
	type tile struct {
		Label, Value string
		Bad          bool
	}
	tiles := []tile{
		{"answers/s", commas(r.Rate), false},
		{"p50", millis(r.Reads.P50), false},
		{"p99", millis(r.Reads.P99), false},
		{"wrong of " + commas(r.Counts.Requests), commas(r.Counts.Wrong()), r.Counts.Wrong() > 0},
		{"failed", commas(r.Counts.Failed()), r.Counts.Failed() > 0},
	}
	if len(r.Nodes) > 0 {
		tiles = append(tiles, tile{"cache hits", percent(r.HitRatio), false})
	}
	tables := r.tables()
	above := slices.IndexFunc(tables, func(t table) bool { return t.Title == "Latency" }) + 1
	return writePage(w, "report.html", map[string]any{
		"Report": r, "Settings": r.Settings.describe(), "Verdict": r.verdict(),
		"Tiles": tiles, "Facts": r.facts(), "Above": tables[:above], "Below": tables[above:], "Charts": r.charts(),
	})
}

func (r *Report) charts() []plot.Chart {
	series := func(of func(Sample) float64) (values []float64) {
		for _, s := range r.Samples {
			values = append(values, of(s))
		}
		return values
	}
	line := func(name, color string, of func(Sample) float64) plot.Line {
		return plot.Line{Name: name, Color: color, Y: series(of)}
	}
	charts := []plot.Chart{
		{Title: "Answers a second", AtLeast: 1, Lines: []plot.Line{line("answered", blue, func(s Sample) float64 { return s.Rate })}},
		{Title: "Latency of reads, ms", Unit: " ms", Log: true, Lines: []plot.Line{
			line("max", violet, func(s Sample) float64 { return s.Max }),
			line("p99", amber, func(s Sample) float64 { return s.P99 }),
			line("p50", blue, func(s Sample) float64 { return s.P50 }),
		}},
		{Title: "Errors in each sample", AtLeast: 4, Lines: []plot.Line{
			line("failed", amber, func(s Sample) float64 { return float64(s.Failed) }),
			line("wrong", red, func(s Sample) float64 { return float64(s.Wrong) }),
		}},
	}
	if slices.ContainsFunc(r.Samples, func(s Sample) bool { return s.Planned > 0 }) {
		charts[0].Lines = slices.Insert(charts[0].Lines, 0, line("planned", grey, func(s Sample) float64 { return s.Planned }))
	}
	if r.Counts.Wrong()+r.Counts.Failed() == 0 {
		charts[2].Lines = []plot.Line{line("none", green, func(Sample) float64 { return 0 })}
	}
	if len(r.Nodes) > 0 {
		charts = append(charts,
			plot.Chart{Title: "Cache hit ratio, %", Unit: "%", AtLeast: 100, Lines: []plot.Line{line("hits", green, func(s Sample) float64 {
				if s.HitRatio == nil {
					return math.NaN()
				}
				return 100 * *s.HitRatio
			})}},
			plot.Chart{Title: "Store reads a second", AtLeast: 4, Lines: []plot.Line{line("reads", violet, func(s Sample) float64 { return s.StoreReads })}})
	}
	for i := range charts {
		charts[i].X, charts[i].XUnit = series(func(s Sample) float64 { return s.At }), " s"
		for _, m := range r.Marks {
			charts[i].Marks = append(charts[i].Marks, plot.Mark{X: m.At, Label: m.Label})
		}
	}
	return slices.DeleteFunc(append(charts, r.distribution()), plot.Chart.Empty)
}

func (r *Report) distribution() plot.Chart {
	h, err := hdrhistogram.Decode([]byte(r.Reads.Histogram))
	if err != nil {
		return plot.Chart{} // there were no reads
	}
	chart := plot.Chart{Title: "Latency of reads by percentile, ms", Unit: " ms", Log: true, Nines: true}
	line := plot.Line{Name: "latency", Color: blue}
	for tenths := range 10*int(math.Ceil(math.Log10(float64(h.TotalCount())))) + 1 {
		nines := float64(tenths) / 10
		chart.X, line.Y = append(chart.X, nines), append(line.Y, percentile(h, 100-100*math.Pow(10, -nines)))
	}
	chart.Lines = []plot.Line{line}
	return chart
}
