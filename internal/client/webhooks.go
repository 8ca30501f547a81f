package client

import (
	"context"
	"net/http"

	"hopring/internal/wire"
)

// CreateWebhook makes a webhook. Only this answer holds its secret.
func (c *Client) CreateWebhook(ctx context.Context, in wire.NewWebhook) (hook wire.Webhook, err error) {
	err = c.Do(ctx, http.MethodPost, wire.WebhooksPath, in, &hook)
	return hook, err
}

// Webhooks lists those that the key may see, newest first.
func (c *Client) Webhooks(ctx context.Context) (list wire.WebhookList, err error) {
	err = c.Do(ctx, http.MethodGet, wire.WebhooksPath, nil, &list)
	return list, err
}

// Webhook returns one.
func (c *Client) Webhook(ctx context.Context, id string) (hook wire.Webhook, err error) {
	err = c.Do(ctx, http.MethodGet, wire.WebhookPath(id), nil, &hook)
	return hook, err
}

// EditWebhook does not repeat a rotation, as a second one would end the secret that the receiver has.
func (c *Client) EditWebhook(ctx context.Context, id string, patch wire.WebhookPatch) (hook wire.Webhook, err error) {
	err = c.Call(ctx, Request{Method: http.MethodPatch, Path: wire.WebhookPath(id), Body: patch, Repeatable: !patch.RotateSecret}, &hook)
	return hook, err
}

// DeleteWebhook removes a webhook, with its backlog and its attempts.
func (c *Client) DeleteWebhook(ctx context.Context, id string) error {
	return c.Do(ctx, http.MethodDelete, wire.WebhookPath(id), nil, nil)
}

// TestWebhook has the node send a test event, and says how that went.
func (c *Client) TestWebhook(ctx context.Context, id string) (attempt wire.Attempt, err error) {
	err = c.Do(ctx, http.MethodPost, wire.WebhookPath(id)+"/test", nil, &attempt)
	return attempt, err
}

// WebhookAttempts returns the latest, newest first.
func (c *Client) WebhookAttempts(ctx context.Context, id string) (list wire.AttemptList, err error) {
	err = c.Do(ctx, http.MethodGet, wire.WebhookPath(id)+"/attempts", nil, &list)
	return list, err
}
