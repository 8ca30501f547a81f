package core

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"hopring/internal/linkkey"
	"hopring/internal/role"
	"hopring/internal/testkit/testcassandra"
	"hopring/store"
)

// listingStore can lose an edit after its entries are in the lists, and counts the links that
// were taken on trust.
type listingStore struct {
	store.Store
	loseEdits atomic.Bool
	trusted   atomic.Int64
}

func (s *listingStore) Update(ctx context.Context, prev, next store.Link) (store.Outcome, error) {
	if !s.loseEdits.Load() {
		return s.Store.Update(ctx, prev, next)
	}
	prev.Version += 100
	_, err := s.Store.Update(ctx, prev, next)
	return store.Outcome{}, errors.Join(err, store.ErrRejected)
}

func (s *listingStore) ListKeys(ctx context.Context, sel linkkey.Selection, visit func([]byte) error) error {
	pristine := sel.Pristine
	sel.Pristine = func(key []byte) bool {
		trusted := pristine(key)
		if trusted {
			s.trusted.Add(1)
		}
		return trusted
	}
	return role.Must[keyLister](s.Store).ListKeys(ctx, sel, visit)
}

func TestListKeysGivesTheLinksThatMatchNow(t *testing.T) {
	t.Run("embedded", func(t *testing.T) { testListKeys(t, openEmbedded(t), false) })
	t.Run("cassandra", func(t *testing.T) { testListKeys(t, testcassandra.Open(t, testcassandra.Config(t)), true) })
}

func testListKeys(t *testing.T, db store.Store, trusts bool) {
	ctx, s := t.Context(), &listingStore{Store: db}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	start := func(s store.Store) *Core {
		c, err := New(Config{Store: s, CacheSize: 16 << 20, Observe: func(string, time.Duration, bool) {}})
		check(err)
		t.Cleanup(c.Close)
		check(c.Start(ctx))
		return c
	}
	writer, reader, byPage := start(s), start(s), start(struct{ store.Store }{db})

	dice := rand.New(rand.NewPCG(1, 2))
	owners, namespaces, tagSets := []string{"ann", "bob"}, []string{"", "go.example"}, [][]string{nil, {"a"}, {"b"}, {"a", "b"}, {"a", "b", "c"}}
	shuffle := func(l *store.Link) { l.Owner, l.Tags = owners[dice.IntN(2)], tagSets[dice.IntN(len(tagSets))] }
	var links []store.Link
	for i := range 120 {
		link, create := store.Link{Key: store.Key{Namespace: namespaces[dice.IntN(2)]}, LongURL: "https://example.com/"}, writer.Generate
		if shuffle(&link); i%4 == 0 {
			link.Code, create = fmt.Sprint("alias-", i), writer.CreateNamed
		}
		link, err := create(ctx, link)
		check(err)
		links = append(links, link)
	}
	lost := slices.IndexFunc(links[70:], func(l store.Link) bool { return len(l.Tags) == 0 && l.Code[0] != 'a' }) + 70
	s.loseEdits.Store(true)
	if _, err := writer.EditInBatch(ctx, links[lost].Key, func(l *store.Link) error { l.Tags = tagSets[4]; return nil }); err == nil {
		t.Fatal("the edit was not lost")
	}
	s.loseEdits.Store(false)
	for !writer.heardOf(links[lost]) {
		time.Sleep(50 * time.Millisecond)
	}
	for i := range links[:50] {
		edited := links[i]
		shuffle(&edited)
		var err error
		links[i], err = writer.EditInBatch(ctx, edited.Key, func(l *store.Link) error {
			l.Owner, l.Tags, l.Deleted = edited.Owner, edited.Tags, i%5 == 0
			return nil
		})
		check(err)
	}

	for _, q := range []store.ListQuery{{}, {AllNamespaces: true}, {Owner: "ann", AllNamespaces: true}, {Owner: "bob", Namespace: "go.example"}} {
		for _, tags := range tagSets {
			sel := linkkey.Selection{List: q, Tags: tags}
			var want []string
			for _, l := range links {
				if !l.Deleted && sel.HasTags(l) && (q.Owner == "" || q.Owner == l.Owner) && (q.AllNamespaces || q.Namespace == l.Namespace) {
					want = append(want, linkkey.Flatten(l.Key))
				}
			}
			slices.Sort(want)
			for _, c := range []*Core{reader, byPage} {
				var got []string
				check(c.ListKeys(ctx, sel, func(key []byte) error { got = append(got, string(key)); return nil }))
				if slices.Sort(got); !slices.Equal(got, want) || len(want) == 0 {
					t.Errorf("%+v with %q:\n got %q\nwant %q", q, tags, got, want)
				}
			}
		}
	}
	if trusts && s.trusted.Load() == 0 {
		t.Error("every link's row was read")
	}
}
