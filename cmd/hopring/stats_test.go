package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"hopring/internal/wire"
)

func pointsOf(step time.Duration, counts ...int64) (series []wire.Point) {
	for i, n := range counts {
		series = append(series, wire.Point{Time: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(i) * step), Clicks: n})
	}
	return series
}

func TestPrintStats(t *testing.T) {
	series := pointsOf(oneDay, 1, 0, 1200, 500)
	var out strings.Builder
	err := printStats(&out, wire.Stats{
		Code: "promo", From: series[0].Time, To: series[3].Time.Add(oneDay), Interval: "day", Series: series,
		Clicks: 1701, BotClicks: 2, ImportedClicks: 40,
		Countries: map[string]int64{"GB": 1690, "SE": 4, "BT": 4, "FR": 2, "unknown": 1},
		Browsers:  map[string]int64{"Chrome": 1701}, Systems: map[string]int64{"iOS": 1701}, Devices: map[string]int64{"Mobile": 1701},
		Referrers:    map[string]int64{"\x1b[2J": 1701},
		Destinations: map[string]int64{"https://example.com/b": 425, "https://example.com/a": 1276, "https://example.com/c": 0},
	})
	const want = `promo, 2026-03-01 00:00 to 2026-03-05 00:00 UTC
Clicks: 1,701 by people, 2 by bots
Before its import: 40, not shown here

1,200 ┤        ████
      │        ████
      │        ████
      │        ████▄▄▄▄
      │        ████████
      │▁▁▁▁    ████████
    0 └────────────────
       2026-03-01 to 2026-03-04, one bar per day

Countries  GB 1,690 · BT 4 · SE 4 · FR 2 · 1 more
Browsers   Chrome 1,701
Systems    iOS 1,701
Devices    Mobile 1,701
Referrers  �[2J 1,701

Destinations
  1,276  75.0%  https://example.com/a
  425    25.0%  https://example.com/b
  0      0.0%   https://example.com/c
`
	if err != nil || out.String() != want {
		t.Errorf("got %v and\n%s", err, &out)
	}
}

func TestAYearOfHoursFitsTheTerminal(t *testing.T) {
	counts := make([]int64, 365*24)
	for i := range counts {
		counts[i] = 10_000
	}
	text := chart(pointsOf(time.Hour, counts...), "hour")
	for line := range strings.Lines(text) {
		if utf8.RuneCountInString(line) > 80 || !strings.Contains(text, "1,370,000 ┤") || !strings.Contains(text, "per 137 hours") {
			t.Fatal(text)
		}
	}
}

func TestStatsWarnOfMissingRegions(t *testing.T) {
	for _, missing := range [][]string{nil, {"us", "\x1b[2Jap"}} {
		node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = writeJSON(w, map[string]any{"missing_regions": missing})
		}))
		defer node.Close()
		for _, args := range []string{"stats", "stats --json", "stats promo", "stats promo --json", "stats --tag a", "stats --total --csv"} {
			var out, warnings strings.Builder
			cmd := newRootCommand()
			cmd.SetOut(&out)
			cmd.SetErr(&warnings)
			cmd.SetArgs(append(strings.Fields(args), "--server", node.URL, "--key", "k"))
			if err := cmd.ExecuteContext(t.Context()); err != nil {
				t.Fatal(err)
			}
			warned := strings.Contains(warnings.String(), "too low")
			if warned != (missing != nil) || warned && !strings.Contains(warnings.String(), "us, �[2Jap") || strings.Contains(out.String(), "too low") {
				t.Errorf("%s without %q printed %q, and warned %q", args, missing, &out, &warnings)
			}
		}
	}
}
