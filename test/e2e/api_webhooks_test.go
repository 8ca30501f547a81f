package e2e

import (
	"fmt"
	"testing"

	"hopring/internal/testkit/testhooks"
	"hopring/internal/wire"
)

// webhooks takes one through its life, each step at another node. Package webhooks has the rest.
func (s apiSuite) webhooks(t *testing.T) {
	key, r := s.NewKey(`{}`).Key, testhooks.Start(t, "127.0.0.1")
	var hook wire.Webhook
	s.node(0).As(key).Do("POST", wire.WebhooksPath, fmt.Sprintf(`{"url":%q,"events":["link.created"]}`, r.URL)).Want(201).Into(&hook)
	path := wire.WebhookPath(hook.ID)
	r.Await(testhooks.Change("link.created", s.node(1).As(key).Create(`{"long_url":"https://example.com/"}`)))
	s.node(2).As(key).Do("POST", path+"/test", "").Want(200, `"status":204`)
	s.node(0).As(key).Do("GET", path+"/attempts", "").Want(200, wire.WebhookTest)
	s.node(1).As(key).Do("PATCH", path, `{"paused":true,"rotate_secret":true}`).Want(200, "whsec_")
	s.node(2).As(key).Do("GET", path, "").Want(200, `"state":"paused"`)
	s.node(0).As(key).Do("GET", wire.WebhooksPath, "").Want(200, hook.ID)
	if answer := s.node(1).As(key).Do("DELETE", path, ""); !answer.Repeated {
		answer.Want(204)
	}
	s.node(2).As(key).Do("GET", path, "").Want(404)
}
