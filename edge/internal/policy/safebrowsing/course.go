package safebrowsing

import (
	"time"

	"hopring/store"
)

// newestPages do not wait for the next lap, as phishing and deferred checks are mostly among new links.
const newestPages = 10

// A course is how far the sweep has come. It goes round the list of all links, newest first, until it
// has seen each since the last reason to. So a reason in the middle of a lap does not start it over,
// which would starve the oldest links, nor cost a whole further one.
type course struct {
	// These are the reasons that it has heard of: the lists, and the version of the document that asks.
	Growth int64    `json:"growth"`
	Lists  checksum `json:"lists"`
	Asked  int64    `json:"asked"`

	Running bool   `json:"running"`
	Cursor  string `json:"cursor"`
	// Reached is when the last link seen was made. The lap ends at links that were made before Until.
	Reached time.Time `json:"reached"`
	Until   time.Time `json:"until"`
	// Again, if set, is the Until of a further lap.
	Again *time.Time `json:"again"`

	Detour detour `json:"detour"`
}

// A detour goes back over the newest links in the middle of a lap, which keeps every other page.
type detour struct {
	// Due is set by a reason that came after the detour's first page.
	Due    bool   `json:"due"`
	Cursor string `json:"cursor"`
	Pages  int    `json:"pages"`
	// Yields leaves the next page to the lap.
	Yields bool `json:"yields"`
}

// hear takes note of any new reason to look at every link.
func (c *course) hear(lists *snapshot, asked int64) {
	// Nodes that download the same lists each have a Growth of their own.
	news := lists.Growth != c.Growth && lists.sum() != c.Lists || asked != c.Asked
	c.Growth, c.Lists, c.Asked = lists.Growth, lists.sum(), asked
	if news {
		if c.Running, c.Until, c.Again = true, (time.Time{}), nil; c.Cursor != "" {
			c.Again, c.Detour.Due = new(c.Reached), true
		}
	}
}

// turn says where the next page starts, and whose it is.
func (c *course) turn() (cursor string, isDetour bool) {
	if d := c.Detour; !d.Yields && (d.Due || d.Cursor != "") {
		return d.Cursor, true
	}
	return c.Cursor, false
}

// advance passes the page whose turn it was, after which the list goes on at next.
func (c *course) advance(page []store.Link, next string) {
	if _, isDetour := c.turn(); isDetour {
		c.Detour.advance(page, next, c.Reached)
		return
	}
	if c.Cursor, c.Detour.Yields = next, false; len(page) > 0 {
		c.Reached = page[len(page)-1].CreatedAt
	}
	if next != "" && (len(page) == 0 || !c.Reached.Before(c.Until)) {
		return
	}
	if c.Running = c.Again != nil; c.Running {
		c.Until = *c.Again
	}
	c.Cursor, c.Reached, c.Again, c.Detour = "", time.Time{}, nil, detour{}
}

// advance ends the detour early if it has caught up with the lap.
func (d *detour) advance(page []store.Link, next string, lap time.Time) {
	*d = detour{Due: d.Due && d.Cursor != "", Cursor: next, Pages: d.Pages + 1, Yields: true}
	if next == "" || d.Pages == newestPages || len(page) > 0 && page[len(page)-1].CreatedAt.Before(lap) {
		d.Cursor, d.Pages = "", 0
	}
}
