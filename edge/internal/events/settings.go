package events

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"hopring/internal/retry"
	"hopring/store"
)

const (
	documentKind, settingsName, leaseName = "events", "settings", "lease"
	// flagKeeper stands for all nodes that have --events. They renew it, so it lapses once none is left.
	flagKeeper          = "--events"
	flagLife, flagRenew = 24 * time.Hour, time.Hour
	// spreadTime is how long a current node may take to hear of a document (P3).
	spreadTime = time.Second
)

var (
	errReadOnly  = errors.New("a node that runs with --read-only changes nothing")
	errNoArchive = fmt.Errorf("%w: it cannot keep events", store.ErrRejected)
	errAsItIs    = errors.New("the settings need no change")
)

// settings are the document by which all nodes know whether events are on.
type settings struct {
	On bool `json:"on,omitzero"`
	// Keepers are what has asked for events, each until a time or, if that is zero, until it is released.
	Keepers map[string]time.Time `json:"keepers,omitempty"`
	// Epoch grows each time that events are turned on. No cursor outlasts it, as changes went untold before.
	Epoch int64 `json:"epoch,omitzero"`
	// Erasures counts those of owners.
	Erasures int64 `json:"erasures,omitzero"`
}

func decodeSettings(doc store.Document) (s settings, err error) {
	if doc.Version > 0 {
		if err = json.Unmarshal(doc.Data, &s); err != nil {
			err = fmt.Errorf("the settings of events are damaged: %w", err)
		}
	}
	return s, err
}

// known is what a node has read, after it had heard of so many changes.
type known struct {
	settings
	doc    store.Document
	erased erasures
	heard  int64
}

type settingsCache struct {
	heard atomic.Int64
	known atomic.Pointer[known]
	reads singleflight.Group
	// announced is the last version that this node has seen in the journal, or has put there.
	announced atomic.Int64
	// spread is an epoch that this node has announced, and has given all others time to hear of.
	spread atomic.Int64
}

func (c *settingsCache) stale() bool { return c.known.Load().heard != c.heard.Load() }

// On reports whether changes go to the outbox. They do from the moment that the journal names the settings,
// as a row too many does no harm.
func (f *Feed) On() bool {
	return !f.cfg.ReadOnly && (f.cfg.Flag && f.core.HasArchive() || f.settings.stale() || f.settings.known.Load().On)
}

// AskStore implements core.ChangeLog.
func (f *Feed) AskStore(ctx context.Context) (bool, error) {
	if f.cfg.ReadOnly {
		return false, nil
	}
	k, err := f.confirmed(ctx)
	return err == nil && k.On, err
}

// confirmed returns settings that have every Keep which has returned, even at a node that is behind.
func (f *Feed) confirmed(ctx context.Context) (*known, error) {
	if f.core.Current() && !f.settings.stale() {
		return f.settings.known.Load(), nil
	}
	k, err := f.fetch(ctx)
	if err == nil && k.doc.Version != f.settings.known.Load().doc.Version {
		f.notice()
	}
	return k, err
}

// hear takes the journal's word of a document. The zero one may follow a restore, which sets versions back.
func (f *Feed) hear(doc store.Document) {
	if doc.Kind == "" || doc.Kind == documentKind {
		f.settings.announced.Store(doc.Version)
		f.notice()
	}
}

func (f *Feed) notice() {
	f.settings.heard.Add(1)
	f.wake()
}

// current returns the settings, and reads them if the journal has named them since the last time.
func (f *Feed) current(ctx context.Context) (*known, error) {
	for f.settings.stale() {
		if err := f.share(ctx, &f.settings.reads, f.readSettings); err != nil {
			return nil, err
		}
	}
	return f.settings.known.Load(), nil
}

// share runs a read once for all who ask meanwhile, as the node's own work, which none of them can end.
func (f *Feed) share(ctx context.Context, callers *singleflight.Group, read func(context.Context) error) error {
	_, err := shared(ctx, callers, "", func() (any, error) { return nil, read(f.life) })
	return err
}

func shared(ctx context.Context, callers *singleflight.Group, key string, read func() (any, error)) (any, error) {
	select {
	case result := <-callers.DoChan(key, read):
		return result.Val, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// fetch leaves out the erasures.
func (f *Feed) fetch(ctx context.Context) (k *known, err error) {
	k = &known{heard: f.settings.heard.Load()}
	if k.doc, err = f.core.ReadDocument(ctx, documentKind, settingsName); err == nil {
		k.settings, err = decodeSettings(k.doc)
	}
	return k, err
}

func (f *Feed) readSettings(ctx context.Context) error {
	k, err := f.fetch(ctx)
	if err == nil && k.On && k.Erasures > 0 {
		k.erased, err = f.readErasures(ctx)
	}
	if err == nil {
		f.settings.known.Store(k)
	}
	return err
}

// change edits the settings, and tells every node.
func (f *Feed) change(ctx context.Context, edit func(*settings)) (s settings, _ error) {
	switch {
	case f.cfg.ReadOnly:
		return s, errReadOnly
	case !f.core.HasArchive():
		return s, errNoArchive
	}
	doc, err := f.core.ChangeDocument(ctx, documentKind, settingsName, func(prev store.Document) (_ []byte, err error) {
		if s, err = decodeSettings(prev); err != nil {
			return nil, err
		}
		before := s
		s.Keepers = map[string]time.Time{}
		maps.Copy(s.Keepers, before.Keepers)
		if edit(&s); maps.EqualFunc(s.Keepers, before.Keepers, time.Time.Equal) && s.Erasures == before.Erasures {
			return nil, errAsItIs
		}
		if s.On = len(s.Keepers) > 0; s.On && !before.On {
			s.Epoch++
		}
		return json.Marshal(s)
	})
	if err != nil && !errors.Is(err, errAsItIs) {
		return s, err
	} else if doc.Version == 0 {
		return s, nil
	}
	// Also where nothing has changed, as whoever wrote it may have died before this (rule 9).
	return s, f.announce(ctx, doc)
}

func (f *Feed) announce(ctx context.Context, doc store.Document) error {
	err := f.core.AnnounceDocument(ctx, doc)
	if err == nil {
		f.hear(doc)
	}
	return err
}

// Keep turns events on until each keeper, such as a webhook's id, has been released. It may be repeated.
// Once it has returned, every node that keeps up with the journal tells of its changes. It fails with
// Allow's error while the feature is held back.
func (f *Feed) Keep(ctx context.Context, keeper string) error {
	return f.keep(ctx, keeper, time.Time{})
}

func (f *Feed) keep(ctx context.Context, keeper string, until time.Time) error {
	if err := f.cfg.Allow(ctx); err != nil {
		return err
	}
	s, err := f.change(ctx, func(s *settings) { s.Keepers[keeper] = until })
	if err != nil || f.cfg.Alone || f.settings.spread.Load() == s.Epoch {
		return err
	}
	if retry.Sleep(ctx, spreadTime) {
		f.settings.spread.Store(s.Epoch)
	}
	return ctx.Err()
}

// Release undoes Keep, and may be repeated. With the last keeper the feed ends, and so do its cursors.
func (f *Feed) Release(ctx context.Context, keeper string) error {
	_, err := f.change(ctx, func(s *settings) { delete(s.Keepers, keeper) })
	return err
}

// HeedFlag keeps events on for as long as a node with --events runs. It is for a node that has joined
// its ring, and so knows whether the feature is held back. If it is, the node goes on trying.
func (f *Feed) HeedFlag(ctx context.Context) {
	if f.cfg.ReadOnly {
		return
	} else if !f.cfg.Flag {
		f.dropLapsedFlag(ctx, f.settings.known.Load())
		return
	}
	complain := rate.Sometimes{Interval: 10 * time.Minute}
	renew := func(ctx context.Context) {
		if time.Until(f.settings.known.Load().Keepers[flagKeeper]) > flagLife-flagRenew {
			return
		}
		if err := f.keep(ctx, flagKeeper, time.Now().Add(flagLife).UTC()); err != nil && ctx.Err() == nil {
			complain.Do(func() { f.cfg.Log.Warn("--events has to wait", "error", err) })
		}
	}
	renew(ctx)
	f.background(func(ctx context.Context) {
		for retry.Sleep(ctx, watchEvery) {
			renew(ctx)
		}
	})
}

// dropLapsedFlag is a running node's doing, so a feed whose nodes were all stopped for days goes on.
func (f *Feed) dropLapsedFlag(ctx context.Context, k *known) {
	lapsed := func(s settings) bool {
		until, kept := s.Keepers[flagKeeper]
		return kept && !f.cfg.Flag && (f.cfg.Alone || time.Now().After(until))
	}
	if lapsed(k.settings) {
		_, _ = f.change(ctx, func(s *settings) { // the next look tries again
			if lapsed(*s) {
				delete(s.Keepers, flagKeeper)
			}
		})
	}
}
