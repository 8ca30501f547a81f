package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
)

type figure struct {
	row, name, target, measured, result string
}

type target struct {
	text string
	met  func(float64) bool
}

func atMost(limit float64) target {
	return target{fmt.Sprintf("at most %.4g", limit), func(v float64) bool { return v <= limit }}
}

func atLeast(limit float64) target {
	return target{fmt.Sprintf("at least %g", limit), func(v float64) bool { return v >= limit }}
}

func between(low, high float64) target {
	return target{fmt.Sprintf("%g to %g", low, high), func(v float64) bool { return v >= low && v <= high }}
}

func commas(v float64) string { return humanize.Comma(int64(math.Round(v))) }

func (s *suite) add(name string, t target, value float64, format string, args ...any) {
	result := "missed"
	if t.met(value) && !math.IsInf(value, 0) {
		result = "met"
	}
	s.figures = append(s.figures, figure{s.row, name, t.text, fmt.Sprintf(format, args...), result})
}

func printTable(w io.Writer, figures []figure) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "Figure\tTarget\tMeasured\tResult")
	for _, f := range figures {
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\n", f.name, f.target, f.measured, f.result)
	}
	columns.Flush()
}

const tableHead = "| Row | Figure | Target | Measured | Result |\n|---|---|---|---|---|\n"

// updateDocs replaces the rows that were measured, and redraws the plot from the whole table.
func (s *suite) updateDocs() error {
	path := filepath.Join(s.root, "docs", "performance.md")
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text, all, err := mergeTable(string(page), s.figures)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return errors.Join(os.WriteFile(path, []byte(text), 0o644),
		os.WriteFile(filepath.Join(s.root, "docs", "performance.svg"), []byte(drawPairs(all)), 0o644))
}

func mergeTable(page string, fresh []figure) (string, []figure, error) {
	before, after, found := strings.Cut(page, tableHead)
	if !found {
		return "", nil, errors.New("the table of figures is missing")
	}
	all := slices.Clone(fresh)
	for strings.HasPrefix(after, "|") {
		var line string
		line, after, _ = strings.Cut(after, "\n")
		cells := strings.Split(strings.Trim(line, "| "), " | ")
		if len(cells) != 5 {
			return "", nil, fmt.Errorf("expected five cells in %q", line)
		}
		if !slices.ContainsFunc(fresh, func(f figure) bool { return f.row == cells[0] }) {
			all = append(all, figure{cells[0], cells[1], cells[2], cells[3], cells[4]})
		}
	}
	place := func(f figure) int { return slices.IndexFunc(rows, func(r row) bool { return r.name == f.row }) }
	slices.SortStableFunc(all, func(a, b figure) int { return place(a) - place(b) })
	var table strings.Builder
	for _, f := range all {
		fmt.Fprintf(&table, "| %s | %s | %s | %s | %s |\n", f.row, f.name, f.target, f.measured, f.result)
	}
	return before + tableHead + table.String() + after, all, nil
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
