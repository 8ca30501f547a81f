package edge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hopring/edge/internal/cluster/peer"
	"hopring/edge/internal/core/stops"
	"hopring/edge/internal/events"
	"hopring/edge/internal/policy/safebrowsing"
	"hopring/internal/retry"
	"hopring/internal/wire"
	"hopring/store"
)

// SafeBrowsingConfig describes checking destinations against Google Safe Browsing. The lists are kept in
// CacheDir. The store must be a store.Documents.
type SafeBrowsingConfig struct {
	// Key is Google's API key. Without one, nothing is checked.
	Key string
	// URL is where the API is, by default at Google.
	URL string
	// Rate is the most stored links that are checked again in a second, by default 100.
	Rate int
}

func (c SafeBrowsingConfig) check() error {
	if strings.ContainsFunc(c.Key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("--safe-browsing-key has a space, a line break or another character that no key has")
	}
	if c.Key == "" && c.URL != "" {
		return errors.New("--safe-browsing-url needs --safe-browsing-key")
	}
	if c.Rate < 0 {
		return errors.New("--safe-browsing-rate must not be negative")
	}
	_, err := safebrowsing.BaseURL(c.URL)
	return err
}

// sharedSettings is this part of the node's. Nodes may have different keys, so only their use is compared.
func (c SafeBrowsingConfig) sharedSettings() map[string]string {
	url, _ := safebrowsing.BaseURL(c.URL) // check has passed
	return map[string]string{"safe-browsing-key": fmt.Sprint(c.Key != ""), "safe-browsing-url": url}
}

func (n *Node) startSafeBrowsing(context.Context) error {
	cfg := n.cfg.SafeBrowsing
	if _, ok := n.cfg.Store.(store.Documents); !ok && cfg.Key != "" {
		return errors.New("--safe-browsing-key needs a store with documents, where it can keep verdicts")
	}
	if n.cfg.API.ReadOnly {
		return nil
	}
	if cfg.Key == "" {
		safebrowsing.Lapse(n.cfg.CacheDir, n.log)
		if n.core.Stops().Len(stops.Verdicts) > 0 {
			n.core.InBackground(func(ctx context.Context) { safebrowsing.Retire(ctx, n.core, n.log) })
		}
		return nil
	}
	url, _ := safebrowsing.BaseURL(cfg.URL) // check has passed
	checker := safebrowsing.New(safebrowsing.Config{
		Key: cfg.Key, URL: url, Rate: cfg.Rate, UserAgent: "hopring/" + n.cfg.Version, Dir: n.cfg.CacheDir, Alone: n.alone(),
		Core: n.core, Events: flaggedEvents{n.events}, Log: n.log, Metrics: n.registry,
	})
	n.api.Screen, n.handlers[peer.Threats] = checker.Screen, checker.Handler()
	n.core.InBackground(func(ctx context.Context) {
		// Until it has joined, the node cannot tell who downloads the lists, nor store a verdict.
		for n.stage.Load() < ready && retry.Sleep(ctx, 20*time.Millisecond) {
		}
		if n.stage.Load() != ready {
			return
		}
		var owners peer.Owners
		if n.cfg.Cluster.Listen != "" {
			owners = n.cluster.Cluster
		}
		checker.Run(ctx, owners)
	})
	return nil
}

// flaggedEvents passes flagged links to the feed.
type flaggedEvents struct{ *events.Feed }

func (f flaggedEvents) Blocked(ctx context.Context, id string, link store.Link) error {
	return f.Emit(ctx, events.News{Type: wire.LinkBlocked, Link: link, Occasion: id})
}
