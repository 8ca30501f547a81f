package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"hopring/edge/internal/maintain/linkcheck"
	"hopring/internal/search"
	"hopring/internal/wire"
	"hopring/store"
)

// healthPatience is how long an answer waits for its links' health.
const healthPatience = 2 * time.Second

// healthOf gives none where the store cannot say. That takes a quorum, which the links themselves may not.
func (s *Server) healthOf(r *Request, links ...store.Link) []*wire.Health {
	if !s.Healths.Kept() {
		return make([]*wire.Health, len(links))
	}
	ctx, cancel := context.WithTimeout(r.Ctx, healthPatience)
	defer cancel()
	healths, err := s.Healths.Of(ctx, links...)
	if err != nil {
		s.outages.Do(func() { s.log.Warn("links are shown without their health", "error", err) })
	}
	return healths
}

// listBroken answers a list that has health. It is newest first, whatever else narrows it.
func (s *Server) listBroken(r *Request, q store.ListQuery, namespace *string, tags []string) (linkcheck.Page, error) {
	if r.query("health") != wire.HealthBroken {
		return linkcheck.Page{}, wire.Invalidf("health", "must be %s", wire.HealthBroken)
	} else if !s.Healths.Kept() {
		return linkcheck.Page{}, wire.Problemf(http.StatusConflict, "no link has been checked, as no node has run with --check-links").In("health")
	}
	f := &finder{Server: s, query: search.Query{Owner: q.Owner, Namespace: namespace, Prefix: q.Prefix}}
	if err := f.read(r.query("q"), r.query("host"), tags); err != nil {
		return linkcheck.Page{}, err
	}
	request := fmt.Sprint(wire.HealthBroken, requestOf(r, q, tags))
	if q.Cursor != "" && !f.resume(request, q.Cursor) {
		return linkcheck.Page{}, store.ErrBadCursor
	}
	page, err := s.Healths.Broken(r.Ctx, linkcheck.Sieve{Owner: q.Owner, Key: f.mayFind, Link: f.finds}, f.from, q.Limit)
	if f.from = page.Next; page.Next != "" {
		page.Next = f.cursor(request)
	}
	return page, err
}

func (f *finder) mayFind(key store.Key) bool {
	return (f.query.Namespace == nil || key.Namespace == *f.query.Namespace) && strings.HasPrefix(key.Code, f.query.Prefix)
}

// finds reports whether any stage of a search would give a link.
func (f *finder) finds(link store.Link) bool {
	named := slices.Contains(f.codes, link.Key) || f.alias != "" && link.Alias && strings.HasPrefix(link.Code, f.alias)
	return named && f.query.Admits(link) || f.byWords && f.query.Matches(link)
}
