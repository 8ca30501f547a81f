package store

import (
	"context"
	"time"
)

// APIKeys keeps the keys of the API, always at quorum.
type APIKeys interface {
	// PutAPIKey stores a key. Repeating it never undoes a revocation.
	PutAPIKey(ctx context.Context, key APIKey) error
	// GetAPIKey returns revoked keys too.
	GetAPIKey(ctx context.Context, id string) (APIKey, error)
	// RevokeAPIKey is final and may be repeated. An unknown id gives ErrNotFound.
	RevokeAPIKey(ctx context.Context, id string) error
	// ScanAPIKeys visits every key, as ScanLinks does links.
	ScanAPIKeys(ctx context.Context, visit func(APIKey) error) error
}

// APIKey holds the hash of a key, never the key.
type APIKey struct {
	ID        string
	Name      string
	Role      string
	Owner     string
	Hash      []byte
	CreatedAt time.Time
	Revoked   bool
}
