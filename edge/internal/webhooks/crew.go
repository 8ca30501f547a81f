package webhooks

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"hopring/edge/internal/lease"
	"hopring/internal/fair"
	"hopring/internal/retry"
	"hopring/internal/wire"
	"hopring/store"
)

const (
	// rescan finds a change whose writer died before it announced it.
	rescan = time.Minute
	// scanGap makes a burst of changes share a scan.
	scanGap = 200 * time.Millisecond
)

// storeRetries paces background work that the store has failed.
var storeRetries = retry.Backoff{First: 200 * time.Millisecond, Max: 5 * time.Second, Jitter: 0.5}

// A crew is this node's part in delivering.
type crew struct {
	stirred chan struct{}

	mu sync.Mutex
	// life is nil until Deliver.
	life    context.Context
	awake   bool
	running sync.WaitGroup
	// workers and paused are those of the holder of the lease.
	workers map[string]*worker
	paused  []Hook
}

// Deliver has the node stand for the lease whenever there are webhooks, until stop. That hands the lease
// over with the progress saved, so it should come before the store is closed.
func (m *Manager) Deliver() (stop func()) {
	life, end := context.WithCancel(fair.As(context.Background(), fair.Client{ID: "webhooks"}))
	m.crew.mu.Lock()
	m.crew.life = life
	m.crew.mu.Unlock()
	m.core.OnDocument(func(doc store.Document) {
		if doc.Kind == hooksKind || doc.Kind == "" && m.cfg.Feed.On() {
			m.stir()
		}
	})
	// Any webhook keeps events on.
	if m.cfg.Feed.On() {
		m.stir()
	}
	return func() {
		m.crew.mu.Lock()
		end()
		m.crew.mu.Unlock()
		m.crew.running.Wait()
		m.client.CloseIdleConnections()
	}
}

// stir has the webhooks read again.
func (m *Manager) stir() {
	c := &m.crew
	c.mu.Lock()
	defer c.mu.Unlock()
	retry.Wake(c.stirred)
	if c.awake || c.life == nil || c.life.Err() != nil {
		return
	}
	c.awake = true
	c.running.Add(1)
	m.core.InBackground(func(context.Context) {
		defer c.running.Done()
		for !c.fallAsleep() {
			m.standForLease(c.life)
		}
	})
}

func (c *crew) fallAsleep() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-c.stirred:
		c.awake = c.life.Err() == nil
	default:
		c.awake = false
	}
	return !c.awake
}

// standForLease returns once there are no webhooks.
func (m *Manager) standForLease(ctx context.Context) {
	for range storeRetries.Attempts(ctx) {
		if hooks, err := m.All(ctx); err == nil {
			switch {
			case len(hooks) == 0:
			case m.cfg.Alone:
				_ = m.lead(ctx) // it fails only with ctx
			default:
				lease.New[struct{}](m.core, "webhook-lease", "delivery").Run(ctx, m.cfg.Log, m.lead)
			}
			return
		}
	}
}

// lead keeps a worker for each webhook that is not paused.
func (m *Manager) lead(ctx context.Context) error {
	m.cfg.Log.Info("this node delivers to webhooks")
	defer m.assign(ctx, nil)
	for before := []Hook(nil); retry.Sleep(ctx, scanGap); {
		hooks, err := m.All(ctx)
		if err != nil {
			m.complain("cannot read the webhooks", "error", err)
			retry.Sleep(ctx, time.Second)
			continue
		}
		m.assign(ctx, hooks)
		for _, h := range before {
			if !slices.ContainsFunc(hooks, h.is) {
				m.bury(ctx, h.ID)
			}
		}
		if before = hooks; len(hooks) == 0 {
			return nil
		}
		m.reseal(ctx, hooks)
		retry.SleepUnless(ctx, rescan, m.crew.stirred)
	}
	return ctx.Err()
}

// bury clears a webhook away again if it is deleted: whoever did that may have failed half way, and a save
// may have come later. One whose document is only damaged keeps its place in the feed.
func (m *Manager) bury(ctx context.Context, id string) {
	if _, err := m.Get(ctx, id); wire.StatusOf(err) != http.StatusNotFound {
		return
	}
	if err := m.clearAway(ctx, id); err != nil {
		m.complain("a deleted webhook may still keep events on", "webhook", id, "error", err)
	}
}

// assign starts and stops workers.
func (m *Manager) assign(ctx context.Context, hooks []Hook) {
	c, workers := &m.crew, map[string]*worker{}
	var paused []Hook
	var starting []*worker
	for _, h := range hooks {
		switch w := c.workers[h.ID]; {
		case h.Paused:
			paused = append(paused, h)
		case w != nil && w.hook.Revision == h.Revision:
			workers[h.ID] = w
		default:
			workers[h.ID] = m.newWorker(h)
			starting = append(starting, workers[h.ID])
		}
	}
	stopped := slices.DeleteFunc(slices.Collect(maps.Values(c.workers)), func(w *worker) bool { return workers[w.hook.ID] == w })
	for _, w := range stopped {
		w.cancel()
	}
	for _, w := range stopped {
		<-w.done
	}
	for _, w := range starting {
		w.start(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.workers, c.paused = workers, paused
}

// reseal brings targets under the node's first secret, so that a rotation can drop the other.
func (m *Manager) reseal(ctx context.Context, hooks []Hook) {
	keys, _ := m.keys() // without any, no target has an index
	for _, h := range hooks {
		if keys.Index(h.Target) <= 0 {
			continue
		}
		if _, err := m.changeOne(ctx, h, func(h *Hook) error {
			t, opened := m.open(*h)
			if !opened {
				return errUnchanged
			}
			return m.seal(h, t)
		}); err != nil {
			m.complain("a webhook is still encrypted under the former secret", "webhook", h.ID, "error", err)
		}
	}
}
