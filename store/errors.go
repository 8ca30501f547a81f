package store

import "errors"

// A write that fails with any other error than these has an unknown outcome: it may have taken
// effect, or may yet.
var (
	// ErrNotFound means that the store answered, and has no such row.
	ErrNotFound = errors.New("not found")
	// ErrRejected means that the request did not take effect, and that repeating it at once
	// will not help: it was invalid or unauthorized, or the disk is full.
	ErrRejected = errors.New("the store rejected the request")
	// ErrBadCursor means that a list cursor did not come from the same query on this store.
	ErrBadCursor = errors.New("invalid cursor")
	// ErrNewerFormat means that a later release wrote the store. It is left untouched.
	ErrNewerFormat = errors.New("the store was written by a newer version of hopring")
)
