package api

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"hopring/internal/choices"
	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

func (s *Server) patch(r *Request) error {
	m, err := s.readMembers(r.HTTP.PostBody(), "disabled")
	if err != nil {
		return err
	}
	var disabled bool
	if err := m.decode("disabled", &disabled); err != nil {
		return err
	}
	named := s.fieldsWhere(func(f field) bool { return m.has(f.name) })
	values, err := readFields(m, named)
	if err != nil {
		return err
	}
	found, err := s.ownRow(r)
	if err != nil {
		return err
	}
	if err := s.readPassword(r, m, &values); err != nil {
		return err
	}
	chained, err := s.checkPatch(r, found, values.LongURL, m.has("disabled") && !disabled)
	if err != nil {
		return err
	}
	link, err := s.edit(r, found.Key, func(link *store.Link) error {
		prev := *link
		if link.Deleted {
			return noSuchLink()
		}
		if err := r.precondition(*link); err != nil {
			return err
		}
		// The store may drop the destination first, if this node's clock is slow.
		expired := link.Expired(s.cfg.Core.Now()) || link.LongURL == ""
		if expired {
			if err := checkRevival(m); err != nil {
				return err
			}
			choices.Erase(link)
		}
		if m.has("disabled") {
			link.Disabled = disabled
		}
		for _, f := range named {
			f.copy(link, &values)
		}
		if link.LongURL == "" {
			choices.Erase(link)
		} else if !expired {
			link.FormerURLs = formerURLs(prev, *link)
		}
		// A link whose rules were lost in a copy stays closed until it is told what to be.
		if expired || feature.Decides(prev) || slices.ContainsFunc(named, func(f field) bool { return f.decides }) {
			if err := s.completeRules(link); err != nil {
				return err
			}
		}
		return s.allowEdit(r.Ctx, prev, *link)
	})
	if err == nil && chained {
		err = s.recheckChain(r.Ctx, link)
	}
	if err != nil {
		return err
	}
	shown := s.show(link)
	shown.ClicksLeft, _ = s.clicksLeft(r, link) // the edit has been made, and must not seem to have failed
	return replyLink(r, http.StatusOK, shown)
}

// checkPatch makes the checks that need the store, for a patch that may give a destination or enable
// the link. It reports whether the link's chain must be checked again afterwards.
func (s *Server) checkPatch(r *Request, link store.Link, destination string, enables bool) (chained bool, err error) {
	if _, err := s.domainFor(r, link.Namespace, r.mayUse); err != nil || link.Deleted {
		return false, err
	}
	if destination != "" {
		if link.LongURL = destination; s.chained(link) {
			return true, s.checkNewChain(r.Ctx, link)
		}
	} else if enables && s.leadsTo(link.LongURL) != nil {
		// It may have been disabled for being in a loop.
		return true, s.checkChain(r.Ctx, link, nil)
	}
	return false, nil
}

// checkRevival holds a patch of an expired link to naming both its destination and its expiry, or neither.
func checkRevival(m members) error {
	sets := func(name string) bool { return m.has(name) && m[name].Kind() != 'n' }
	switch destination, expiry := m.has("long_url"), m.has("expires_at"); {
	case !destination && (sets("rules") || sets("split") || sets("nearest")):
		return wire.Problemf(http.StatusConflict, "the link has expired and its destinations are gone; send long_url and expires_at too").In("long_url")
	case expiry && !destination:
		return wire.Problemf(http.StatusConflict, "the link has expired and its destination is gone; send long_url too").In("long_url")
	case destination && !expiry:
		return wire.Problemf(http.StatusConflict, "the link has expired; send expires_at too, as a later time or null").In("expires_at")
	}
	return nil
}

// delete succeeds on a deleted link, so that a retry settles an unknown outcome.
func (s *Server) delete(r *Request) error {
	found, err := s.ownRow(r)
	if err != nil {
		return err
	}
	_, err = s.edit(r, found.Key, func(link *store.Link) error {
		if err := r.precondition(*link); err != nil && !link.Deleted {
			return err
		}
		link.Deleted, link.SpentClicks = true, 0
		for _, f := range s.fields {
			if !f.outlivesDelete {
				f.copy(link, new(store.Link))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return r.noContent()
}

// edit takes a key from ownRow, which looks at the owner before the journal is involved. Otherwise
// anyone's refused edits would drop other people's links from every cache.
func (s *Server) edit(r *Request, key store.Key, change func(*store.Link) error) (store.Link, error) {
	link, err := s.cfg.Core.Edit(r.Ctx, key, change)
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
			if tag = strings.TrimSpace(tag); tag == "*" || tag == etag(link.Version) || `"`+tag+`"` == etag(link.Version) {
				return nil
			}
		}
	}
	if len(headers) == 0 {
		return nil
	}
	return wire.Problemf(http.StatusPreconditionFailed, "the link has changed, and its ETag is now %s", etag(link.Version)).In("If-Match")
}
