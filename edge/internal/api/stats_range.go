package api

import (
	"cmp"
	"strings"
	"time"

	"hopring/internal/clicks"
	"hopring/internal/wire"
)

const (
	day = 24 * time.Hour
	// maxPoints is over two years by the hour, and fifty by the day.
	maxPoints = 20_000
)

// A unit returns the start and the end of the hour or day that has t.
type unit func(_ clicks.Calendar, t time.Time) (start, end time.Time)

// A span is the range of some statistics. Its times are in the reader's zone.
type span struct {
	from, to time.Time
	calendar clicks.Calendar
	// zone is the name that the request gave, if any.
	zone string
}

// span reads the range, and widens it to whole units.
func (a *statsAPI) span(r *Request, whole unit) (s span, err error) {
	s.zone = withPlus(r.query("tz"))
	if s.calendar, err = clicks.LoadCalendar(s.zone); err != nil {
		return s, invalid("tz", err)
	}
	// The extra second keeps the current unit in, even at its very start.
	if s.to, err = s.moment(r, "to", a.now().Add(time.Second)); err != nil {
		return s, err
	}
	if s.from, err = s.moment(r, "from", s.to.Add(-30*day)); err != nil {
		return s, err
	}
	if !s.from.Before(s.to) {
		return s, wire.Invalidf("from", "must be before to, which is %s", s.to.In(s.calendar.Location).Format(time.RFC3339))
	}
	s.from, _ = whole(s.calendar, s.from)
	_, s.to = whole(s.calendar, s.to.Add(-1))
	return s, nil
}

// withPlus restores a + that was not escaped, and so arrived as a space.
func withPlus(text string) string { return strings.ReplaceAll(text, " ", "+") }

func (s span) moment(r *Request, name string, usual time.Time) (time.Time, error) {
	text := withPlus(r.query(name))
	if text == "" {
		return usual, nil
	}
	t, err := time.Parse(time.RFC3339, text)
	isDate := err != nil
	if isDate {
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
	if isDate {
		t = s.calendar.Start(t)
	}
	return t, nil
}

// lateMinutes is how long after midnight the days begin.
func (s span) lateMinutes() int { return max(s.from.Minute(), s.to.Minute()) }

// A chart is a span and the step of its series.
type chart struct {
	span
	interval string
	step     unit
}

func (a *statsAPI) chart(r *Request) (c chart, err error) {
	var length time.Duration
	switch c.interval = cmp.Or(r.query("interval"), "day"); c.interval {
	case "hour":
		c.step, length = clicks.Calendar.Hour, time.Hour
	case "day":
		c.step, length = clicks.Calendar.Day, day
	default:
		return c, wire.Invalidf("interval", "must be hour or day")
	}
	if c.span, err = a.span(r, clicks.Calendar.Hour); err == nil && c.to.Sub(c.from)/length > maxPoints {
		err = wire.Invalidf("from", "the range has more than %d %ss", maxPoints, c.interval)
	}
	return c, err
}

// show has a point for every step, with or without clicks.
func (c chart) show(stats *clicks.Stats, missingRegions []string) wire.Stats {
	shown := wire.Stats{
		From: c.from, To: c.to, Interval: c.interval, TimeZone: c.zone, LateMinutes: c.lateMinutes(),
		Clicks: stats.People, BotClicks: stats.Bots,
		Countries: stats.By[clicks.Country], Browsers: stats.By[clicks.Browser], Systems: stats.By[clicks.System],
		Devices: stats.By[clicks.Device], Referrers: stats.By[clicks.Referrer], MissingRegions: missingRegions,
	}
	for at, _ := c.step(c.calendar, c.from); at.Before(c.to); {
		point := wire.Point{Time: at}
		for _, end := c.step(c.calendar, at); at.Before(end); at = at.Add(time.Hour) {
			point.Clicks += stats.Hours[at.Unix()]
		}
		shown.Series = append(shown.Series, point)
	}
	return shown
}
