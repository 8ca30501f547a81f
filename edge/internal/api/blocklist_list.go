package api

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"hopring/edge/internal/core/stops"
	"hopring/edge/internal/policy/blocklist"
	"hopring/internal/wire"
)

// maxEntriesPage is large, as each page sorts the whole list.
const maxEntriesPage = 10_000

func newestFirst(a, b stops.Entry) int {
	return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.Name, b.Name))
}

func (s *Server) listEntries(table stops.Table) func(*Request) error {
	return func(r *Request) error {
		limit, err := r.queryInt("limit", defaultPage, 1, maxEntriesPage)
		if err != nil {
			return err
		}
		after, ok := entryAt(r.query("cursor"))
		if !ok {
			return wire.Invalidf("cursor", "is not the next_cursor of this list")
		}
		set, matches := s.currentStops(), entriesLike(r.query("q"))
		page := wire.BlocklistPage{Entries: []wire.BlocklistEntry{}, InFile: s.blocklistFile().Len(), Flagged: set.Len(stops.Verdicts)}
		var rest []stops.Entry
		for e := range set.All(table) {
			if matches(e) {
				if page.Total++; after.Name == "" || newestFirst(after, e) < 0 {
					rest = append(rest, e)
				}
			}
		}
		if slices.SortFunc(rest, newestFirst); len(rest) > limit {
			rest, page.NextCursor = rest[:limit], cursorAt(rest[limit-1])
		}
		for _, e := range rest {
			page.Entries = append(page.Entries, showEntry(table, e))
		}
		return r.reply(http.StatusOK, page)
	}
}

// entriesLike matches part of a name or a note, and the entries that block a host.
func entriesLike(text string) func(stops.Entry) bool {
	text = strings.ToLower(strings.TrimSpace(text))
	host, _ := blocklist.Host(text)
	host = "." + host
	return func(e stops.Entry) bool {
		above, covers := strings.CutSuffix(host, e.Name)
		return text == "" || covers && strings.HasSuffix(above, ".") ||
			strings.Contains(strings.ToLower(e.Name), text) || strings.Contains(strings.ToLower(e.Note), text)
	}
}

func cursorAt(e stops.Entry) string {
	return base64.RawURLEncoding.EncodeToString([]byte(strconv.FormatInt(e.At.UnixMilli(), 10) + " " + e.Name))
}

func entryAt(cursor string) (e stops.Entry, ok bool) {
	raw, err := base64.RawURLEncoding.DecodeString(cursor)
	at, name, _ := strings.Cut(string(raw), " ")
	ms, malformed := strconv.ParseInt(at, 10, 64)
	e.Name, e.At = name, time.UnixMilli(ms)
	return e, cursor == "" || err == nil && malformed == nil && name != ""
}

func showEntry(table stops.Table, e stops.Entry) wire.BlocklistEntry {
	out := wire.BlocklistEntry{Host: e.Name, Note: e.Note, By: e.By, ByName: e.ByName, CreatedAt: e.At}
	if table == stops.Overrules {
		out.Host, out.URL = "", e.Name
	}
	return out
}
