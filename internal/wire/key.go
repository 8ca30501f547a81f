package wire

import "time"

// The roles of a key. An admin may do everything; a user sees only one owner's links.
const (
	RoleAdmin = "admin"
	RoleUser  = "user"
)

// AdminKeyFile is the file of the data directory in which a node keeps the admin key that it made.
const AdminKeyFile = "admin-key"

// NewKey asks for an API key.
type NewKey struct {
	Name  string `json:"name,omitempty"`
	Role  string `json:"role,omitempty"`
	Owner string `json:"owner,omitempty"`
}

// AnonymousOwner has the links of callers without a key.
const AnonymousOwner = "anonymous"

// Identity says whose a key is.
type Identity struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Role  string `json:"role"`
	Owner string `json:"owner"`
}

// Key is an API key.
type Key struct {
	Identity
	// Key is the secret, which only the answer to its creation carries.
	Key       string    `json:"key,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	Revoked   bool      `json:"revoked"`
}

// KeyList holds every key, newest first.
type KeyList struct {
	Keys []Key `json:"keys"`
}

// Me tells a client who it is, and what it needs to know of the installation.
type Me struct {
	Identity
	BaseURL string `json:"base_url"`
	// Rules is nil from a release that has none.
	Rules *RuleTerms `json:"rules,omitempty"`
}
