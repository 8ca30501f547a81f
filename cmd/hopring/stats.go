package main

import (
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"hopring/internal/client"
	"hopring/internal/transfer/exporter"
	"hopring/internal/wire"
)

func init() { register(newStatsCommand) }

type statsFlags struct {
	*clientFlags
	tags       []string
	total, csv bool
}

func newStatsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stats [CODE]",
		Short: "Chart the clicks of one link or of many, or list the most clicked links",
		Long: `Chart a link's clicks, or list the most clicked links. A CODE may also be written as its short URL.
With --tag, --owner or --total, chart the clicks of all links that match, added up.`,
		Example: `  hopring stats promo
  hopring stats promo --domain go.example.com
  hopring stats promo --from 2026-03-01 --to 2026-03-02 --interval hour
  hopring stats --tag spring --tz Europe/Berlin --csv
  hopring stats --total --domain go.example.com
  hopring stats --limit 25`,
		Args: cobra.MaximumNArgs(1),
	}
	f, flags := &statsFlags{clientFlags: addClientFlags(cmd)}, cmd.Flags()
	f.addDomainFlag(cmd, "the short `domain` that CODE is on, or whose links alone are listed or added up; \"default\" is that of the base URL")
	flags.String("from", "", "first `day`, an RFC 3339 time, or a duration ago such as 7d (default 30 days before --to)")
	flags.String("to", "", "last `day`, an RFC 3339 time, or a duration ago (default now)")
	flags.String("tz", "", "the time `zone` of days, such as Europe/Berlin (default this machine's for a total or on a terminal, and otherwise UTC)")
	flags.String("interval", "day", "for a chart: hour or day")
	flags.Int("limit", 10, "for the list: how many links, up to 100")
	flags.StringArrayVar(&f.tags, "tag", nil, "add up the links with this `tag`; repeat it for links with all of several")
	flags.String("owner", "", "add up this `owner`'s links")
	flags.BoolVar(&f.total, "total", false, "add up all your links, or those on --domain")
	flags.BoolVar(&f.csv, "csv", false, "print CSV")
	cmd.RunE = f.run
	return cmd
}

func (f *statsFlags) run(cmd *cobra.Command, args []string) error {
	query := f.query(cmd)
	total := f.total || query.Has("tag") || query.Has("owner")
	switch charted := total || len(args) == 1; {
	case total && len(args) == 1:
		return usageErrorf("--tag, --owner and --total go without a CODE")
	case slices.Contains(query["tag"], "") || slices.Contains(query["owner"], ""):
		return usageErrorf("--tag and --owner may not be empty; --total adds up all links")
	case !charted && query.Has("interval") || charted && query.Has("limit"):
		return usageErrorf("--interval goes with a CODE or a total, and --limit without either")
	case f.csv && f.json:
		return usageErrorf("give --csv or --json, not both")
	}
	// Scripts from before --tz rely on days in UTC.
	out, isFile := cmd.OutOrStdout().(*os.File)
	assumed := !query.Has("tz") && (total || isFile && !f.json && term.IsTerminal(int(out.Fd())))
	if zone := localZone(); assumed && zone != "" {
		query.Set("tz", zone)
	}
	c, err := f.client(cmd)
	switch {
	case err != nil:
		return err
	case total:
		totals, err := inZone(query, assumed, func() (wire.Totals, error) { return c.Totals(cmd.Context(), query) })
		if err != nil {
			return err
		}
		return showStats(cmd, f, totals, totals.MissingRegions, exporter.TotalsCSV, printTotals)
	case len(args) == 0:
		top, err := inZone(query, assumed, func() (wire.TopLinks, error) { return c.Top(cmd.Context(), query) })
		if err != nil {
			return err
		}
		return showStats(cmd, f, top, top.MissingRegions, exporter.TopCSV, func(_ io.Writer, top wire.TopLinks) error { return printTop(cmd, top) })
	}
	return f.withLink(cmd, c, args[0], func(c *client.Client, name linkName) error {
		stats, err := inZone(query, assumed, func() (wire.Stats, error) { return c.Stats(cmd.Context(), name.code, query) })
		if err != nil {
			return err
		}
		return showStats(cmd, f, stats, stats.MissingRegions, exporter.StatsCSV, printStats)
	})
}

func (f *statsFlags) query(cmd *cobra.Command) url.Values {
	query := url.Values{}
	for _, name := range []string{"from", "to", "tz", "interval", "limit", "owner"} {
		if flag := cmd.Flag(name); flag.Changed {
			query.Set(name, flag.Value.String())
		}
	}
	for _, tag := range f.tags {
		query.Add("tag", tag)
	}
	for name, m := range map[string]moment{"from": rangeStart, "to": rangeEnd} {
		// The API reads a date in the zone, and refuses what is no moment.
		if _, err := time.Parse(time.DateOnly, query.Get(name)); err == nil {
			continue
		}
		if at, err := m.parse(query.Get(name)); err == nil {
			query.Set(name, at)
		}
	}
	return query
}

// showStats warns of missing regions in every format, as a script that reads only the counts would
// take them for whole.
func showStats[T any](cmd *cobra.Command, f *statsFlags, answer T, missing []string, asCSV, asText func(io.Writer, T) error) error {
	if len(missing) > 0 {
		cmd.PrintErrf("Clicks from %s could not be read, so these counts may be too low.\n", printable(strings.Join(missing, ", ")))
	}
	switch {
	case f.json:
		return printJSON(cmd, answer)
	case f.csv:
		return asCSV(cmd.OutOrStdout(), answer)
	}
	return asText(cmd.OutOrStdout(), answer)
}
