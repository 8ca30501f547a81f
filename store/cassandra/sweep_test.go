package cassandra_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"hopring/internal/retry"
	"hopring/internal/testkit/testcassandra"
	"hopring/internal/testkit/testenv"
	"hopring/store"
	"hopring/store/cassandra"
)

// lists is a keyspace of its own, since these tests count and empty its tables.
type lists struct {
	*testing.T
	*cassandra.Store
	cfg cassandra.Config
	cql func(string, ...any) []map[string]any
}

// entries counts the rows of the lists that name links, and so are neither pointers nor in a list of tags.
func (l lists) entries() (n int) {
	for _, row := range l.cql("SELECT list, node, key FROM " + l.cfg.Keyspace + ".lists") {
		if len(row["key"].([]byte)) > len(row["node"].([]byte))+1 && row["list"].([]byte)[0] != 't' {
			n++
		}
	}
	return n
}

func (l lists) wipe(table string) { l.cql("TRUNCATE " + l.cfg.Keyspace + "." + table) }

func (l lists) put(owner string, n int) (links []store.Link) {
	var group errgroup.Group
	group.SetLimit(64)
	for range n {
		link := newLink()
		link.Owner, link.Alias, link.Tags, link.CreateNonce = owner, true, []string{"t"}, 1
		links = append(links, link)
		group.Go(func() error { return l.Put(l.Context(), link) })
	}
	ok(l.T, group.Wait())
	return links
}

// pages returns the lengths of a list's pages.
func (l lists) pages(q store.ListQuery) (lengths []int) {
	for {
		links, next, err := l.List(l.Context(), q)
		ok(l.T, err)
		if lengths, q.Cursor = append(lengths, len(links)), next; next == "" {
			return lengths
		}
	}
}

// rival is a later attempt at a link's code.
func rival(link store.Link, i int) store.Link {
	link.CreateNonce, link.CreatedAt = store.Nonce(i+2), link.CreatedAt.Add(time.Duration(i+1)*time.Minute)
	return link
}

func TestListsKeepNoDeadRows(t *testing.T) {
	cfg := testcassandra.Config(t)
	cql := testcassandra.CQL(t, cfg)
	const each = 6 // entries of a link with a tag and an alias
	run := func(name string, test func(lists)) {
		t.Run(name, func(t *testing.T) {
			l := lists{t, testcassandra.Open(t, cfg), cfg, cql}
			l.wipe("lists")
			l.wipe("links")
			test(l)
		})
	}
	run("a refused insert", func(l lists) {
		taken, raced := l.put("a", 1)[0], newLink()
		raced.Owner, raced.Alias, raced.Tags = "a", true, []string{"t"}
		var group errgroup.Group
		for i := range 8 {
			for _, link := range []store.Link{rival(taken, i), rival(raced, i)} {
				link.Owner = fmt.Sprint("owner", i%2)
				group.Go(func() error {
					return retry.Do(l.Context(), func() error { _, err := l.Insert(l.Context(), link); return err })
				})
			}
		}
		if ok(l.T, group.Wait()); l.entries() != 2*each {
			l.Errorf("two links have %d entries", l.entries())
		}
	})
	run("a page sweeps what it skips", func(l lists) {
		taken := l.put("a", 3)
		var refused []store.Link
		for i := range 1200 {
			refused = append(refused, rival(taken[i%3], i))
		}
		ok(l.T, l.Enlist(l.Context(), refused...))
		q := store.ListQuery{Owner: "a", Limit: 50}
		if first, again := l.pages(q), l.pages(q); !slices.Equal(first, []int{0, 3}) || !slices.Equal(again, []int{3}) {
			l.Errorf("the pages had %v links, and then %v", first, again)
		}
		// Another process must not fill the swept node again.
		other := lists{l.T, testcassandra.Open(l.T, cfg), cfg, cql}
		other.put("a", 1)
		if root := cql("SELECT key FROM "+cfg.Keyspace+".lists WHERE list = ? AND node = ?", "n1:a", ""); len(root) != 3+1 || !slices.Equal(l.pages(q), []int{4}) {
			l.Errorf("the root has %d rows, and the pages %v links", len(root), l.pages(q))
		}
	})
	run("a tag that comes back outlives a sweep", func(l lists) {
		var links []store.Link
		for _, link := range l.put("a", 40) {
			bare := link
			bare.Tags, bare.Version, bare.UpdatedAt = nil, 2, time.Now().Add(-2*time.Hour)
			_, err := l.Update(l.Context(), link, bare)
			ok(l.T, err)
			links = append(links, bare)
		}
		// The entries are younger than the edits, as they are where an edit is about to restore the tag.
		q := store.ListQuery{Tag: "t", Limit: 50}
		if l.pages(q); l.entries() != 40*each {
			l.Errorf("%d entries are left", l.entries())
		}
		rows := cql("SELECT key FROM "+cfg.Keyspace+".lists WHERE list = ? AND node = ?", "n0:t", "")
		l.wipe("lists")
		for _, row := range rows {
			cql("INSERT INTO "+cfg.Keyspace+".lists (list, node, key) VALUES (?, ?, ?) USING TIMESTAMP 1", "n0:t", "", row["key"])
		}
		if l.pages(q); l.entries() != 0 {
			l.Errorf("%d entries from before the edits are left", l.entries())
		}
		back := links[0]
		back.Tags, back.Version = []string{"t"}, 3
		_, err := l.Update(l.Context(), links[0], back)
		if ok(l.T, err); !slices.Equal(l.pages(q), []int{1}) {
			l.Errorf("the pages have %v links", l.pages(q))
		}
	})
	run("a transfer under way outlives a sweep", func(l lists) {
		links := l.put("a", 40)
		moved := slices.Clone(links)
		for i := range moved {
			moved[i].Owner, moved[i].Version = "b", 2
		}
		// An edit writes its entries before its row.
		ok(l.T, l.Enlist(l.Context(), moved...))
		before := l.entries()
		for _, q := range []store.ListQuery{{}, {Tag: "t"}, {Prefix: links[0].Code[:1]}} {
			q.Owner, q.Limit = "b", 50
			if pages := l.pages(q); !slices.Equal(pages, []int{0}) || l.entries() != before {
				l.Errorf("%+v has %v links, and leaves %d of %d entries", q, pages, l.entries(), before)
			}
		}
	})
	run("a restore under a running node", func(l lists) {
		l.put("a", cassandra.NodeRows+2*cassandra.CountEvery)
		l.wipe("lists")
		l.put("a", 1)
		testenv.Eventually(l.T, time.Minute, "the new link to be listed", func() bool {
			return slices.Equal(l.pages(store.ListQuery{Owner: "a", Limit: 50}), []int{1})
		})

		// Now a repair has links to list, a pointer to write, and every kind of dead row to remove.
		links := l.put("b", 3)
		gone := links[2]
		gone.Deleted, gone.Version = true, 2
		_, err := l.Update(l.Context(), links[2], gone)
		ok(l.T, errors.Join(err, l.Enlist(l.Context(), rival(links[0], 1))))
		cql("INSERT INTO "+cfg.Keyspace+".lists (list, node, key) VALUES (?, ?, ?) USING TIMESTAMP 1", "a", "", "never\x00")
		time.Sleep(2 * time.Second) // past the node's last pointers
		l.cql("DELETE FROM "+cfg.Keyspace+".lists WHERE list = ? AND node = ?", "n1:a", "")
		defer cassandra.RepairInParts(10_000)()
		live := cassandra.NodeRows + 2*cassandra.CountEvery + 1
		for range 2 {
			ok(l.T, testcassandra.Open(l.T, cfg).Inner().RepairLists(l.Context()))
			if pages := l.pages(store.ListQuery{Owner: "a", Limit: 5000}); l.entries() != (live+2)*each || !slices.Equal(pages, []int{live}) {
				l.Fatalf("%d links have %d entries, and the pages %v links", live+2, l.entries(), pages)
			}
		}
	})
}
