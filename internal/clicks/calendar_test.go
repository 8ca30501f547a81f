package clicks

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestDays(t *testing.T) {
	for _, c := range []struct {
		zone, date, start string
		hours             time.Duration
	}{
		{"", "2026-03-29", "2026-03-29T00:00:00Z", 24},
		{"Europe/Berlin", "2026-03-29", "2026-03-29T00:00:00+01:00", 23},
		{"Europe/Berlin", "2026-10-25", "2026-10-25T00:00:00+02:00", 25},
		{"America/Havana", "2026-03-08", "2026-03-08T01:00:00-04:00", 23}, // it has no midnight
		{"America/Havana", "2026-11-01", "2026-11-01T00:00:00-04:00", 25}, // it has two
		{"Asia/Kolkata", "2026-03-01", "2026-03-01T00:30:00+05:30", 24},
		{"Asia/Kathmandu", "2026-03-01", "2026-03-01T00:45:00+05:45", 24},
		{"Pacific/Apia", "2011-12-30", "2011-12-31T00:00:00+14:00", 24}, // the date was skipped
	} {
		calendar, err := LoadCalendar(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		date, _ := time.Parse(time.DateOnly, c.date)
		start, end := calendar.Day(calendar.Start(date))
		if start.Format(time.RFC3339) != c.start || end.Sub(start) != c.hours*time.Hour {
			t.Errorf("%s in %s is from %v to %v", c.date, c.zone, start, end)
		}
	}
	for _, name := range []string{"Local", "localtime", "posixrules", "../UTC", "Europe", "Europe/../UTC", "Mars/Olympus", "+02:00", "UTC\x00"} {
		if _, err := LoadCalendar(name); err == nil {
			t.Errorf("%q passed for a zone", name)
		}
	}
}

func TestADayIsTheHoursThatBeginInIt(t *testing.T) {
	zones := []string{"UTC", "America/St_Johns", "Australia/Lord_Howe", "America/Sao_Paulo", "Pacific/Chatham", "Pacific/Apia", "Antarctica/Troll"}
	rapid.Check(t, func(t *rapid.T) {
		calendar, _ := LoadCalendar(rapid.SampledFrom(zones).Draw(t, "zone"))
		// Around a change of the clocks, if there is one to come.
		at := time.Unix(rapid.Int64Range(1e9, 2e9).Draw(t, "time"), 0).In(calendar.Location)
		if _, change := at.ZoneBounds(); !change.IsZero() {
			at = change.Add(time.Duration(rapid.IntRange(-1500, 1500).Draw(t, "minutes")) * time.Minute)
		}
		start, end := calendar.Day(at)
		if at.Before(start) || !at.Before(end) || start.Unix()%3600 != 0 {
			t.Fatalf("%v is in the day from %v to %v", at, start, end)
		}
		for hour := start.Add(-time.Hour); !hour.After(end); hour = hour.Add(time.Hour) {
			if inside := !hour.Before(start) && hour.Before(end); inside != (hour.Day() == start.Day()) {
				t.Fatalf("the day from %v to %v is wrong about %v", start, end, hour)
			}
		}
	})
}
