package cassandra_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"hopring/internal/search"
	"hopring/internal/testkit/storetest"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/store"
)

func (l lists) find(words string) ([]string, error) {
	var q search.Query
	q.AddWords(words)
	return storetest.Found(func(cursor string) ([]store.Link, string, error) { return l.Inner().Find(l.Context(), q, cursor, 300) })
}

func (l lists) finds(words string, links ...store.Link) {
	l.Helper()
	var want []string
	for _, link := range links {
		want = append(want, link.Code)
	}
	slices.Sort(want)
	if got, err := l.find(words); err != nil || !slices.Equal(got, want) {
		l.Fatalf("%q finds %d links, want %d: %v", words, len(got), len(want), err)
	}
}

func (l lists) lacksIndex() {
	l.Helper()
	if _, err := l.find("any"); !errors.Is(err, search.ErrNoIndex) {
		l.Fatalf("a search gives %v", err)
	}
}

func (l lists) searchRows(kind string) []map[string]any {
	return l.cql("SELECT id, n, data, fading FROM "+l.cfg.Keyspace+".search WHERE kind = ? ALLOW FILTERING", kind)
}

// entriesOf returns the rows of the index that name a link.
func (l lists) entriesOf(link store.Link) []map[string]any {
	return slices.DeleteFunc(l.searchRows("entry"), func(row map[string]any) bool {
		return !strings.HasPrefix(string(row["data"].([]byte)), link.Code+"\xff")
	})
}

func (l lists) update(prev store.Link, change func(*store.Link)) (store.Link, bool) {
	l.Helper()
	next := prev
	next.Version, next.EditNonce = prev.Version+1, store.Nonce(time.Now().UnixNano())
	change(&next)
	outcome, err := l.Update(l.Context(), prev, next)
	ok(l.T, err)
	return next, outcome.Applied
}

func TestSearchIndex(t *testing.T) {
	t.Parallel()
	cfg := testcassandra.Config(t)
	testcassandra.Open(t, cfg)
	cql := testcassandra.CQL(t, cfg)
	narrow(t, cfg)
	cql("DELETE FROM " + cfg.Keyspace + ".search WHERE kind = 'state' AND id = 0")
	l, other := lists{t, testcassandra.Open(t, cfg), cfg, cql}, lists{t, testcassandra.Open(t, cfg), cfg, cql}
	titled := func(l lists, title string, expiry time.Time) store.Link {
		link := newLink()
		link.Title, link.LongURL, link.ExpiresAt = title, "https://"+title+"-to.example/", expiry
		ok(t, l.Put(t.Context(), link))
		return link
	}
	old := other.put("ann", 1100)
	l.lacksIndex()

	// A build that is stopped goes on from its last page, and another process notices the columns by itself.
	building, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- l.Inner().BuildIndex(building) }()
	testenv.Eventually(t, 4*time.Minute, "the first page", func() bool {
		state := l.searchRows("state")
		return len(state) > 0 && len(state[0]["data"].([]byte)) > len("after ")
	})
	stop()
	<-stopped
	ok(t, l.Inner().BuildIndex(t.Context()))
	old = append(old, other.put("ann", 3)...)
	l.finds("t", old...)
	if tags, err := l.Inner().Tags(t.Context(), "ann", "T", 5); err != nil || !slices.Equal(tags, []string{"t"}) {
		t.Fatal(tags, err)
	}

	t.Run("TestRule30", func(t *testing.T) {
		l := lists{t, l.Store, cfg, cql}
		first := titled(l, "first", time.Time{})
		second, _ := l.update(first, func(l *store.Link) { l.Title = "second" })
		if _, applied := l.update(first, func(l *store.Link) { l.Title = "refused" }); applied || len(l.entriesOf(first)) != 1 {
			t.Fatalf("the link has the entries %v", l.entriesOf(first))
		}
		l.finds("second", first)
		l.finds("refused")
		// An entry that a crash has left must not bring the link twice.
		row := l.entriesOf(first)[0]
		cql("INSERT INTO "+cfg.Keyspace+".search (kind, id, n, data) VALUES ('entry', ?, 959, ?) USING TIMESTAMP 1", row["id"], row["data"])
		l.finds("second", first)
		ok(t, l.Inner().RepairIndex(t.Context()))
		l.update(second, func(l *store.Link) { l.Deleted = true })
		if left := l.entriesOf(first); len(left) > 0 {
			t.Fatalf("the deleted link has the entries %v", left)
		}
	})

	brief, extended := titled(l, "brief", time.Now()), titled(l, "extended", time.Now().Add(time.Minute))
	l.update(extended, func(l *store.Link) { l.ExpiresAt = time.Time{} })
	if row := l.entriesOf(extended); len(row) != 1 || len(row[0]["fading"].([]byte)) > 0 {
		t.Fatalf("a link that no longer expires has the entries %v", row)
	}
	testenv.Eventually(t, time.Minute, "a destination's terms to expire", func() bool { return len(l.entriesOf(brief)[0]["fading"].([]byte)) == 0 })
	l.finds("brief", brief)

	orphan := newLink()
	orphan.Title = "orphan"
	ok(t, l.AbandonBlock(t.Context(), orphan))
	before := len(l.searchRows("summary"))
	for range 2 {
		l.finds("orphan", orphan)
	}
	if added := len(l.searchRows("summary")) - before; added != search.Slices {
		t.Fatalf("an abandoned block got %d rows of summary", added)
	}

	// As after a restore from snapshots, and an edit by the first release.
	cql("DELETE FROM " + cfg.Keyspace + ".search WHERE kind = 'block' AND id = 0")
	cql("DELETE FROM "+cfg.Keyspace+".search WHERE kind = 'entry' AND id = ?", l.entriesOf(orphan)[0]["id"])
	cql("UPDATE "+cfg.Keyspace+".links SET title = 'unseen', version = 2 WHERE namespace = '' AND code = ?", old[0].Code)
	l.finds("t")
	ok(t, l.Inner().RepairIndex(t.Context()))
	l.finds("t", old...)
	l.finds("orphan", orphan)
	l.finds("unseen", old[0])
	ok(t, l.Inner().DistrustIndex(t.Context()))
	l.lacksIndex()
}
