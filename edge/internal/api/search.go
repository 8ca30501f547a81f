package api

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"

	"hopring/edge/internal/policy/validate"
	"hopring/internal/feature"
	"hopring/internal/hostname"
	"hopring/internal/search"
	"hopring/internal/wire"
	"hopring/store"
)

// maxQuery leaves room for a pasted destination.
const maxQuery = validate.MaxDestination

// A search's results come in stages, each of which leaves out what an earlier one gives.
type stage byte

const (
	byCode stage = iota
	byAlias
	byIndex
	// bySifting takes the place of byIndex while the index may lack links.
	bySifting
	ended
)

// A finder is one request's search.
type finder struct {
	*Server
	query search.Query
	// codes are the links that the text may name, and alias is how aliases that it may mean start.
	codes []store.Key
	alias string
	// byWords is false if the text can only mean those.
	byWords bool

	// The place that a cursor holds. hit is which of codes was found, counting from 1.
	stage stage
	hit   byte
	from  string
}

// search answers a list that has q or host.
func (s *Server) search(r *Request, q store.ListQuery, namespace *string, tags []string) (links []store.Link, page wire.LinkPage, _ error) {
	f := &finder{Server: s, query: search.Query{Owner: q.Owner, Namespace: namespace, Prefix: q.Prefix}}
	if err := f.read(r.query("q"), r.query("host"), tags); err != nil {
		return nil, page, err
	}
	sum := requestOf(r, q, tags)
	if q.Cursor != "" && !f.resume(sum, q.Cursor) {
		return nil, page, store.ErrBadCursor
	}
	for f.stage != ended && len(links) < q.Limit {
		stage := f.stage
		found, err := f.step(r.Ctx, q.Limit-len(links))
		if err != nil {
			return nil, page, err
		}
		if links = append(links, found...); f.stage == stage {
			break
		}
	}
	if page.Indexing = f.stage == bySifting; f.stage != ended {
		page.NextCursor = f.cursor(sum)
	}
	return links, page, nil
}

// requestOf is what a cursor is tied to.
func requestOf(r *Request, q store.ListQuery, tags []string) string {
	return fmt.Sprintf("%q %q %q %q %q %q", r.query("q"), r.query("host"), r.query("domain"), q.Owner, q.Prefix, tags)
}

func (f *finder) read(text, host string, tags []string) (err error) {
	if !utf8.ValidString(text) || len(text) > maxQuery {
		return wire.Invalidf("q", "must be text of at most %d bytes", maxQuery)
	}
	text, moreTags, hosts := search.Split(text)
	if f.query.Tags, err = validate.Tags(append(tags, moreTags...)); err != nil {
		return invalid("q", err)
	}
	for i, name := range append(hosts, host) {
		site := hostname.OfSite(strings.TrimSpace(name))
		if site != nil && len(site) <= hostname.Max {
			f.query.Hosts = append(f.query.Hosts, string(site))
		} else if i < len(hosts) {
			return wire.Invalidf("q", "host:%s is not a host name, such as example.com", clip(name))
		} else if name != "" {
			return wire.Invalidf("host", "must be a host name, such as example.com, without a port or a path")
		}
	}

	namespace, path, pasted := f.pasted(text)
	if pasted {
		f.query.Namespace = &namespace
	} else if path = url.PathEscape(strings.TrimPrefix(text, "/")); f.query.Namespace != nil {
		namespace = *f.query.Namespace
	}
	f.byWords = text == "" || !pasted && f.query.AddWords(text) || pasted && path == ""
	if code, err := url.PathUnescape(path); err == nil && code != "" && utf8.ValidString(code) && utf8.RuneCountInString(code) <= validate.MaxAlias {
		if f.codes = f.readings(namespace, path); !strings.ContainsFunc(code, unicode.IsSpace) {
			f.alias = norm.NFC.String(code)
		}
	}
	return nil
}

// pasted returns where a short URL leads, whether or not it has its scheme. The path is escaped.
func (f *finder) pasted(text string) (namespace, path string, ok bool) {
	for _, scheme := range []string{"", "https://", "http://"} {
		if _, own, _ := f.cfg.Destinations.CheckOwn(scheme + text); own.Path != "" && strings.Contains(text, "/") {
			return own.Namespace, own.Path[1:], true
		}
	}
	return "", "", false
}

// step reads from the present stage, and moves on to the next once that has no more.
func (f *finder) step(ctx context.Context, limit int) (links []store.Link, err error) {
	list := f.confine(store.ListQuery{Owner: f.query.Owner, Cursor: f.from, Limit: limit}, f.query.Namespace)
	if len(f.query.Tags) > 0 {
		list.Tag = f.query.Tags[0]
	}
	next := ended
	switch f.stage {
	case byCode:
		links, err = f.named(ctx)
		next = byAlias
	case byAlias:
		if list.Prefix = f.alias; f.alias != "" {
			links, f.from, err = f.sift(ctx, list, func(link store.Link) bool { return f.query.Admits(f.visible(link)) && !f.isHit(link) })
		}
		if f.byWords {
			next = byIndex
		}
	case byIndex:
		if links, f.from, err = f.indexed(ctx, limit); errors.Is(err, search.ErrNoIndex) {
			next, err = bySifting, nil
		}
	case bySifting:
		links, f.from, err = f.sift(ctx, list, f.isNew)
	}
	if f.from == "" {
		f.stage = next
	}
	return links, err
}

func (f *finder) named(ctx context.Context) ([]store.Link, error) {
	for i, key := range f.codes {
		link, err := f.cfg.Core.Peek(ctx, key)
		if err == nil && f.query.Admits(f.visible(link)) {
			f.hit = byte(i + 1)
			return []store.Link{link}, nil
		} else if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return nil, nil
}

func (f *finder) isHit(link store.Link) bool { return f.hit > 0 && link.Key == f.codes[f.hit-1] }

// isNew reports whether a link is found by its words, and by no earlier stage.
func (f *finder) isNew(link store.Link) bool {
	return !f.isHit(link) && (f.alias == "" || !link.Alias || !strings.HasPrefix(link.Code, f.alias)) && f.query.Matches(f.visible(link))
}

func (f *finder) indexed(ctx context.Context, limit int) (links []store.Link, next string, err error) {
	// A member without the index writes links that it lacks.
	if len(f.query.Terms()) == 0 || f.gate.Check(ctx, feature.Search, false) != nil {
		return nil, "", search.ErrNoIndex
	}
	if links, next, err = f.cfg.Core.Find(ctx, f.query, f.from, limit); errors.Is(err, search.ErrNoIndex) {
		f.cfg.Core.BuildIndex()
	}
	links = slices.DeleteFunc(links, func(link store.Link) bool { return !f.isNew(link) })
	slices.SortStableFunc(links, func(a, b store.Link) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return links, next, err
}

// A cursor is a place, after a checksum that ties it to the request.
func (f *finder) cursor(request string) string {
	place := append([]byte{byte(f.stage), f.hit}, f.from...)
	return base64.RawURLEncoding.EncodeToString(append(binary.BigEndian.AppendUint64(nil, xxhash.Sum64String(request+string(place))), place...))
}

func (f *finder) resume(request, cursor string) bool {
	raw, _ := base64.RawURLEncoding.DecodeString(cursor)
	if len(raw) < 10 {
		return false
	}
	f.stage, f.hit, f.from = stage(raw[8]), raw[9], string(raw[10:])
	return f.cursor(request) == cursor && f.stage < ended && int(f.hit) <= len(f.codes)
}
