package store

import "time"

// Choices are the destinations that a link has besides its LongURL. They expire with it. Stores keep
// them as JSON, so the names here are part of the stored format.
type Choices struct {
	// Rules are tried in order.
	Rules []Rule `json:"rules,omitempty"`
	// A link has at most one of Split and Nearest, for the visitors whom no rule matches.
	Split   []Share `json:"split,omitempty"`
	Nearest []Place `json:"nearest,omitempty"`
	// FormerURLs are destinations that edits have taken away, latest first. Clicks hold only a hash of
	// their destination, and these give it its name again.
	FormerURLs []string `json:"former_urls,omitempty"`
}

// A Rule has a destination for the visitors who meet all of its conditions.
type Rule struct {
	If      Conditions `json:"if"`
	LongURL string     `json:"long_url"`
}

// Conditions describe visitors. A list holds if any of its items does, and one that is not set always holds.
type Conditions struct {
	Country  []string `json:"country,omitempty"`
	Language []string `json:"language,omitempty"`
	System   []string `json:"system,omitempty"`
	Device   []string `json:"device,omitempty"`
	// Query has parameters, each of which the visit must have with that value.
	Query map[string]string `json:"query,omitempty"`
	// From is the first moment at which the rule holds, and Until the first at which it no longer does.
	From  time.Time `json:"from,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// A Share is a destination that gets visitors in proportion to its weight.
type Share struct {
	LongURL string `json:"long_url"`
	Weight  int    `json:"weight"`
}

// A Place is a destination for the visitors who are closest to it. Lat and Lon are in degrees.
type Place struct {
	LongURL string  `json:"long_url"`
	Lat     float64 `json:"lat"`
	Lon     float64 `json:"lon"`
}
