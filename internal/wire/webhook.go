package wire

import (
	"net/url"
	"time"
)

// WebhooksPath lists webhooks, and takes new ones.
const WebhooksPath = "/api/v1/webhooks"

// WebhookPath is that of one webhook.
func WebhookPath(id string) string { return WebhooksPath + "/" + url.PathEscape(id) }

// WebhookTest is the type of the event that is sent on request, and is in no feed.
const WebhookTest = "webhook.test"

// The states of a webhook.
const (
	WebhookActive  = "active"
	WebhookFailing = "failing"
	WebhookPaused  = "paused"
)

// NewWebhook asks for the events of some types, or of all if it names none.
type NewWebhook struct {
	URL    string      `json:"url"`
	Events []EventType `json:"events,omitempty"`
}

// WebhookPatch changes what it names.
type WebhookPatch struct {
	URL          *string      `json:"url,omitempty"`
	Events       *[]EventType `json:"events,omitempty"`
	Paused       *bool        `json:"paused,omitempty"`
	RotateSecret bool         `json:"rotate_secret,omitempty"`
}

// A Webhook sends events to a receiver.
type Webhook struct {
	ID string `json:"id"`
	// Secret is only in the answer that makes it.
	Secret string `json:"secret,omitempty"`
	// URL may hold a secret too, so only its owner's keys that may write get it. Origin is for all.
	URL       string      `json:"url,omitempty"`
	Origin    string      `json:"origin"`
	Events    []EventType `json:"events"`
	Owner     string      `json:"owner"`
	AllOwners bool        `json:"all_owners"`
	CreatedAt time.Time   `json:"created_at"`
	State     string      `json:"state"`
	// Reason says why it is failing, or why hopring has paused it.
	Reason string `json:"reason,omitempty"`
	// WaitingSince is the time of the oldest event that is known to be waiting.
	WaitingSince time.Time `json:"waiting_since,omitzero"`
	Delivered    int64     `json:"delivered"`
	Dropped      int64     `json:"dropped"`
	// LostAt is the last time that an event was dropped, or left the feed before it was read.
	LostAt time.Time `json:"lost_at,omitzero"`
}

// WebhookList is newest first.
type WebhookList struct {
	Webhooks []Webhook `json:"webhooks"`
}

// An Attempt is one request to a receiver.
type Attempt struct {
	At        time.Time `json:"at"`
	EventID   string    `json:"event_id"`
	EventType string    `json:"event_type"`
	// Number counts the attempts at this event, from 1.
	Number int `json:"number"`
	// Status is 0 if there was no answer.
	Status       int   `json:"status,omitempty"`
	Milliseconds int64 `json:"milliseconds"`
	// Error is empty if the receiver took the event.
	Error string `json:"error,omitempty"`
}

// AttemptList is newest first.
type AttemptList struct {
	Attempts []Attempt `json:"attempts"`
}
