package embedded

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	bolt "go.etcd.io/bbolt"

	"hopring/internal/search"
	"hopring/internal/testkit/storetest"
	"hopring/store"
)

func find(t *testing.T, s *Store, words string) ([]string, error) {
	var q search.Query
	q.AddWords(words)
	return storetest.Found(func(cursor string) ([]store.Link, string, error) { return (inner{s}).Find(t.Context(), q, cursor, 500) })
}

func wantFound(t *testing.T, s *Store, words string, want int) {
	t.Helper()
	if codes, err := find(t, s, words); err != nil || len(codes) != want {
		t.Fatalf("%q finds %d links, want %d: %v", words, len(codes), want, err)
	}
}

func TestTheIndexCatchesUpWithAnotherReleasesWrites(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	check(t, s.Put(t.Context(), testLink(0)))
	check(t, s.db.Update(func(tx *bolt.Tx) error {
		edited, err := getLink(tx, appendLinkKey(nil, testLink(0).Key))
		edited.LongURL = "https://edited.example/"
		err = errors.Join(err, putRow(tx, appendLinkKey(nil, edited.Key), edited))
		for i := 1; i <= 2*buildStep; i++ {
			err = errors.Join(err, putRow(tx, appendLinkKey(nil, testLink(i).Key), storedLink{Link: testLink(i)}))
		}
		return err
	}))
	for _, step := range []func() error{
		func() error { return nil },
		func() error { return s.Put(t.Context(), testLink(9999)) },
		func() error { return s.update(t.Context(), buildSome) },
	} {
		check(t, step())
		if _, err := find(t, s, "articles"); !errors.Is(err, search.ErrNoIndex) {
			t.Fatalf("a search gives %v", err)
		}
	}
	check(t, s.Close())
	s = open(t, dir)
	check(t, (inner{s}).BuildIndex(t.Context()))
	wantFound(t, s, "articles", 2*buildStep+1)
	wantFound(t, s, "edited", 1)
	check(t, s.Close())
	wantFound(t, open(t, dir), "id 2000", 1)
}

func TestTermsGoWithTheirDestinationAndTheirLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, link := open(t, t.TempDir()), testLink(1)
		link.Title, link.ExpiresAt = "Lasting", time.Now().Add(time.Minute)
		check(t, s.Put(t.Context(), link))
		stored := func(words string) (n int) {
			var q search.Query
			q.AddWords(words)
			check(t, scan(t.Context(), s, entriesBucket, func(r row) (bool, error) {
				_, terms := parseEntry(r.value)
				return search.HasAll(q.Terms(), terms), nil
			}, func(has bool) error {
				if has {
					n++
				}
				return nil
			}))
			return n
		}
		before := stored("articles")
		time.Sleep(2 * time.Minute)
		if before != 1 || stored("articles") != 0 || stored("lasting") != 1 {
			t.Fatalf("the destination is in %d entries and then in %d, and the title in %d", before, stored("articles"), stored("lasting"))
		}
		gone := link
		gone.Deleted, gone.Version = true, 2
		_, err := s.Update(t.Context(), link, gone)
		if check(t, err); stored("") != 0 {
			t.Fatal("a deleted link has an entry")
		}
	})
}
