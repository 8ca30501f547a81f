package blocked

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"hopring/edge/internal/core"
	"hopring/edge/internal/core/stops"
	"hopring/edge/internal/events"
	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
	"hopring/store"
	"hopring/store/embedded"
)

// failingFeed takes one step's news, and then fails until it is mended.
type failingFeed struct {
	sync.Mutex
	mended, failed bool
	told           map[string]int
}

func (*failingFeed) On() bool { return true }

func (f *failingFeed) Emit(_ context.Context, news ...events.News) error {
	f.Lock()
	defer f.Unlock()
	if f.failed = len(f.told) > 0 && !f.mended; f.failed {
		return errors.New("the store is down")
	}
	for _, n := range news {
		f.told[n.Link.Code]++
	}
	return nil
}

func TestTheNextNodeGoesOnWhereTheLastOneStopped(t *testing.T) {
	t.Parallel()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := embedded.Open(t.TempDir())
	check(err)
	defer db.Close()
	feed := &failingFeed{told: map[string]int{}}
	start := func(indexed bool) *core.Core {
		c, err := core.New(core.Config{Store: db, CacheSize: 16 << 20})
		check(err)
		check(c.Start(t.Context()))
		teller := &Teller{
			Core: c, Feed: feed, Log: slog.New(slog.DiscardHandler),
			Indexed: func(context.Context) bool { return indexed }, Why: func(store.Link) *wire.Blocked { return new(wire.Blocked) },
		}
		teller.Start()
		return c
	}
	const links = 3 * findStep
	var puts sync.WaitGroup
	for i := range links {
		puts.Go(func() {
			host := "www.lure.example"
			if i%10 == 0 {
				host = "quiet.example"
			}
			link := store.Link{Key: store.Key{Code: fmt.Sprint("c", i)}, Owner: "o", LongURL: "https://" + host, CreatedAt: time.Now(), Version: 1}
			if err := db.Put(t.Context(), link); err != nil {
				t.Error(err)
			}
		})
	}
	puts.Wait()

	first := start(false)
	// The second was blocked while events were off.
	_, err = first.ChangeStops(t.Context(), stops.Change{Table: stops.Hosts, Add: []stops.Entry{
		{Name: "lure.example", Origin: stops.Origin{Tell: true}}, {Name: "quiet.example"},
	}})
	check(err)
	testenv.Eventually(t, time.Minute, "the feed to fail", func() bool {
		feed.Lock()
		defer feed.Unlock()
		return feed.failed
	})
	first.Close()

	feed.mended = true
	next := start(true)
	defer next.Close()
	testenv.Eventually(t, time.Minute, "the mark to go", func() bool { return !next.Stops().HasUntold() })
	feed.Lock()
	defer feed.Unlock()
	if len(feed.told) != links*9/10 {
		t.Errorf("%d links had an event", len(feed.told))
	}
	for code, times := range feed.told {
		if times != 1 {
			t.Fatalf("%s had %d", code, times)
		}
	}
}
