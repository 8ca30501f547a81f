package api

import (
	"errors"
	"net/http"
	"strings"

	"hopring/internal/wire"
	"hopring/store"
)

func (s *Server) patch(r *Request) error {
	var in struct {
		options
		Disabled member[bool] `json:"disabled"`
	}
	if err := r.decode(&in); err != nil {
		return err
	}
	c, err := s.check(in.options)
	if err != nil {
		return err
	}
	link, err := s.edit(r, func(link *store.Link) error {
		if link.Deleted {
			return noSuchLink()
		}
		if err := r.precondition(*link); err != nil {
			return err
		}
		setIf(in.Disabled.present, &link.Disabled, orZero(in.Disabled.value))
		return c.apply(link, s.cfg.Core.Now())
	})
	if err != nil {
		return err
	}
	return s.replyLink(r, http.StatusOK, link)
}

// delete succeeds on a deleted link, so that a retry settles an unknown outcome.
func (s *Server) delete(r *Request) error {
	_, err := s.edit(r, func(link *store.Link) error {
		if err := r.precondition(*link); err != nil && !link.Deleted {
			return err
		}
		link.Deleted, link.LongURL, link.Title, link.Tags = true, "", "", nil
		return nil
	})
	if err != nil {
		return err
	}
	return r.noContent()
}

// edit looks at the owner, which never changes, before it involves the journal. Otherwise anyone's
// refused edits would drop other people's links from every cache.
func (s *Server) edit(r *Request, change func(*store.Link) error) (store.Link, error) {
	link, err := s.ownRow(r)
	if err == nil {
		link, err = s.cfg.Core.Edit(r.Ctx, link.Key, change)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = noSuchLink()
	}
	return link, err
}

// precondition honours If-Match. A bare version counts too, as shells tend to eat the quotes.
func (r *Request) precondition(link store.Link) error {
	headers := r.HTTP.Request.Header.PeekAll("If-Match")
	for _, header := range headers {
		for tag := range strings.SplitSeq(string(header), ",") {
			if tag = strings.TrimSpace(tag); tag == "*" || tag == etag(link) || `"`+tag+`"` == etag(link) {
				return nil
			}
		}
	}
	if len(headers) == 0 {
		return nil
	}
	return wire.Problemf(http.StatusPreconditionFailed, "the link has changed, and its ETag is now %s", etag(link)).In("If-Match")
}
