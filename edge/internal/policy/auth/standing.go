package auth

import (
	"context"
	"errors"
	"time"

	"hopring/store"
)

// Stands reports whether a key still works, for what goes on in its name without its token.
func (k *Keys) Stands(ctx context.Context, id string, now time.Time) (bool, error) {
	key, err := k.find(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	terms, unknown := TermsOf(key)
	return err == nil && unknown == nil && !key.Revoked && !terms.Expired(now), err
}

// OwnersEnded returns when EndOwners was last called for an owner, if that is within MaxSessionLife.
func (s *Sessions) OwnersEnded(ctx context.Context, owner string) (time.Time, error) {
	return s.ended(ctx, ownersID(owner))
}
