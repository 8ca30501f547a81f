package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"hopring/edge/internal/policy/validate"
	"hopring/internal/feature"
	"hopring/internal/linkkey"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	// A step of the work on an owner begins nothing new after stepTime, and changes stepLinks at a time.
	stepTime, stepLinks = 2 * time.Second, 250
	// maxPageOwners is where a page of owners ends early.
	maxPageOwners = 5000
)

func (s *Server) mountOwners() {
	const one = wire.OwnersPath + "/{owner}"
	s.add(
		route{method: http.MethodGet, path: wire.OwnersPath, class: ClassRead, query: []string{"cursor"}, timeout: batchTime, handle: s.listOwners},
		route{method: http.MethodPost, path: one + "/transfer", class: ClassAdmin, timeout: batchTime, handle: s.transferOwner},
		route{method: http.MethodPost, path: one + "/erase", class: ClassAdmin, timeout: batchTime, handle: s.eraseOwner},
	)
}

// listOwners counts in a scan, since nothing else knows of an owner who has no key.
func (s *Server) listOwners(r *Request) error {
	flat, err := base64.RawURLEncoding.DecodeString(r.query("cursor"))
	if err != nil || !couldBeKey(string(flat)) {
		return wire.Invalidf("cursor", "is not the next_cursor of a list of owners")
	} else if err := s.needPaging(); err != nil {
		return err
	}
	owners := map[string]*wire.Owner{}
	named := func(name string) *wire.Owner {
		if owners[name] == nil {
			owners[name] = &wire.Owner{Owner: name, Keys: []wire.Key{}}
		}
		return owners[name]
	}
	if len(flat) == 0 {
		if err := s.cfg.Core.ScanAPIKeys(r.Ctx, func(key store.APIKey) error {
			if !key.Revoked || !strings.HasPrefix(key.Owner, erasedPrefix) {
				named(key.Owner).Keys = append(named(key.Owner).Keys, showKey(key))
			}
			return nil
		}); err != nil {
			return err
		}
	}
	next, err := s.scanStep(r.Ctx, linkkey.Unflatten(string(flat)), func(links []store.Link) (bool, error) {
		for _, link := range links {
			if !link.Deleted {
				named(link.Owner).Links++
			} else if !strings.HasPrefix(link.Owner, erasedPrefix) {
				named(link.Owner).Deleted++
			}
		}
		return len(owners) < maxPageOwners, nil
	})
	if err != nil {
		return err
	}
	page := wire.OwnerPage{Owners: []wire.Owner{}, NextCursor: base64.RawURLEncoding.EncodeToString([]byte(linkkey.Flatten(next)))}
	for _, name := range slices.Sorted(maps.Keys(owners)) {
		slices.SortFunc(owners[name].Keys, func(a, b wire.Key) int { return b.CreatedAt.Compare(a.CreatedAt) })
		page.Owners = append(page.Owners, *owners[name])
	}
	return r.reply(http.StatusOK, page)
}

// couldBeKey keeps from the store a cursor that it would fail on, which is no outage.
func couldBeKey(flat string) bool { return utf8.ValidString(flat) && len(flat) < 2048 }

func (s *Server) needPaging() error {
	if !s.cfg.Core.CanPage() || !s.cfg.Core.HasArchive() {
		return wire.Problemf(http.StatusNotImplemented, "this node's store cannot go through its links in steps")
	}
	return nil
}

// scanStep visits the rows after a key, while visit wants more and the step has time. It returns the key
// to go on from, which is zero at the end.
func (s *Server) scanStep(ctx context.Context, after store.Key, visit func([]store.Link) (more bool, _ error)) (store.Key, error) {
	for began := time.Now(); ; {
		links, err := s.cfg.Core.LinksAfter(ctx, after)
		if err != nil || len(links) == 0 {
			return store.Key{}, err
		}
		more, err := visit(links)
		if after = links[len(links)-1].Key; err != nil || !more || time.Since(began) > stepTime {
			return after, err
		}
	}
}

// listStep is scanStep for a list, whose cursor it returns.
func (s *Server) listStep(ctx context.Context, q store.ListQuery, visit func([]store.Link) error) (next string, _ error) {
	q.Limit, q.AllNamespaces = stepLinks, true
	for began := time.Now(); ; q.Cursor = next {
		links, cursor, err := s.cfg.Core.List(ctx, q)
		if errors.Is(err, store.ErrBadCursor) {
			return "", badStepCursor()
		} else if err == nil {
			err = visit(links)
		}
		if next = cursor; err != nil || next == "" || time.Since(began) > stepTime {
			return next, err
		}
	}
}

func badStepCursor() error {
	return wire.Invalidf("cursor", "is not the next_cursor of the same request; leave it out to begin again")
}

// forEach works on links as a batch does, and returns each one's refusal. It fails if any should be tried again.
func (s *Server) forEach(r *Request, links []store.Link, work func(context.Context, store.Link) error) ([]*wire.Problem, error) {
	refusals := make([]*wire.Problem, len(links))
	b := batch{Server: s, request: r, refuse: func(i int, p *wire.Problem) { refusals[i] = p }}
	func() {
		defer b.wait()
		for i, link := range links {
			b.start(i, func(ctx context.Context) error { return work(ctx, link) })
		}
	}()
	for _, p := range refusals {
		if p != nil && (!settles(p) || p.Status == http.StatusTooManyRequests) {
			return nil, p
		}
	}
	return refusals, nil
}

func (r *Request) pathOwner() (string, error) {
	return r.param("owner"), invalid("owner", validate.Owner(r.param("owner")))
}

func (s *Server) transferOwner(r *Request) error {
	var in wire.OwnerTransfer
	from, err := r.pathOwner()
	if err = cmp.Or(err, r.decode(&in), invalid("to", validate.Owner(in.To))); err != nil {
		return err
	} else if in.To == from {
		return wire.Invalidf("to", "is the owner that the links have")
	}
	detail := "its links to " + in.To
	if in.Tag != "" {
		if in.Tag, err = validate.Tag(in.Tag); err != nil {
			return invalid("tag", err)
		}
		detail += ", if they have the tag " + in.Tag
	}
	// A refusal that is the same for every link should not be given for each.
	if err := allow(r.Ctx, feature.Catalog{feature.Transfers}, s.gate.Check); err != nil {
		return err
	}
	step, err := s.transferStep(r, from, in)
	if in.Cursor == "" {
		err = s.audit(r, err, "owner.transfer", from, detail)
	}
	if _ = s.cfg.Core.Sync(); err != nil {
		return err
	}
	return r.reply(http.StatusOK, step)
}

func (s *Server) transferStep(r *Request, from string, in wire.OwnerTransfer) (step wire.OwnerStep, err error) {
	step.NextCursor, err = s.listStep(r.Ctx, store.ListQuery{Owner: from, Tag: in.Tag, Cursor: in.Cursor}, func(links []store.Link) error {
		refusals, err := s.forEach(r, links, func(ctx context.Context, link store.Link) error {
			// By the version, a link that has just gone to a third owner stays there.
			_, err := s.patchLink(ctx, r, link.Key, patch{owner: &in.To}, editTerms{versions: []int64{link.Version}, inBatch: true})
			return blameVersion(err)
		})
		for i, p := range refusals {
			if p == nil {
				step.Links++
			} else if p.Status != http.StatusNotFound {
				step.Refused = append(step.Refused, wire.RefusedLink{ShortURL: s.shortURL(links[i].Key), Error: p})
			}
		}
		return err
	})
	return step, err
}
