package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hopring/internal/linkhistory"
	"hopring/store"
	"hopring/store/embedded"
)

// hookedArchive is an embedded store in which a test can come between an edit's steps.
type hookedArchive struct {
	*embedded.Store
	// Each hook runs once, before its call, and may fail it.
	beforePut, beforeDelete atomic.Pointer[func() error]
	refuseUpdates           atomic.Bool
}

func runOnce(hook *atomic.Pointer[func() error]) error {
	if f := hook.Swap(nil); f != nil {
		return (*f)()
	}
	return nil
}

func (s *hookedArchive) PutItem(ctx context.Context, item store.Item) error {
	if err := runOnce(&s.beforePut); err != nil {
		return err
	}
	return s.Store.PutItem(ctx, item)
}

func (s *hookedArchive) DeleteItems(ctx context.Context, group string) error {
	if err := runOnce(&s.beforeDelete); err != nil {
		return err
	}
	return s.Store.DeleteItems(ctx, group)
}

func (s *hookedArchive) Update(ctx context.Context, prev, next store.Link) (store.Outcome, error) {
	if s.refuseUpdates.Load() {
		return store.Outcome{}, store.ErrRejected
	}
	return s.Store.Update(ctx, prev, next)
}

// A chronicle is a node that keeps histories, and one link.
type chronicle struct {
	*testing.T
	core  *Core
	store *hookedArchive
	key   store.Key
}

const (
	testRetention = 1000 * time.Hour
	testGrace     = time.Hour
)

// newChronicle's node does not settle in the background, which would mend what a test wants to see.
func newChronicle(t *testing.T) chronicle {
	t.Parallel()
	c := chronicle{T: t, store: new(hookedArchive), key: store.Key{Code: "sale"}}
	var err error
	c.store.Store, err = embedded.OpenWithGrace(t.TempDir(), testGrace)
	c.check(err)
	t.Cleanup(func() { c.store.Close() })
	c.core, err = New(Config{Store: c.store, CacheSize: 16 << 20, HistoryRetention: testRetention})
	c.check(err)
	t.Cleanup(c.core.Close)
	c.check(c.core.Replay(t.Context()))
	c.core.Follow()
	_, err = c.core.CreateNamed(t.Context(), store.Link{Key: c.key, LongURL: "https://example.com/secret"})
	c.check(err)
	return c
}

func (c chronicle) check(err error) {
	if c.Helper(); err != nil {
		c.Fatal(err)
	}
}

func (c chronicle) try(change func(*store.Link)) error {
	_, err := c.core.EditInBatch(c.Context(), c.key, func(l *store.Link) error {
		if l.Deleted {
			return ErrUnchanged
		}
		change(l)
		return nil
	})
	return err
}

func (c chronicle) edit(change func(*store.Link)) { c.Helper(); c.check(c.try(change)) }

func (c chronicle) items() []store.Item {
	items, err := c.store.Items(c.Context(), linkhistory.Group(c.key), "", 2*linkhistory.MaxVersions)
	c.check(err)
	return items
}

// wantUntil allows for the time that a test takes.
func (c chronicle) wantUntil(n int, left time.Duration) {
	c.Helper()
	items := c.items()
	for _, item := range items {
		if got := time.Until(item.Until); got > left || got < left-10*time.Minute {
			c.Errorf("a version is kept for %v, want %v", got, left)
		}
	}
	if len(items) != n {
		c.Errorf("%d versions are kept, want %d", len(items), n)
	}
}

func retitleIt(l *store.Link) { l.Title += "x" }
func deleteIt(l *store.Link)  { l.Deleted = true }
func expireIn(d time.Duration) func(*store.Link) {
	return func(l *store.Link) { l.ExpiresAt = time.Now().Add(d) }
}

func TestRule29NoVersionIsReplacedUnarchived(t *testing.T) {
	c := newChronicle(t)
	c.store.beforePut.Store(new(func() error { return store.ErrRejected }))
	err := c.try(retitleIt)
	if link, _ := c.store.Get(t.Context(), c.key); !errors.Is(err, store.ErrRejected) || link.Version != 1 {
		t.Fatalf("got %v, and version %d", err, link.Version)
	}

	c.store.refuseUpdates.Store(true)
	err = c.try(retitleIt)
	link, _ := c.store.Get(t.Context(), c.key)
	if entries, _ := c.core.History(t.Context(), link, 9, 9); err == nil || len(entries) > 0 {
		t.Errorf("an edit that gave %v left %+v", err, entries)
	}
}

func TestRule29AnEditThatLosesFitsTheHistoryToTheWinner(t *testing.T) {
	for name, test := range map[string]struct {
		loser, winner func(*store.Link)
		kept          int
	}{
		"an edit and a delete":    {retitleIt, deleteIt, 0},
		"an edit and an expiry":   {retitleIt, expireIn(time.Hour), 3},
		"an expiry and a delete":  {expireIn(time.Hour), deleteIt, 0},
		"two expiries, last wins": {expireIn(time.Hour), expireIn(9 * time.Hour), 3},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChronicle(t)
			c.edit(retitleIt)
			c.store.beforePut.Store(new(func() error { return c.try(test.winner) }))
			_, err := c.core.EditInBatch(t.Context(), c.key, func(l *store.Link) error {
				if l.Deleted {
					return store.ErrNotFound // as a PATCH is refused
				}
				test.loser(l)
				return nil
			})
			if (err != nil) != (test.kept == 0) {
				t.Errorf("got %v", err)
			}
			c.wantUntil(test.kept, time.Hour+testGrace)
		})
	}
}

func TestRule29ANewEndBringsNoErasedVersionBack(t *testing.T) {
	c := newChronicle(t)
	c.edit(retitleIt)
	// The first write archives version 2, and the second gives version 1 its new end.
	c.store.beforePut.Store(new(func() error {
		c.store.beforePut.Store(new(func() error { return c.try(deleteIt) }))
		return nil
	}))
	c.edit(expireIn(time.Hour))
	c.wantUntil(0, 0)
}

func TestARepeatFinishesWhatAnEditLeft(t *testing.T) {
	c := newChronicle(t)
	fail := new(func() error { return store.ErrRejected })
	c.edit(retitleIt)
	c.store.beforePut.Store(new(func() error { c.store.beforePut.Store(fail); return nil }))
	at := time.Now().Add(time.Hour)
	expire := func(l *store.Link) { l.ExpiresAt = at }
	if c.try(expire) == nil {
		t.Error("an edit passed for done, though a version would outlast the link")
	}
	c.edit(expire)
	c.wantUntil(3, time.Hour+testGrace)

	c.store.beforeDelete.Store(fail)
	if c.try(deleteIt) == nil || len(c.items()) == 0 {
		t.Error("a delete passed for done, or erased the history after all")
	}
	c.edit(deleteIt)
	c.wantUntil(0, 0)
}

func TestAHistoryEndsWithItsDestination(t *testing.T) {
	c := newChronicle(t)
	for range historyPage + 1 {
		c.edit(retitleIt)
	}
	c.wantUntil(historyPage+1, testRetention)
	c.edit(expireIn(time.Hour))
	c.wantUntil(historyPage+2, time.Hour+testGrace)
	c.edit(expireIn(5 * time.Hour))
	c.wantUntil(historyPage+3, 5*time.Hour+testGrace)
	c.edit(func(l *store.Link) { l.ExpiresAt = time.Time{} })
	c.wantUntil(historyPage+4, testRetention)
}

func TestHistoryReadsTheLatestVersionsWhateverIsMissing(t *testing.T) {
	c := newChronicle(t)
	const most = linkhistory.MaxVersions
	// Near the ends of the rounds, where slots are taken over.
	version := rapid.Custom(func(t *rapid.T) int64 {
		return max(rapid.Int64Range(0, 3).Draw(t, "round")*most+rapid.Int64Range(-4, 4).Draw(t, "offset"), 1)
	})
	cases := 0
	rapid.Check(t, func(t *rapid.T) {
		cases++
		link := store.Link{Key: store.Key{Code: fmt.Sprint("c", cases)}, Version: version.Draw(t, "current")}
		from, limit := version.Draw(t, "from"), rapid.IntRange(1, 6).Draw(t, "limit")
		var got, want []int64
		for _, v := range slices.Sorted(slices.Values(rapid.SliceOfNDistinct(version, 0, 8, rapid.ID).Draw(t, "archived"))) {
			if v >= link.Version {
				break
			}
			item, err := linkhistory.Entry{Link: store.Link{Key: link.Key, Version: v}}.Item(time.Time{})
			if err = errors.Join(err, c.store.PutItem(c.Context(), item)); err != nil {
				t.Fatal(err)
			}
			if v <= from && v >= link.Version-most {
				want = slices.Insert(want, 0, v)
			}
		}
		entries, err := c.core.History(c.Context(), link, from, limit)
		for _, entry := range entries {
			got = append(got, entry.Link.Version)
		}
		if want = want[:min(limit, len(want))]; err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %v and %v, want %v", got, err, want)
		}
	})
}
