package store

import "time"

// Key names a link.
type Key struct {
	// Namespace is the name of the link's domain, or empty for the default one.
	Namespace string
	Code      string
}

// A Nonce is a random, non-zero mark on a conditional write, by which a retry knows its own row.
type Nonce uint64

// Link is one row of the store. Times are in UTC, to the millisecond.
type Link struct {
	Key
	// Owner outlives any one API key, so that a leaked key can be replaced.
	Owner string
	// LongURL is empty once the link is deleted, and soon after it has expired and any grace is over.
	LongURL   string
	CreatedAt time.Time
	// UpdatedAt is when this version was written.
	UpdatedAt time.Time
	// UpdatedBy is the id of the key that wrote this version, and UpdatedByName its name. They are empty
	// where an earlier release wrote it, and in a keyspace that lacks the late columns.
	UpdatedBy, UpdatedByName string
	// ExpiresAt is zero for a link that never expires.
	ExpiresAt time.Time
	Disabled  bool
	// Locked leaves edits to admins.
	Locked bool
	// Deleted is final. The row stays, so that its code is never given out again.
	Deleted bool
	// Alias is set where a person chose the code. Only aliases are found by prefix.
	Alias          bool
	RedirectStatus int
	Title          string
	Tags           []string
	ForwardQuery   bool
	// Requires lists features without which a node must not serve the link.
	Requires []string
	// ImportedClicks is the total that the link brought from another shortener.
	ImportedClicks int64

	Choices
	// StartsAt is zero for a link that works from its creation.
	StartsAt time.Time
	// MaxClicks is zero for a link without a limit. The clicks are counted in a Document.
	MaxClicks int64
	// SpentClicks are those of MaxClicks that were used before the link came to this store.
	SpentClicks int64
	// FallbackURL is for visits before the start, and after the expiry or the last click. It does not expire.
	FallbackURL string
	// PasswordHash is bcrypt's.
	PasswordHash string
	ForwardPath  bool

	// Version is 1 at creation and grows by one with each edit.
	Version     int64
	CreateNonce Nonce
	// EditNonce is zero until the first edit.
	EditNonce Nonce
}

// Expired reports whether the link's expiry has passed at now.
func (l Link) Expired(now time.Time) bool {
	return !l.ExpiresAt.IsZero() && !now.Before(l.ExpiresAt)
}
