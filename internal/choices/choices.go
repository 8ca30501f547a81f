// Package choices has what the stores and the node both need to know of a link's other destinations.
package choices

import (
	"encoding/json"
	"slices"

	"hopring/store"
)

// Any reports whether a link chooses among destinations.
func Any(c store.Choices) bool { return len(c.Rules)+len(c.Split)+len(c.Nearest) > 0 }

// URLs lists the destinations that a link chooses among, its own first. They may repeat.
func URLs(link store.Link) []string {
	urls := []string{link.LongURL}
	for _, rule := range link.Rules {
		urls = append(urls, rule.LongURL)
	}
	for _, share := range link.Split {
		urls = append(urls, share.LongURL)
	}
	for _, place := range link.Nearest {
		urls = append(urls, place.LongURL)
	}
	return urls
}

// Destinations lists all that a link can send a visitor to, its fallback included.
func Destinations(link store.Link) []string {
	return slices.DeleteFunc(append(URLs(link), link.FallbackURL), func(url string) bool { return url == "" })
}

// Erase takes away every destination that ends with a link's expiry.
func Erase(link *store.Link) { link.LongURL, link.Choices = "", store.Choices{} }

// Encode gives the stored form, which is empty where there are none.
func Encode(c store.Choices) string {
	if !Any(c) && len(c.FormerURLs) == 0 {
		return ""
	}
	text, _ := json.Marshal(c) // fails only for a time or a number that the API refuses
	return string(text)
}

// Decode reverses Encode.
func Decode(text []byte) (c store.Choices, err error) {
	if len(text) > 0 {
		err = json.Unmarshal(text, &c)
	}
	return c, err
}
