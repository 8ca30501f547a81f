package api

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"hopring/edge/internal/core"
	"hopring/internal/choices"
	"hopring/internal/clicks"
	"hopring/internal/linkkey"
	"hopring/internal/region"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	day = 24 * time.Hour
	// maxPoints is over two years by the hour, and fifty by the day.
	maxPoints = 20_000
)

type statsAPI struct {
	*Server
	reader clicks.Reader
	now    func() time.Time
}

// MountStats adds the routes of click statistics. Reader is nil where clicks are not counted. Unread
// are the other places that may have clicks, with nil for one that this node cannot reach.
func (s *Server) MountStats(reader clicks.Reader, now func() time.Time, unread ...clicks.Eraser) {
	s.erasers = unread
	if eraser, ok := reader.(clicks.Eraser); ok {
		s.erasers = append(s.erasers, eraser)
	}
	a := &statsAPI{s, reader, now}
	a.mountSuggestions()
	s.add(
		route{method: http.MethodGet, path: "/api/v1/urls/{code}/stats", access: anyKey, class: ClassRead,
			query: []string{"from", "to", "interval", "domain"}, handle: a.stats},
		route{method: http.MethodGet, path: "/api/v1/stats/top", access: anyKey, class: ClassRead,
			query: []string{"from", "to", "limit", "code", "domain"}, repeats: "code", timeout: 30 * time.Second, handle: a.top},
	)
}

func (a *statsAPI) stats(r *Request) error {
	interval := cmp.Or(r.query("interval"), "day")
	step := map[string]time.Duration{"hour": time.Hour, "day": day}[interval]
	if step == 0 {
		return wire.Invalidf("interval", "must be hour or day")
	}
	from, to, err := a.span(r, time.Hour)
	if err != nil {
		return err
	}
	if to.Sub(from)/step > maxPoints {
		return wire.Invalidf("from", "the range has more than %d %ss", maxPoints, interval)
	}
	link, err := a.ownLink(r)
	if err != nil {
		return err
	}
	var stats *clicks.Stats
	missing, err := a.read(r, core.Statistics, func() (err error) {
		stats, err = a.reader.Stats(r.Ctx, linkkey.Flatten(link.Key), from, to)
		return err
	})
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, wire.Stats{
		Code: link.Code, Domain: a.shownDomain(link.Key), From: from, To: to, Interval: interval,
		Clicks: stats.People, BotClicks: stats.Bots, ImportedClicks: link.ImportedClicks,
		Series:    series(stats.Hours, from, to, step),
		Countries: stats.By[clicks.Country], Browsers: stats.By[clicks.Browser], Systems: stats.By[clicks.System],
		Devices: stats.By[clicks.Device], Referrers: stats.By[clicks.Referrer], MissingRegions: missing,
		Destinations: destinations(a.visible(link), stats),
	})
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

// series has a point for every step, with or without clicks.
func series(hours map[int64]int64, from, to time.Time, step time.Duration) (points []wire.Point) {
	for at := from.Truncate(step); at.Before(to); at = at.Add(step) {
		point := wire.Point{Time: at}
		for hour := at.Unix(); hour < at.Add(step).Unix(); hour += 3600 {
			point.Clicks += hours[hour]
		}
		points = append(points, point)
	}
	return points
}

// span reads the range, and widens it to whole units.
func (a *statsAPI) span(r *Request, unit time.Duration) (from, to time.Time, err error) {
	// The extra second keeps the current unit in, even at its very start.
	if to, err = moment(r, "to", a.now().Add(time.Second)); err != nil {
		return from, to, err
	}
	if from, err = moment(r, "from", to.Add(-30*day)); err != nil {
		return from, to, err
	}
	if !from.Before(to) {
		return from, to, wire.Invalidf("from", "must be before to, which is %s", to.Format(time.RFC3339))
	}
	return from.Truncate(unit), to.Add(unit - 1).Truncate(unit), nil
}

func moment(r *Request, name string, usual time.Time) (time.Time, error) {
	// A + that was not escaped arrives as a space.
	text := strings.ReplaceAll(r.query(name), " ", "+")
	if text == "" {
		return usual.UTC(), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		if t, err = time.Parse(time.DateOnly, text); err != nil {
			return t, wire.Invalidf(name, "must be a date such as 2026-01-31, or a time with its zone such as 2026-01-31T09:00:00Z")
		}
		if name == "to" {
			t = t.Add(day) // people who name a last day mean to include it
		}
	}
	if t.Unix() < 0 || t.Year() > 2100 {
		return t, wire.Invalidf(name, "must be in the years 1970 to 2100")
	}
	return t.UTC(), nil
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
