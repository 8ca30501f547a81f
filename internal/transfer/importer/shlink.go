package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hopring/store"
)

// systemsOf has the names that Shlink gives devices, each of which it tells by the system.
var systemsOf = map[string][]string{
	"android": {"Android"}, "ios": {"iOS"}, "mobile": {"Android", "iOS"},
	"chromeos": {"ChromeOS"}, "linux": {"Linux"}, "macos": {"macOS"}, "windows": {"Windows"},
	"desktop": {"ChromeOS", "Linux", "macOS", "Windows"},
}

// A shlinkRule is one of those that GET /short-urls/{shortCode}/redirect-rules lists.
type shlinkRule struct {
	LongURL    string            `json:"longUrl"`
	Priority   figure            `json:"priority"`
	Conditions []shlinkCondition `json:"conditions"`
}

type shlinkCondition struct {
	Type  string `json:"type"`
	Key   string `json:"matchKey"`
	Value string `json:"matchValue"`
}

// shlinkRules leaves out those that match nobody, as one without conditions does in Shlink.
func (c *cells) shlinkRules(column int) (list []store.Rule) {
	var theirs []shlinkRule
	if !c.decode(rules, column, &theirs) {
		return nil
	}
	slices.SortStableFunc(theirs, func(a, b shlinkRule) int { return cmp.Compare(a.Priority, b.Priority) })
	for _, rule := range theirs {
		var when store.Conditions
		possible := len(rule.Conditions) > 0
		for _, condition := range rule.Conditions {
			possible = c.narrow(column, &when, condition) && possible
		}
		if possible && (when.Until.IsZero() || when.From.Before(when.Until)) {
			list = append(list, store.Rule{If: when, LongURL: rule.LongURL})
		} else {
			c.notice("rules: the one for %.100q matches no visitor, and is left out", rule.LongURL)
		}
	}
	return list
}

// narrow adds a condition to those that must all hold, and reports whether they still can.
func (c *cells) narrow(column int, when *store.Conditions, by shlinkCondition) bool {
	switch systems := systemsOf[strings.ToLower(by.Value)]; {
	case by.Type == "device" && systems != nil:
		return intersect(&when.System, systems)
	case by.Type == "geolocation-country-code":
		return intersect(&when.Country, []string{strings.ToUpper(by.Value)})
	case by.Type == "language" && when.Language == nil:
		c.pass.note("A rule's language is here the one that a visitor prefers most. Shlink also took others that the visitor accepts.")
		when.Language = []string{strings.ReplaceAll(strings.TrimSpace(by.Value), "_", "-")}
	case by.Type == "language":
		c.refuse(rules, column, "a rule that asks for two languages at once, and here only a visitor's first counts")
	case by.Type == "query-param", by.Type == "valueless-query-param":
		if by.Type != "query-param" {
			by.Value = ""
		}
		if when.Query == nil {
			when.Query = map[string]string{}
		}
		earlier, given := when.Query[by.Key]
		when.Query[by.Key] = by.Value
		return !given || earlier == by.Value
	case by.Type == "before-date", by.Type == "after-date":
		switch at, err := c.parseDate(by.Value); {
		case err != nil || at.IsZero():
			c.refuse(rules, column, fmt.Sprintf("a rule with %.60q for a date", by.Value))
		case by.Type == "after-date" && at.After(when.From):
			when.From = at
		case by.Type == "before-date" && (when.Until.IsZero() || at.Before(when.Until)):
			when.Until = at
		}
	default:
		c.refuse(rules, column, fmt.Sprintf("a rule by %.40q (%.60q), which hopring's links cannot have", by.Type, cmp.Or(by.Key, by.Value)))
	}
	return true
}

// intersect takes a nil list for one that allows every name.
func intersect(names *[]string, others []string) bool {
	if *names == nil {
		*names = slices.Clone(others)
	}
	*names = slices.DeleteFunc(*names, func(name string) bool { return !slices.Contains(others, name) })
	return len(*names) > 0
}
