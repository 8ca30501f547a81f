package cassandra

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"hopring/internal/author"
	"hopring/internal/choices"
	"hopring/store"
)

// linkColumns are those of the links table, apart from its key.
var linkColumns = []linkColumn{
	{"long_url", always, func(l *store.Link) any { return &l.LongURL }},
	{"choices", late, func(l *store.Link) any { return (*choicesColumn)(&l.Choices) }},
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
	{"starts_at", late, func(l *store.Link) any { return &l.StartsAt }},
	{"max_clicks", late, func(l *store.Link) any { return &l.MaxClicks }},
	{"spent_clicks", late, func(l *store.Link) any { return &l.SpentClicks }},
	{"fallback_url", late, func(l *store.Link) any { return &l.FallbackURL }},
	{"password_hash", late, func(l *store.Link) any { return &l.PasswordHash }},
	{"forward_path", late, func(l *store.Link) any { return &l.ForwardPath }},
	{entryColumn, late, nil},
	{"updated_by", optional, func(l *store.Link) any { return &l.UpdatedBy }},
	{"locked", late, func(l *store.Link) any { return &l.Locked }},
}

// A presence says which rows have a column.
type presence int

const (
	always presence = iota
	// ifSet is left out of a fresh row where it is empty.
	ifSet
	// late is like ifSet, and a keyspace of the first release may not have it yet.
	late
	// optional is like late, but such a keyspace goes without.
	optional
)

type linkColumn struct {
	name     string
	presence presence
	// field points into a link. It is nil for entryColumn, which is the store's own.
	field func(*store.Link) any
}

type choicesColumn store.Choices

// UnmarshalCQL implements gocql.Unmarshaler.
func (c *choicesColumn) UnmarshalCQL(_ gocql.TypeInfo, data []byte) error {
	decoded, err := choices.Decode(data)
	*c = choicesColumn(decoded)
	return err
}

const whereLink = ` WHERE namespace = ? AND code = ?`

// A linkTable has the statements for some of the columns.
type linkTable struct {
	columns                         []linkColumn
	selectAll, insert, update, fade string
}

var (
	wideLinks   = newLinkTable(linkColumns)
	narrowLinks = newLinkTable(slices.DeleteFunc(slices.Clone(linkColumns), func(c linkColumn) bool { return c.presence >= late }))
)

func newLinkTable(columns []linkColumn) *linkTable {
	all, expiring := joinColumns(columns, ""), slices.DeleteFunc(slices.Clone(columns), func(c linkColumn) bool { return !c.expires() })
	t := &linkTable{
		columns:   columns,
		selectAll: `SELECT ` + all + `, namespace, code FROM links`,
		insert:    `INSERT INTO links (` + all + `, namespace, code) VALUES (` + strings.Repeat("?, ", len(columns)) + `?, ?)`,
		update:    `UPDATE links SET ` + joinColumns(columns, " = ?") + whereLink + ` IF version = ? AND edit_nonce = ?`,
		fade:      `UPDATE links USING TTL ? SET ` + joinColumns(expiring, " = ?") + whereLink,
	}
	if len(columns) < len(linkColumns) {
		t.selectAll = selectStar + ` FROM links` // another process may add the rest at any time
	}
	return t
}

func joinColumns(columns []linkColumn, suffix string) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.name + suffix
	}
	return strings.Join(names, ", ")
}

func (c linkColumn) expires() bool { return c.name == "long_url" || c.name == "choices" }

func isEmpty(v reflect.Value) bool { return v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0 }

// hasLate reports whether a link has anything that narrowLinks must not leave out.
func hasLate(l store.Link) bool {
	return slices.ContainsFunc(linkColumns, func(c linkColumn) bool {
		return c.presence == late && c.field != nil && !isEmpty(reflect.ValueOf(c.field(&l)).Elem())
	})
}

// value is never null: a fresh row leaves out what it lacks, and an edit stores empty values.
func (c linkColumn) value(l *store.Link, fresh bool) any {
	v := reflect.ValueOf(c.field(l)).Elem()
	switch empty := isEmpty(v); {
	case empty && fresh && c.presence != always:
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

// linkFields has the field of each column by name, and those of the key.
var linkFields = func() map[string]func(*store.Link) any {
	fields := map[string]func(*store.Link) any{
		"namespace": func(l *store.Link) any { return &l.Namespace },
		"code":      func(l *store.Link) any { return &l.Code },
	}
	for _, c := range linkColumns {
		fields[c.name] = c.field
	}
	return fields
}()

// decodeLink reads a row of selectAll. What is absent, null or empty leaves its field zero.
func decodeLink(iter *gocql.Iter) (store.Link, bool) { return decodeLinkAnd(iter, nil) }

// decodeLinkAnd also reads other columns, by name.
func decodeLinkAnd(iter *gocql.Iter, others map[string]any) (l store.Link, ok bool) {
	into := make([]any, len(iter.Columns()))
	for i, c := range iter.Columns() {
		if field := linkFields[c.Name]; field != nil {
			into[i] = field(&l)
		} else {
			into[i] = others[c.Name]
		}
	}
	ok = iter.Scan(into...)
	for _, field := range into {
		if v := reflect.Indirect(reflect.ValueOf(field)); v.Kind() == reflect.Slice && v.Len() == 0 {
			v.SetZero()
		}
	}
	author.Unpack(&l)
	return l, ok
}
