package api

import (
	"errors"
	"net/http"
	"time"

	strict "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hopring/edge/internal/policy/validate"
	"hopring/internal/wire"
	"hopring/store"
)

// member is a member of a merge patch: absent, null, or a value.
type member[T any] struct {
	present bool
	value   *T
}

func (m *member[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	m.present = true
	return strict.UnmarshalDecode(dec, &m.value)
}

// options are the fields that a create sets and a patch changes.
type options struct {
	LongURL        member[string]   `json:"long_url"`
	ExpiresAt      member[string]   `json:"expires_at"`
	RedirectStatus member[int]      `json:"redirect_status"`
	Title          member[string]   `json:"title"`
	Tags           member[[]string] `json:"tags"`
	ForwardQuery   member[bool]     `json:"forward_query"`
}

// checked holds options that have passed validation.
type checked struct {
	options
	values store.Link // null is the default value
}

func (s *Server) check(o options) (checked, error) {
	c := checked{o, store.Link{RedirectStatus: http.StatusFound}}
	v := &c.values
	var err error
	if o.LongURL.present {
		if v.LongURL, err = s.destination(orZero(o.LongURL.value)); err != nil {
			return c, invalid("long_url", err)
		}
	}
	if at := o.ExpiresAt.value; at != nil {
		if v.ExpiresAt, err = validate.Expiry(*at, s.cfg.Core.Now()); err != nil {
			return c, invalid("expires_at", err)
		}
	}
	if status := o.RedirectStatus.value; status != nil {
		if err := validate.RedirectStatus(*status); err != nil {
			return c, invalid("redirect_status", err)
		}
		v.RedirectStatus = *status
	}
	if v.Title, err = validate.Title(orZero(o.Title.value)); err != nil {
		return c, invalid("title", err)
	}
	if v.Tags, err = validate.Tags(orZero(o.Tags.value)); err != nil {
		return c, invalid("tags", err)
	}
	v.ForwardQuery = orZero(o.ForwardQuery.value)
	return c, nil
}

// apply changes the fields of link that were named.
func (c checked) apply(link *store.Link, now time.Time) error {
	// The store may drop the destination first, if this node's clock is slow.
	if link.Expired(now) || link.LongURL == "" {
		switch {
		case c.ExpiresAt.present && !c.LongURL.present:
			return wire.Problemf(http.StatusConflict, "the link has expired and its destination is gone; send long_url too").In("long_url")
		case c.LongURL.present && !c.ExpiresAt.present:
			return wire.Problemf(http.StatusConflict, "the link has expired; send expires_at too, as a later time or null").In("expires_at")
		}
		link.LongURL = ""
	}
	setIf(c.LongURL.present, &link.LongURL, c.values.LongURL)
	setIf(c.ExpiresAt.present, &link.ExpiresAt, c.values.ExpiresAt)
	setIf(c.RedirectStatus.present, &link.RedirectStatus, c.values.RedirectStatus)
	setIf(c.Title.present, &link.Title, c.values.Title)
	setIf(c.Tags.present, &link.Tags, c.values.Tags)
	setIf(c.ForwardQuery.present, &link.ForwardQuery, c.values.ForwardQuery)
	return nil
}

// destination returns raw as it is stored, if links may lead there.
func (s *Server) destination(raw string) (string, error) {
	destination, err := s.cfg.Destinations.Check(raw)
	if err == nil && s.Blocked != nil && s.Blocked([]byte(destination)) {
		return "", errors.New("its domain is on this service's blocklist")
	}
	return destination, err
}

func invalid(field string, err error) error { return wire.Invalidf(field, "%v", err) }

func setIf[T any](named bool, field *T, value T) {
	if named {
		*field = value
	}
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
