package storetest

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"hopring/store"
)

// FullLink returns a link in which every field is set, to a value that the API accepts by itself. It fails
// the test for a field that has been added to store.Link and not here. Deleted stays false, as it
// erases others.
func FullLink(t testing.TB) store.Link {
	t.Helper()
	link := store.Link{
		Key:            store.Key{Namespace: "go.example", Code: "full/茶"},
		Owner:          "ann",
		LongURL:        "https://example.com/a%2Fb?c=d#e",
		CreatedAt:      time.Date(2025, 1, 2, 3, 4, 5, 6e6, time.UTC),
		UpdatedAt:      time.Date(2025, 2, 3, 4, 5, 6, 7e6, time.UTC),
		ExpiresAt:      time.Date(2999, 3, 4, 5, 6, 7, 8e6, time.UTC),
		Disabled:       true,
		Locked:         true,
		UpdatedBy:      "k1",
		UpdatedByName:  "Ann's laptop",
		Alias:          true,
		RedirectStatus: 308,
		Title:          `A "title", 茶`,
		Tags:           []string{"one", "茶"},
		ForwardQuery:   true,
		Requires:       []string{"a-later-feature"},
		ImportedClicks: 1 << 40,
		Choices: store.Choices{
			Rules: []store.Rule{{LongURL: "https://example.com/ruled?a=b&c", If: store.Conditions{
				Country: []string{"DE"}, Language: []string{"pt-BR"}, System: []string{"iOS"}, Device: []string{"Mobile"}, Query: map[string]string{"茶": "<1>"},
				From: time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.UTC), Until: time.Date(2998, 1, 2, 3, 4, 5, 6e6, time.UTC),
			}}},
			Split:      []store.Share{{LongURL: "https://example.com/a", Weight: 3}, {LongURL: "https://example.com/b", Weight: 1}},
			Nearest:    []store.Place{{LongURL: "https://example.com/suva", Lat: -18.1416, Lon: 178.4419}},
			FormerURLs: []string{"https://example.com/former"},
		},
		StartsAt:     time.Date(2025, 3, 4, 5, 6, 7, 8e6, time.UTC),
		MaxClicks:    1 << 41,
		SpentClicks:  12,
		FallbackURL:  "https://example.com/closed",
		PasswordHash: "$2a$04$" + strings.Repeat("a", 53),
		ForwardPath:  true,
		Version:      7,
		CreateNonce:  1<<63 + 17,
		EditNonce:    18,
	}
	for _, field := range reflect.VisibleFields(reflect.TypeOf(link)) {
		if reflect.ValueOf(link).FieldByIndex(field.Index).IsZero() && field.Name != "Deleted" {
			t.Fatalf("give storetest.FullLink a value for %s", field.Name)
		}
	}
	return link
}

// everyField writes a full link in each way, and edits it to a bare one and back.
func (t suite) everyField() {
	for name, write := range map[string]func(store.Link){
		"put":    func(l store.Link) { t.ok(t.s.Put(t.ctx, l)) },
		"insert": func(l store.Link) { t.tryInsert(l) },
	} {
		full := FullLink(t.T)
		full.Code, full.Owner = "every-field-"+name, t.Name()
		write(full)
		t.holds(full)
		held := full
		for _, next := range []store.Link{{Key: full.Key, Owner: full.Owner, CreatedAt: full.CreatedAt, CreateNonce: full.CreateNonce}, full} {
			held = t.edit(held, func(l *store.Link) {
				next.Version, next.EditNonce, next.UpdatedAt = l.Version, l.EditNonce, l.UpdatedAt
				*l = next
			})
			t.holds(held)
		}
	}
}
