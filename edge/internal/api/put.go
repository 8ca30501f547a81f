package api

import (
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"hopring/internal/wire"
	"hopring/store"
)

// put makes an alias, or gives an existing link the body's fields and the defaults of all others.
func (s *Server) put(r *Request) error {
	m, err := s.readMembers(r.HTTP.PostBody(), "disabled")
	if err == nil {
		_, err = readFields(m, s.fields) // so that a bad body gets one answer, whoever has the code
	}
	if err != nil {
		return err
	}
	onlyNew, err := r.ifNoneMatch()
	if err != nil {
		return err
	}
	row, err := s.findRow(r)
	if errors.Is(err, store.ErrNotFound) {
		if len(r.HTTP.Request.Header.PeekAll("If-Match")) > 0 {
			return wire.Problemf(http.StatusPreconditionFailed, "there is no such link").In("If-Match")
		}
		refusal := s.putNew(r, m)
		if wire.StatusOf(refusal) != http.StatusConflict {
			return refusal
		}
		// A rival may have made it just now.
		if row, err = s.findRow(r); errors.Is(err, store.ErrNotFound) {
			return refusal
		}
	}
	switch {
	case err != nil:
		return err
	case onlyNew:
		return wire.Problemf(http.StatusPreconditionFailed, "%q is taken", row.Code).In("If-None-Match")
	case row.Deleted || !r.owns(row):
		return aliasTaken("code", row.Code)
	}
	return s.replace(r, row, m)
}

func (r *Request) ifNoneMatch() (bool, error) {
	headers := r.HTTP.Request.Header.PeekAll("If-None-Match")
	if slices.ContainsFunc(headers, func(header []byte) bool { return strings.TrimSpace(string(header)) != "*" }) {
		return false, wire.Invalidf("If-None-Match", "must be *, which only creates")
	}
	return len(headers) > 0, nil
}

// findRow reads the link that the path names, whoever owns it.
func (s *Server) findRow(r *Request) (row store.Link, err error) {
	key, err := s.pathKey(r)
	if wire.StatusOf(err) == http.StatusNotFound {
		return row, store.ErrNotFound // the create says what is wrong with the code
	} else if err != nil {
		return row, err
	}
	d, err := s.domainFor(r, key.Namespace, r.mayUse)
	if err != nil {
		return row, err
	}
	for _, key.Code = range spellings(d, key.Code) {
		if row, err = s.cfg.Core.Read(r.Ctx, key); !errors.Is(err, store.ErrNotFound) {
			break
		}
	}
	return row, err
}

// putNew is a create whose alias and domain come from the URL.
func (s *Server) putNew(r *Request, body members) (err error) {
	defer func() {
		if p, ok := errors.AsType[*wire.Problem](err); ok && p.Field == "custom_alias" {
			err = wire.Problemf(p.Status, "%s", strings.TrimPrefix(p.Detail, "custom_alias: ")).In("code")
		}
	}()
	if err := s.charge(r, ClassCreate, 1); err != nil {
		return err
	}
	m := maps.Clone(body)
	// Strings always encode. A byte that is no text becomes U+FFFD, which no alias may have.
	m["custom_alias"], _ = json.Marshal(r.param("code"))
	m["domain"], _ = json.Marshal(r.query("domain"))
	d, err := s.draftOf(r, m)
	if err == nil {
		err = m.decode("disabled", &d.link.Disabled)
	}
	if err != nil {
		return err
	}
	link, err := s.create(r.Ctx, d)
	if err != nil {
		return err
	}
	return s.replyCreated(r, link)
}

func (s *Server) replace(r *Request, row store.Link, m members) error {
	// Two hashes of one password differ, so the link keeps its own if that fits.
	var password string
	if err := m.decode("password", &password); err != nil {
		return err
	}
	keeps := false
	if password != "" && row.PasswordHash != "" {
		var err error
		if keeps, err = s.cfg.Passwords.Check(r.Ctx, row.PasswordHash, password, func(bool) bool { return true }); err != nil {
			return err
		}
	}
	if keeps {
		delete(m, "password")
	}
	p, err := s.patchOf(r, m, s.fields)
	if err != nil {
		return err
	}
	if p.disabled == nil {
		p.disabled, p.keepsTakedown = new(false), true
	}
	if keeps {
		p.values.PasswordHash = row.PasswordHash
	}
	terms := r.ifMatch()
	terms.onlyIfChanged = true
	link, err := s.patchLink(r.Ctx, r, row.Key, p, terms)
	if err != nil {
		return err
	}
	return s.replyEdited(r, link.Link)
}
