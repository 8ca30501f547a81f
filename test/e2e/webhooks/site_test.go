// Package webhooks tests deliveries by the real binary, to receivers on loopback.
package webhooks

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testhooks"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

const patience = 2 * time.Minute

var allowLoopback = []string{"--allow-outgoing", "127.0.0.1"}

// A site is one key's view of a node.
type site struct {
	apitest.Caller
	node *testnode.Node
}

func newSite(t *testing.T, node *testnode.Node) site {
	transport := new(http.Transport)
	t.Cleanup(transport.CloseIdleConnections)
	api := apitest.New(t, transport, node.URL, testnode.AdminKey)
	api.Patient = true
	return site{api, node}
}

// with makes a key as the admin, and returns its view.
func (s site) with(members string) (site, wire.Key) {
	s.T.Helper()
	key := s.As(testnode.AdminKey).NewKey("{" + members + "}")
	return site{s.As(key.Key), s.node}, key
}

func (s site) user() site {
	s.T.Helper()
	user, _ := s.with("")
	return user
}

func (s site) hook(url, events string) (hook wire.Webhook) {
	s.T.Helper()
	s.Do("POST", wire.WebhooksPath, fmt.Sprintf(`{"url":%q,"events":[%s]}`, url, events)).Want(201).Into(&hook)
	return hook
}

func (s site) receive(events string) (*testhooks.Receiver, wire.Webhook) {
	s.T.Helper()
	r := testhooks.Start(s.T, "127.0.0.1")
	return r, s.hook(r.URL, events)
}

func (s site) patch(id, body string) (hook wire.Webhook) {
	s.T.Helper()
	s.Do("PATCH", wire.WebhookPath(id), body).Want(200).Into(&hook)
	return hook
}

func (s site) test(id string) (attempt wire.Attempt) {
	s.T.Helper()
	s.Do("POST", wire.WebhookPath(id)+"/test", "").Want(200).Into(&attempt)
	return attempt
}

// change makes a link, and returns the name of that change.
func (s site) change() string {
	s.T.Helper()
	return testhooks.Change("link.created", s.Create(`{"long_url":"https://example.com/?a=1&b=茶"}`))
}

func (s site) changes(count int) (made []string) {
	s.T.Helper()
	for range count {
		made = append(made, s.change())
	}
	return made
}

func (s site) await(id, what string, met func(wire.Webhook) bool) (hook wire.Webhook) {
	s.T.Helper()
	testenv.Eventually(s.T, patience, what, func() bool {
		hook = wire.Webhook{}
		s.Do("GET", wire.WebhookPath(id), "").Want(200).Into(&hook)
		return met(hook)
	})
	return hook
}

func (s site) awaitState(id, state string) wire.Webhook {
	s.T.Helper()
	return s.await(id, "a webhook to be "+state, func(h wire.Webhook) bool { return h.State == state })
}
