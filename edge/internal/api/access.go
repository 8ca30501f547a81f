package api

import (
	"errors"
	"net/http"

	"golang.org/x/text/unicode/norm"

	"hopring/internal/wire"
	"hopring/store"
)

func (s *Server) authorize(_ *Request, need access) error {
	if need == public {
		return nil
	}
	return wire.Problemf(http.StatusUnauthorized, "this route needs a key: send Authorization: Bearer KEY")
}

// linkKey returns the link that the path's {code} names.
func (r *Request) linkKey() store.Key { return store.Key{Code: norm.NFC.String(r.param("code"))} }

// owns reports whether the caller may see and change a link.
func (r *Request) owns(link store.Link) bool {
	return r.admin() || r.Caller.Owner != "" && r.Caller.Owner == link.Owner
}

// noSuchLink is the one answer for a link that is unknown, deleted or someone else's.
func noSuchLink() error { return wire.Problemf(http.StatusNotFound, "no such link") }

// ownLink loads the link that the path's {code} names, if the caller may see it.
func (s *Server) ownLink(r *Request) (store.Link, error) {
	link, err := s.cfg.Core.Read(r.Ctx, r.linkKey())
	if errors.Is(err, store.ErrNotFound) || err == nil && (link.Deleted || !r.owns(link)) {
		return store.Link{}, noSuchLink()
	}
	return link, err
}
