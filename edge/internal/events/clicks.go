package events

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"hopring/internal/clicks"
	"hopring/internal/linkkey"
	"hopring/internal/wire"
	"hopring/store"
)

// maxTallied bounds the links whose clicks wait at a node, and so the links that it reads in one interval.
const maxTallied = 50_000

type clickTally struct {
	// sealed are counts whose news has its id, so they stay as they are until it has been told. They belong
	// to whoever holds telling.
	telling  chan struct{}
	sealed   map[string]*wire.EventClicks
	occasion string

	mu     sync.Mutex
	counts map[string]*wire.EventClicks
}

// Counting returns a sink that also counts each link's clicks for link.clicks. A sink is called in the
// background, so no redirect waits for it.
func (f *Feed) Counting(sink clicks.Sink) clicks.Sink {
	if f.cfg.Clicks < 0 || f.cfg.ReadOnly {
		return sink
	}
	return countingSink{sink, f}
}

type countingSink struct {
	clicks.Sink
	feed *Feed
}

func (s countingSink) Add(click *clicks.Click) bool {
	if s.feed.settings.known.Load().On && !s.feed.clicks.add(click) {
		s.feed.metrics.clicksDropped.Inc()
	}
	return s.Sink.Add(click)
}

func (t *clickTally) add(click *clicks.Click) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	count := t.counts[string(click.Key)]
	if count == nil {
		if len(t.counts) == maxTallied {
			return false
		} else if t.counts == nil {
			t.counts = map[string]*wire.EventClicks{}
		}
		count = &wire.EventClicks{From: click.Time}
		t.counts[string(click.Key)] = count
	}
	if count.To = click.Time; click.Bot {
		count.Bots++
	} else {
		count.People++
	}
	return true
}

// tellClicks emits the counts so far. After a failure they wait for the next time, and keep their ids.
func (f *Feed) tellClicks(ctx context.Context) {
	t := &f.clicks
	select {
	case t.telling <- struct{}{}:
		defer func() { <-t.telling }()
	case <-ctx.Done():
		return
	}
	if f.tellSealed(ctx) {
		t.mu.Lock()
		t.sealed, t.counts, t.occasion = t.counts, nil, rand.Text()
		t.mu.Unlock()
		f.tellSealed(ctx)
	}
}

func (f *Feed) tellSealed(ctx context.Context) bool {
	t := &f.clicks
	for keys := range slices.Chunk(slices.Collect(maps.Keys(t.sealed)), rowEntries) {
		links, err := f.readLinks(ctx, keys)
		var news []News
		for _, link := range links {
			count := *t.sealed[linkkey.Flatten(link.Key)]
			count.From, count.To = count.From.UTC().Truncate(time.Millisecond), count.To.UTC().Truncate(time.Millisecond)
			news = append(news, News{Type: wire.LinkClicks, Link: link, Occasion: t.occasion, Extra: map[string]any{"clicks": count}})
		}
		if err != nil || f.Emit(ctx, news...) != nil {
			return false
		}
		for _, key := range keys {
			delete(t.sealed, key)
		}
	}
	return true
}

// readLinks leaves out those that have no row.
func (f *Feed) readLinks(ctx context.Context, keys []string) ([]store.Link, error) {
	links := make([]store.Link, len(keys))
	err := f.inTurns(ctx, "link.clicks", len(keys), func(ctx context.Context, i int) (err error) {
		if links[i], err = f.core.PeekMajority(ctx, linkkey.Unflatten(keys[i])); errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return err
	})
	return slices.DeleteFunc(links, func(link store.Link) bool { return link.Version == 0 }), err
}
