package wire

import "time"

// EventsPath is the feed.
const EventsPath = "/api/v1/events"

// An EventType says what happened to a link.
type EventType string

// The types of event.
const (
	LinkCreated   EventType = "link.created"
	LinkUpdated   EventType = "link.updated"
	LinkDeleted   EventType = "link.deleted"
	LinkBlocked   EventType = "link.blocked"
	LinkBroken    EventType = "link.broken"
	LinkRecovered EventType = "link.recovered"
	LinkClicks    EventType = "link.clicks"
)

// EventTypes lists them all.
var EventTypes = []EventType{LinkCreated, LinkUpdated, LinkDeleted, LinkBlocked, LinkBroken, LinkRecovered, LinkClicks}

// An Event is the same in the feed and in a webhook's request, but for its Cursor.
type Event struct {
	// ID is the same each time that the event is told.
	ID        string    `json:"id"`
	Type      EventType `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      EventData `json:"data"`
	// Cursor is the place in the feed just after the event.
	Cursor string `json:"cursor,omitempty"`
}

// EventData is the link as the event left it.
type EventData struct {
	Link
	Clicks *EventClicks `json:"clicks,omitempty"`
}

// EventClicks are a link's clicks at one node. Those of all events add up.
type EventClicks struct {
	People int64     `json:"people"`
	Bots   int64     `json:"bots"`
	From   time.Time `json:"from"`
	To     time.Time `json:"to"`
}

// EventPage is part of the feed. It may be short or empty although there is More.
type EventPage struct {
	Events     []Event `json:"events"`
	NextCursor string  `json:"next_cursor"`
	More       bool    `json:"more"`
	// EndCursor is the place after the latest event of all.
	EndCursor string `json:"end_cursor"`
}

// These are values of the feed's parameters.
const (
	// CursorNow stands for the feed's end.
	CursorNow = "now"
	// NewestFirst is the order that reads the feed backwards.
	NewestFirst = "newest"
)

// MaxEventWait bounds the wait of one request for more events.
const MaxEventWait = 30 * time.Second
