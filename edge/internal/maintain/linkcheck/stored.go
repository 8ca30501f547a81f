package linkcheck

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hopring/edge/internal/core"
	"hopring/internal/choices"
	"hopring/internal/linkkey"
	"hopring/internal/retry"
	"hopring/internal/wire"
	"hopring/store"
)

// soleKey is that of an item which has a group to itself.
const soleKey = "-"

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

func recordGroup(key store.Key) string { return "health of " + linkkey.Flatten(key) }
func verdictGroup(p page) string       { return "health at " + digest(p.String()) }

// The item of a hostGroup lasts as long as the host is to be left alone.
func hostGroup(name string) string { return "health host " + digest(name) }

// destinations lists each of a link's once.
func destinations(link store.Link) (urls []string) {
	for _, url := range choices.Destinations(link) {
		if !slices.Contains(urls, url) {
			urls = append(urls, url)
		}
	}
	return urls
}

func fingerprint(link store.Link) string { return digest(strings.Join(destinations(link), "\n")) }

// A record is what is known of a link. It is stored as JSON.
type record struct {
	// Of is the fingerprint of the destinations. With any others, the link has no health.
	Of      string `json:"of"`
	Version int64  `json:"version"`
	// Verdict is that of the destination numbered Which.
	Verdict verdict `json:"verdict,omitzero"`
	Which   int     `json:"which,omitzero"`
	// Shelf is where the index has the link for its owner, if it is broken.
	Shelf string `json:"shelf,omitzero"`
	// Planned is when the agenda has the link.
	Planned time.Time `json:"planned,omitzero"`
	// Told is the Of for which the last event said that the link is broken.
	Told    string    `json:"told,omitzero"`
	Written time.Time `json:"written"`
}

func (r record) broken() bool { return r.Verdict.State == wire.HealthBroken }

// owesEvent reports whether the last event is out of date.
func (r record) owesEvent() bool {
	if r.broken() {
		return r.Told != r.Of
	}
	return r.Told != "" && (r.Verdict.State == wire.HealthOK || r.Verdict.State == wire.HealthUnknown)
}

func (r record) health(link store.Link) *wire.Health {
	v, urls := r.Verdict, destinations(link)
	if v.State == "" || r.Of != fingerprint(link) || r.Which >= len(urls) {
		return nil
	}
	h := &wire.Health{State: v.State, CheckedAt: v.Checked, Cause: v.Cause, Status: v.Status, Failures: v.Failures, FailingSince: v.Since}
	if v.State != wire.HealthOK {
		h.URL = urls[r.Which]
	}
	return h
}

// decode takes what is missing or damaged for a link or a URL that was never checked.
func decode[T any](item store.Item) (value T) {
	if json.Unmarshal(item.Data, &value) != nil {
		return *new(T)
	}
	return value
}

// maxSteps leaves room in the archive's lane for other work.
const maxSteps = 12

var patience = retry.Backoff{First: 100 * time.Millisecond, Max: 5 * time.Second, Jitter: 0.5, Limit: 10}

// archive is the crawl's way to the store. Each step takes a turn, and sits out a short failure.
type archive struct {
	core  *core.Core
	steps chan struct{}
}

func (a archive) step(ctx context.Context, do func(context.Context) error) error {
	return patience.Do(ctx, func() error {
		if !enter(ctx, a.steps) {
			return ctx.Err()
		}
		defer func() { <-a.steps }()
		ctx, leave, err := a.core.Turn(ctx)
		if err != nil {
			return err
		}
		defer leave()
		return do(ctx)
	})
}

func (a archive) put(ctx context.Context, item store.Item) error {
	return a.step(ctx, func(ctx context.Context) error { return a.core.PutItem(ctx, item) })
}

func (a archive) putSole(ctx context.Context, group string, value any, until time.Time) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return a.put(ctx, store.Item{Group: group, Key: soleKey, Data: data, Until: until})
}

func (a archive) sole(ctx context.Context, groups []string) (map[string]store.Item, error) {
	items := map[string]store.Item{}
	for some := range slices.Chunk(groups, 100) {
		if err := a.step(ctx, func(ctx context.Context) error {
			found, err := a.core.ItemsAt(ctx, some, soleKey)
			for _, item := range found {
				items[item.Group] = item
			}
			return err
		}); err != nil {
			return nil, err
		}
	}
	return items, nil
}
