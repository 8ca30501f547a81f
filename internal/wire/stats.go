package wire

import "time"

// Stats are a link's clicks from From to just before To. All but BotClicks count people.
type Stats struct {
	Code     string    `json:"code,omitempty"`
	Domain   string    `json:"domain,omitempty"`
	From     time.Time `json:"from"`
	To       time.Time `json:"to"`
	Interval string    `json:"interval"`
	// TimeZone is the one that was asked for, if any. All times are in it.
	TimeZone string `json:"tz,omitempty"`
	// LateMinutes is how long after midnight its days begin, if it is off the whole hour.
	LateMinutes int   `json:"late_minutes,omitempty"`
	Clicks      int64 `json:"clicks"`
	BotClicks   int64 `json:"bot_clicks"`
	// ImportedClicks came with the link from another shortener, undated, and is in no other figure.
	ImportedClicks int64            `json:"imported_clicks"`
	Series         []Point          `json:"series"`
	Countries      map[string]int64 `json:"countries"`
	Browsers       map[string]int64 `json:"browsers"`
	Systems        map[string]int64 `json:"systems"`
	Devices        map[string]int64 `json:"devices"`
	Referrers      map[string]int64 `json:"referrers"`
	// Destinations has a count for each URL, if the link chooses among several or once did.
	Destinations map[string]int64 `json:"destinations,omitempty"`
	// MissingRegions names the regions that did not answer. Some or all of their clicks are left out.
	MissingRegions []string `json:"missing_regions,omitempty"`
}

// Totals are the clicks of all the links that now have some tags, an owner or a domain.
type Totals struct {
	Tags  []string `json:"tags,omitempty"`
	Owner string   `json:"owner,omitempty"`
	Links int64    `json:"links"`
	// Stats has no code and no destinations.
	Stats
	// ImportedClicks hides that of Stats, which would take a read of every link.
	ImportedClicks struct{} `json:"imported_clicks,omitzero"`
}

// A Point is the clicks of the hour or day that begins at Time.
type Point struct {
	Time   time.Time `json:"time"`
	Clicks int64     `json:"clicks"`
}

// TopLinks are the most clicked links, in order.
type TopLinks struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// TimeZone and LateMinutes are as in Stats.
	TimeZone    string    `json:"tz,omitempty"`
	LateMinutes int       `json:"late_minutes,omitempty"`
	Links       []TopLink `json:"links"`
	// Partial is set if the caller has too many links for all of them to have been ranked.
	Partial bool `json:"partial"`
	// MissingRegions is as in Stats.
	MissingRegions []string `json:"missing_regions,omitempty"`
}

// A TopLink is a link and its clicks by people.
type TopLink struct {
	Code     string `json:"code"`
	Domain   string `json:"domain,omitempty"`
	ShortURL string `json:"short_url"`
	LongURL  string `json:"long_url"`
	Title    string `json:"title"`
	Clicks   int64  `json:"clicks"`
}
