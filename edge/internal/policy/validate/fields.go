package validate

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Limits, in characters but for the number of tags.
const (
	MaxTitle = 512
	MaxTags  = 20
	MaxTag   = 64
	MaxName  = 128
)

// Title returns a title as it is stored.
func Title(raw string) (string, error) {
	if n := utf8.RuneCountInString(raw); n > MaxTitle {
		return "", fmt.Errorf("has %d characters, and the limit is %d", n, MaxTitle)
	}
	return raw, plainText(raw, "\t\r\n")
}

// Tag returns a tag as it is stored and searched for.
func Tag(raw string) (string, error) {
	tag := norm.NFC.String(strings.TrimSpace(raw))
	return tag, label(tag, MaxTag)
}

// Tags returns the tags in their order, each once.
func Tags(raw []string) ([]string, error) {
	var tags []string
	for i, text := range raw {
		tag, err := Tag(text)
		if err != nil {
			return nil, fmt.Errorf("tag %d %w", i+1, err)
		}
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
		if len(tags) > MaxTags {
			return nil, fmt.Errorf("a link may have at most %d tags", MaxTags)
		}
	}
	return tags, nil
}

// Owner checks the name of an owner, or of a key.
func Owner(name string) error {
	if name != strings.TrimSpace(name) {
		return errors.New("may not start or end with a space")
	}
	return label(name, MaxName)
}

// RedirectStatus checks the status with which a link redirects.
func RedirectStatus(status int) (int, error) {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return status, nil
	}
	return 0, errors.New("must be 301, 302, 307 or 308")
}

// StoredExpiry checks an expiry, which may be past or zero, and returns it as precisely as stores keep it.
func StoredExpiry(at time.Time) (time.Time, error) {
	at = at.UTC().Truncate(time.Millisecond)
	if !at.IsZero() && (at.Unix() <= 0 || at.Year() > 9999) {
		return at, errors.New("must be after 1970 and before the year 10000")
	}
	return at, nil
}

// Time parses a time with a zone, and returns it as precisely as stores keep it.
func Time(raw string) (time.Time, error) {
	upper := strings.ToUpper(raw) // RFC 3339 allows t and z
	at, err := time.Parse(time.RFC3339, upper)
	if err != nil {
		if _, err := time.Parse(time.RFC3339, upper+"Z"); err == nil {
			return time.Time{}, errors.New("has no time zone; end it with Z for UTC, or an offset such as +02:00")
		}
		return time.Time{}, fmt.Errorf("%.40q is not an RFC 3339 date and time with a zone, such as 2040-01-31T12:00:00Z", raw)
	}
	return at.UTC().Truncate(time.Millisecond), nil
}

// Expiry is Time for one that must lie in the future.
func Expiry(raw string, now time.Time) (time.Time, error) {
	at, err := Time(raw)
	switch {
	case err != nil:
		return time.Time{}, err
	case !at.After(now):
		return time.Time{}, fmt.Errorf("is in the past; it is now %s", now.UTC().Format(time.RFC3339))
	case at.Year() > 9999:
		return time.Time{}, errors.New("is past the year 9999; use null for a link that never expires")
	}
	return at, nil
}

func label(s string, limit int) error {
	if n := utf8.RuneCountInString(s); n == 0 || n > limit {
		return fmt.Errorf("must have 1 to %d characters, and has %d", limit, n)
	}
	return plainText(s, "")
}

// plainText refuses broken UTF-8, and control characters other than those allowed.
func plainText(s, allowed string) error {
	if !utf8.ValidString(s) {
		return errors.New("is not valid UTF-8")
	}
	for _, r := range s {
		if unicode.IsControl(r) && !strings.ContainsRune(allowed, r) {
			return fmt.Errorf("contains the control character %U", r)
		}
	}
	return nil
}
