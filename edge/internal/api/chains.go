package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"hopring/edge/internal/policy/validate"
	"hopring/edge/internal/web/visit"
	"hopring/internal/linkkey"
	"hopring/internal/wire"
	"hopring/store"
)

// maxHops bounds a chain of the installation's own links. Browsers give up at 20 redirects in all.
const maxHops = 10

// leadsTo returns the links that a destination may mean, if it is one of the installation's.
func (s *Server) leadsTo(destination string) (keys []store.Key) {
	_, own, _ := s.cfg.Destinations.CheckOwn(destination)
	if own == (validate.Own{Path: "/"}) {
		_, own, _ = s.cfg.Destinations.CheckOwn(s.cfg.RootURL) // no other root may lead to a link
	}
	if own.Path == "" {
		return nil
	}
	paths := []string{own.Path}
	if prefix := s.cfg.Prefix; prefix != "" && own.Namespace == "" {
		// A proxy may keep the prefix, and the node takes off one that it finds.
		paths = []string{prefix + own.Path, own.Path}
		if rest, ok := strings.CutPrefix(own.Path, prefix+"/"); ok {
			paths = append(paths, "/"+rest)
		}
	}
	for _, path := range paths {
		keys = append(keys, s.readings(own.Namespace, path[1:])...)
	}
	return keys
}

// readings returns the links that a visit to a path tries, in order.
func (s *Server) readings(namespace, path string) (keys []store.Key) {
	codes := visit.Codes(nil, []byte(path))
	if d := s.cfg.Core.Domains().Get(namespace); d != nil && d.IgnoreCase {
		codes = visit.WithLowerCase(nil, codes, nil)
	}
	for _, code := range codes {
		keys = append(keys, store.Key{Namespace: namespace, Code: string(code)})
	}
	return keys
}

// destination returns raw as it is stored, if links may lead there. That may be another of the
// installation's links, but only where there are several domains.
func (s *Server) destination(raw string) (string, error) {
	destination, own, err := s.cfg.Destinations.CheckOwn(raw)
	if own.Path != "" && (s.cfg.Core.Domains().Added() == 0 || own.Path == "/" || validate.Routed(own.Path[1:])) {
		return "", validate.ErrSelf
	}
	return s.unblocked(destination, err)
}

// importedDestination is destination, but it may always be another of the installation's links.
func (s *Server) importedDestination(raw string) (string, error) {
	destination, own, err := s.cfg.Destinations.CheckOwn(raw)
	if own.Path != "" && validate.Routed(own.Path[1:]) {
		return "", validate.ErrSelf
	}
	return s.unblocked(destination, err)
}

// chained reports whether a link leads to another of the installation's. Without an added domain
// only an import's can, so no other write pays for the question.
func (s *Server) chained(link store.Link) bool {
	return s.cfg.Core.Domains().Added() > 0 && s.leadsTo(link.LongURL) != nil
}

// follow returns where the first of the keys that has a link leads, and whether one has. Planned holds
// the destinations that a dry run would have stored.
func (s *Server) follow(ctx context.Context, from store.Key, keys []store.Key, planned map[store.Key]string) (next string, found bool, _ error) {
	for _, key := range keys {
		if key == from {
			return "", false, wire.Invalidf("long_url", "leads back to this link, in a loop")
		}
		row, err := s.cfg.Core.Peek(ctx, key)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return "", false, err
		}
		if next = cmp.Or(row.LongURL, planned[key]); err == nil || next != "" {
			return next, true, nil
		}
	}
	return "", false, nil
}

// checkChain refuses a link that would close a loop.
func (s *Server) checkChain(ctx context.Context, link store.Link, planned map[store.Key]string) (err error) {
	destination := link.LongURL
	for range maxHops + 1 {
		if destination, _, err = s.follow(ctx, link.Key, s.leadsTo(destination), planned); err != nil || destination == "" {
			return err
		}
	}
	return wire.Invalidf("long_url", "leads through more than %d of this service's own links", maxHops)
}

// checkNewChain is checkChain for a create or an edit. Another domain may get its link later, as when
// two teams prepare a campaign, but on the link's own a missing one is a mistake.
func (s *Server) checkNewChain(ctx context.Context, link store.Link) error {
	if keys := s.leadsTo(link.LongURL); len(keys) > 0 && keys[0].Namespace == link.Namespace {
		if _, found, err := s.follow(ctx, link.Key, keys, nil); err != nil {
			return err
		} else if !found {
			return wire.Invalidf("long_url", "leads to this service itself, where no link has that code; give the final destination")
		}
	}
	return s.checkChain(ctx, link, nil)
}

// recheckChain runs once a link is stored, as a rival may have stored the rest of a loop meanwhile.
func (s *Server) recheckChain(ctx context.Context, link store.Link) error {
	refusal := s.checkChain(ctx, link, nil)
	if wire.StatusOf(refusal) == 0 {
		return refusal
	}
	if _, err := s.cfg.Core.Edit(ctx, link.Key, func(l *store.Link) error { l.Disabled = true; return nil }); err != nil {
		return err
	}
	return wire.Problemf(http.StatusConflict, "is in a loop with a link that was written at the same time, so this link was stored disabled").In("long_url")
}

// checkShadow keeps a user from taking the visitors of another owner's link, with a code such as
// "promo." that wins over "promo" at the end of a sentence, or "PROMO" where case is ignored.
func (s *Server) checkShadow(ctx context.Context, r *Request, key store.Key) error {
	for _, other := range s.readings(key.Namespace, url.PathEscape(key.Code)) {
		if r.admin() || other == key {
			continue
		}
		if row, err := s.cfg.Core.Peek(ctx, other); err == nil && !r.owns(row) {
			return wire.Problemf(http.StatusConflict, "%q is too like %q, which is taken; an admin can import it", key.Code, other.Code).In("code")
		} else if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return s.checkParents(ctx, r, key, "code")
}

// checkParents does the same for a code such as docs/setup, which wins over a link docs that forwards paths.
func (s *Server) checkParents(ctx context.Context, r *Request, key store.Key, field string) error {
	if r.admin() || !strings.Contains(key.Code, "/") {
		return nil
	}
	_ = s.cfg.Core.Sync() // without it, only a parent of the last moments is missed
	for _, parent := range visit.Parents([]byte(codePath(key.Code)[1:])) {
		for _, other := range s.readings(key.Namespace, url.PathEscape(string(parent.Code))) {
			if !s.cfg.Core.MayHave([]byte(linkkey.Flatten(other)), nil, s.cfg.Core.Now()) {
				continue
			}
			if row, err := s.cfg.Core.Peek(ctx, other); err == nil && row.ForwardPath && !row.Deleted && row.Owner != r.owner() {
				return wire.Problemf(http.StatusConflict, "%q lies below %q, which forwards its paths and is another owner's", key.Code, other.Code).In(field)
			} else if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
	}
	return nil
}

// checkPrefix does the same for a code such as s/promo under the base URL's path /s. Behind a proxy
// that keeps the path, it would win over promo.
func (s *Server) checkPrefix(caller wire.Identity, key store.Key) error {
	if caller.Role != wire.RoleAdmin && s.cfg.Prefix != "" && key.Namespace == "" && strings.HasPrefix(codePath(key.Code)+"/", s.cfg.Prefix+"/") {
		return fmt.Errorf("only an admin's code may be or start with %s, the path of this service", s.cfg.Prefix[1:])
	}
	return nil
}
