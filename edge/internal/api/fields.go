package api

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hopring/edge/internal/policy/validate"
	"hopring/internal/wire"
	"hopring/store"
)

// linkFields lists what a create sets and a patch changes. An import is held to the same checks.
func (s *Server) linkFields() []field {
	return append(s.plainFields(), s.decidingFields()...)
}

func (s *Server) plainFields() []field {
	return []field{
		newField("long_url", func(l *store.Link) *string { return &l.LongURL }, s.destination),
		newField("expires_at", func(l *store.Link) *time.Time { return &l.ExpiresAt }, validate.StoredExpiry).readBy(s.readExpiry).kept(),
		newField("redirect_status", func(l *store.Link) *int { return &l.RedirectStatus }, validate.RedirectStatus).readBy(readStatus).kept(),
		newField("title", func(l *store.Link) *string { return &l.Title }, validate.Title),
		newField("tags", func(l *store.Link) *[]string { return &l.Tags }, validate.Tags),
		newField("forward_query", func(l *store.Link) *bool { return &l.ForwardQuery }, nil).kept(),
	}
}

// A field is a member of a request, and its place in a link.
type field struct {
	name string
	// read sets the field from the member. One that is absent or null gives the default.
	read func(m members, link *store.Link) error
	// check leaves the field as it is stored, or blames it.
	check func(link *store.Link) error
	copy  func(to, from *store.Link)
	equal func(a, b *store.Link) bool
	// outlivesDelete is false for whatever could say something about a person.
	outlivesDelete bool
	// decides is set for the fields of feature.Rules.
	decides bool
}

// newField describes a member that has the field's type. A nil check allows every value.
func newField[T any](name string, at func(*store.Link) *T, check func(T) (T, error)) field {
	return field{
		name: name,
		read: func(m members, link *store.Link) error { return m.decode(name, at(link)) },
		check: func(link *store.Link) (err error) {
			if check != nil {
				*at(link), err = check(*at(link))
			}
			return invalid(name, err)
		},
		copy:  func(to, from *store.Link) { *at(to) = *at(from) },
		equal: func(a, b *store.Link) bool { return sameValue(*at(a), *at(b)) },
	}
}

func sameValue(a, b any) bool {
	switch a := a.(type) {
	case time.Time:
		return a.Equal(b.(time.Time))
	case []string:
		return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b.([]string))))
	}
	return reflect.DeepEqual(a, b)
}

// differences names the fields in which a link that exists is not as it was asked for.
func (s *Server) differences(asked, found store.Link) (names []string) {
	if asked.Disabled != found.Disabled {
		names = append(names, "disabled")
	}
	if asked.Locked && !found.Locked {
		names = append(names, "locked")
	}
	for _, f := range s.fields {
		if !f.equal(&asked, &found) {
			names = append(names, f.name)
		}
	}
	return names
}

// changedMembers names those in which two versions of a link differ.
func (s *Server) changedMembers(a, b store.Link) []string {
	names := s.differences(a, b)
	for name, differs := range map[string]bool{"owner": a.Owner != b.Owner, "locked": a.Locked != b.Locked, "password": a.PasswordHash != b.PasswordHash} {
		if differs {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (f field) readBy(read func(members, *store.Link) error) field {
	f.read = read
	return f
}

func (f field) kept() field {
	f.outlivesDelete = true
	return f
}

func (s *Server) readExpiry(m members, link *store.Link) error {
	var text *string
	err := m.decode("expires_at", &text)
	if err != nil || text == nil {
		return err
	}
	link.ExpiresAt, err = validate.Expiry(*text, s.cfg.Core.Now())
	return invalid("expires_at", err)
}

func readStatus(m members, link *store.Link) error {
	var status *int
	err := m.decode("redirect_status", &status)
	link.RedirectStatus = *cmp.Or(status, new(http.StatusFound))
	return err
}

func (s *Server) unblocked(destination string, err error) (string, error) {
	if err == nil && s.Blocked != nil && s.Blocked([]byte(destination)) {
		return "", errors.New("its domain is on this service's blocklist")
	}
	return destination, err
}

// members are those of a JSON object, not yet decoded.
type members map[string]jsontext.Value

func (m members) has(name string) bool { return m[name] != nil }

// decode leaves v as it is if there is no such member.
func (m members) decode(name string, v any) error {
	if !m.has(name) {
		return nil
	}
	return decodeAt("/"+jsontext.Pointer(name), m[name], v)
}

// readMembers refuses a body with members other than a link's fields and those named.
func (s *Server) readMembers(body []byte, more ...string) (members, error) {
	for _, f := range s.fields {
		more = append(more, f.name)
	}
	return readKnown(body, more)
}

func readKnown(body []byte, known []string) (m members, err error) {
	if err := decode(body, &m); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(m)) {
		if !slices.Contains(known, name) {
			return nil, wire.Invalidf(clip(name), "unknown field")
		}
	}
	return m, nil
}

// readFields returns a link in which the given fields are set and checked.
func readFields(m members, fields []field) (link store.Link, err error) {
	for _, f := range fields {
		if err = f.read(m, &link); err == nil {
			err = f.check(&link)
		}
		if err != nil {
			break
		}
	}
	return link, err
}

// fieldsWhere returns some of a link's fields.
func (s *Server) fieldsWhere(wanted func(field) bool) []field {
	return slices.DeleteFunc(slices.Clone(s.fields), func(f field) bool { return !wanted(f) })
}

// invalid blames a field, or a part of it, for err, unless that is nil.
func invalid(field string, err error) error {
	if err == nil {
		return nil
	}
	if at, ok := errors.AsType[*validate.ErrorAt](err); ok {
		field, err = field+"/"+at.Place, at.Err
	}
	return wire.Invalidf(field, "%v", err)
}
