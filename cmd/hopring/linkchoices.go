package main

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"hopring/internal/transfer/urllist"
	"hopring/store"
)

// This file spells a rule, a share and a place as one line each: some terms, and then a destination.
// The node judges the names, the weights and the destinations.

const (
	ruleExample  = "system=iOS country=DE,AT https://example.com/ios"
	shareExample = "3 https://example.com/a"
	placeExample = "52.52,13.40 https://example.com/berlin"
)

// destinationStart finds the first word that begins with a scheme.
var destinationStart = regexp.MustCompile(`(?:^|\s)[a-zA-Z][a-zA-Z0-9+.-]*:`)

// nextTerm finds a term that has strayed behind the destination, and would become a part of it.
var nextTerm = regexp.MustCompile(`\s(\w+=|[\d.,+-]+$|\S+://)`)

func cutDestination(text, example string) (terms, destination string, _ error) {
	if err := urllist.NewLine(1, text).Err; err != nil {
		return "", "", err
	}
	at := destinationStart.FindStringIndex(text)
	if at != nil {
		terms, destination = strings.TrimSpace(text[:at[0]]), strings.TrimSpace(text[at[0]:])
	}
	if at == nil || nextTerm.MatchString(destination) {
		return "", "", fmt.Errorf("it must end with a space and one whole URL, as in '%s'", example)
	}
	return terms, destination, nil
}

type nameList struct {
	condition string
	names     *[]string
}

func nameLists(c *store.Conditions) []nameList {
	return []nameList{{"country", &c.Country}, {"language", &c.Language}, {"system", &c.System}, {"device", &c.Device}}
}

func parseRule(text string) (rule store.Rule, err error) {
	var terms string
	if terms, rule.LongURL, err = cutDestination(text, ruleExample); err != nil {
		return rule, err
	}
	// A word without = goes on with the value before it, as in system=Windows Phone.
	var conditions []string
	for _, word := range strings.Fields(terms) {
		if strings.Contains(word, "=") {
			conditions = append(conditions, word)
		} else if len(conditions) > 0 && !strings.HasPrefix(conditions[len(conditions)-1], "query=") {
			conditions[len(conditions)-1] += " " + word
		} else {
			return rule, fmt.Errorf("%q is not a condition such as system=iOS; in a query, write a space as +", word)
		}
	}
	if len(conditions) == 0 {
		return rule, fmt.Errorf("it needs a condition before the URL, as in '%s'", ruleExample)
	}
	seen := map[string]bool{}
	for _, condition := range conditions {
		name, value, _ := strings.Cut(condition, "=")
		if seen[name] {
			return rule, fmt.Errorf("%s is given twice; put commas between names, and & between a query's parameters", name)
		} else if err := setCondition(&rule.If, name, value); err != nil {
			return rule, fmt.Errorf("%s: %w", name, err)
		}
		seen[name] = true
	}
	return rule, nil
}

func setCondition(c *store.Conditions, name, value string) (err error) {
	switch name {
	case "query":
		c.Query, err = parseParameters(value)
		return err
	case "from":
		c.From, err = opening.time(value)
		return err
	case "until":
		c.Until, err = closing.time(value)
		return err
	}
	for _, list := range nameLists(c) {
		if list.condition == name {
			for item := range strings.SplitSeq(value, ",") {
				*list.names = append(*list.names, strings.TrimSpace(item))
			}
			return nil
		}
	}
	return errors.New("there is no such condition, only country, language, system, device, query, from and until")
}

func parseParameters(query string) (map[string]string, error) {
	values, err := url.ParseQuery(strings.TrimPrefix(query, "?"))
	if err != nil {
		return nil, err
	} else if len(values) == 0 {
		return nil, errors.New("give parameters as in query=utm_source=mail&id=7")
	}
	parameters := map[string]string{}
	for name, given := range values {
		if len(given) > 1 {
			return nil, fmt.Errorf("%q is given twice; each value needs a rule of its own", name)
		} else if err := urllist.NewLine(1, name+"="+given[0]).Err; err != nil {
			return nil, err
		}
		parameters[name] = given[0]
	}
	return parameters, nil
}

func formatConditions(c store.Conditions) string {
	var terms []string
	for _, list := range nameLists(&c) {
		if len(*list.names) > 0 {
			terms = append(terms, list.condition+"="+strings.Join(*list.names, ","))
		}
	}
	if len(c.Query) > 0 {
		values := url.Values{}
		for name, value := range c.Query {
			values.Set(name, value)
		}
		terms = append(terms, "query="+values.Encode())
	}
	if !c.From.IsZero() {
		terms = append(terms, "from="+c.From.Format(time.RFC3339Nano))
	}
	if !c.Until.IsZero() {
		terms = append(terms, "until="+c.Until.Format(time.RFC3339Nano))
	}
	return strings.Join(terms, " ")
}

func parseShare(text string) (store.Share, error) {
	terms, destination, err := cutDestination(text, shareExample)
	if err != nil || terms == "" {
		return store.Share{LongURL: destination, Weight: 1}, err
	}
	weight, err := strconv.Atoi(terms)
	if err != nil {
		return store.Share{}, fmt.Errorf("the weight must be a whole number, as in '%s'", shareExample)
	}
	return store.Share{LongURL: destination, Weight: weight}, nil
}

func parsePlace(text string) (place store.Place, err error) {
	var terms string
	if terms, place.LongURL, err = cutDestination(text, placeExample); err == nil {
		place.Lat, place.Lon, err = parsePosition(terms)
	}
	return place, err
}

func parsePosition(text string) (lat, lon float64, _ error) {
	north, east, _ := strings.Cut(text, ",")
	lat, latErr := strconv.ParseFloat(strings.TrimSpace(north), 64)
	lon, lonErr := strconv.ParseFloat(strings.TrimSpace(east), 64)
	if latErr == nil && lonErr == nil && math.Abs(lat) <= 90 && math.Abs(lon) <= 180 {
		return lat, lon, nil
	}
	return 0, 0, errors.New("give a latitude from -90 to 90, a comma and a longitude from -180 to 180, as in 52.52,13.40")
}

func formatDegrees(degrees float64) string { return strconv.FormatFloat(degrees, 'f', -1, 64) }

func formatPosition(lat, lon float64) string { return formatDegrees(lat) + "," + formatDegrees(lon) }
