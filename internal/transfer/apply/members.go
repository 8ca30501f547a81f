package apply

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"hopring/internal/transfer/importer"
	"hopring/internal/wire"
)

// editable are the members of a wire.Record that a PATCH has too, in the order in which a plan shows them.
var editable = []string{
	"long_url", "disabled", "title", "tags", "expires_at", "redirect_status", "forward_query", "forward_path",
	"rules", "split", "nearest", "starts_at", "max_clicks", "fallback_url", "password",
}

// somePassword stands for any, so that none is ever printed.
const somePassword = "(set)"

// members are a link's fields as JSON, spelled so that equal ones have equal bytes. Defaults are left out.
type members map[string]jsontext.Value

// A Diff is a field that changes. From and To are missing where it has its default.
type Diff struct {
	Field string         `json:"field"`
	From  jsontext.Value `json:"from,omitempty"`
	To    jsontext.Value `json:"to,omitempty"`
}

func membersOf(r wire.Record) (m members) {
	r.Tags = slices.Compact(slices.Sorted(slices.Values(r.Tags)))
	r.ExpiresAt, r.StartsAt = r.ExpiresAt.UTC().Truncate(time.Millisecond), r.StartsAt.UTC().Truncate(time.Millisecond)
	if r.RedirectStatus == http.StatusFound {
		r.RedirectStatus = 0
	}
	if r.Password+r.PasswordHash != "" {
		r.Password = somePassword
	}
	// Only text that is not UTF-8 could fail, and the importer has refused its row.
	data, _ := json.Marshal(r, jsonv1.OmitEmptyWithLegacySemantics(true), json.Deterministic(true))
	_ = json.Unmarshal(data, &m)
	return m
}

func recordOf(l wire.Link) wire.Record {
	r := wire.Record{
		LongURL: l.LongURL, Disabled: l.Disabled, Title: l.Title, Tags: l.Tags, ExpiresAt: *cmp.Or(l.ExpiresAt, new(time.Time)),
		RedirectStatus: l.RedirectStatus, ForwardQuery: l.ForwardQuery, ForwardPath: l.ForwardPath, Rules: l.Rules, Split: l.Split,
		Nearest: l.Nearest, StartsAt: l.StartsAt, MaxClicks: l.MaxClicks, FallbackURL: l.FallbackURL,
	}
	if l.HasPassword {
		r.Password = somePassword
	}
	return r
}

// record returns a step's alias with these members.
func (m members) record(s *Step) (r wire.Record) {
	data, _ := json.Marshal(m) // they came from a record
	_ = json.Unmarshal(data, &r)
	r.Code, r.Domain, r.Owner = s.Code, s.Domain, s.record.Owner
	return r
}

func diff(from, to members) (diffs []Diff) {
	for _, name := range editable {
		if !bytes.Equal(from[name], to[name]) {
			diffs = append(diffs, Diff{name, from[name], to[name]})
		}
	}
	return diffs
}

// statedMembers are those that have a column, or a value in any row, as a status has in a _redirects file.
func statedMembers(file *importer.File, rows []importer.Row) []string {
	used := map[string]bool{"long_url": true}
	for _, row := range rows {
		for name := range membersOf(row.Link) {
			used[name] = true
		}
		used["redirect_status"] = used["redirect_status"] || row.Link.RedirectStatus != 0
	}
	return slices.DeleteFunc(slices.Clone(editable), func(name string) bool { return !used[name] && !file.States(name, rows) })
}

func isRemovedTag(tag string) bool { return strings.HasPrefix(tag, removedTag) }

// retag puts tag in the place of any that apply has given.
func retag(tags []string, tag string) []string {
	return append(slices.DeleteFunc(slices.Clone(tags), func(t string) bool { return strings.HasPrefix(t, managedTag) || isRemovedTag(t) }), tag)
}

// wanted returns a step's link with what its row states.
func (p *Plan) wanted(s *Step) (members, error) {
	current, row := recordOf(*s.link), s.record
	current.Disabled = current.Disabled && !slices.ContainsFunc(current.Tags, isRemovedTag) // it is back
	current.Tags, row.Tags = retag(current.Tags, managedTag+p.Name), retag(row.Tags, managedTag+p.Name)
	ended := func(at time.Time) bool { return !at.IsZero() && at.Before(time.Now()) }
	if !slices.Contains(p.stated, "expires_at") {
		row.ExpiresAt = current.ExpiresAt
	}
	switch {
	case ended(row.ExpiresAt) && !ended(current.ExpiresAt):
		return nil, errors.New("expires_at: is in the past, and an edit needs a future one; to end the link now, disable it or remove its row")
	case ended(row.ExpiresAt): // so it has no destinations to change
		row.ExpiresAt, row.LongURL, row.Rules, row.Split, row.Nearest = current.ExpiresAt, current.LongURL, current.Rules, current.Split, current.Nearest
	}
	if row.PasswordHash != "" && !s.link.HasPassword {
		return nil, errors.New("password: only a new link can be given a hash; put the password itself there")
	}
	m, stated := membersOf(current), membersOf(row)
	for _, name := range p.stated {
		if m[name] = stated[name]; m[name] == nil {
			delete(m, name)
		}
	}
	return m, nil
}
