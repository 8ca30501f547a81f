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
	"hopring/internal/wire"
	"hopring/store"
)

// maxHops bounds a chain of the installation's own links. Browsers give up at 20 redirects in all.
const maxHops = 10

// leadsTo returns the codes that a destination may mean, if it is one of the installation's links.
func (s *Server) leadsTo(destination string) (codes []string) {
	_, path, _ := s.cfg.Destinations.CheckOwn(destination)
	if path == "" {
		return nil
	}
	paths := []string{path}
	if prefix := s.cfg.Prefix; prefix != "" {
		// A proxy may keep the prefix, and the node takes off one that it finds.
		paths = []string{prefix + path, path}
		if rest, ok := strings.CutPrefix(path, prefix+"/"); ok {
			paths = append(paths, "/"+rest)
		}
	}
	for _, path := range paths {
		codes = append(codes, readings(path[1:])...)
	}
	return codes
}

// readings returns the codes that a visit to a path tries, in order.
func readings(path string) (codes []string) {
	for _, code := range visit.Codes(nil, []byte(path)) {
		codes = append(codes, string(code))
	}
	return codes
}

// importedDestination is destination, but it may be another of the installation's links.
func (s *Server) importedDestination(raw string) (string, error) {
	destination, path, err := s.cfg.Destinations.CheckOwn(raw)
	if path != "" && validate.Routed(path[1:]) {
		return "", validate.ErrSelf
	}
	return s.unblocked(destination, err)
}

// checkChain refuses a link that would close a loop. Only an import can make a link that leads to
// another, and an edit can only take such a link out of its chain, so no other write needs this.
// Planned holds the destinations that a dry run would have stored.
func (s *Server) checkChain(ctx context.Context, link store.Link, planned map[string]string) error {
	destination := link.LongURL
	for range maxHops + 1 {
		next := ""
		for _, code := range s.leadsTo(destination) {
			if code == link.Code {
				return wire.Invalidf("long_url", "leads back to this link, in a loop")
			}
			row, err := s.cfg.Core.Peek(ctx, store.Key{Code: code})
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
			if next = cmp.Or(row.LongURL, planned[code]); err == nil || next != "" {
				break
			}
		}
		if destination = next; destination == "" {
			return nil
		}
	}
	return wire.Invalidf("long_url", "leads through more than %d of this service's own links", maxHops)
}

// recheckChain runs once a link is stored, as another import may have stored the rest of a loop meanwhile.
func (s *Server) recheckChain(ctx context.Context, link store.Link) error {
	refusal := s.checkChain(ctx, link, nil)
	if wire.StatusOf(refusal) == 0 {
		return refusal
	}
	if _, err := s.cfg.Core.Edit(ctx, link.Key, func(l *store.Link) error { l.Disabled = true; return nil }); err != nil {
		return err
	}
	return wire.Problemf(http.StatusConflict, "is in a loop with a link that was imported at the same time, so this link was stored disabled").In("long_url")
}

// checkShadow keeps a user from taking the visitors of another owner's link, with a code such as
// "promo." that wins over "promo" at the end of a sentence.
func (s *Server) checkShadow(ctx context.Context, r *Request, code string) error {
	for _, shorter := range readings(url.PathEscape(code)) {
		if r.admin() || shorter == code {
			continue
		}
		if row, err := s.cfg.Core.Peek(ctx, store.Key{Code: shorter}); err == nil && !r.owns(row) {
			return wire.Problemf(http.StatusConflict, "%q is too like %q, which is taken; an admin can import it", code, shorter).In("code")
		} else if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

// checkPrefix does the same for a code such as s/promo under the base URL's path /s. Behind a proxy
// that keeps the path, it would win over promo.
func (s *Server) checkPrefix(caller wire.Identity, code string) error {
	if caller.Role != wire.RoleAdmin && s.cfg.Prefix != "" && strings.HasPrefix(s.shortURL(code)[len(s.cfg.BaseURL):]+"/", s.cfg.Prefix+"/") {
		return fmt.Errorf("only an admin's code may be or start with %s, the path of this service", s.cfg.Prefix[1:])
	}
	return nil
}
