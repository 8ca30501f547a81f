package api

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hopring/edge/internal/core"
	"hopring/edge/internal/policy/validate"
	"hopring/internal/clicks"
	"hopring/internal/linkkey"
	"hopring/internal/transfer/exporter"
	"hopring/internal/wire"
	"hopring/store"
)

// Clicks do not know their link's owner, as learning it would cost a read for each link clicked. So a
// user's ranking is of the newest links in the user's list, and of those that lead the whole ranking.
const (
	maxTop       = 100
	maxNamed     = 50
	ownPages     = 10
	ownPageLinks = 200
	leaders      = 500
)

func (a *statsAPI) top(r *Request) error {
	limit, err := r.queryInt("limit", 10, 1, maxTop)
	if err != nil {
		return err
	}
	span, err := a.span(r, clicks.Calendar.Day)
	if err != nil {
		return err
	}
	top := wire.TopLinks{From: span.from, To: span.to, TimeZone: span.zone, LateMinutes: span.lateMinutes(), Links: []wire.TopLink{}}
	var among clicks.Among
	if among.Namespace, err = a.filterDomain(r); err != nil {
		return err
	}
	if among.Keys, err = namedKeys(r, *cmp.Or(among.Namespace, new(""))); err != nil {
		return err
	}
	var candidates []clicks.Count
	top.MissingRegions, err = a.read(r, core.Rankings, func() (err error) {
		candidates, err = a.candidates(r, &top, among, limit)
		return err
	})
	if err != nil {
		return err
	}
	for _, candidate := range candidates {
		link, err := a.cfg.Core.Read(r.Ctx, linkkey.Unflatten(candidate.Name))
		if errors.Is(err, store.ErrNotFound) || err == nil && (link.Deleted || !r.owns(link)) {
			continue
		} else if err != nil {
			return err
		}
		top.Links = append(top.Links, wire.TopLink{
			Code: link.Code, Domain: a.shownDomain(link.Key), ShortURL: a.shortURL(link.Key),
			LongURL: link.LongURL, Title: link.Title, Clicks: candidate.Clicks,
		})
		if len(top.Links) == limit {
			break
		}
	}
	return r.replyStats(top, func(w io.Writer) error { return exporter.TopCSV(w, top) })
}

// namedKeys returns the flat keys to which the request confines the ranking, if any.
func namedKeys(r *Request, namespace string) (keys []string, err error) {
	for _, code := range r.HTTP.QueryArgs().PeekMulti("code") {
		if len(keys) == maxNamed {
			return nil, wire.Invalidf("code", "may be given at most %d times", maxNamed)
		}
		if n := utf8.RuneCount(code); !utf8.Valid(code) || n == 0 || n > validate.MaxAlias {
			return nil, wire.Invalidf("code", "must be text of 1 to %d characters", validate.MaxAlias)
		}
		keys = append(keys, linkkey.Flatten(store.Key{Namespace: namespace, Code: norm.NFC.String(string(code))}))
	}
	return keys, nil
}

// candidates are in order, and may be deleted or another owner's.
func (a *statsAPI) candidates(r *Request, top *wire.TopLinks, among clicks.Among, limit int) (counts []clicks.Count, err error) {
	if among.Keys != nil {
		return a.reader.Top(r.Ctx, top.From, top.To, among, len(among.Keys))
	}
	if !r.seesAll() {
		var own []string
		if own, top.Partial, err = a.ownKeys(r, among.Namespace); err != nil {
			return nil, err
		}
		if len(own) > 0 {
			counts, err = a.reader.Top(r.Ctx, top.From, top.To, clicks.Among{Keys: own}, limit)
		}
		if err != nil || !top.Partial {
			return counts, err
		}
	}
	leading, err := a.reader.Top(r.Ctx, top.From, top.To, among, leaders)
	leading = slices.DeleteFunc(leading, func(c clicks.Count) bool {
		return slices.ContainsFunc(counts, func(own clicks.Count) bool { return own.Name == c.Name })
	})
	counts = append(counts, leading...)
	slices.SortFunc(counts, clicks.Count.Compare)
	return counts, err
}

func (a *statsAPI) ownKeys(r *Request, namespace *string) (keys []string, more bool, err error) {
	query := a.confine(store.ListQuery{Owner: r.Caller.Owner, Limit: ownPageLinks}, namespace)
	for range ownPages {
		var links []store.Link
		if links, query.Cursor, err = a.cfg.Core.List(r.Ctx, query); err != nil {
			return nil, false, err
		}
		for _, link := range links {
			keys = append(keys, linkkey.Flatten(link.Key))
		}
		if query.Cursor == "" {
			break
		}
	}
	return keys, query.Cursor != "", nil
}
