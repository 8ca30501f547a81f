package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"hopring/edge/internal/maintain"

	"hopring/edge/internal/core/codes"
	"hopring/edge/internal/policy/auth"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

// MountTransfer adds the routes for import and export.
func (s *Server) MountTransfer() {
	s.add(
		route{method: http.MethodPost, path: "/api/v1/import", access: anyKey, load: upload, maxBody: 4 << 20, timeout: 45 * time.Second, handle: s.importBatch},
		route{method: http.MethodPost, path: "/api/v1/import/installation", class: ClassAdmin, load: upload, maxBody: 256 << 10, timeout: time.Minute, handle: s.adopt},
		route{method: http.MethodGet, path: "/api/v1/export", access: anyKey, class: ClassRead, load: light, query: []string{"format", "secrets"}, handle: s.export},
	)
}

// adopt takes over part of another installation. Repeating it changes nothing.
func (s *Server) adopt(r *Request) error {
	var in wire.Adoption
	if err := r.decode(&in); err != nil {
		return err
	}
	if err := checkInstallation(in.Installation); err != nil {
		return err
	}
	// A key that is held back must not leave the import half done.
	if err := s.allowKeys(r, in.APIKeys, s.gate.Check); err != nil {
		return err
	}
	secret := [32]byte(in.Secret)
	err := s.adopter.CanAdopt(r.Ctx, secret)
	if err == nil && !in.DryRun {
		err = s.adopter.Adopt(r.Ctx, secret)
	}
	switch {
	case errors.Is(err, maintain.ErrNotEmpty):
		return wire.Problemf(http.StatusConflict, "the store already has links, so it keeps its own secret")
	case err != nil:
		return err
	case in.DryRun:
		return r.noContent()
	}
	claims := make([]store.Claim, len(in.Blocks))
	for i, block := range in.Blocks {
		claims[i].Block = block
	}
	if err := s.adopter.AdoptBlocks(r.Ctx, claims); err != nil {
		return err
	}
	if err := s.allowKeys(r, in.APIKeys, s.gate.Use); err != nil {
		return err
	}
	for _, key := range in.APIKeys {
		if err := s.adoptKey(r, key); err != nil {
			return err
		}
	}
	return r.noContent()
}

func (s *Server) allowKeys(r *Request, keys []wire.StoredKey, pass func(context.Context, feature.Feature, bool) error) error {
	for _, key := range keys {
		terms, _ := auth.TermsOf(storedKey(key)) // checkInstallation has read them
		if err := s.allowKey(r, key.Role, terms, pass); err != nil {
			return err
		}
	}
	return nil
}

func storedKey(key wire.StoredKey) store.APIKey {
	return store.APIKey{ID: key.ID, Name: key.Name, Role: key.Role, Owner: key.Owner, Hash: key.Hash, CreatedAt: key.CreatedAt, Revoked: key.Revoked}
}

// adoptKey never changes a key that is there, except to revoke it.
func (s *Server) adoptKey(r *Request, key wire.StoredKey) error {
	held, err := s.cfg.Core.GetAPIKey(r.Ctx, key.ID)
	if errors.Is(err, store.ErrNotFound) {
		return s.audit(r, s.cfg.Core.PutAPIKey(r.Ctx, storedKey(key)), "key.import", key.ID, describeKey(storedKey(key)))
	}
	if err != nil || !key.Revoked {
		return err
	}
	if err = s.cfg.Core.RevokeAPIKey(r.Ctx, key.ID); held.Revoked {
		return err
	}
	return s.audit(r, err, "key.revoke", key.ID, "by an import")
}

func checkInstallation(in wire.Installation) error {
	if len(in.Secret) != 32 {
		return wire.Invalidf("secret", "must be 32 bytes in base64")
	}
	for _, block := range in.Blocks {
		if block >= codes.Blocks {
			return wire.Invalidf("blocks", "there is no block %d", block)
		}
	}
	for i, key := range in.APIKeys {
		if _, err := auth.TermsOf(storedKey(key)); err != nil || validate.Owner(key.ID) != nil || checkKey(key.Identity) != nil {
			return wire.Invalidf("api_keys", "key %d needs an id, an owner, the role admin, user or viewer, and its hash as an export has it", i+1)
		}
	}
	return nil
}
