package edge

import (
	"context"

	"hopring/edge/internal/maintain"
	"hopring/edge/internal/webhooks"
)

// startWebhooks comes after startEvents, so that deliveries stop before the feed does.
func (n *Node) startWebhooks(context.Context) error {
	manager := webhooks.New(webhooks.Config{
		Core: n.core, Feed: n.events, Dialer: n.outgoing, Secrets: n.cfg.sealingSecrets(), Stands: n.api.GrantStands,
		Alone: n.alone(), Version: n.cfg.Version, Log: n.log,
	})
	n.api.MountWebhooks(manager)
	if !n.cfg.API.ReadOnly && !maintain.Filling(n.cfg.Store) {
		stop := manager.Deliver()
		n.onStop(func() error { stop(); return nil })
	}
	return n.registry.Register(manager)
}
