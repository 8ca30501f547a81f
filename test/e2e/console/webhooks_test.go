package console

import (
	"net/http"
	"strings"
	"testing"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testhooks"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func TestWebhooks(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	b, r := openTab(t, testnode.Start(t, "--allow-outgoing", "127.0.0.1")), testhooks.Start(t, "127.0.0.1")
	key := b.newKey(wire.NewKey{Owner: "ann"})
	ann := b.clientFor(key.Key)
	act := func(name string) {
		b.click("More for " + r.URL)
		b.click(name)
	}
	secret := func() string {
		b.sees("not shown again")
		defer b.click("Done")
		return read[string](b, `$(".secret code").textContent`)
	}
	b.signIn(key.Key)
	b.click("Webhooks")
	b.sees("No webhooks yet")
	b.click("Create webhook")
	b.fill("URL", "nowhere")
	b.click("Create webhook")
	b.sees("Must be a whole http or https URL")
	b.fill("URL", r.URL+"/hush")
	b.click("Events › link.clicks")
	b.inspect("webhook-form")
	b.click("Create webhook")
	first := secret()
	b.sees("Active", "link.created")
	b.neverSees("link.clicks")

	act("Send a test")
	b.sees("The receiver answered 204")
	r.Refuse(http.StatusBadGateway)
	link, err := ann.Create(b.Context(), wire.NewLink{LongURL: "https://example.com/"})
	b.ok(err)
	b.sees("Failing", "The receiver answered 502", "Waiting since")
	b.inspect("webhooks")
	b.click("Attempts " + r.URL)
	b.sees("502 link.created", "204 webhook.test")
	b.inspect("webhook-attempts")
	b.click("Close")

	act("Pause")
	b.sees("Paused")
	r.Answer(nil)
	act("Edit")
	b.await(`named("URL").value === a && !named("link.clicks").checked`, r.URL+"/hush")
	b.click("Events › link.clicks")
	b.click("Save")
	b.sees("All events")
	act("Resume")
	r.Await(testhooks.Change("link.created", link))
	b.sees("Active", "1 delivered")
	act("New secret")
	b.click("Make a new secret")
	if second := secret(); !strings.HasPrefix(second, "whsec_") || second == first {
		t.Errorf("the secret went from %q to %q", first, second)
	}

	b.click("Sign out")
	b.signIn(b.newKey(wire.NewKey{Owner: "ann", Role: wire.RoleViewer}).Key)
	b.visit("#/webhooks")
	b.await(`named(a) && !named("Create webhook") && !named(b)`, "Attempts "+r.URL, "More for "+r.URL)
	b.click("Sign out")
	b.signIn(testnode.AdminKey)
	b.visit("#/webhooks")
	b.sees("All events of ann")
	act("Delete")
	b.click("Delete webhook")
	b.sees("No webhooks yet")
}
