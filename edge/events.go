package edge

import (
	"context"
	"errors"
	"time"

	"hopring/edge/internal/events"
	"hopring/edge/internal/maintain"
	"hopring/internal/role"
)

// EventsConfig describes the feed of events. Retention and Max should be the same on every node, as any
// of them may be the one that keeps the feed.
type EventsConfig struct {
	// Keep turns events on at every node, even with no webhook.
	Keep bool
	// Retention is how long an event is kept, by default a week.
	Retention time.Duration
	// Max is the most events that are kept, by default ten million.
	Max int64
	// Clicks is how often a node tells of its links' clicks, by default each minute. If it is negative, it never does.
	Clicks time.Duration
}

func (n *Node) startEvents(ctx context.Context) error {
	cfg := n.cfg.Events
	switch {
	case cfg.Retention < 0:
		return errors.New("--events-retention cannot be negative")
	case cfg.Max < 0:
		return errors.New("--events-max cannot be negative")
	case cfg.Keep && !n.core.HasArchive():
		return errors.New("--events needs a store that has an archive")
	}
	n.events = events.Start(ctx, events.Config{
		Core: n.core, Log: n.log, Metrics: n.registry, Allow: n.api.AllowEvents, Show: n.api.ShowEvent,
		Flag: cfg.Keep, Retention: cfg.Retention, Max: cfg.Max, Clicks: cfg.Clicks,
		// A load's links are no changes, and its node is not there to stay.
		ReadOnly: n.cfg.API.ReadOnly || maintain.Filling(n.cfg.Store), Alone: n.alone(),
	})
	n.onStop(func() error { n.events.Close(); return nil })
	n.endWaits = n.api.MountEvents(n.events)
	return nil
}

// alone reports whether the store can have no other node.
func (n *Node) alone() bool {
	_, exclusive := role.Of[role.Exclusive](n.cfg.Store)
	return exclusive && n.cfg.Cluster.Listen == ""
}
