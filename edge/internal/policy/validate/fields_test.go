package validate

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestExpiry(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for raw, want := range map[string]string{
		"2030-06-01T12:00:00+03:00":   "2030-06-01T09:00:00Z",
		"2099-01-01t00:00:00z":        "2099-01-01T00:00:00Z",
		"2040-01-01T00:00:00.123999Z": "2040-01-01T00:00:00.123Z",
	} {
		if got, err := Expiry(raw, now); err != nil || got.Format(time.RFC3339Nano) != want {
			t.Errorf("Expiry(%q) = %v, %v; want %s", raw, got, err, want)
		}
	}
	for raw, cause := range map[string]string{
		"2030-01-01T00:00:00Z":      "in the past",
		"0001-01-01T00:00:00Z":      "in the past",
		"2030-06-01T12:00:00":       "no time zone",
		"2030-06-01":                "RFC 3339",
		"2030-02-30T12:00:00Z":      "RFC 3339",
		"":                          "RFC 3339",
		"9999-12-31T23:00:00-05:00": "9999",
	} {
		_, err := Expiry(raw, now)
		wantError(t, raw, err, cause)
	}
}

func TestTagsAndTitles(t *testing.T) {
	if got, err := Tags([]string{" b ", "e\u0301", "b", "\u00e9", "B"}); err != nil || !slices.Equal(got, []string{"b", "\u00e9", "B"}) {
		t.Errorf("got %q, %v", got, err)
	}
	for cause, tags := range map[string][]string{
		"tag 2 must have 1 to 64": {"a", " "},
		"has 65":                  {strings.Repeat("é", MaxTag+1)},
		"control":                 {"a\x00b"},
		"at most 20":              strings.Split("abcdefghijklmnopqrstu", ""),
	} {
		_, err := Tags(tags)
		wantError(t, tags[0], err, cause)
	}
	if _, err := Title(strings.Repeat("茶", MaxTitle-1) + "\n"); err != nil {
		t.Error(err)
	}
	for title, cause := range map[string]string{strings.Repeat("x", MaxTitle+1): "512", "\x1b[2J": "control"} {
		_, err := Title(title)
		wantError(t, title, err, cause)
	}
}
