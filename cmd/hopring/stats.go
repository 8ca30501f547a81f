package main

import (
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"hopring/internal/clicks"
	"hopring/internal/client"
	"hopring/internal/wire"
)

func init() { register(newStatsCommand) }

func newStatsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stats [CODE]",
		Short: "Chart a link's clicks, or list the most clicked links",
		Long:  `Chart a link's clicks, or list the most clicked links. A CODE may also be written as its short URL.`,
		Example: `  hopring stats promo
  hopring stats promo --domain go.example.com
  hopring stats promo --from 2026-03-01 --to 2026-03-02 --interval hour
  hopring stats --limit 25`,
		Args: cobra.MaximumNArgs(1),
	}
	f := addClientFlags(cmd)
	f.addDomainFlag(cmd, "the short `domain` that CODE is on, or whose links alone are listed; \"default\" is that of the base URL")
	cmd.Flags().String("from", "", "first `day` in UTC, an RFC 3339 time, or a duration ago such as 7d (default 30 days before --to)")
	cmd.Flags().String("to", "", "last `day` in UTC, an RFC 3339 time, or a duration ago (default now)")
	cmd.Flags().String("interval", "day", "with a CODE: hour or day")
	cmd.Flags().Int("limit", 10, "without a CODE: how many links to list, up to 100")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := url.Values{}
		for _, name := range []string{"from", "to", "interval", "limit"} {
			if flag := cmd.Flag(name); flag.Changed {
				query.Set(name, flag.Value.String())
			}
		}
		for name, m := range map[string]moment{"from": rangeStart, "to": rangeEnd} {
			// What is none of these is left for the API to refuse.
			if at, err := m.parse(query.Get(name)); err == nil {
				query.Set(name, at)
			}
		}
		if len(args) == 0 && query.Has("interval") || len(args) == 1 && query.Has("limit") {
			return usageErrorf("--interval goes with a CODE, and --limit without one")
		}
		c, err := f.client(cmd)
		if err != nil {
			return err
		}
		if len(args) == 0 {
			top, err := c.Top(cmd.Context(), query)
			if err != nil {
				return err
			}
			warnOfMissing(cmd, top.MissingRegions)
			if f.json {
				return printJSON(cmd, top)
			}
			return printTop(cmd, top)
		}
		return f.withLink(cmd, c, args[0], func(c *client.Client, name linkName) error {
			stats, err := c.Stats(cmd.Context(), name.code, query)
			if err != nil {
				return err
			}
			warnOfMissing(cmd, stats.MissingRegions)
			if f.json {
				return printJSON(cmd, stats)
			}
			return printStats(cmd.OutOrStdout(), stats)
		})
	}
	return cmd
}

// warnOfMissing also speaks with --json, as a script that reads only the counts would take them for whole.
func warnOfMissing(cmd *cobra.Command, regions []string) {
	if len(regions) > 0 {
		cmd.PrintErrf("Clicks from %s could not be read, so these counts may be too low.\n", printable(strings.Join(regions, ", ")))
	}
}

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

func printStats(out io.Writer, s wire.Stats) error {
	const layout = "2006-01-02 15:04"
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s, %s to %s UTC\nClicks: %s by people, %s by bots\n",
		linkName{s.Code, s.Domain}, s.From.Format(layout), s.To.Format(layout), humanize.Comma(s.Clicks), humanize.Comma(s.BotClicks))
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
