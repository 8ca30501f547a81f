package strategy

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestRandomUsesEveryDigitEverywhere(t *testing.T) {
	seen := map[[2]int]bool{}
	for range 5000 {
		for place, digit := range Random() {
			seen[[2]int{place, int(digit)}] = true
		}
	}
	if len(seen) != 12*62 {
		t.Errorf("saw %d pairs of place and digit", len(seen))
	}
}

func TestHash(t *testing.T) {
	const url = "https://example.com/"
	code := Hash([32]byte{}, "ann", url, 0)
	if code != "S1z0mwU6a1" {
		t.Errorf("got %s: stored links would no longer be found", code)
	}
	for name, other := range map[string]string{
		"secret":   Hash([32]byte{1}, "ann", url, 0),
		"owner":    Hash([32]byte{}, "bob", url, 0),
		"salt":     Hash([32]byte{}, "ann", url, 1),
		"boundary": Hash([32]byte{}, "annh", url[1:], 0),
	} {
		if other == code {
			t.Errorf("another %s gives the same code", name)
		}
	}
}

func TestSnowflakesRiseWhateverTheClockDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var s Snowflake
		last := ""
		for _, ms := range rapid.SliceOfN(rapid.Int64Range(0, 1<<42), 1, 50).Draw(t, "clock") {
			for range 3 {
				code := s.Next(time.UnixMilli(ms))
				if len(code) != 11 || code <= last {
					t.Fatalf("%s after %s", code, last)
				}
				last = code
			}
		}
	})
}

func TestSnowflakesOfDifferentNodesSortByTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		at := time.UnixMilli(snowflakeEpoch + rapid.Int64Range(1, 1<<42-2).Draw(t, "ms"))
		if a, b := new(Snowflake).Next(at), new(Snowflake).Next(at.Add(time.Millisecond)); a >= b {
			t.Fatalf("%s, then %s", a, b)
		}
	})
}
