package validate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"

	"hopring/internal/clicks"
	"hopring/store"
)

// Limits on a link that decides.
const (
	MaxRules  = 50
	MaxShares = 20
	MaxPlaces = 100
	MaxWeight = 1_000_000
	// MaxClicks stays exact in JavaScript.
	MaxClicks = 1_000_000_000_000_000

	maxNames      = 300
	maxParameters = 10
	maxParameter  = 256
)

// An ErrorAt blames a part of a field. Its Place is spelled as in a JSON pointer: 2/if/country/0.
type ErrorAt struct {
	Place string
	Err   error
}

func (e *ErrorAt) Error() string { return e.Place + ": " + e.Err.Error() }

// At puts err, unless that is nil, at a member or an index.
func At(step any, err error) error {
	if inner, ok := errors.AsType[*ErrorAt](err); ok {
		return &ErrorAt{fmt.Sprint(step, "/", inner.Place), inner.Err}
	} else if err != nil {
		return &ErrorAt{fmt.Sprint(step), err}
	}
	return nil
}

// each returns the items as check leaves them, and nil for none.
func each[T any](items []T, most int, what string, check func(T) (T, error)) (checked []T, _ error) {
	if len(items) > most {
		return nil, fmt.Errorf("has %d %s, and the limit is %d", len(items), what, most)
	}
	for i, item := range items {
		item, err := check(item)
		if err != nil {
			return nil, At(i, err)
		}
		checked = append(checked, item)
	}
	return checked, nil
}

// A Destination returns a URL as it is stored, if links may lead there.
type Destination func(raw string) (string, error)

// Rules returns a link's rules as they are stored.
func (check Destination) Rules(rules []store.Rule) ([]store.Rule, error) {
	return each(rules, MaxRules, "rules", func(rule store.Rule) (_ store.Rule, err error) {
		if rule.If, err = conditions(rule.If); err != nil {
			return rule, At("if", err)
		}
		rule.LongURL, err = check(rule.LongURL)
		return rule, At("long_url", err)
	})
}

// Split returns a link's shares as they are stored.
func (check Destination) Split(shares []store.Share) ([]store.Share, error) {
	return each(shares, MaxShares, "destinations", func(share store.Share) (_ store.Share, err error) {
		if share.Weight < 1 || share.Weight > MaxWeight {
			return share, At("weight", fmt.Errorf("must be a whole number from 1 to %d", MaxWeight))
		}
		share.LongURL, err = check(share.LongURL)
		return share, At("long_url", err)
	})
}

// Nearest returns a link's places as they are stored.
func (check Destination) Nearest(places []store.Place) ([]store.Place, error) {
	return each(places, MaxPlaces, "places", func(place store.Place) (_ store.Place, err error) {
		switch {
		case place.Lat < -90 || place.Lat > 90:
			return place, At("lat", errors.New("must be from -90 to 90 degrees"))
		case place.Lon < -180 || place.Lon > 180:
			return place, At("lon", errors.New("must be from -180 to 180 degrees"))
		}
		place.LongURL, err = check(place.LongURL)
		return place, At("long_url", err)
	})
}

// Optional is check, but it allows none.
func (check Destination) Optional(raw string) (string, error) {
	if raw == "" {
		return "", nil
	}
	return check(raw)
}

// HasHost reports whether a valid destination has a host, after which a path can only be a path.
func HasHost(destination string) bool {
	_, rest, _ := strings.Cut(destination, ":")
	return len(rest) > 2 && strings.HasPrefix(rest, "//") && !strings.ContainsAny(rest[2:3], "/?#")
}

func conditions(c store.Conditions) (_ store.Conditions, err error) {
	given := c.Query != nil || !c.From.IsZero() || !c.Until.IsZero()
	for _, list := range []struct {
		name  string
		names *[]string
		check func(string) (string, error)
	}{{"country", &c.Country, Country}, {"language", &c.Language, Language}, {"system", &c.System, System}, {"device", &c.Device, Device}} {
		if *list.names == nil {
			continue
		} else if given = true; len(*list.names) == 0 {
			return c, At(list.name, errors.New("is empty, so the rule would never match; leave it out to match everyone"))
		}
		if *list.names, err = each(*list.names, maxNames, "names", list.check); err != nil {
			return c, At(list.name, err)
		}
	}
	if !given {
		return c, errors.New("needs a condition: country, language, system, device, query, from or until")
	}
	for name, at := range map[string]*time.Time{"from": &c.From, "until": &c.Until} {
		if *at, err = StoredExpiry(*at); err != nil {
			return c, At(name, err)
		}
	}
	if !c.From.IsZero() && !c.Until.IsZero() && !c.From.Before(c.Until) {
		return c, At("until", errors.New("must be after from"))
	}
	return c, At("query", parameters(c.Query))
}

func parameters(query map[string]string) error {
	if query != nil && (len(query) == 0 || len(query) > maxParameters) {
		return fmt.Errorf("must have 1 to %d parameters", maxParameters)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if err := label(name, maxParameter); err != nil {
			return fmt.Errorf("a parameter's name %w", err)
		}
		if err := label(query[name], maxParameter); err != nil && query[name] != "" {
			return fmt.Errorf("the value of %.40q %w", name, err)
		}
	}
	return nil
}

// Country returns a country's code as the statistics spell it.
func Country(raw string) (string, error) {
	if strings.EqualFold(raw, clicks.Unknown) {
		return clicks.Unknown, nil
	}
	region, err := language.ParseRegion(raw)
	code := region.Canonicalize()
	switch {
	case err != nil || !code.IsCountry() || len(code.String()) != 2:
		return "", fmt.Errorf("%.40q is not a country's two-letter ISO 3166 code, such as DE or US", raw)
	case !strings.EqualFold(code.String(), raw):
		return "", fmt.Errorf("%.40q is not how databases name that country; use %s", raw, code)
	}
	return code.String(), nil
}

// Language returns a language tag in its usual case.
func Language(raw string) (string, error) {
	if strings.EqualFold(raw, clicks.Unknown) {
		return clicks.Unknown, nil
	}
	tag, err := language.Raw.Parse(raw)
	if base, _, _ := tag.Raw(); err != nil || len(raw) > 35 || base.String() == "und" || len(tag.Extensions()) > 0 {
		return "", fmt.Errorf("%.40q is not a language tag, such as de, ja or pt-BR", raw)
	}
	return tag.String(), nil
}

// Systems and Devices are the names that the statistics use.
var Systems, Devices = namesOf(clicks.Systems), namesOf(clicks.Devices)

func namesOf(families []clicks.Family) (names []string) {
	for _, f := range families[1:] {
		names = append(names, f.Name)
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return append(slices.Compact(names), clicks.Unknown)
}

// System returns one of Systems, given in any case.
func System(raw string) (string, error) { return oneOf(Systems, raw) }

// Device returns one of Devices, given in any case.
func Device(raw string) (string, error) { return oneOf(Devices, raw) }

func oneOf(names []string, raw string) (string, error) {
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, raw) }); i >= 0 {
		return names[i], nil
	}
	return "", fmt.Errorf("%.40q is not one of %s", raw, strings.Join(names, ", "))
}

// ErrClickLimit refuses a limit that is out of range.
var ErrClickLimit = fmt.Errorf("must be a whole number from 1 to %d, or null for no limit", int64(MaxClicks))

// ClickLimit checks a stored limit, which is 0 for none.
func ClickLimit(clicks int64) (int64, error) {
	if clicks < 0 || clicks > MaxClicks {
		return 0, ErrClickLimit
	}
	return clicks, nil
}
