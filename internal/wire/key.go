package wire

import "time"

// The roles of a key. An admin may do everything; a user sees only one owner's links; a viewer only reads.
const (
	RoleAdmin  = "admin"
	RoleUser   = "user"
	RoleViewer = "viewer"
)

// IsRole reports whether this release knows a role.
func IsRole(role string) bool { return role == RoleAdmin || role == RoleUser || role == RoleViewer }

// KeyTerms say how far a key reaches, beyond its role and its owner.
type KeyTerms struct {
	// AllOwners lets a viewer see every owner's links.
	AllOwners bool      `json:"all_owners,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// Expired reports whether the key's time is over.
func (t KeyTerms) Expired(now time.Time) bool {
	return !t.ExpiresAt.IsZero() && !now.Before(t.ExpiresAt)
}

// AdminKeyFile is the file of the data directory in which a node keeps the admin key that it made.
const AdminKeyFile = "admin-key"

// NewKey asks for an API key.
type NewKey struct {
	Name  string `json:"name,omitempty"`
	Role  string `json:"role,omitempty"`
	Owner string `json:"owner,omitempty"`
	// AllOwners and ExpiresAt are as in KeyTerms.
	AllOwners bool       `json:"all_owners,omitempty"`
	ExpiresAt *time.Time `json:"expires_at,omitempty"`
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
	KeyTerms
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
	KeyTerms
	BaseURL string `json:"base_url"`
	// ReadOnly is set by a node that refuses every write.
	ReadOnly bool `json:"read_only,omitempty"`
	// Idempotent is set if every node of the ring honours an IdempotencyKey.
	Idempotent bool `json:"idempotent,omitempty"`
	// ChecksLinks is set once a node has run the link checker.
	ChecksLinks bool `json:"checks_links,omitempty"`
	// Rules is nil from a release that has none.
	Rules *RuleTerms `json:"rules,omitempty"`
}
