package cassandra_test

import (
	"errors"
	"testing"
	"time"

	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/store"
)

func TestCells(t *testing.T) {
	t.Parallel()
	cfg := sharedConfig(t)
	s := testcassandra.Open(t, cfg)
	cql := testcassandra.CQL(t, cfg)
	cells := func(l store.Link, columns string) map[string]any {
		return cql("SELECT "+columns+" FROM "+cfg.Keyspace+".links WHERE namespace = '' AND code = ?", l.Code)[0]
	}
	edit := func(l *store.Link, change func()) {
		prev := *l
		change()
		l.Version++
		l.EditNonce++
		if outcome, err := s.Update(t.Context(), prev, *l); !outcome.Applied {
			t.Fatalf("edit: %+v, %v", outcome, err)
		}
	}
	wantTTL := func(l store.Link, what string, want time.Duration) {
		t.Helper()
		row := cells(l, "long_url, ttl(long_url) AS url, ttl(version) AS version, ttl(expires_at) AS expiry")
		got := time.Duration(row["url"].(int)) * time.Second
		if row["long_url"] != l.LongURL || (got == 0) != (want == 0) || (got-want).Abs() > time.Minute || row["version"] != 0 || row["expiry"] != 0 {
			t.Errorf("%s: %v, want a TTL of %s on the destination alone", what, row, want)
		}
	}

	link := newLink()
	link.ExpiresAt = link.CreatedAt.Add(time.Hour)
	ok(t, s.Put(t.Context(), link))
	wantTTL(link, "generated", time.Hour)
	for column, stamp := range cells(link, "writetime(long_url), writetime(version)") {
		if age := time.Since(time.UnixMicro(stamp.(int64))); age < time.Hour || age > 2*time.Hour {
			t.Errorf("rule 10: %s is %s ago, want an hour", column, age)
		}
	}
	edit(&link, func() { link.LongURL += "/new" })
	wantTTL(link, "a new destination", time.Hour)
	edit(&link, func() { link.ExpiresAt = link.CreatedAt.Add(48 * time.Hour) })
	wantTTL(link, "extended", 48*time.Hour)
	for _, year := range []int{2040, 2099, 9999} {
		edit(&link, func() { link.ExpiresAt = time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC) })
		wantTTL(link, "past 2038", 0)
	}
	edit(&link, func() { link.ExpiresAt = time.Time{} })
	wantTTL(link, "cleared", 0)

	edit(&link, func() { link.Deleted, link.LongURL = true, "" })
	for column, stamp := range cells(link, "writetime(long_url), writetime(expires_at), writetime(title), writetime(tags), writetime(disabled)") {
		if stamp == int64(0) {
			t.Errorf("%s shows a null, which can come back after gc_grace", column)
		}
	}

	named := newLink()
	named.ExpiresAt = named.CreatedAt.Add(time.Second)
	_, err := s.Insert(t.Context(), named)
	ok(t, err)
	testenv.Eventually(t, time.Minute, "Cassandra to drop the destination", func() bool { return cells(named, "long_url")["long_url"] == "" })
	if outcome, err := s.Insert(t.Context(), named); outcome.Applied || err != nil {
		t.Errorf("taking an expired link's code: %+v, %v", outcome, err)
	}

	// Cassandra refuses such keys, and a refusal would show as an outage.
	for _, code := range []string{"", "\xff", string(make([]byte, 1<<16))} {
		if _, err := s.Get(t.Context(), store.Key{Code: code}); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("reading a code of %d bytes that cannot exist: %v", len(code), err)
		}
	}
}

func TestPageSkipsABoundedNumberOfDeletedLinks(t *testing.T) {
	t.Parallel()
	s := testcassandra.Open(t, sharedConfig(t))
	oldest := newLink()
	oldest.Owner, oldest.CreatedAt = oldest.Code, time.Date(1969, 7, 20, 0, 0, 0, 0, time.UTC)
	ok(t, s.Put(t.Context(), oldest))
	// Entries without a link are skipped just as those of deleted links are.
	var strays []string
	for range 1100 {
		strays = append(strays, "\x00\x00\x00\x00\x00\x00"+newLink().Code+"\x00")
	}
	ok(t, s.AddKeys(t.Context(), "n26:"+oldest.Owner, strays))

	q := store.ListQuery{Owner: oldest.Owner, Limit: 10}
	links, next, err := s.List(t.Context(), q)
	if len(links) != 0 || next == "" {
		t.Fatalf("first page: %d links, cursor %q, %v; want it to give up with a cursor", len(links), next, err)
	}
	q.Cursor = next
	if links, next, err = s.List(t.Context(), q); len(links) != 1 || next != "" {
		t.Fatalf("second page: %d links, cursor %q, %v; want the one link and the end", len(links), next, err)
	}
}
