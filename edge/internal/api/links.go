package api

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"hopring/internal/hostname"
	"hopring/internal/wire"
	"hopring/store"
)

func (s *Server) mountLinks() {
	const urls, one = "/api/v1/urls", "/api/v1/urls/{code}"
	domain := []string{"domain"}
	s.add(
		route{method: http.MethodPost, path: urls, access: creators, class: ClassCreate, load: light, handle: s.createOne},
		route{method: http.MethodPost, path: "/api/v1/batch", access: creators, load: upload, maxBody: 16 << 20, timeout: 45 * time.Second, handle: s.createBatch},
		route{method: http.MethodGet, path: urls, access: anyKey, class: ClassRead, query: []string{"limit", "cursor", "owner", "tag", "prefix", "domain", "q", "host", "health"}, repeats: "tag", handle: s.list},
		route{method: http.MethodGet, path: one, access: anyKey, class: ClassRead, load: light, query: domain, handle: s.get},
		route{method: http.MethodPut, path: one, access: anyKey, class: ClassWrite, load: light, query: domain, handle: s.put},
		route{method: http.MethodPatch, path: one, access: anyKey, class: ClassWrite, load: light, query: domain, handle: s.patch},
		route{method: http.MethodDelete, path: one, access: anyKey, class: ClassWrite, load: light, query: domain, handle: s.delete},
		route{method: http.MethodGet, path: one + "/qr", access: anyKey, class: ClassRead, query: []string{"format", "size", "domain"}, handle: s.qr},
	)
}

func (s *Server) get(r *Request) error {
	link, err := s.ownLink(r)
	if err != nil {
		return err
	}
	shown := s.show(link)
	shown.Health = s.healthOf(r, link)[0]
	if shown.ClicksLeft, err = s.clicksLeft(r, link); err != nil {
		return err
	}
	return replyLink(r, http.StatusOK, shown)
}

// queryInt returns a parameter that must lie in a range, or usual if it is absent.
func (r *Request) queryInt(name string, usual, least, most int) (int, error) {
	n, err := strconv.Atoi(cmp.Or(r.query(name), strconv.Itoa(usual)))
	if err != nil || n < least || n > most {
		return 0, wire.Invalidf(name, "must be a whole number from %d to %d", least, most)
	}
	return n, nil
}

func replyLink(r *Request, status int, link wire.Link) error {
	r.HTTP.Response.Header.Set("ETag", etag(link.Version))
	return r.reply(status, link)
}

func etag(version int64) string { return fmt.Sprintf(`"%d"`, version) }

// shortURL is ASCII, since not every client or QR reader copes with more.
func (s *Server) shortURL(key store.Key) string {
	return hostname.BaseURL(s.cfg.BaseURL, key.Namespace) + codePath(key.Code)
}

func codePath(code string) string { return "/" + strings.ReplaceAll(url.PathEscape(code), "%2F", "/") }
