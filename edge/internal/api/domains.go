package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/feature"
	"hopring/internal/hostname"
	"hopring/internal/wire"
)

const maxDomainOwners = 500

var domainSettings = []string{"root_url", "not_found_url", "gone_url", "ignore_case", "owners"}

func (s *Server) mountDomains() {
	const all, one, file = wire.DomainsPath, wire.DomainsPath + "/{name}", wire.DomainsPath + "/{name}/files/{file}"
	s.add(
		route{method: http.MethodGet, path: all, access: anyKey, class: ClassRead, query: []string{"limit", "cursor", "q", "removed"}, handle: s.listDomains},
		route{method: http.MethodPost, path: all, class: ClassAdmin, timeout: 30 * time.Second, handle: s.addDomain},
		route{method: http.MethodGet, path: one, class: ClassAdmin, handle: s.getDomain},
		route{method: http.MethodPatch, path: one, class: ClassAdmin, handle: s.patchDomain},
		route{method: http.MethodDelete, path: one, class: ClassAdmin, handle: s.removeDomain},
		route{method: http.MethodPut, path: file, class: ClassAdmin, maxBody: wire.MaxDomainFile, handle: s.putFile},
		route{method: http.MethodGet, path: file, class: ClassAdmin, handle: s.getFile},
		route{method: http.MethodDelete, path: file, class: ClassAdmin, handle: s.deleteFile},
	)
}

func (s *Server) addDomain(r *Request) error {
	m, err := readSettings(r, "name")
	if err != nil {
		return err
	}
	var name string
	if err := m.decode("name", &name); err != nil {
		return err
	}
	var asked domains.Domain
	if asked.Namespace, err = hostname.Parse(name); err != nil {
		return invalid("name", err)
	} else if asked.Namespace == s.cfg.Host || asked.Namespace == hostname.Default {
		return wire.Problemf(http.StatusConflict, "%s is the default domain, which is always there; edit it as default", asked.Namespace).In("name")
	}
	if err := s.applySettings(m, &asked); err != nil {
		return err
	}
	if known := s.cfg.Core.Domains(); known.Added() >= domains.Max && known.Get(asked.Namespace) == nil {
		return wire.Problemf(http.StatusConflict, "an installation has at most %d domains, removed ones included", domains.Max)
	}
	if err := allow(r.Ctx, feature.Catalog{feature.Domains}, s.gate.Use); err != nil {
		return err
	}
	d, err := s.cfg.Core.AddDomain(r.Ctx, asked)
	if errors.Is(err, core.ErrDomainExists) {
		return wire.Problemf(http.StatusConflict, "%s is a domain already", describeDomain(&asked)).In("name")
	} else if s.audit(r, err, "domain.add", asked.Name(), describeSettings(m)) != nil {
		return err
	}
	r.HTTP.Response.Header.Set("Location", s.cfg.Prefix+wire.DomainPath(d.Name()))
	return r.reply(http.StatusCreated, s.showDomain(r, d))
}

func (s *Server) getDomain(r *Request) error {
	namespace, err := s.namespaceOf("name", r.param("name"))
	if err != nil {
		return err
	}
	d, err := s.readDomain(r.Ctx, namespace, mustExist)
	if err != nil {
		return err
	}
	return r.reply(http.StatusOK, s.showDomain(r, d))
}

func (s *Server) patchDomain(r *Request) error {
	m, err := readSettings(r)
	if err != nil {
		return err
	}
	var ignoredCase bool
	d, err := s.editDomain(r, func(d *domains.Domain) error {
		ignoredCase = d.IgnoreCase
		return s.applySettings(m, d)
	}, "domain.edit", describeSettings(m))
	if err != nil {
		return err
	}
	if d.IgnoreCase != ignoredCase {
		s.cfg.Core.AwaitOthers(r.Ctx) // or the caller's next alias could be stored in the wrong case for good
	}
	return r.reply(http.StatusOK, s.showDomain(r, d))
}

// editDomain changes the active domain that the path names, and records that.
func (s *Server) editDomain(r *Request, change func(*domains.Domain) error, action, detail string) (*domains.Domain, error) {
	namespace, err := s.namespaceOf("name", r.param("name"))
	if err != nil {
		return nil, err
	}
	d, err := s.cfg.Core.EditDomain(r.Ctx, namespace, func(d *domains.Domain) error {
		if err := mustBeActive(d); err != nil {
			return err
		}
		if err := change(d); err != nil {
			return err
		}
		needed := feature.DomainPages
		if d.Namespace != "" || d.IgnoreCase {
			needed = feature.Domains
		}
		return allow(r.Ctx, feature.Catalog{needed}, s.gate.Use)
	})
	return d, s.audit(r, err, action, cmp.Or(namespace, hostname.Default), detail)
}

// describeSettings lists those that a request gives. None is a secret, as visitors are sent to the URLs.
func describeSettings(m members) string {
	var parts []string
	for _, name := range domainSettings {
		if m.has(name) {
			parts = append(parts, name+": "+strings.Join(strings.Fields(string(m[name])), " "))
		}
	}
	return strings.Join(parts, ", ")
}

// removeDomain succeeds on a removed domain, so that a retry settles an unknown outcome.
func (s *Server) removeDomain(r *Request) error {
	namespace, err := s.namespaceOf("name", r.param("name"))
	if err != nil {
		return err
	} else if namespace == "" {
		return wire.Problemf(http.StatusConflict, "the default domain is that of --base-url, and cannot be removed").In("name")
	}
	var files map[string]domains.File
	_, err = s.cfg.Core.EditDomain(r.Ctx, namespace, func(d *domains.Domain) error {
		err := mustExist(d)
		files, *d = d.Files, domains.Domain{State: domains.Removed, Owners: d.Owners, IgnoreCase: d.IgnoreCase}
		return err
	})
	if s.audit(r, err, "domain.remove", namespace, "") != nil {
		return err
	}
	for _, file := range files {
		s.discard(r.Ctx, file)
	}
	return r.noContent()
}

// readDomain gets a domain from the store, if it passes check.
func (s *Server) readDomain(ctx context.Context, namespace string, check func(*domains.Domain) error) (*domains.Domain, error) {
	d, err := s.cfg.Core.ReadDomain(ctx, namespace)
	if err != nil {
		return nil, err
	}
	return d, check(d)
}

func mustExist(d *domains.Domain) error {
	if d.Version == 0 && d.Namespace != "" {
		return wire.Problemf(http.StatusNotFound, "%s is not one of this service's domains", describeDomain(d))
	}
	return nil
}

func mustBeActive(d *domains.Domain) error {
	if p := inactive(d); p != nil {
		return p
	}
	return mustExist(d)
}

// discard removes a file that no domain names any more. If that fails, it only takes room.
func (s *Server) discard(ctx context.Context, file domains.File) {
	if file.ID == "" {
		return
	}
	if err := s.cfg.Core.DeleteDocument(ctx, domains.FileKind, file.ID); err != nil {
		s.log.Warn("a domain's old file stays in the store, where it is never read", "id", file.ID, "error", err)
	}
}

func readSettings(r *Request, more ...string) (members, error) {
	return readKnown(r.HTTP.PostBody(), append(more, domainSettings...))
}

// applySettings changes those that are given. Null restores a default.
func (s *Server) applySettings(m members, d *domains.Domain) error {
	landing := func(raw string) (string, error) { return s.landing(d, raw) }
	err := cmp.Or(
		set(m, "root_url", &d.RootURL, landing), set(m, "not_found_url", &d.NotFoundURL, landing), set(m, "gone_url", &d.GoneURL, landing),
		set(m, "ignore_case", &d.IgnoreCase, func(on bool) (bool, error) { return on, nil }), set(m, "owners", &d.Owners, checkOwners))
	if size := len(d.Encode()); err == nil && size > domains.MaxBytes {
		return wire.Problemf(http.StatusBadRequest, "the domain's URLs and owners take %d bytes together, and the limit is %d", size, domains.MaxBytes)
	}
	return err
}

func set[T any](m members, name string, setting *T, check func(T) (T, error)) (err error) {
	if !m.has(name) {
		return nil
	}
	var value T
	if err := m.decode(name, &value); err != nil {
		return err
	}
	*setting, err = check(value)
	return invalid(name, err)
}

// landing checks where a domain sends the visitors who have no link. It is never the service itself,
// which could have no link for them either.
func (s *Server) landing(d *domains.Domain, raw string) (string, error) {
	if raw == "" {
		return "", nil
	}
	destinations := *s.cfg.Destinations
	destinations.Added = func(name string) bool { return name == d.Namespace || s.cfg.Core.Domains().Get(name) != nil }
	return s.unblocked(destinations.Check(raw))
}

func checkOwners(owners []string) ([]string, error) {
	if owners = slices.Compact(slices.Sorted(slices.Values(owners))); len(owners) > maxDomainOwners {
		return nil, fmt.Errorf("a domain has at most %d; leave them out to let everyone use it", maxDomainOwners)
	}
	for _, owner := range owners {
		if err := validate.Owner(owner); err != nil {
			return nil, err
		}
	}
	return owners, nil
}
