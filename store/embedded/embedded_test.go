package embedded

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"hopring/internal/storetest"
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
