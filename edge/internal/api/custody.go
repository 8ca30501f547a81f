package api

import (
	"context"
	"net/http"

	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/feature"
	"hopring/internal/wire"
)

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
