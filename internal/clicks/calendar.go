package clicks

import (
	"errors"
	"regexp"
	"time"
	_ "time/tzdata" // many a small system has no time zones of its own
)

// A Calendar cuts time into the days of a zone. Clicks are kept by the hour in UTC, so a day is the
// hours that begin in it: in a zone that is off the whole hour, it begins a little after midnight.
type Calendar struct{ *time.Location }

// zoneName keeps out the other files in a system's directory of zones, such as localtime.
var zoneName = regexp.MustCompile(`^[A-Z][A-Za-z0-9_+/-]{1,63}$`)

// LoadCalendar takes an IANA name, or none for UTC.
func LoadCalendar(name string) (Calendar, error) {
	if name == "" || name != "Local" && zoneName.MatchString(name) {
		if zone, err := time.LoadLocation(name); err == nil {
			return Calendar{zone}, nil
		}
	}
	return Calendar{}, errors.New("must be the IANA name of a time zone, such as Europe/Berlin or UTC")
}

// dateOf gives a date as its midnight in UTC.
func (c Calendar) dateOf(t time.Time) time.Time {
	year, month, day := t.In(c.Location).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// Start returns when a day begins, whose date is given as its midnight in UTC.
func (c Calendar) Start(date time.Time) time.Time {
	// Midnight may be skipped or come twice, so this is only near.
	t := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, c.Location).Truncate(time.Hour)
	for c.dateOf(t).Before(date) {
		t = t.Add(time.Hour)
	}
	for !c.dateOf(t.Add(-time.Hour)).Before(date) {
		t = t.Add(-time.Hour)
	}
	return t
}

// Day returns the start and the end of the day in which a click at t counts.
func (c Calendar) Day(t time.Time) (start, end time.Time) {
	date := c.dateOf(t.Truncate(time.Hour))
	return c.Start(date), c.Start(date.AddDate(0, 0, 1))
}

// Hour is Day for hours.
func (c Calendar) Hour(t time.Time) (start, end time.Time) {
	start = t.Truncate(time.Hour).In(c.Location)
	return start, start.Add(time.Hour)
}
