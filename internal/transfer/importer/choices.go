package importer

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hopring/store"
)

// destinationLike tells a destination from a count of visits by such a device. A node refuses one without a scheme.
var destinationLike = regexp.MustCompile(`[a-zA-Z]:\S|[a-zA-Z]\.[a-zA-Z]{2}`)

// holdsURL reports whether a cell has destinations, or should have, as hopring's own do.
func (c *cells) holdsURL(i int) bool {
	return destinationLike.MatchString(c.trimmed(i)) || c.own && isSet(c.trimmed(i))
}

// decode refuses members that it does not know, since one of them may be a condition.
func (c *cells) decode(f field, column int, into any) bool {
	err := json.Unmarshal([]byte(c.trimmed(column)), into, json.RejectUnknownMembers(true))
	if err != nil {
		c.refuse(f, column, fmt.Sprintf("its %s in a form that hopring cannot read (%.200s)", f, strings.TrimPrefix(err.Error(), "json: ")))
	}
	return err == nil
}

// A figure is a number in JSON, which tools also write as a string.
type figure float64

func (n *figure) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(bytes.Trim(text, `"`), (*float64)(n))
}

// rules reads hopring's rules, or Shlink's.
func (c *cells) rules() (list []store.Rule) {
	flagged, found := -1, false
	for _, i := range c.all(rules) {
		text := c.trimmed(i)
		_, notBool := parseBool(text)
		switch {
		case !isSet(text):
			continue
		case notBool == nil:
			flagged = i
			continue
		case c.folded[i] == "deeplinks":
			c.refuse(rules, i, "deep links, which open an app only where it is installed")
		case c.member(i) == "redirectrules" || strings.Contains(text, `"conditions"`) && !strings.Contains(text, `"if"`):
			list = append(list, c.shlinkRules(i)...)
		default:
			list = append(list, c.ownRules(i)...)
		}
		found = true
	}
	if flagged >= 0 && !found {
		c.refuse(rules, flagged, "redirect rules that the file does not hold; docs/migration.md shows how to add Shlink's")
	}
	return list
}

func (c *cells) ownRules(column int) (list []store.Rule) {
	if !c.decode(rules, column, &list) {
		return nil
	}
	// On its way to a node an empty list would be left out, and its rule would match more visitors.
	empty := func(names []string) bool { return names != nil && len(names) == 0 }
	for _, rule := range list {
		if when := rule.If; slices.ContainsFunc([][]string{when.Country, when.Language, when.System, when.Device}, empty) {
			c.refuse(rules, column, "a rule with an empty list, which would never match")
		}
	}
	return list
}

// targets makes rules of destinations by device and by country. Devices come first, as in Dub.
func (c *cells) targets() (list []store.Rule) {
	devices, countries := map[string]string{}, map[string]string{}
	for _, i := range c.all(targets) {
		if !c.holdsURL(i) {
			continue
		}
		var urls map[string]string
		if !strings.HasPrefix(c.trimmed(i), "{") {
			urls = map[string]string{c.member(i): c.trimmed(i)}
		} else if !c.decode(targets, i, &urls) {
			return nil
		}
		for _, name := range slices.Sorted(maps.Keys(urls)) {
			into, key := devices, strings.NewReplacer("devicelongurls", "", "iphone", "ios", "url", "").Replace(fold(name))
			switch {
			case urls[name] == "":
				continue
			case len(key) == 2 && strings.Contains(c.folded[i], "geo"):
				into, key = countries, strings.ToUpper(key)
			case systemsOf[key] == nil:
				c.refuse(targets, i, fmt.Sprintf("a destination for %.40q, which is not known as a device or a country", name))
			}
			if into[key] != "" && into[key] != urls[name] {
				c.refuse(targets, i, fmt.Sprintf("two destinations for %.40q", key))
			}
			into[key] = urls[name]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(devices)) {
		list = append(list, store.Rule{If: store.Conditions{System: systemsOf[name]}, LongURL: devices[name]})
	}
	// So that ios comes before mobile.
	slices.SortStableFunc(list, func(a, b store.Rule) int { return len(a.If.System) - len(b.If.System) })
	// Countries with one destination share a rule, as there are more countries than a link may have rules.
	place := map[string]int{}
	for _, country := range slices.Sorted(maps.Keys(countries)) {
		url := countries[country]
		if _, known := place[url]; !known {
			place[url], list = len(list), append(list, store.Rule{LongURL: url})
		}
		list[place[url]].If.Country = append(list[place[url]].If.Country, country)
	}
	return list
}

// split reads hopring's, Dub's or Short.io's. A list of destinations counts before a single other one.
func (c *cells) split(usual string) []store.Share {
	given := slices.DeleteFunc(c.all(split), func(i int) bool { return !c.holdsURL(i) })
	if len(given) == 0 || !c.splitRuns() {
		return nil
	}
	if i := slices.IndexFunc(given, func(i int) bool { return strings.HasPrefix(c.trimmed(i), "[") }); i >= 0 {
		return c.shares(given[i], usual)
	}
	if percent := values(c, splitPercent, parseCount); percent != nil && percent[0] != 50 {
		c.refuse(split, given[0], fmt.Sprintf("a split with %d%% for one side, and the file does not say for which", percent[0]))
	}
	return []store.Share{{LongURL: usual, Weight: 50}, {LongURL: c.trimmed(given[0]), Weight: 50}}
}

// splitRuns knows that Dub keeps the variants of a test that is over, and runs none that has no end.
func (c *cells) splitRuns() bool {
	if !c.has(splitUntil) {
		return true
	}
	ends := values(c, splitUntil, c.parseDate)
	if ends == nil || !ends[0].After(c.pass.now) {
		return false
	}
	c.notice("split: it was to end at %s, and here it goes on until it is removed", ends[0].Format(time.RFC3339))
	return true
}

func (c *cells) shares(column int, usual string) (list []store.Share) {
	var sides []struct {
		store.Share
		URL        string `json:"url"`
		Percentage figure `json:"percentage"`
		Percent    figure `json:"percent"`
	}
	if !c.decode(split, column, &sides) {
		return nil
	}
	const whole = 100 * 100 // in hundredths of a percent
	rest, step := whole, 100
	for _, side := range sides {
		if side.URL == "" {
			list, rest, step = append(list, side.Share), 0, 1
			continue
		}
		weight := int(min(max(side.Percentage+side.Percent, -1), 101)*100 + 0.5)
		if rest -= weight; weight%100 != 0 {
			step = 1
		}
		if weight != 0 {
			list = append(list, store.Share{LongURL: side.URL, Weight: weight})
		}
	}
	// Short.io's list may hold only the other sides.
	if c.member(column) == "spliturlv2" && rest > 0 {
		list = slices.Insert(list, 0, store.Share{LongURL: usual, Weight: rest})
	} else if len(list) == 0 {
		c.refuse(split, column, "a split whose sides have no percentages")
	}
	for i := range list {
		list[i].Weight /= step
	}
	return list
}

func (c *cells) nearest() (list []store.Place) {
	i := c.index[nearest]
	var places []struct {
		LongURL string   `json:"long_url"`
		Lat     *float64 `json:"lat"`
		Lon     *float64 `json:"lon"`
	}
	if !c.holdsURL(i) || !c.decode(nearest, i, &places) {
		return nil
	}
	for _, place := range places {
		if place.Lat == nil || place.Lon == nil {
			c.refuse(nearest, i, "a place without lat or lon")
			return nil
		}
		list = append(list, store.Place{LongURL: place.LongURL, Lat: *place.Lat, Lon: *place.Lon})
	}
	return list
}
