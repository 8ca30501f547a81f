package storetest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hopring/store"
)

// list follows the cursors to the end. It keeps to the subtest's own links, since a list of every
// owner's holds those of the others too.
func (t suite) list(q store.ListQuery) (all []store.Link) {
	t.Helper()
	for {
		links, next, err := t.s.List(t.ctx, q)
		t.ok(err)
		if len(links) > q.Limit {
			t.Fatalf("%+v gave %d links", q, len(links))
		}
		for _, l := range links {
			if q.Owner != "" || strings.HasPrefix(l.Owner, t.Name()) {
				all = append(all, l)
			}
		}
		if q.Cursor = next; next == "" {
			return all
		}
	}
}

// selected is what a list should hold. Links made in the same millisecond come in no set order.
func selected(links []store.Link, q store.ListQuery) []store.Link {
	links = slices.DeleteFunc(slices.Clone(links), func(l store.Link) bool {
		return l.Deleted || l.Namespace != q.Namespace && (q.Namespace != "" || !q.AllNamespaces) ||
			q.Owner != "" && l.Owner != q.Owner || q.Tag != "" && !slices.Contains(l.Tags, q.Tag) ||
			q.Prefix != "" && (!l.Alias || !strings.HasPrefix(l.Code, q.Prefix))
	})
	slices.SortFunc(links, func(a, b store.Link) int {
		if q.Prefix != "" {
			return strings.Compare(a.Code+"\x00"+a.Namespace, b.Code+"\x00"+b.Namespace)
		}
		return b.CreatedAt.Compare(a.CreatedAt)
	})
	return links
}

func (t suite) listPages() {
	var links []store.Link
	start := now()
	for i, code := range []string{
		"page", "page/a", "page/b", "Page", "pagf", "pag", "page茶", "page茶x", "page\U00020000", "p", "茶page", "茶",
		"page-generated", "page-generated2",
	} {
		l := t.newLink(code)
		// One owner's name starts with the other's, and so does one tag.
		l.Owner += strings.Repeat("x", i%2)
		l.Tags = []string{"page", "page2"}[:i%3]
		l.Alias = !strings.Contains(code, "generated")
		// From a millisecond to years apart, as an import makes them.
		l.CreatedAt = start.Add(-time.Millisecond << (i * 5 % 14 * 3))
		links = append(links, l)
	}
	t.putAll(links)
	for _, owner := range []string{"", t.Name(), t.Name() + "x", "nobody"} {
		for _, tag := range []string{"", "page", "page2", "pag"} {
			for _, prefix := range []string{"", "p", "page", "page/", "page茶", "茶", "pz"} {
				q := store.ListQuery{Owner: owner, Tag: tag, Prefix: prefix, Limit: 3}
				if owner+tag+prefix == "" {
					q.Limit = 200
				}
				t.equal(fmt.Sprintf("%+v", q), t.list(q), selected(links, q))
			}
		}
	}
}

// Paging neither skips nor repeats, although all links share a creation time, those ahead are
// deleted and new ones arrive.
func (t suite) listWhileWriting() {
	links := make([]store.Link, 30)
	created := now().Add(-time.Minute)
	for i := range links {
		links[i] = t.newLink(fmt.Sprint("paging-", i))
		links[i].CreatedAt = created
	}
	t.putAll(links)
	q := store.ListQuery{Owner: t.Name(), Limit: 7}
	want := t.list(q)
	t.equal("links listed", len(want), len(links))

	page, next, err := t.s.List(t.ctx, q)
	t.ok(err)
	t.equal("the first page", page, want[:q.Limit])
	t.edit(want[q.Limit-1], deleted)
	t.edit(want[q.Limit], deleted)
	t.ok(t.s.Put(t.ctx, t.newLink("paging-new")))
	q.Cursor = next
	t.equal("the later pages", t.list(q), want[q.Limit+1:])
}

func (t suite) listCursors() {
	for i := range 3 {
		l := t.newLink(fmt.Sprint("cursor-", i))
		l.Alias, l.Tags = true, []string{"cursor"}
		t.ok(t.s.Put(t.ctx, l))
	}
	_, cursor, err := t.s.List(t.ctx, store.ListQuery{Owner: t.Name(), Limit: 1})
	t.ok(err)
	for _, q := range []store.ListQuery{
		{Owner: t.Name(), Cursor: "not a cursor"},
		{Owner: t.Name(), Cursor: "AAAA"},
		{Owner: t.Name(), Cursor: cursor[:len(cursor)/2]},
		{Owner: "another", Cursor: cursor},
		{Cursor: cursor},
		{Owner: t.Name(), Tag: "cursor", Cursor: cursor},
		{Owner: t.Name(), Prefix: "cursor", Cursor: cursor},
	} {
		q.Limit = 1
		_, _, err := t.s.List(t.ctx, q)
		t.equal(fmt.Sprintf("%+v", q), err, store.ErrBadCursor)
	}
}
