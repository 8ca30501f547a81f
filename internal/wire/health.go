package wire

import "time"

// The states of a Health.
const (
	HealthOK = "ok"
	// HealthFailing is not yet HealthBroken, which takes several failures.
	HealthFailing = "failing"
	HealthBroken  = "broken"
	// HealthUnknown is a refusal of the checker that a visitor may not get.
	HealthUnknown = "unknown"
)

// Health is what the link checker found at the worst of a link's destinations.
type Health struct {
	State     string    `json:"state"`
	CheckedAt time.Time `json:"checked_at"`
	// URL is that destination. It and Cause are empty if all are well.
	URL   string `json:"url,omitempty"`
	Cause string `json:"cause,omitempty"`
	// Status is that of the last answer, after any redirects.
	Status       int       `json:"status,omitzero"`
	Failures     int       `json:"failures,omitzero"`
	FailingSince time.Time `json:"failing_since,omitzero"`
}
