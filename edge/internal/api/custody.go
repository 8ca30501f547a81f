package api

import (
	"context"
	"net/http"
	"time"

	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/feature"
	"hopring/internal/wire"
	"hopring/store"
)

// lockPatience is how long a takedown waits for the store to be ready for its lock.
const lockPatience = 2 * time.Second

// readOwner returns nil for a patch that leaves the owner alone.
func readOwner(r *Request, m members) (*string, error) {
	if !m.has("owner") {
		return nil, nil
	}
	if !r.admin() {
		return nil, wire.Problemf(http.StatusForbidden, "only an admin may give a link to another owner").In("owner")
	}
	var owner string
	if err := m.decode("owner", &owner); err != nil {
		return nil, err
	}
	return &owner, invalid("owner", validate.Owner(owner))
}

// allowTransfer refuses an owner who could not edit the link afterwards. An admin can edit any.
func (s *Server) allowTransfer(ctx context.Context, r *Request, namespace, owner string) error {
	if _, err := s.domainFor(r, namespace, func(d *domains.Domain) error {
		if d.Admits(owner) || owner == r.Caller.Owner || owner == adminOwner {
			return nil
		}
		return wire.Problemf(http.StatusConflict, "%q may not use %s; add it to the domain's owners first", owner, describeDomain(d)).In("owner")
	}); err != nil {
		return err
	}
	return allow(ctx, feature.Catalog{feature.Transfers}, s.gate.Check)
}

// readLock returns nil for a patch that does not name the lock.
func readLock(r *Request, m members) (*bool, error) {
	if m.has("locked") && !r.admin() {
		return nil, wire.Problemf(http.StatusForbidden, "only an admin may lock or unlock a link").In("locked")
	}
	return m.flag("locked")
}

// lockAfter reports whether a patch leaves a link locked. Unless it names the lock, an admin's disabling
// of another owner's link sets it, and enabling lifts it.
func (s *Server) lockAfter(ctx context.Context, r *Request, p patch, prev, next store.Link) bool {
	switch {
	case p.locked != nil:
		return *p.locked
	case p.disabled == nil || p.keepsTakedown || !r.admin():
		return prev.Locked
	case !next.Disabled:
		return prev.Locked && !prev.Disabled
	}
	return prev.Locked || next.Owner != r.Caller.Owner && s.canLock(ctx)
}

// allowLock holds back a new lock, also one that will not count as a use of the feature.
func (s *Server) allowLock(ctx context.Context, prev, next store.Link) error {
	if prev.Locked || !next.Locked {
		return nil
	}
	return allow(ctx, feature.Catalog{feature.Locks}, s.gate.Check)
}

// canLock is false during an upgrade. The link is then disabled without a lock, as ending an abuse
// cannot wait.
func (s *Server) canLock(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	err := s.allowLock(ctx, store.Link{}, store.Link{Locked: true})
	if err == nil {
		err = s.cfg.Core.AddColumns(ctx)
	}
	if err != nil {
		s.outages.Do(func() { s.log.Warn("disabling a link without locking it, so its owner can enable it", "error", err) })
	}
	return err == nil
}
