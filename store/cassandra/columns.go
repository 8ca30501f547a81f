package cassandra

import (
	"reflect"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"hopring/internal/choices"
	"hopring/store"
)

// linkColumns are those of the links table, apart from its key. The two that expire must come first.
var linkColumns = []linkColumn{
	{"long_url", always, func(l *store.Link) any { return &l.LongURL }},
	{"choices", ifSet, func(l *store.Link) any { return (*choicesColumn)(&l.Choices) }},
	{"owner", always, func(l *store.Link) any { return &l.Owner }},
	{"created_at", always, func(l *store.Link) any { return &l.CreatedAt }},
	{"updated_at", always, func(l *store.Link) any { return &l.UpdatedAt }},
	{"expires_at", always, func(l *store.Link) any { return &l.ExpiresAt }},
	{"disabled", always, func(l *store.Link) any { return &l.Disabled }},
	{"deleted", always, func(l *store.Link) any { return &l.Deleted }},
	{"alias", always, func(l *store.Link) any { return &l.Alias }},
	{"redirect_status", always, func(l *store.Link) any { return &l.RedirectStatus }},
	{"version", always, func(l *store.Link) any { return &l.Version }},
	{"create_nonce", always, func(l *store.Link) any { return &l.CreateNonce }},
	{"edit_nonce", always, func(l *store.Link) any { return &l.EditNonce }},
	{"title", ifSet, func(l *store.Link) any { return &l.Title }},
	{"tags", ifSet, func(l *store.Link) any { return &l.Tags }},
	{"forward_query", ifSet, func(l *store.Link) any { return &l.ForwardQuery }},
	{"requires", ifSet, func(l *store.Link) any { return &l.Requires }},
	{"imported_clicks", ifSet, func(l *store.Link) any { return &l.ImportedClicks }},
	{"starts_at", ifSet, func(l *store.Link) any { return &l.StartsAt }},
	{"max_clicks", ifSet, func(l *store.Link) any { return &l.MaxClicks }},
	{"spent_clicks", ifSet, func(l *store.Link) any { return &l.SpentClicks }},
	{"fallback_url", ifSet, func(l *store.Link) any { return &l.FallbackURL }},
	{"password_hash", ifSet, func(l *store.Link) any { return &l.PasswordHash }},
	{"forward_path", ifSet, func(l *store.Link) any { return &l.ForwardPath }},
}

// A fresh row has some columns always, and the others only if they are set.
const always, ifSet = false, true

type linkColumn struct {
	name     string
	optional bool
	// field points into a link.
	field func(*store.Link) any
}

type choicesColumn store.Choices

// UnmarshalCQL implements gocql.Unmarshaler.
func (c *choicesColumn) UnmarshalCQL(_ gocql.TypeInfo, data []byte) error {
	decoded, err := choices.Decode(data)
	*c = choicesColumn(decoded)
	return err
}

const (
	whereLink    = ` WHERE namespace = ? AND code = ?`
	expiringURLs = `UPDATE links USING TTL ? SET long_url = ?, choices = ?` + whereLink
)

var (
	selectLinks = `SELECT ` + joinColumns("") + `, namespace, code FROM links`
	insertLink  = `INSERT INTO links (` + joinColumns("") + `, namespace, code) VALUES (` + strings.Repeat("?, ", len(linkColumns)) + `?, ?)`
	updateLink  = `UPDATE links SET ` + joinColumns(" = ?") + whereLink + ` IF version = ? AND edit_nonce = ?`
)

func joinColumns(suffix string) string {
	names := make([]string, len(linkColumns))
	for i, c := range linkColumns {
		names[i] = c.name + suffix
	}
	return strings.Join(names, ", ")
}

// value is never null: a fresh row leaves out what it lacks, and an edit stores empty values.
func (c linkColumn) value(l *store.Link, fresh bool) any {
	v := reflect.ValueOf(c.field(l)).Elem()
	switch empty := v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0; {
	case empty && fresh && c.optional:
		return gocql.UnsetValue
	case empty && v.Kind() == reflect.Slice:
		return reflect.MakeSlice(v.Type(), 0, 0).Interface()
	}
	switch field := v.Addr().Interface().(type) {
	case *time.Time:
		return field.UnixMilli() // the driver would write the zero time as no bytes
	case *store.Nonce:
		return int64(*field)
	case *choicesColumn:
		return choices.Encode(store.Choices(*field))
	}
	return v.Interface()
}

// decodeLink reads a row of selectLinks. What is null or empty leaves its field zero.
func decodeLink(iter *gocql.Iter) (l store.Link, ok bool) {
	into := make([]any, 0, len(linkColumns)+2)
	for _, c := range linkColumns {
		into = append(into, c.field(&l))
	}
	ok = iter.Scan(append(into, &l.Namespace, &l.Code)...)
	for _, field := range into {
		if v := reflect.ValueOf(field).Elem(); v.Kind() == reflect.Slice && v.Len() == 0 {
			v.SetZero()
		}
	}
	return l, ok
}
