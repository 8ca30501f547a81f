package exporter

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
	"time"

	"hopring/internal/clicks"
	"hopring/internal/wire"
)

// StatsCSV writes a link's statistics as one table. A row's kind says what its name is.
func StatsCSV(w io.Writer, s wire.Stats) error {
	return writeStats(w, s, []string{"code", s.Code, ""}, []string{"total", "imported_clicks", number(s.ImportedClicks)})
}

// TotalsCSV is StatsCSV for many links.
func TotalsCSV(w io.Writer, t wire.Totals) error {
	var about [][]string
	for _, tag := range t.Tags {
		about = append(about, []string{"tag", tag, ""})
	}
	if t.Owner != "" {
		about = append(about, []string{"owner", t.Owner, ""})
	}
	return writeStats(w, t.Stats, append(about, []string{"total", "links", number(t.Links)})...)
}

func writeStats(w io.Writer, s wire.Stats, about ...[]string) error {
	rows := [][]string{{"kind", "name", "count"}}
	state := func(kind string, names ...string) {
		for _, name := range names {
			if name != "" {
				rows = append(rows, []string{kind, name, ""})
			}
		}
	}
	state("from", s.From.Format(time.RFC3339))
	state("to", s.To.Format(time.RFC3339))
	state("tz", s.TimeZone)
	state("missing_region", s.MissingRegions...)
	state("domain", s.Domain)
	rows = append(append(rows, about...), []string{"total", "clicks", number(s.Clicks)}, []string{"total", "bot_clicks", number(s.BotClicks)})
	layout := time.DateOnly
	if s.Interval == "hour" {
		layout = time.RFC3339
	}
	for _, point := range s.Series {
		rows = append(rows, []string{s.Interval, point.Time.Format(layout), number(point.Clicks)})
	}
	for _, by := range []struct {
		kind  string
		names map[string]int64
	}{{"country", s.Countries}, {"browser", s.Browsers}, {"system", s.Systems}, {"device", s.Devices}, {"referrer", s.Referrers}, {"destination", s.Destinations}} {
		for _, count := range clicks.Ranked(by.names) {
			rows = append(rows, []string{by.kind, count.Name, number(count.Clicks)})
		}
	}
	return writeTable(w, rows)
}

// TopCSV writes a ranking, with a row for each link.
func TopCSV(w io.Writer, top wire.TopLinks) error {
	rows := [][]string{{"code", "domain", "short_url", "long_url", "title", "clicks", "from", "to", "partial", "missing_regions"}}
	for _, link := range top.Links {
		rows = append(rows, []string{
			link.Code, link.Domain, link.ShortURL, link.LongURL, link.Title, number(link.Clicks),
			top.From.Format(time.RFC3339), top.To.Format(time.RFC3339), strconv.FormatBool(top.Partial), strings.Join(top.MissingRegions, " "),
		})
	}
	return writeTable(w, rows)
}

func number(n int64) string { return strconv.FormatInt(n, 10) }

func writeTable(w io.Writer, rows [][]string) error {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = escape(cell)
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}
