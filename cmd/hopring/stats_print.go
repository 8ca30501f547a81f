package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hopring/internal/clicks"
	"hopring/internal/wire"
)

func printTop(cmd *cobra.Command, top wire.TopLinks) error {
	if top.Partial {
		cmd.PrintErrln("You have too many links to rank them all, so older ones may be missing.")
	}
	if len(top.Links) == 0 {
		cmd.PrintErrln("No clicks by people in this range.")
		return nil
	}
	w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	column := domainColumn(slices.ContainsFunc(top.Links, func(link wire.TopLink) bool { return isAdded(link.Domain) }))
	fmt.Fprintf(w, "CLICKS\tCODE\t%sDESTINATION\n", column.header())
	for _, link := range top.Links {
		fmt.Fprintf(w, "%s\t%s\t%s%s\n", humanize.Comma(link.Clicks), printable(link.Code), column.cell(link.Domain), printable(link.LongURL))
	}
	return w.Flush()
}

func printTotals(out io.Writer, t wire.Totals) error {
	title := humanize.Comma(t.Links) + " links"
	if t.Links == 1 {
		title = "1 link"
	}
	if len(t.Tags) > 0 {
		title += " tagged " + strings.Join(t.Tags, " and ")
	}
	if t.Owner != "" {
		title += " of " + t.Owner
	}
	if t.Domain != "" {
		title += " on " + shownDomain(t.Domain)
	}
	return printChart(out, printable(title), t.Stats)
}

func printStats(out io.Writer, s wire.Stats) error {
	return printChart(out, linkName{s.Code, s.Domain}.String(), s)
}

func printChart(out io.Writer, title string, s wire.Stats) error {
	const layout = "2006-01-02 15:04"
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s, %s to %s %s\nClicks: %s by people, %s by bots\n", title, s.From.Format(layout), s.To.Format(layout),
		printable(cmp.Or(s.TimeZone, "UTC")), humanize.Comma(s.Clicks), humanize.Comma(s.BotClicks))
	if s.LateMinutes > 0 && s.Interval == "day" {
		fmt.Fprintf(w, "Each day begins at 00:%02d, as clicks are kept by the hour in UTC.\n", s.LateMinutes)
	}
	if s.ImportedClicks > 0 {
		fmt.Fprintf(w, "Before its import: %s, not shown here\n", humanize.Comma(s.ImportedClicks))
	}
	if s.Clicks == 0 || len(s.Series) == 0 {
		return w.Flush()
	}
	fmt.Fprintf(w, "\n%s\n", chart(s.Series, printable(s.Interval)))
	for _, row := range []struct {
		title string
		names map[string]int64
	}{{"Countries", s.Countries}, {"Browsers", s.Browsers}, {"Systems", s.Systems}, {"Devices", s.Devices}, {"Referrers", s.Referrers}} {
		const shown = 4
		var parts []string
		for _, count := range clicks.Ranked(row.names)[:min(len(row.names), shown)] {
			parts = append(parts, printable(count.Name)+" "+humanize.Comma(count.Clicks))
		}
		if len(row.names) > shown {
			parts = append(parts, fmt.Sprint(len(row.names)-shown, " more"))
		}
		fmt.Fprintf(w, "%s\t%s\n", row.title, strings.Join(parts, " · "))
	}
	if len(s.Destinations) > 0 {
		fmt.Fprintln(w, "\nDestinations")
	}
	for _, count := range clicks.Ranked(s.Destinations) {
		fmt.Fprintf(w, "  %s\t%s\t%s\n", humanize.Comma(count.Clicks), percent(count.Clicks, s.Clicks), printable(count.Name))
	}
	return w.Flush()
}

// chart draws bars that fit 80 columns, adding up neighbouring points where there are too many.
func chart(series []wire.Point, interval string) string {
	const columns, rows = 64, 6
	perBar := (len(series) + columns - 1) / columns
	bars := make([]int64, (len(series)+perBar-1)/perBar)
	for i, point := range series {
		bars[i/perBar] += point.Clicks
	}
	peak, width := max(slices.Max(bars), 1), min(columns/len(bars), 4)
	scale := humanize.Comma(peak)

	var b strings.Builder
	for row := int64(rows - 1); row >= 0; row-- {
		line := strings.Repeat(" ", len(scale)) + " │"
		if row == rows-1 {
			line = scale + " ┤"
		}
		for _, n := range bars {
			eighths := (n*rows*8 + peak - 1) / peak // rounded up, so that one click shows
			line += strings.Repeat(string([]rune(" ▁▂▃▄▅▆▇█")[min(max(eighths-row*8, 0), 8)]), width)
		}
		fmt.Fprintln(&b, strings.TrimRight(line, " "))
	}
	layout := time.DateOnly
	if interval == "hour" {
		layout += " 15:04"
	}
	if perBar > 1 {
		interval = fmt.Sprintf("%d %ss", perBar, interval)
	}
	fmt.Fprintf(&b, "%*s └%s\n%*s  %s to %s, one bar per %s\n", len(scale), "0", strings.Repeat("─", len(bars)*width),
		len(scale), "", series[0].Time.Format(layout), series[len(series)-1].Time.Format(layout), interval)
	return b.String()
}
