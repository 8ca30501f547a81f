package load

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestRampPlansTheRateThatWasAskedFor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from, to := rapid.Float64Range(1, 1e6).Draw(t, "from"), rapid.Float64Range(1, 1e6).Draw(t, "to")
		seconds := float64(rapid.IntRange(1, 3600).Draw(t, "seconds"))
		schedule := Ramp(from, to, time.Duration(seconds)*time.Second)
		at := rapid.Float64Range(0, seconds).Draw(t, "at")
		due := from*at + (to-from)*at*at/(2*seconds)
		before, after := schedule(uint64(due)), schedule(uint64(math.Ceil(due))+1)
		if before.Seconds() > at+1e-3 || after.Seconds() < at-1e-3 || before < 0 {
			t.Fatalf("request %.1f is due at %.3f s, not between %v and %v", due, at, before, after)
		}
	})
}

func TestParseURL(t *testing.T) {
	for text, want := range map[string]string{
		"localhost:8080": "http://localhost:8080", "https://short.example/": "https://short.example", "[::1]:80": "http://[::1]:80",
		"": "", "ftp://host": "", "http://host/path": "", "http://user:secret@host": "", "http://host?q": "", ":8080": "", "a b": "",
	} {
		if u, err := ParseURL(text); (err != nil) != (want == "") || err == nil && u.String() != want {
			t.Errorf("%q: got %v, %v", text, u, err)
		}
	}
}
