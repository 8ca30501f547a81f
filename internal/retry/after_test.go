package retry

import (
	"net/http"
	"testing"
	"time"
)

func TestRetryAfterIsReadAndBounded(t *testing.T) {
	const longest = 24 * time.Hour
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	date := func(in time.Duration) string { return now.Add(in).Format(http.TimeFormat) }
	for header, want := range map[string]time.Duration{
		"0": 0, "90": 90 * time.Second, "4000000000": longest, date(time.Hour): time.Hour, date(-time.Hour): 0, date(2 * longest): longest,
	} {
		if got, ok := After(header, now, longest); got != want || !ok {
			t.Errorf("%q gives %s, %t", header, got, ok)
		}
	}
	for _, header := range []string{"", "soon", "-5"} {
		if got, ok := After(header, now, longest); got != 0 || ok {
			t.Errorf("%q gives %s, %t", header, got, ok)
		}
	}
}
