package api

import (
	"cmp"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"hopring/edge/internal/policy/validate"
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
	return r.reply(http.StatusOK, wire.Me{Identity: r.Caller, BaseURL: s.cfg.BaseURL, Rules: &wire.RuleTerms{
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
	if err := checkKey(wire.Identity{Name: key.Name, Role: key.Role, Owner: key.Owner}); err != nil {
		return err
	}
	key, token, err := s.keys.Create(r.Ctx, key)
	if err != nil {
		return err
	}
	s.log.Info("API key created", "id", key.ID, "role", key.Role, "owner", key.Owner, "by", r.Caller.ID)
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
	if err != nil {
		return err
	}
	s.log.Info("API key revoked", "id", id, "by", r.Caller.ID)
	return r.noContent()
}

// checkKey holds a key that is made here, and one that is imported, to the same rules.
func checkKey(key wire.Identity) error {
	if key.Role != wire.RoleUser && key.Role != wire.RoleAdmin {
		return wire.Invalidf("role", "must be admin or user")
	}
	if err := validate.Owner(key.Name); key.Name != "" && err != nil {
		return invalid("name", err)
	}
	return invalid("owner", validate.Owner(key.Owner))
}

func showKey(key store.APIKey) wire.Key {
	return wire.Key{
		Identity:  wire.Identity{ID: key.ID, Name: key.Name, Role: key.Role, Owner: key.Owner},
		CreatedAt: key.CreatedAt.UTC(), Revoked: key.Revoked,
	}
}
