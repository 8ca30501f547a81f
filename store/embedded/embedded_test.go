package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"hopring/internal/testkit/storetest"
	"hopring/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func testLink(i int) store.Link {
	created := time.Date(2026, 1, 1, 0, 0, i, 0, time.UTC)
	return store.Link{
		Key: store.Key{Code: fmt.Sprintf("%08x", uint32(i)*2654435761)}, Owner: fmt.Sprint("owner", i%10),
		LongURL: fmt.Sprint("https://example.com/articles/2026/a-page-about-something?id=", i), RedirectStatus: 302,
		CreatedAt: created, UpdatedAt: created, Version: 1, CreateNonce: store.Nonce(i + 1),
	}
}

func TestConformance(t *testing.T) { storetest.Run(t, open(t, t.TempDir())) }

func TestLinksThatExpiredWhileClosedLoseTheirDestinations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := open(t, dir)
		const links = 2*expiryStep + 1
		fill(t, s, 0, links, func(l *store.Link) { l.ExpiresAt = time.Now().Add(time.Hour) })
		check(t, s.Close())
		time.Sleep(2 * time.Hour)

		s = open(t, dir)
		time.Sleep(time.Second)
		synctest.Wait()
		dropped := 0
		check(t, s.ScanLinks(t.Context(), func(l store.Link) error {
			if l.LongURL == "" {
				dropped++
			}
			return nil
		}))
		if dropped != links {
			t.Errorf("%d of %d destinations were dropped", dropped, links)
		}
	})
}

func TestADestinationOutlivesItsExpiryByTheGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := OpenWithGrace(t.TempDir(), time.Minute)
		check(t, err)
		defer s.Close()
		fill(t, s, 0, 1, func(l *store.Link) { l.ExpiresAt = time.Now().Add(time.Minute) })
		for _, kept := range []bool{true, false} {
			time.Sleep(110 * time.Second)
			synctest.Wait()
			if l, err := s.Get(t.Context(), testLink(0).Key); err != nil || (l.LongURL != "") != kept {
				t.Errorf("%v after its expiry the link leads to %q: %v", time.Since(l.ExpiresAt), l.LongURL, err)
			}
		}
	})
}

// fill stores the test links from first up to end.
func fill(t testing.TB, s *Store, first, end int, change func(*store.Link)) {
	t.Helper()
	var g errgroup.Group
	g.SetLimit(groupLength)
	for i := first; i < end; i++ {
		l := testLink(i)
		if change != nil {
			change(&l)
		}
		g.Go(func() error { return s.Put(t.Context(), l) })
	}
	check(t, g.Wait())
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func wantLinks(t *testing.T, s *Store, first, end int) {
	t.Helper()
	for i := first; i < end; i++ {
		got, err := s.Get(t.Context(), testLink(i).Key)
		if err != nil || !reflect.DeepEqual(got, testLink(i)) {
			t.Fatalf("link %d is %+v, %v", i, got, err)
		}
	}
}

// closedStore returns a directory that holds the first test links.
func closedStore(t testing.TB, links int) string {
	t.Helper()
	dir := t.TempDir()
	s := open(t, dir)
	fill(t, s, 0, links, nil)
	check(t, s.Close())
	return dir
}

func untouched(t *testing.T, file string, during func()) {
	t.Helper()
	before, err := os.ReadFile(file)
	check(t, err)
	during()
	after, err := os.ReadFile(file)
	check(t, err)
	if !bytes.Equal(before, after) {
		t.Errorf("%s was changed", file)
	}
}

func TestSecondOpenIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := closedStore(t, 10)
		first := open(t, dir)
		untouched(t, filepath.Join(dir, fileName), func() {
			_, err := Open(dir)
			wantError(t, err, errInUse)
		})
		fill(t, first, 10, 20, nil)
		check(t, first.Close())
		wantLinks(t, open(t, dir), 0, 20)
	})
}

func TestPutNeverReplacesAnotherLink(t *testing.T) {
	s := open(t, closedStore(t, 1))
	rival := testLink(1)
	rival.Key = testLink(0).Key
	wantError(t, s.Put(t.Context(), rival), store.ErrRejected)
	wantLinks(t, s, 0, 1)
}

func TestPageWorkIsBounded(t *testing.T) {
	s := open(t, t.TempDir())
	fill(t, s, 0, pageWork+1, func(l *store.Link) { l.Code, l.Alias = "a"+l.Code, true })
	fill(t, s, 0, 1, func(l *store.Link) { l.Code, l.Alias, l.Tags = "az", true, []string{"rare"} })
	q := store.ListQuery{Prefix: "a", Tag: "rare", Limit: 10}
	for page := range 2 {
		links, next, err := s.List(t.Context(), q)
		check(t, err)
		if len(links) != page || (next == "") != (page == 1) {
			t.Fatalf("page %d has %d links and the cursor %q", page, len(links), next)
		}
		q.Cursor = next
	}
}

func TestItKnowsWhereItsJournalEnds(t *testing.T) {
	dir := t.TempDir()
	for seq := range int64(3) {
		s := open(t, dir)
		if !(inner{s}).JournalEndsAt(seq) || (inner{s}).JournalEndsAt(seq-1) {
			t.Errorf("a journal of %d rows does not end there", seq)
		}
		_, err := s.Append(t.Context(), store.JournalRow{Seq: seq, Nonce: 1, Data: []byte{1}})
		if check(t, err); (inner{s}).JournalEndsAt(seq) || !(inner{s}).JournalEndsAt(seq+1) {
			t.Errorf("row %d did not move the end", seq)
		}
		check(t, s.Close())
	}
}
