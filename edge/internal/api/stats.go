package api

import (
	"io"
	"net/http"
	"slices"
	"time"

	"hopring/edge/internal/core"
	"hopring/internal/choices"
	"hopring/internal/clicks"
	"hopring/internal/linkkey"
	"hopring/internal/region"
	"hopring/internal/transfer/exporter"
	"hopring/internal/wire"
	"hopring/store"
)

type statsAPI struct {
	*Server
	reader      clicks.Reader
	now         func() time.Time
	summedBytes int
}

// MountStats adds the routes of click statistics. Reader is nil where clicks are not counted. Unread
// are the other places that may have clicks, with nil for one that this node cannot reach.
func (s *Server) MountStats(reader clicks.Reader, now func() time.Time, unread ...clicks.Eraser) {
	s.erasers = unread
	if eraser, ok := reader.(clicks.Eraser); ok {
		s.erasers = append(s.erasers, eraser)
	}
	a := &statsAPI{s, reader, now, summedBytes}
	a.mountSuggestions()
	s.add(
		route{method: http.MethodGet, path: "/api/v1/urls/{code}/stats", access: anyKey, class: ClassRead,
			query: []string{"from", "to", "tz", "interval", "domain", "format"}, handle: inFormat(a.stats)},
		route{method: http.MethodGet, path: "/api/v1/stats", access: anyKey, class: ClassRead,
			query: []string{"from", "to", "tz", "interval", "tag", "owner", "domain", "format"}, repeats: "tag", timeout: totalsTimeout, handle: inFormat(a.totals)},
		route{method: http.MethodGet, path: "/api/v1/stats/top", access: anyKey, class: ClassRead,
			query: []string{"from", "to", "tz", "limit", "code", "domain", "format"}, repeats: "code", timeout: 30 * time.Second, handle: inFormat(a.top)},
	)
}

func (a *statsAPI) stats(r *Request) error {
	chart, err := a.chart(r)
	if err != nil {
		return err
	}
	link, err := a.ownLink(r)
	if err != nil {
		return err
	}
	var stats *clicks.Stats
	missing, err := a.read(r, core.Statistics, func() (err error) {
		stats, err = a.reader.Stats(r.Ctx, linkkey.Flatten(link.Key), chart.from, chart.to)
		return err
	})
	if err != nil {
		return err
	}
	shown := chart.show(stats, missing)
	shown.Code, shown.Domain, shown.ImportedClicks = link.Code, a.shownDomain(link.Key), link.ImportedClicks
	shown.Destinations = destinations(a.visible(link), stats)
	return r.replyStats(shown, func(w io.Writer) error { return exporter.StatsCSV(w, shown) })
}

// inFormat refuses an unknown format before any work is done.
func inFormat(handle func(*Request) error) func(*Request) error {
	return func(r *Request) error {
		if !slices.Contains([]string{"", "json", "csv"}, r.query("format")) {
			return wire.Invalidf("format", "must be json or csv")
		}
		return handle(r)
	}
}

func (r *Request) replyStats(document any, writeCSV func(io.Writer) error) error {
	if r.query("format") != "csv" {
		return r.reply(http.StatusOK, document)
	}
	r.HTTP.SetContentType("text/csv; charset=utf-8")
	r.HTTP.Response.Header.Set("Content-Disposition", `attachment; filename="clicks.csv"`)
	return writeCSV(r.HTTP)
}

// destinations names the hashes that clicks have. Other has those of URLs that the link has forgotten,
// and the clicks from while it had only one.
func destinations(link store.Link, stats *clicks.Stats) map[string]int64 {
	if !choices.Any(link.Choices) && len(stats.Destinations) == 0 {
		return nil
	}
	counts, rest, current := map[string]int64{}, stats.People, choices.URLs(link)
	for i, url := range slices.Concat(current, link.FormerURLs) {
		n := stats.Destinations[string(clicks.DestinationOf([]byte(url)).Append(nil))]
		// A split leaves nobody for long_url.
		if _, counted := counts[url]; !counted && (n > 0 || 0 < i && i < len(current)) {
			counts[url], rest = n, rest-n
		}
	}
	if rest > 0 {
		counts[clicks.Other] = rest
	}
	return counts
}

// read runs a query in its turn, as it shares a CPU with redirects and a store with links. It names
// the regions whose clicks may be missing.
func (a *statsAPI) read(r *Request, lane core.Lane, query func() error) (missing []string, _ error) {
	if a.reader == nil {
		return nil, wire.Problemf(http.StatusNotImplemented, "this node has no click statistics: it runs with --no-clicks, or with --kafka but no --clickhouse")
	}
	var fellShort func() bool
	r.Ctx, fellShort = region.Watch(r.Ctx)
	if err := a.cfg.Core.InLane(r.Ctx, lane, query); err != nil {
		p := a.problem(r, err)
		if p.Status == http.StatusServiceUnavailable && !a.cfg.Core.CutOff() {
			p.Detail = "the click statistics cannot be read just now; the node's log has the cause"
		}
		return nil, p
	}
	if fellShort() {
		missing = a.regionsAway()
	}
	return missing, nil
}
