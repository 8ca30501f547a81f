package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/internal/role"
	"hopring/internal/search"
	"hopring/store"
)

// Found returns the codes of every page of a search, sorted.
func Found(find func(cursor string) ([]store.Link, string, error)) (codes []string, _ error) {
	for cursor, pages := "", 0; pages == 0 || cursor != ""; pages++ {
		links, next, err := find(cursor)
		if err != nil {
			return nil, err
		}
		for _, link := range links {
			codes = append(codes, link.Code)
		}
		cursor = next
	}
	slices.Sort(codes)
	return codes, nil
}

func (t suite) found(q search.Query, limit int) []string {
	t.Helper()
	codes, err := Found(func(cursor string) ([]store.Link, string, error) {
		links, next, err := role.Must[search.Index](t.s).Find(t.ctx, q, cursor, limit)
		if len(links) > limit {
			t.Errorf("a page of %d has %d links", limit, len(links))
		}
		return links, next, err
	})
	t.ok(err)
	return codes
}

// search fills more than a block, edits it, and holds the index to what Matches says of each link.
func (t suite) search() {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() string { return fmt.Sprint("zq", int(random.ExpFloat64()*random.ExpFloat64()*8)) }
	links := make([]store.Link, search.BlockEntries+200)
	var writes errgroup.Group
	writes.SetLimit(128)
	for i := range links {
		l := t.newLink(fmt.Sprint("search-", i))
		l.LongURL, l.Title, l.Owner = "https://"+word()+".example/"+word(), word(), fmt.Sprint("searcher ", i%3)
		if i%7 == 0 {
			l.Namespace, l.ExpiresAt = "search.example", now().Add(time.Hour)
		}
		links[i] = l
		writes.Go(func() error { return t.s.Put(t.ctx, l) })
	}
	t.ok(writes.Wait())
	for i := 0; i < len(links); i += 53 {
		title, was := word(), links[i].Title
		changes := []func(*store.Link){
			deleted, func(l *store.Link) { l.Title = title }, func(l *store.Link) { l.Disabled = true },
			func(l *store.Link) { l.Owner, l.Tags = "searcher 0", []string{"Zq Tag " + title} },
		}
		stale := links[i]
		if links[i] = t.edit(links[i], changes[i%4]); i%8 == 1 {
			links[i] = t.edit(links[i], func(l *store.Link) { l.Title = was })
		}
		t.equal("a refused edit", t.tryUpdate(stale, edited(stale, func(l *store.Link) { l.Title = "zq1 zq2" })).Applied, false)
	}

	matches := 0
	for i := range 30 {
		q, words := search.Query{}, word()
		switch i % 5 {
		case 1:
			words += " " + word()
		case 2:
			q.Owner = "searcher 0"
		case 3:
			q.Hosts, words = []string{words + ".example"}, ""
		case 4:
			q.Namespace = new([]string{"", "search.example"}[i%2])
		}
		q.AddWords(words)
		var want []string
		for _, l := range links {
			if q.Matches(l) {
				want = append(want, l.Code)
			}
		}
		slices.Sort(want)
		matches += len(want)
		t.equal(fmt.Sprintf("%+v", q), t.found(q, 1+len(want)/(1+i%4)), want)
	}
	t.equal("whether the searches found much", matches > len(links), true)
	t.equal("a word that no link has", t.found(search.Query{Tags: []string{"zqnone"}}, 5), []string{})

	_, _, err := role.Must[search.Index](t.s).Find(t.ctx, search.Query{Owner: "searcher 0"}, "?", 1)
	t.equal("a bad cursor", err, store.ErrBadCursor)
}

func (t suite) searchTags() {
	tags := func(owner, prefix string) []string {
		found, err := role.Must[search.Index](t.s).Tags(t.ctx, owner, prefix, 5)
		t.ok(err)
		slices.Sort(found)
		return found
	}
	mine, theirs := t.newLink("tagged-mine"), t.newLink("tagged-theirs")
	mine.Tags, theirs.Tags = []string{"Qété", "qetx", "other"}, []string{"qeta"}
	theirs.Owner, theirs.Namespace = "a tagger", "tags.example"
	t.ok(t.s.Put(t.ctx, mine))
	t.ok(t.s.Put(t.ctx, theirs))
	t.equal("everyone's", tags("", "QET"), []string{"Qété", "qeta", "qetx"})
	t.equal("an owner's", tags(mine.Owner, "qét"), []string{"Qété", "qetx"})
	t.edit(mine, func(l *store.Link) { l.Tags = []string{"qetx", "qetz"} })
	t.equal("after an edit", tags(mine.Owner, "qet"), []string{"qetx", "qetz"})
}
