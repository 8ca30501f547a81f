package wire

import "time"

// AuditPath is the route of the log of changes.
const AuditPath = "/api/v1/audit"

// A Change is an entry in the log of changes.
type Change struct {
	// ID sorts as At does.
	ID string    `json:"id"`
	At time.Time `json:"at"`
	By Identity  `json:"by"`
	// Action is a kind of thing and a verb, such as key.revoke, and Target is the one that it was done to.
	Action string `json:"action"`
	Target string `json:"target"`
	Detail string `json:"detail,omitempty"`
	// Unsure is set if the store or a node did not answer, so that the change may not have taken effect.
	Unsure bool `json:"unsure,omitempty"`
}

// ChangePage is a part of that log, newest first.
type ChangePage struct {
	Changes    []Change `json:"changes"`
	NextCursor string   `json:"next_cursor"`
}
