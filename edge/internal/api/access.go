package api

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"time"

	"hopring/edge/internal/policy/auth"
	"hopring/internal/wire"
	"hopring/store"
)

// Owners that no API key has, unless an admin names them.
const (
	adminOwner     = "admin"
	anonymousOwner = wire.AnonymousOwner
)

// guessableKey is the length below which the admin key needs the protection of a lockout.
const guessableKey = 16

func (s *Server) authorize(r *Request, rt route) error {
	need := rt.access
	if need == public {
		return nil
	}
	header := r.HTTP.Request.Header.Peek("Authorization")
	if len(header) == 0 && need == creators && s.cfg.Anonymous {
		// A page elsewhere can make its visitors post here, though it never sees the answer.
		if site := string(r.HTTP.Request.Header.Peek("Sec-Fetch-Site")); site == "cross-site" || site == "same-site" {
			return wire.Problemf(http.StatusForbidden, "pages on other sites may not create links")
		}
		return nil
	}
	scheme, token, _ := strings.Cut(string(header), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return wire.Problemf(http.StatusUnauthorized, "this needs a key: send Authorization: Bearer KEY, or give the CLI --key")
	}
	caller, err := s.identify(r, strings.TrimSpace(token))
	if err != nil {
		return err
	}
	if caller.Expired(s.cfg.Core.Now()) {
		return wire.Problemf(http.StatusUnauthorized, "the key expired at %s", caller.ExpiresAt.Format(time.RFC3339))
	}
	r.Caller, r.terms = caller.Identity, caller.KeyTerms
	if need == adminOnly && !r.admin() {
		return wire.Problemf(http.StatusForbidden, "this needs an admin's key")
	}
	if r.Caller.Role == wire.RoleViewer && rt.writes() {
		return wire.Problemf(http.StatusForbidden, "a viewer's key only reads; nothing was changed")
	}
	return nil
}

func (s *Server) identify(r *Request, token string) (wire.Key, error) {
	// Counting failures slows no one who is told when a guess is right. A long key needs no
	// lockout, and is spared it, so that a neighbour's mistakes cannot shut an admin out.
	if len(s.cfg.AdminKey) < guessableKey && !auth.Shaped(token) && !auth.IsSession(token) {
		if err := s.charge(r, ClassLogin, 0); err != nil {
			return wire.Key{}, err
		}
	}
	got, want := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(s.cfg.AdminKey))
	if token != "" && subtle.ConstantTimeCompare(got[:], want[:]) == 1 {
		return wire.Key{Identity: wire.Identity{ID: "admin", Name: "admin", Role: wire.RoleAdmin, Owner: adminOwner}}, nil
	}
	key, err := s.checkToken(r, token)
	refusal := wire.Problemf(http.StatusUnauthorized, "%v", auth.ErrRefused)
	if errors.Is(err, auth.ErrFlooded) {
		refusal = wire.Problemf(http.StatusTooManyRequests, "%v", err)
		refusal.RetryAfter = time.Second
	} else if !errors.Is(err, auth.ErrRefused) {
		return key, err
	}
	if err := s.charge(r, ClassLogin, 1); err != nil {
		return wire.Key{}, err
	}
	return wire.Key{}, refusal
}

// owns reports whether the caller may see a link, and so change it unless it is a viewer.
func (r *Request) owns(link store.Link) bool {
	return r.seesAll() || r.Caller.Owner != "" && r.Caller.Owner == link.Owner
}

// noSuchLink is the one answer for a link that is unknown, deleted or someone else's.
func noSuchLink() error { return wire.Problemf(http.StatusNotFound, "no such link") }

// ownLink loads the link that the path's {code} names, if the caller may see it.
func (s *Server) ownLink(r *Request) (store.Link, error) {
	link, err := s.ownRow(r)
	if err == nil && link.Deleted {
		return store.Link{}, noSuchLink()
	}
	return link, err
}

// ownRow is ownLink, but it returns a deleted link too. An owner who may no longer use a domain still
// has the links there.
func (s *Server) ownRow(r *Request) (store.Link, error) {
	key, err := s.pathKey(r)
	if err != nil {
		return store.Link{}, err
	}
	d, err := s.domainFor(r, key.Namespace, anyDomain)
	if err != nil {
		return store.Link{}, err
	}
	for _, key.Code = range spellings(d, key.Code) {
		link, err := s.cfg.Core.Read(r.Ctx, key)
		if errors.Is(err, store.ErrNotFound) {
			continue
		} else if err != nil || r.owns(link) {
			return link, err
		}
		break
	}
	return store.Link{}, cmp.Or(r.mayUse(d), noSuchLink())
}
