package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/embedded"
)

// node has a real archive, which can hang or be known to be down.
type node struct {
	store.Archive
	hangs, down atomic.Bool
	ahead       time.Duration
	// within keeps the groups of one case apart from the others'.
	within string
}

func (n *node) HasArchive() bool { return true }
func (n *node) Current() bool    { return !n.down.Load() }
func (n *node) Now() time.Time   { return time.Now().Add(n.ahead) }

func (n *node) PutItem(ctx context.Context, item store.Item) error {
	if n.hangs.Load() || n.down.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	item.Group = n.within + item.Group
	return n.Archive.PutItem(ctx, item)
}

func (n *node) Items(ctx context.Context, group, before string, limit int) ([]store.Item, error) {
	return n.Archive.Items(ctx, n.within+group, before, limit)
}

func open(t testing.TB) *node {
	s, err := embedded.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return &node{Archive: s}
}

func targets(t rapid.TB, l *Log, limit int) (all []string) {
	for cursor := ""; ; {
		page, err := l.Page(context.Background(), cursor, limit)
		if err != nil || len(page.Changes) > limit || cursor != "" && len(page.Changes) == 0 || page.NextCursor != "" && len(page.Changes) < limit {
			t.Fatalf("a page of %d is %+v, %v", limit, page, err)
		}
		for _, c := range page.Changes {
			all = append(all, c.Target)
		}
		if cursor = page.NextCursor; cursor == "" {
			return all
		}
	}
}

func TestPagesHoldEveryChangeOnceAndInOrder(t *testing.T) {
	archive, cases := open(t).Archive, 0
	gaps := rapid.SampledFrom([]time.Duration{time.Millisecond, 20 * time.Second, time.Minute, time.Hour, 25 * 24 * time.Hour})
	rapid.Check(t, func(t *rapid.T) {
		cases++
		n := &node{Archive: archive, within: fmt.Sprint(cases, "/")}
		l := New(n, slog.New(slog.DiscardHandler))
		defer l.Close()
		var want []string
		for i, gap := range rapid.SliceOfN(gaps, 0, 14).Draw(t, "gaps") {
			n.ahead += gap
			l.Record(context.Background(), wire.Change{Target: fmt.Sprint(i)})
			want = slices.Insert(want, 0, fmt.Sprint(i))
		}
		if got := targets(t, l, rapid.IntRange(1, 15).Draw(t, "limit")); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestChangesAgeOutAndNoGroupSpansMoreThanAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := open(t)
		l := New(n, slog.New(slog.DiscardHandler))
		for i := range 12 {
			l.Record(t.Context(), wire.Change{Target: fmt.Sprint(i)})
			time.Sleep(30 * time.Second)
		}
		sizes := map[string]int{}
		err := n.ScanItems(t.Context(), func(item store.Item) error {
			if sizes[item.Group]++; time.Until(item.Until).Round(time.Hour) != Retention {
				t.Errorf("%s is kept until %v", item.Key, item.Until)
			}
			return nil
		})
		if got := slices.Sorted(maps.Values(sizes)); err != nil || !slices.Equal(got, []int{2, 2, 2, 2, 2, 2, 6}) {
			t.Errorf("the groups are %v, %v", sizes, err)
		}
		if n.ahead = Retention - time.Hour; len(targets(t, l, 5)) != 12 {
			t.Error("changes are missing before their time")
		}
	})
}

type lockedBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(p)
}

func TestAnOutageDelaysEntriesAndNoChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, text := open(t), new(lockedBuffer)
		l := New(n, slog.New(slog.NewTextHandler(text, nil)))
		record := func(c wire.Change, within time.Duration) {
			began := time.Now()
			if l.Record(t.Context(), c); time.Since(began) > within {
				t.Errorf("%s waited %v", c.Target, time.Since(began))
			}
			time.Sleep(time.Millisecond)
		}
		n.hangs.Store(true)
		record(wire.Change{Target: "first"}, patience)
		n.down.Store(true)
		for range maxBacklog {
			record(wire.Change{Target: "retry", Unsure: true}, 0)
		}
		for range maxBacklog/2 - 1 {
			record(wire.Change{Target: "more"}, 0)
		}
		record(wire.Change{Target: "last"}, 0)
		record(wire.Change{Target: "beyond"}, 0)
		n.hangs.Store(false)
		n.down.Store(false)
		time.Sleep(time.Minute)
		if got := targets(t, l, 1000); len(got) != maxBacklog || got[0] != "last" || got[len(got)-1] != "first" {
			t.Errorf("%d changes were stored: %.100q", len(got), slices.Compact(got))
		}

		n.down.Store(true)
		record(wire.Change{Target: "at the end"}, 0)
		n.down.Store(false)
		l.Close()
		if got := targets(t, l, 1000); got[0] != "at the end" {
			t.Errorf("after Close the latest change is %q", got[0])
		}
		if log := text.String(); !strings.Contains(log, "target=beyond") || strings.Count(log, "only in this log") != maxBacklog/2+2 {
			t.Errorf("the node's log ends %s", log[len(log)-800:])
		}
	})
}

func FuzzCursor(f *testing.F) {
	for _, cursor := range []string{"20261231T203139.123456789Z-ABCDEFGH", "99991231T235959.000000000Z", "00000101T000000.000000000Z", "2026", "\xff"} {
		f.Add(cursor)
	}
	l := New(open(f), slog.New(slog.DiscardHandler))
	l.Record(f.Context(), wire.Change{})
	f.Fuzz(func(t *testing.T, cursor string) {
		page, err := l.Page(t.Context(), cursor, 5)
		if err != nil && !errors.Is(err, ErrBadCursor) || cursor != "" && len(page.Changes) > 0 && page.Changes[0].ID >= cursor {
			t.Errorf("got %+v, %v", page, err)
		}
	})
}
