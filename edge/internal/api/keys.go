package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"hopring/edge/internal/policy/auth"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

func (s *Server) mountKeys() {
	const keys = "/api/v1/keys"
	s.add(
		route{method: http.MethodGet, path: "/api/v1/me", access: anyKey, class: ClassRead, load: light, handle: s.me},
		route{method: http.MethodPost, path: keys, class: ClassAdmin, handle: s.createKey},
		route{method: http.MethodGet, path: keys, class: ClassAdmin, handle: s.listKeys},
		route{method: http.MethodDelete, path: keys + "/{id}", class: ClassAdmin, handle: s.revokeKey},
	)
}

func (s *Server) me(r *Request) error {
	return r.reply(http.StatusOK, wire.Me{Identity: r.Caller, KeyTerms: r.terms, BaseURL: s.cfg.BaseURL, ReadOnly: s.cfg.ReadOnly, Idempotent: s.idempotent(r), ChecksLinks: s.Healths.Kept(), Rules: &wire.RuleTerms{
		Systems: validate.Systems, Devices: validate.Devices, Countries: s.cfg.Senses.Countries(), Positions: s.cfg.Senses.Positions(),
	}})
}

func (s *Server) createKey(r *Request) error {
	var in wire.NewKey
	if err := r.decode(&in); err != nil {
		return err
	}
	key := store.APIKey{
		Name:      in.Name,
		Role:      cmp.Or(in.Role, wire.RoleUser),
		Owner:     cmp.Or(in.Owner, "u-"+strings.ToLower(rand.Text()[:16])),
		CreatedAt: s.cfg.Core.Now().UTC().Truncate(time.Millisecond),
	}
	if err := checkKey(identityOf(key)); err != nil {
		return err
	}
	terms, err := checkTerms(key, in)
	if err != nil {
		return err
	}
	if err := s.allowKey(r, key.Role, terms, s.gate.Use); err != nil {
		return err
	}
	key, token, err := s.keys.Create(r.Ctx, key, terms)
	if s.audit(r, err, "key.create", key.ID, describeKey(key)) != nil {
		return err
	}
	out := showKey(key)
	out.Key = token
	return r.reply(http.StatusCreated, out)
}

func (s *Server) listKeys(r *Request) error {
	keys := []wire.Key{}
	if err := s.cfg.Core.ScanAPIKeys(r.Ctx, func(key store.APIKey) error {
		keys = append(keys, showKey(key))
		return nil
	}); err != nil {
		return err
	}
	slices.SortFunc(keys, func(a, b wire.Key) int { return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return r.reply(http.StatusOK, wire.KeyList{Keys: keys})
}

func (s *Server) revokeKey(r *Request) error {
	id, err := r.param("id"), store.ErrNotFound
	if validate.Owner(id) == nil {
		err = s.cfg.Core.RevokeAPIKey(r.Ctx, id)
	}
	if errors.Is(err, store.ErrNotFound) {
		return wire.Problemf(http.StatusNotFound, "no API key has this id; the admin key has none, and is replaced with --admin-key")
	}
	if s.audit(r, err, "key.revoke", id, "") != nil {
		return err
	}
	return r.noContent()
}

// checkKey holds a key that is made here, and one that is imported, to the same rules.
func checkKey(key wire.Identity) error {
	if !wire.IsRole(key.Role) {
		return wire.Invalidf("role", "must be admin, user or viewer")
	}
	if err := validate.Owner(key.Name); key.Name != "" && err != nil {
		return invalid("name", err)
	}
	return invalid("owner", validate.Owner(key.Owner))
}

// checkTerms returns those of a new key as they are stored.
func checkTerms(key store.APIKey, in wire.NewKey) (terms wire.KeyTerms, err error) {
	if terms.AllOwners = in.AllOwners; in.AllOwners && key.Role != wire.RoleViewer {
		return terms, wire.Invalidf("all_owners", "is only for the role viewer")
	}
	if in.ExpiresAt == nil {
		return terms, nil
	}
	if terms.ExpiresAt, err = validate.StoredExpiry(*in.ExpiresAt); err == nil && !terms.ExpiresAt.After(key.CreatedAt) {
		err = errors.New("must be in the future")
	}
	return terms, invalid("expires_at", err)
}

// allowKey takes a key to the gate, if an earlier release would refuse it.
func (s *Server) allowKey(r *Request, role string, terms wire.KeyTerms, pass func(context.Context, feature.Feature, bool) error) error {
	if !auth.Limited(role, terms) {
		return nil
	}
	return allow(r.Ctx, feature.Catalog{feature.LimitedKeys}, pass)
}

func describeKey(stored store.APIKey) string {
	key := showKey(stored)
	text := fmt.Sprintf("%s %q of the owner %q", key.Role, key.Name, key.Owner)
	if key.AllOwners {
		text += ", sees all owners"
	}
	if !key.ExpiresAt.IsZero() {
		text += ", expires " + key.ExpiresAt.Format(time.RFC3339)
	}
	if key.Revoked {
		text += ", revoked"
	}
	return text
}

func identityOf(key store.APIKey) wire.Identity {
	return wire.Identity{ID: key.ID, Name: key.Name, Role: key.Role, Owner: key.Owner}
}

func showKey(key store.APIKey) wire.Key {
	terms, _ := auth.TermsOf(key) // a later release's key is still listed, so that it can be revoked
	return wire.Key{Identity: identityOf(key), KeyTerms: terms, CreatedAt: key.CreatedAt.UTC(), Revoked: key.Revoked}
}
