package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hopring/edge/internal/maintain/linkcheck"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/search"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	defaultPage = 50
	// A page that a store cannot list by itself looks through its links in steps, up to maxSifted.
	siftStep, maxSifted = 200, 2000
)

func (s *Server) list(r *Request) error {
	q, err := listQuery(r)
	if err != nil {
		return err
	}
	namespace, err := s.filterDomain(r)
	if err != nil {
		return err
	}
	tags, err := listTags(r)
	if err != nil {
		return err
	}
	var links []store.Link
	var page wire.LinkPage
	var broken linkcheck.Page
	switch {
	case r.query("health") != "":
		broken, err = s.listBroken(r, q, namespace, tags)
		links, page.NextCursor = broken.Links, broken.Next
	case strings.TrimSpace(r.query("q"))+r.query("host") != "":
		links, page, err = s.search(r, q, namespace, tags)
	default:
		links, page.NextCursor, err = s.listWithTags(r.Ctx, s.confine(q, namespace), tags)
	}
	if errors.Is(err, store.ErrBadCursor) {
		return wire.Invalidf("cursor", "is not the next_cursor of a list with the same domain, owner, tag, prefix, q, host and health")
	} else if err != nil {
		return err
	}
	healths := broken.Healths
	if healths == nil {
		healths = s.healthOf(r, links...)
	}
	page.URLs = make([]wire.Link, len(links))
	for i, link := range links {
		page.URLs[i] = s.show(link)
		page.URLs[i].Health = healths[i]
	}
	return r.reply(http.StatusOK, page)
}

func listQuery(r *Request) (q store.ListQuery, err error) {
	q = store.ListQuery{Owner: r.query("owner"), Prefix: norm.NFC.String(r.query("prefix")), Cursor: r.query("cursor")}
	if !r.seesAll() {
		if r.Caller.Owner == "" || q.Owner != "" && q.Owner != r.Caller.Owner {
			return q, wire.Problemf(http.StatusForbidden, "only an admin may list another owner's links").In("owner")
		}
		q.Owner = r.Caller.Owner
	}
	if err := validate.Owner(q.Owner); q.Owner != "" && err != nil {
		return q, invalid("owner", err)
	}
	if !utf8.ValidString(q.Prefix) || utf8.RuneCountInString(q.Prefix) > validate.MaxAlias {
		return q, wire.Invalidf("prefix", "must be text of at most %d characters", validate.MaxAlias)
	}
	q.Limit, err = r.queryInt("limit", defaultPage, 1, wire.MaxBatch)
	return q, err
}

// listTags are sorted, so that a cursor does not depend on their order.
func listTags(r *Request) (tags []string, err error) {
	for _, tag := range r.HTTP.QueryArgs().PeekMulti("tag") {
		if len(tag) > 0 {
			tags = append(tags, string(tag))
		}
	}
	tags, err = validate.Tags(tags)
	slices.Sort(tags)
	return tags, invalid("tag", err)
}

// listWithTags returns a page of the links that have every tag. A store lists by one.
func (s *Server) listWithTags(ctx context.Context, q store.ListQuery, tags []string) (links []store.Link, next string, err error) {
	if len(tags) > 0 {
		q.Tag = tags[0]
	}
	if len(tags) < 2 {
		return s.cfg.Core.List(ctx, q)
	}
	return s.sift(ctx, q, search.Query{Tags: tags}.Admits)
}

// sift returns a page of the links of a list that pass a test.
func (s *Server) sift(ctx context.Context, q store.ListQuery, passes func(store.Link) bool) (links []store.Link, next string, err error) {
	limit, began := q.Limit, time.Now()
	for sifted := 0; ; {
		page, next, err := s.cfg.Core.List(ctx, q)
		if err != nil {
			return nil, "", err
		}
		var places []int
		for i, link := range page {
			if passes(link) {
				places = append(places, i)
			}
		}
		if room := limit - len(links); len(places) > room {
			// Only the store can make a cursor, so it is asked again for as much as fits.
			q.Limit = places[room]
			continue
		}
		for _, i := range places {
			links = append(links, page[i])
		}
		if sifted += q.Limit; next == "" || len(links) == limit || sifted >= maxSifted || time.Since(began) > defaultTimeout/4 {
			return links, next, nil
		}
		q.Cursor, q.Limit = next, max(limit, siftStep)
	}
}
