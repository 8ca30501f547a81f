package api

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/web/visit"
	"hopring/internal/hostname"
	"hopring/internal/wire"
	"hopring/store"
)

// namespaceOf returns the namespace that a name would have. The base URL's host is the default domain.
func (s *Server) namespaceOf(field, raw string) (string, error) {
	name, err := hostname.Parse(raw)
	if raw == s.cfg.Host || name == s.cfg.Host || name == hostname.Default {
		return "", nil
	}
	return name, invalid(field, err)
}

// domainFor returns the domain that a request names, or the default one for no name, if it passes check.
func (s *Server) domainFor(r *Request, raw string, check func(*domains.Domain) error) (_ *domains.Domain, err error) {
	namespace := ""
	if raw != "" {
		if namespace, err = s.namespaceOf("domain", raw); err != nil {
			return nil, err
		}
	}
	find := func() (*domains.Domain, error) {
		d := s.cfg.Core.Domains().Get(namespace)
		if d == nil {
			return nil, wire.Invalidf("domain", "%s is not one of this service's domains; an admin can add it", hostname.Display(namespace))
		}
		return d, check(d)
	}
	if namespace != "" && s.cfg.Core.MayLackDomain(time.Now()) {
		_ = s.syncOnce(r) // a node that is behind may have old settings, which must do if it cannot catch up
	}
	if d, err := find(); err == nil {
		return d, nil
	}
	// A refusal counts only after a sync, since another node may just have changed the domain (rule 1).
	if err := s.syncOnce(r); err != nil {
		return nil, err
	}
	return find()
}

func (s *Server) syncOnce(r *Request) error {
	r.syncing.Do(func() {
		if r.sync == nil {
			r.sync = sync.OnceValue(s.cfg.Core.Sync)
		}
	})
	return r.sync()
}

func anyDomain(*domains.Domain) error { return nil }

// mayUse refuses a caller whom the domain's owners leave out.
func (r *Request) mayUse(d *domains.Domain) error {
	if r.seesAll() || d.Admits(r.owner()) {
		return nil
	}
	return wire.Problemf(http.StatusForbidden, "the owner %q may not use %s; an admin can add it to the domain's owners", r.owner(), describeDomain(d)).In("domain")
}

// mayAddLinks is mayUse for a domain that must take new links.
func (r *Request) mayAddLinks(d *domains.Domain) error {
	if p := inactive(d); p != nil {
		return p.In("domain")
	}
	return r.mayUse(d)
}

func inactive(d *domains.Domain) *wire.Problem {
	switch d.State {
	case domains.Active:
		return nil
	case domains.Adding:
		return wire.Problemf(http.StatusConflict, "%s is still being added; if that lasts, an admin must add it again", describeDomain(d))
	}
	return wire.Problemf(http.StatusConflict, "%s was removed; an admin can add it again", describeDomain(d))
}

func describeDomain(d *domains.Domain) string {
	if d.Namespace == "" {
		return "the default domain"
	}
	return hostname.Display(d.Namespace)
}

// filterDomain returns the namespace to which a list is confined, or nil.
func (s *Server) filterDomain(r *Request) (*string, error) {
	if r.query("domain") == "" {
		return nil, nil
	}
	d, err := s.domainFor(r, r.query("domain"), r.mayUse)
	if err != nil {
		return nil, err
	}
	return new(d.Namespace), nil
}

// spellings returns the codes that stand for one on a domain, the exact one first.
func spellings(d *domains.Domain, code string) []string {
	if !d.IgnoreCase {
		return []string{code}
	}
	return slices.Compact([]string{code, visit.LowerCase(code)})
}

// confine keeps a list to a namespace, or to none if that is nil. Where there is one domain, it spares
// the store a read of the others' empty lists.
func (s *Server) confine(q store.ListQuery, namespace *string) store.ListQuery {
	if namespace != nil {
		q.Namespace = *namespace
	} else {
		q.AllNamespaces = !s.cfg.Core.Current() || s.cfg.Core.Domains().Added() > 0
	}
	return q
}
