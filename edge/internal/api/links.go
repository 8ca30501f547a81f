package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"hopring/edge/internal/policy/validate"
	"hopring/internal/wire"
	"hopring/store"
)

const defaultPage = 50

func (s *Server) mountLinks() {
	const urls, one = "/api/v1/urls", "/api/v1/urls/{code}"
	s.add(
		route{method: http.MethodPost, path: urls, access: creators, class: ClassCreate, handle: s.createOne},
		route{method: http.MethodPost, path: "/api/v1/batch", access: creators, maxBody: 16 << 20, timeout: 45 * time.Second, handle: s.createBatch},
		route{method: http.MethodGet, path: urls, access: anyKey, class: ClassRead, query: []string{"limit", "cursor", "owner", "tag", "prefix"}, handle: s.list},
		route{method: http.MethodGet, path: one, access: anyKey, class: ClassRead, handle: s.get},
		route{method: http.MethodPatch, path: one, access: anyKey, class: ClassWrite, handle: s.patch},
		route{method: http.MethodDelete, path: one, access: anyKey, class: ClassWrite, handle: s.delete},
		route{method: http.MethodGet, path: one + "/qr", access: anyKey, class: ClassRead, query: []string{"format", "size"}, handle: s.qr},
	)
}

func (s *Server) get(r *Request) error {
	link, err := s.ownLink(r)
	if err != nil {
		return err
	}
	return s.replyLink(r, http.StatusOK, link)
}

func (s *Server) list(r *Request) error {
	q, err := listQuery(r)
	if err != nil {
		return err
	}
	links, next, err := s.cfg.Core.List(r.Ctx, q)
	if errors.Is(err, store.ErrBadCursor) {
		return wire.Invalidf("cursor", "is not the next_cursor of a list with the same owner, tag and prefix")
	} else if err != nil {
		return err
	}
	page := wire.LinkPage{URLs: make([]wire.Link, len(links)), NextCursor: next}
	for i, link := range links {
		page.URLs[i] = s.show(link)
	}
	return r.reply(http.StatusOK, page)
}

func listQuery(r *Request) (q store.ListQuery, err error) {
	q = store.ListQuery{Owner: r.query("owner"), Tag: r.query("tag"), Prefix: norm.NFC.String(r.query("prefix")), Cursor: r.query("cursor")}
	if !r.admin() {
		if r.Caller.Owner == "" || q.Owner != "" && q.Owner != r.Caller.Owner {
			return q, wire.Problemf(http.StatusForbidden, "only an admin may list another owner's links").In("owner")
		}
		q.Owner = r.Caller.Owner
	}
	if err := validate.Owner(q.Owner); q.Owner != "" && err != nil {
		return q, invalid("owner", err)
	}
	if q.Tag != "" {
		if q.Tag, err = validate.Tag(q.Tag); err != nil {
			return q, invalid("tag", err)
		}
	}
	if !utf8.ValidString(q.Prefix) || utf8.RuneCountInString(q.Prefix) > validate.MaxAlias {
		return q, wire.Invalidf("prefix", "must be text of at most %d characters", validate.MaxAlias)
	}
	q.Limit, err = r.queryInt("limit", defaultPage, 1, wire.MaxBatch)
	return q, err
}

// queryInt returns a parameter that must lie in a range, or usual if it is absent.
func (r *Request) queryInt(name string, usual, least, most int) (int, error) {
	n, err := strconv.Atoi(cmp.Or(r.query(name), strconv.Itoa(usual)))
	if err != nil || n < least || n > most {
		return 0, wire.Invalidf(name, "must be a whole number from %d to %d", least, most)
	}
	return n, nil
}

func (s *Server) replyLink(r *Request, status int, link store.Link) error {
	r.HTTP.Response.Header.Set("ETag", etag(link))
	return r.reply(status, s.show(link))
}

func etag(link store.Link) string { return fmt.Sprintf(`"%d"`, link.Version) }

// shortURL is ASCII, since not every client or QR reader copes with more.
func (s *Server) shortURL(code string) string {
	return s.cfg.BaseURL + "/" + strings.ReplaceAll(url.PathEscape(code), "%2F", "/")
}
