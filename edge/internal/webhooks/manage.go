package webhooks

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"hopring/internal/wire"
	"hopring/store"
)

const (
	maxOfOwner = 10
	// maxInAll bounds the work of the node that delivers. It does not hold admins back.
	maxInAll    = 1000
	readsAtOnce = 8
)

var errUnchanged = errors.New("nothing to store")

// NotFound is the one answer for a webhook that is unknown or someone else's.
func NotFound() error { return wire.Problemf(http.StatusNotFound, "no such webhook") }

// change stores what edit makes of a document's webhooks, and tells every node.
func (m *Manager) change(ctx context.Context, name string, edit func([]Hook) ([]Hook, error)) error {
	doc, err := m.core.ChangeDocument(ctx, hooksKind, name, func(prev store.Document) ([]byte, error) {
		hooks, err := decodeHooks(prev)
		if err != nil {
			return nil, err
		}
		if hooks, err = edit(hooks); err != nil {
			return nil, err
		}
		return json.Marshal(hookList{hooks})
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	if m.stir(); err != nil {
		return err
	}
	return m.core.AnnounceDocument(ctx, doc)
}

// changeOne stores what edit makes of the present form of a webhook, and returns that.
func (m *Manager) changeOne(ctx context.Context, h Hook, edit func(*Hook) error) (Hook, error) {
	err := m.change(ctx, documentOf(h.Owner), func(hooks []Hook) ([]Hook, error) {
		i := slices.IndexFunc(hooks, h.is)
		if i < 0 {
			return nil, NotFound()
		}
		err := edit(&hooks[i])
		h = hooks[i]
		return hooks, err
	})
	return h, err
}

func (m *Manager) read(ctx context.Context, name string) ([]Hook, error) {
	doc, err := m.core.ReadDocument(ctx, hooksKind, name)
	if err != nil {
		return nil, err
	}
	return decodeHooks(doc)
}

// Of returns an owner's webhooks.
func (m *Manager) Of(ctx context.Context, owner string) ([]Hook, error) {
	return m.read(ctx, documentOf(owner))
}

// All returns every webhook.
func (m *Manager) All(ctx context.Context) (all []Hook, _ error) {
	err := m.core.ScanDocuments(ctx, hooksKind, func(doc store.Document) error {
		hooks, err := decodeHooks(doc)
		if err != nil {
			m.complain("some webhooks are left out", "error", err)
		}
		all = append(all, hooks...)
		return nil
	})
	return all, err
}

// Get returns a webhook, whoever has it.
func (m *Manager) Get(ctx context.Context, id string) (Hook, error) {
	parts := idShape.FindStringSubmatch(id)
	if parts == nil {
		return Hook{}, NotFound()
	}
	hooks, err := m.read(ctx, parts[1])
	if i := slices.IndexFunc(hooks, (&Hook{ID: id}).is); i >= 0 {
		return hooks[i], nil
	}
	return Hook{}, cmp.Or(err, NotFound())
}

func checkEvents(types []wire.EventType) ([]wire.EventType, error) {
	for _, kind := range types {
		if !slices.Contains(wire.EventTypes, kind) {
			return nil, wire.Invalidf("events", "%.40q is not one of %v", kind, wire.EventTypes)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(types))), nil
}

// Create makes a webhook for h's Owner, AllOwners and Grant. It is owed every change that is acknowledged
// after Create has returned.
func (m *Manager) Create(ctx context.Context, h Hook, in wire.NewWebhook) (_ Hook, secret string, err error) {
	if h.Origin, err = checkURL(in.URL, m.cfg.Dialer); err != nil {
		return h, "", err
	}
	if h.Events, err = checkEvents(in.Events); err != nil {
		return h, "", err
	}
	if err := m.checkRoom(ctx, h); err != nil {
		return h, "", err
	}
	h.ID, h.CreatedAt = newID(h.Owner), h.Grant.At.Truncate(time.Millisecond)
	t := target{URL: in.URL}
	secret = t.rotate(time.Now())
	if err := m.seal(&h, t); err != nil {
		return h, "", err
	}
	if err = m.cfg.Feed.Keep(ctx, h.ID); err == nil {
		h.Start, err = m.cfg.Feed.Head(ctx)
	}
	mayExist := false
	if err == nil {
		err = m.change(ctx, documentOf(h.Owner), func(hooks []Hook) ([]Hook, error) {
			err := checkOwnersRoom(hooks)
			mayExist = err == nil
			return append(hooks, h), err
		})
	}
	if !mayExist {
		_ = m.cfg.Feed.Release(context.WithoutCancel(ctx), h.ID) // if this fails too, events only stay on
	}
	return h, secret, err
}

func checkOwnersRoom(own []Hook) error {
	if len(own) >= maxOfOwner {
		return wire.Problemf(http.StatusConflict, "an owner may have %d webhooks; delete one first", maxOfOwner)
	}
	return nil
}

// checkRoom spares a refusal the writes that keep and release the feed, of which every node hears.
func (m *Manager) checkRoom(ctx context.Context, h Hook) error {
	own, err := m.Of(ctx, h.Owner)
	if err = cmp.Or(err, checkOwnersRoom(own)); err != nil || h.AllOwners {
		return err
	}
	all, err := m.All(ctx)
	if err == nil && len(all) >= maxInAll {
		return wire.Problemf(http.StatusConflict, "this installation has its %d webhooks; ask an admin to delete some", maxInAll)
	}
	return err
}

// Edit applies a patch, and returns any new secret.
func (m *Manager) Edit(ctx context.Context, h Hook, patch wire.WebhookPatch, by Grant) (_ Hook, secret string, err error) {
	h, err = m.changeOne(ctx, h, func(h *Hook) (err error) {
		if h.Revision++; patch.Events != nil {
			if h.Events, err = checkEvents(*patch.Events); err != nil {
				return err
			}
		}
		if patch.Paused != nil {
			h.Paused, h.Reason = *patch.Paused, ""
		}
		if patch.URL != nil || patch.Paused != nil && !*patch.Paused {
			h.Grant = by
		}
		secret, err = m.retarget(h, patch)
		return err
	})
	return h, secret, err
}

func (m *Manager) retarget(h *Hook, patch wire.WebhookPatch) (secret string, err error) {
	if patch.URL == nil && !patch.RotateSecret {
		return "", nil
	}
	t, opened := m.open(*h)
	if patch.URL != nil {
		t.URL = *patch.URL
		if h.Origin, err = checkURL(t.URL, m.cfg.Dialer); err != nil {
			return "", err
		}
	} else if !opened {
		return "", wire.Problemf(http.StatusConflict, unreadable)
	}
	if patch.RotateSecret || !opened {
		secret = t.rotate(time.Now())
	}
	return secret, m.seal(h, t)
}

// Delete removes some of an owner's webhooks.
func (m *Manager) Delete(ctx context.Context, owner string, gone ...Hook) error {
	if len(gone) == 0 {
		return nil
	}
	err := m.change(ctx, documentOf(owner), func(hooks []Hook) ([]Hook, error) {
		return slices.DeleteFunc(hooks, func(h Hook) bool { return slices.ContainsFunc(gone, h.is) }), nil
	})
	for i := 0; err == nil && i < len(gone); i++ {
		err = m.clearAway(ctx, gone[i].ID)
	}
	return err
}

// clearAway removes what a deleted webhook has left, and may be repeated.
func (m *Manager) clearAway(ctx context.Context, id string) error {
	return errors.Join(m.cfg.Feed.Release(ctx, id), m.core.DeleteDocument(ctx, progressKind, id))
}

// Show describes webhooks, with the URL of those that mayKnow accepts.
func (m *Manager) Show(ctx context.Context, hooks []Hook, mayKnow func(Hook) bool) ([]wire.Webhook, error) {
	shown := make([]wire.Webhook, len(hooks))
	reading, ctx := errgroup.WithContext(ctx)
	reading.SetLimit(readsAtOnce)
	for i, h := range hooks {
		reading.Go(func() error {
			p, err := m.readProgress(ctx, h)
			shown[i] = m.describe(h, p, mayKnow(h))
			return err
		})
	}
	return shown, reading.Wait()
}

func (m *Manager) describe(h Hook, p progress, withURL bool) wire.Webhook {
	out := wire.Webhook{
		ID: h.ID, Origin: h.Origin, Events: append([]wire.EventType{}, h.Events...), Owner: h.Owner, AllOwners: h.AllOwners, CreatedAt: h.CreatedAt,
		State: wire.WebhookActive, WaitingSince: p.Backlog.waitingSince(), Delivered: p.Backlog.Delivered, Dropped: p.Backlog.Dropped, LostAt: p.Backlog.LostAt,
	}
	t, opened := m.open(h)
	if withURL {
		out.URL = t.URL
	}
	failed := slices.IndexFunc(p.Attempts, func(a wire.Attempt) bool { return a.Error != "" })
	switch {
	case h.Paused:
		out.State, out.Reason = wire.WebhookPaused, h.Reason
	case !opened:
		out.State, out.Reason = wire.WebhookFailing, unreadable
	case p.Backlog.failing() && failed >= 0:
		out.State, out.Reason = wire.WebhookFailing, p.Attempts[failed].Error
	}
	return out
}

// Attempts returns a webhook's log.
func (m *Manager) Attempts(ctx context.Context, h Hook) ([]wire.Attempt, error) {
	p, err := m.readProgress(ctx, h)
	return append([]wire.Attempt{}, p.Attempts...), err
}

// Test sends one event from this node, and logs the attempt.
func (m *Manager) Test(ctx context.Context, h Hook) (wire.Attempt, error) {
	if !m.testing.take(h.Owner) {
		p := wire.Problemf(http.StatusTooManyRequests, "other test events are still on their way")
		p.RetryAfter = time.Second
		return wire.Attempt{}, p
	}
	defer m.testing.release(h.Owner)
	id := "test_" + strings.ToLower(rand.Text())
	t, _ := m.open(h)
	attempt := m.send(ctx, t, id, wire.WebhookTest, map[string]any{
		"id": id, "type": wire.WebhookTest, "timestamp": time.Now().UTC(), "data": map[string]string{"webhook": h.ID},
	}).Attempt
	defer m.bury(ctx, h.ID)
	return attempt, m.saveProgress(ctx, h, nil, []wire.Attempt{attempt})
}
