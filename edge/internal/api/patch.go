package api

import (
	"net/http"
	"slices"

	"hopring/internal/choices"
	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

// A patch is a change that has passed the checks which need no link. It may be applied to many at once.
type patch struct {
	// named are the fields that take their values.
	named  []field
	values store.Link
	// These are nil to leave the link as it is.
	disabled, locked *bool
	owner            *string

	retag retagging
	// needsPassword refuses a link that has none, as the values were once behind one.
	needsPassword bool
	// keepsTakedown is set where disabled is only a default, so that an admin's script lifts none unawares.
	keepsTakedown bool
}

// readPatch reads the body of a PATCH.
func (s *Server) readPatch(r *Request, body []byte) (patch, error) {
	m, err := s.readMembers(body, "disabled", "locked", "owner", "add_tags", "remove_tags")
	if err != nil {
		return patch{}, err
	}
	return s.patchOf(r, m, s.fieldsWhere(func(f field) bool { return m.has(f.name) }))
}

// patchOf sets the named fields, to their defaults if m lacks them. It may hash a password, so a
// request calls it from one goroutine.
func (s *Server) patchOf(r *Request, m members, named []field) (p patch, err error) {
	if p.disabled, err = m.flag("disabled"); err != nil {
		return p, err
	}
	if p.locked, err = readLock(r, m); err != nil {
		return p, err
	}
	if p.retag, err = readRetagging(m); err != nil {
		return p, err
	}
	if p.owner, err = readOwner(r, m); err != nil {
		return p, err
	}
	p.named = named
	if p.values, err = readFields(m, named); err != nil {
		return p, err
	}
	return p, s.readPassword(r, m, &p.values)
}

// flag returns nil for a member that is absent, and false for null.
func (m members) flag(name string) (*bool, error) {
	if !m.has(name) {
		return nil, nil
	}
	value := new(false)
	return value, m.decode(name, value)
}

func (p patch) names(name string) bool {
	return slices.ContainsFunc(p.named, func(f field) bool { return f.name == name })
}

// applyPatch changes a link in memory.
func (s *Server) applyPatch(p patch, link *store.Link) error {
	prev := *link
	if p.needsPassword && link.PasswordHash == "" {
		return wire.Problemf(http.StatusConflict, "that version was behind a password, which is not kept; give the link one first").In("version")
	}
	// In its grace a link is edited as any other. The store may drop the destination first, if this node's clock is slow.
	expired := s.cfg.Core.Lapsed(*link) || link.LongURL == ""
	if expired {
		if err := p.checkRevival(); err != nil {
			return err
		}
		choices.Erase(link)
	}
	if p.disabled != nil && (!p.keepsTakedown || !link.Locked) {
		link.Disabled = *p.disabled
	}
	if p.owner != nil {
		link.Owner = *p.owner
	}
	for _, f := range p.named {
		f.copy(link, &p.values)
	}
	if err := p.retag.apply(link); err != nil {
		return err
	}
	if link.LongURL == "" {
		choices.Erase(link)
	} else if !expired {
		link.FormerURLs = formerURLs(prev, *link)
	}
	// A link whose rules were lost in a copy stays closed until it is told what to be.
	if expired || feature.Decides(prev) || slices.ContainsFunc(p.named, func(f field) bool { return f.decides }) {
		return s.completeRules(link)
	}
	return nil
}

// checkRevival holds a patch of an expired link to naming both its destination and its expiry, or neither.
func (p patch) checkRevival() error {
	switch destination, expiry := p.names("long_url"), p.names("expires_at"); {
	case !destination && choices.Any(p.values.Choices):
		return wire.Problemf(http.StatusConflict, "the link has expired and its destinations are gone; send long_url and expires_at too").In("long_url")
	case expiry && !destination:
		return wire.Problemf(http.StatusConflict, "the link has expired and its destination is gone; send long_url too").In("long_url")
	case destination && !expiry:
		return wire.Problemf(http.StatusConflict, "the link has expired; send expires_at too, as a later time or null").In("expires_at")
	}
	return nil
}
