package storetest

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/store"
)

func (t suite) roundTrip() {
	_, err := t.s.Get(t.ctx, store.Key{Code: "trip"})
	t.equal("Get of an unknown code", err, store.ErrNotFound)
	_, err = t.s.GetQuorum(t.ctx, store.Key{Code: "trip"})
	t.equal("GetQuorum of an unknown code", err, store.ErrNotFound)

	shapes := map[string]func(*store.Link){
		"plain": func(*store.Link) {},
		"Plain": func(*store.Link) {}, // case matters
		"full/茶.1": func(l *store.Link) {
			l.LongURL = "https://example.com/?q=%2F'\"" + strings.Repeat("x", 8000)
			l.ExpiresAt = now().Add(time.Hour)
			l.Disabled, l.Alias, l.ForwardQuery = true, true, true
			l.RedirectStatus, l.Title, l.ImportedClicks = 308, "'; DROP TABLE links; -- 茶", math.MaxInt64
			l.Tags, l.Requires = []string{"trip-a", "trip-茶"}, []string{"password"}
			l.CreateNonce = math.MaxUint64
		},
		"2040":  func(l *store.Link) { l.ExpiresAt = time.Date(2040, 1, 2, 3, 4, 5, 6e6, time.UTC) },
		"2099":  func(l *store.Link) { l.ExpiresAt = time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC) },
		"old":   func(l *store.Link) { l.CreatedAt = time.Date(2009, 1, 1, 0, 0, 0, 1e6, time.UTC) },
		"moved": func(l *store.Link) { deleted(l); l.Version, l.EditNonce = 7, nonce() },
		// An expiry at the epoch is an expiry, not "never".
		"epoch": func(l *store.Link) { l.ExpiresAt, l.LongURL = time.Unix(0, 0), "" },
	}
	var want []store.Link
	for name, shape := range shapes {
		put, inserted := t.newLink("trip-put-"+name), t.newLink("trip-insert-"+name)
		shape(&put)
		shape(&inserted)
		t.ok(t.s.Put(t.ctx, put))
		t.equal("nonce", t.tryInsert(inserted).Nonce, inserted.CreateNonce)
		want = append(want, put, inserted)
	}
	elsewhere := t.newLink("trip-put-plain")
	elsewhere.Namespace, elsewhere.LongURL = "go.example", "https://example.org/"
	t.ok(t.s.Put(t.ctx, elsewhere))
	for _, l := range append(want, elsewhere) {
		t.holds(l)
	}
}

func (t suite) insert() {
	first := t.newLink("insert")
	outcome, err := t.s.Insert(t.ctx, first)
	t.ok(err)
	t.equal("the first insert", []any{outcome.Applied, outcome.Nonce}, []any{true, first.CreateNonce})

	refused := func(what string, l, held store.Link) {
		t.Helper()
		outcome := t.tryInsert(l)
		t.equal(what, []any{outcome.Applied, outcome.Nonce}, []any{false, first.CreateNonce})
		t.holds(held)
	}
	rival := t.newLink("insert")
	rival.Owner, rival.LongURL = "insert-rival", "https://example.org/"
	refused("a retry", first, first)
	refused("a rival", rival, first)
	t.equal("the rival's list", t.list(store.ListQuery{Owner: rival.Owner, Limit: 10}), []store.Link{})
	gone := t.edit(first, deleted)
	refused("a retry after a delete", first, gone)
	refused("a rival after a delete", rival, gone)
}

func (t suite) update() {
	v1 := t.newLink("update")
	v1.Title, v1.Tags, v1.ForwardQuery, v1.Requires = "Title", []string{"update"}, true, []string{"password"}
	v2 := edited(v1, func(l *store.Link) { l.Title, l.Tags, l.ForwardQuery, l.Requires = "", nil, false, nil })
	t.equal("an edit of no row", t.tryUpdate(v1, v2), store.Outcome{})
	_, err := t.s.Get(t.ctx, v1.Key)
	t.equal("Get after an edit of no row", err, store.ErrNotFound)

	t.ok(t.s.Put(t.ctx, v1))
	outcome, err := t.s.Update(t.ctx, v1, v2)
	t.ok(err)
	t.equal("an edit", outcome, store.Outcome{Applied: true, Nonce: v2.EditNonce, Version: 2})
	t.holds(v2)

	refusal := store.Outcome{Nonce: v2.EditNonce, Version: 2}
	t.equal("a retry", t.tryUpdate(v1, v2), refusal)
	t.equal("an edit of an old version", t.tryUpdate(v1, edited(v1, deleted)), refusal)
	rival := edited(v1, func(*store.Link) {})
	t.equal("an edit of a rival version", t.tryUpdate(rival, edited(rival, deleted)), refusal)
	t.holds(v2)
}

// Rule 10.
func (t suite) lateDuplicate() {
	for name, change := range map[string]func(*store.Link){
		"destination": func(l *store.Link) { l.LongURL = "https://example.org/" },
		"disable":     func(l *store.Link) { l.Disabled = true },
		"clear":       func(l *store.Link) { l.ExpiresAt, l.Title, l.Tags = time.Time{}, "", nil },
		"delete":      deleted,
	} {
		l := t.newLink("late-" + name)
		l.Owner += name
		l.ExpiresAt, l.Title, l.Tags = now().Add(time.Hour), "Title", []string{"late"}
		t.ok(t.s.Put(t.ctx, l))
		want := t.edit(l, change)
		t.ok(t.s.Put(t.ctx, l))
		t.holds(want)
		q := store.ListQuery{Owner: l.Owner, Tag: "late", Limit: 10}
		t.equal("the list after "+name, t.list(q), selected([]store.Link{want}, q))
	}
}

// race runs rival writes at once. Each must learn of the same winner, and that must be one of them.
func (t suite) race(what string, write func(store.Nonce) store.Nonce) (winner store.Nonce) {
	t.Helper()
	var mine, seen [6]store.Nonce
	var wg sync.WaitGroup
	for i := range mine {
		mine[i] = nonce()
		wg.Go(func() { seen[i] = write(mine[i]) })
	}
	wg.Wait()
	winners := 0
	for i := range mine {
		t.equal("the winner of "+what, seen[i], seen[0])
		if seen[i] == mine[i] {
			winners++
		}
	}
	t.equal("winners of "+what, winners, 1)
	return seen[0]
}

func (t suite) races() {
	l := t.newLink("race")
	l.CreateNonce = t.race("inserts", func(n store.Nonce) store.Nonce {
		mine := l
		mine.CreateNonce = n
		return t.tryInsert(mine).Nonce
	})
	t.holds(l)
	next := edited(l, func(l *store.Link) { l.Disabled = true })
	next.EditNonce = t.race("edits", func(n store.Nonce) store.Nonce {
		mine := next
		mine.EditNonce = n
		return t.tryUpdate(l, mine).Nonce
	})
	t.holds(next)
}

func (t suite) expiry() {
	expiring := func(code string, after time.Duration) store.Link {
		l := t.newLink("expiry-" + code)
		l.ExpiresAt = now().Add(after)
		return l
	}
	create := func(l store.Link) store.Link {
		t.ok(t.s.Put(t.ctx, l))
		return l
	}
	cleared := t.edit(create(expiring("cleared", time.Second)), func(l *store.Link) { l.ExpiresAt = time.Time{} })
	extended := t.edit(create(expiring("extended", time.Second)), func(l *store.Link) { l.ExpiresAt = now().Add(time.Hour) })
	inserted := expiring("inserted", time.Second)
	t.tryInsert(inserted)
	// These expire last, so once they are gone the first expiries above have had their chance.
	due := []store.Link{
		inserted,
		create(expiring("past", -time.Hour)),
		t.edit(create(expiring("shortened", time.Hour)), func(l *store.Link) { l.ExpiresAt = now().Add(time.Second) }),
		t.edit(create(expiring("retitled", time.Second)), func(l *store.Link) { l.Title = "Title" }),
		create(expiring("put", 2*time.Second)),
	}
	for i := range due {
		for {
			got, err := t.s.Get(t.ctx, due[i].Key)
			t.ok(err)
			if got.LongURL == "" {
				t.equal("expired when its destination went", got.Expired(time.Now()), true)
				break
			}
			time.Sleep(100 * time.Millisecond)
		}
		due[i].LongURL = ""
		t.holds(due[i])
	}
	t.holds(cleared)
	t.holds(extended)
	t.equal("links listed", len(t.list(store.ListQuery{Owner: t.Name(), Limit: 10})), len(due)+2)
	t.equal("an expired code taken again", t.tryInsert(t.newLink(inserted.Code)).Applied, false)
	t.holds(t.edit(due[0], func(l *store.Link) { l.LongURL, l.ExpiresAt = "https://example.org/", time.Time{} }))
}

// each runs do for 0 to n-1, several at a time.
func (t suite) each(n int, do func(i int) error) {
	t.Helper()
	var g errgroup.Group
	g.SetLimit(16)
	for i := range n {
		g.Go(func() error { return do(i) })
	}
	t.ok(g.Wait())
}

func (t suite) putAll(links []store.Link) {
	t.Helper()
	t.each(len(links), func(i int) error { return t.s.Put(t.ctx, links[i]) })
}

var errStop = errors.New("stop")

func (t suite) scanLinks() {
	links := make([]store.Link, 600)
	for i := range links {
		links[i] = t.newLink(fmt.Sprint("scan-", i))
	}
	t.putAll(links)
	links[0] = t.edit(links[0], deleted)
	want := map[store.Key]store.Link{}
	for _, l := range links {
		want[l.Key] = l
	}

	got := map[store.Key]store.Link{}
	t.ok(t.s.ScanLinks(t.ctx, func(l store.Link) error {
		if l.Owner != t.Name() {
			return nil
		}
		if _, again := got[l.Key]; again {
			return fmt.Errorf("%s was visited twice", l.Code)
		}
		got[l.Key] = l
		if len(got)%200 == 0 { // a visit may write
			other := t.newLink(fmt.Sprint("scan-during-", len(got)))
			other.Owner = "scan-other"
			return t.s.Put(t.ctx, other)
		}
		return nil
	}))
	t.equal("links visited", got, want)

	visits := 0
	err := t.s.ScanLinks(t.ctx, func(store.Link) error { visits++; return errStop })
	t.equal("a failed visit", []any{err, visits}, []any{errStop, 1})
}
