package webhooks

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testhooks"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// The cases share a node, and keep to owners of their own. They mostly wait, so all run at once.
func TestOneNode(t *testing.T) {
	t.Parallel()
	node := testnode.Start(t, allowLoopback...)
	var running sync.WaitGroup
	for name, test := range map[string]func(site){
		"owners": site.owners, "access": site.access, "bad input": site.badInput, "pause": site.pausing, "refused event": site.refusedEvent,
		"slow receivers": site.slowReceivers, "retry-after": site.retryAfter, "gone": site.gone, "redirect": site.redirect,
		"revoked key": site.revokedKey, "transfer and erase": site.transferAndErase, "commands": site.commands,
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(newSite(t, node)) }) })
	}
	running.Wait()
}

func (s site) gotOnly(r *testhooks.Receiver, changes ...string) {
	s.T.Helper()
	r.Await(changes...)
	if got := r.Changes(); !slices.Equal(got, slices.Sorted(slices.Values(changes))) {
		s.T.Errorf("got %q, want only %q", got, changes)
	}
}

func (s site) owners() {
	ann, bob := s.user(), s.user()
	ann.change()
	s.settled()
	anns, _ := ann.receive("")
	edits, _ := ann.receive(`"link.updated"`)
	admins, _ := s.receive(`"link.created"`)
	bobs := bob.change()
	link := ann.Create(`{"long_url":"https://example.com/"}`)
	created := testhooks.Change("link.created", link)
	edited := testhooks.Change("link.updated", ann.Do("PATCH", wire.LinkPath(link.Code), `{"title":"new"}`).Want(200).Link())
	admins.Await(bobs, created)
	s.gotOnly(anns, created, edited)
	s.gotOnly(edits, edited)
	if d := edits.Deliveries()[0]; d.Data.Title != "new" || d.Data.ShortURL != link.ShortURL || d.Request.Header.Get("Content-Type") != "application/json" {
		s.T.Errorf("got %s with %v", d.Body, d.Request.Header)
	}
}

func (s site) access() {
	ann, _ := s.with(`"owner":"ann"`)
	annsAdmin, _ := s.with(`"owner":"ann","role":"admin"`)
	viewer, _ := s.with(`"owner":"ann","role":"viewer"`)
	r := testhooks.Start(s.T, "127.0.0.1")
	url := strings.Replace(r.URL, "//", "//ann:hush-1@", 1) + "/hush-2?token=hush-3"
	own, everyones := ann.hook(url, ""), annsAdmin.hook(url, `"link.blocked"`)

	for _, route := range []string{"GET ", "PATCH ", "DELETE ", "POST /test", "GET /attempts"} {
		method, end, _ := strings.Cut(route, " ")
		body := map[string]string{"PATCH": `{"paused":true}`}[method]
		s.user().Do(method, wire.WebhookPath(own.ID)+end, body).Want(404)
		ann.Do(method, wire.WebhookPath(everyones.ID)+end, body).Want(404)
		viewer.Do(method, wire.WebhookPath(own.ID)+end, body).Want(map[bool]int{true: 200, false: 403}[method == "GET"])
	}
	viewer.Do("POST", wire.WebhooksPath, fmt.Sprintf(`{"url":%q}`, r.URL)).Want(403)
	s.user().Do("GET", wire.WebhooksPath, "").Want(200, `"webhooks":[]`)
	if list := ann.Do("GET", wire.WebhooksPath, "").Want(200, url).Body; bytes.Contains(list, []byte(everyones.ID)) || bytes.Contains(list, []byte("whsec_")) {
		s.T.Errorf("a user's list is %s", list)
	}

	r.Refuse(http.StatusGone)
	ann.change()
	ann.awaitState(own.ID, wire.WebhookPaused)
	if request := r.Deliveries()[0].Request; request.RequestURI != "/hush-2?token=hush-3" || request.Header.Get("Authorization") != "Basic YW5uOmh1c2gtMQ==" {
		s.T.Errorf("the receiver got %s with %v", request.RequestURI, request.Header)
	}
	s.patch(own.ID, `{"rotate_secret":true}`)
	for name, text := range map[string][]byte{
		"a viewer's list": viewer.Do("GET", wire.WebhooksPath, "").Want(200, r.URL).Body,
		"an admin's list": s.Do("GET", wire.WebhooksPath, "").Want(200, own.ID, everyones.ID).Body,
		"the attempts":    ann.Do("GET", wire.WebhookPath(own.ID)+"/attempts", "").Want(200, `"status":410`).Body,
		"the changes":     s.Do("GET", wire.AuditPath, "").Want(200, "webhook.create", everyones.ID, "new secret").Body,
		"the log":         []byte(s.node.Log()),
	} {
		if bytes.Contains(text, []byte("hush-")) || bytes.Contains(text, []byte("whsec_")) {
			s.T.Errorf("a secret is in %s: %s", name, text)
		}
	}
}

func (s site) badInput() {
	ann := s.user()
	r, hook := ann.receive("")
	for body, want := range map[string]string{
		`{"url":""}`:                                                "whole http or https URL",
		`{"url":"127.0.0.1/hooks"}`:                                 "whole http or https URL",
		`{"url":"ftp://127.0.0.1/"}`:                                "whole http or https URL",
		`{"url":"http://127.0.0.1:0/"}`:                             "port",
		`{"url":"` + r.URL + `/a\r\nb"}`:                            "percent-encode",
		`{"url":"` + r.URL + `","x":1}`:                             "unknown field",
		`{"url":"` + r.URL + `","events":["link.made"]}`:            "link.created",
		`{"url":"` + r.URL + `/` + strings.Repeat("a", 2048) + `"}`: "limit is 2048",
	} {
		ann.Do("POST", wire.WebhooksPath, body).Want(400, want)
		ann.Do("PATCH", wire.WebhookPath(hook.ID), body).Want(400, want)
	}
	ann.Do("GET", wire.WebhookPath("wh_none"), "").Want(404)
	for range 9 {
		ann.hook(r.URL, "")
	}
	ann.Do("POST", wire.WebhooksPath, fmt.Sprintf(`{"url":%q}`, r.URL)).Want(409, "10 webhooks")
	ann.Do("DELETE", wire.WebhookPath(hook.ID), "").Want(204)
	ann.Do("GET", wire.WebhookPath(hook.ID), "").Want(404)
	ann.hook(r.URL, "")
}

// settled returns once the node has acted on all changes to links and webhooks so far, as a later one's delivery shows.
func (s site) settled() {
	s.T.Helper()
	witness := s.user()
	r, _ := witness.receive("")
	r.Await(witness.change())
}

func (s site) pausing() {
	ann := s.user()
	r, hook := ann.receive("")
	ann.patch(hook.ID, `{"paused":true}`)
	s.settled()
	waiting := ann.change()
	s.settled()
	moved := testhooks.Start(s.T, "127.0.0.1")
	ann.patch(hook.ID, fmt.Sprintf(`{"paused":false,"url":%q}`, moved.URL))
	s.gotOnly(moved, waiting)
	s.gotOnly(r)

	ann.Do("DELETE", wire.WebhookPath(hook.ID), "").Want(204)
	s.settled()
	ann.change()
	s.settled()
	s.gotOnly(moved, waiting)
}

func (s site) refusedEvent() {
	ann := s.user()
	r, hook := ann.receive("")
	r.Answer(func(d testhooks.Delivery, _ http.Header) int {
		if d.Data.Title == "bad" {
			return http.StatusUnprocessableEntity
		}
		return http.StatusOK
	})
	bad := testhooks.Change("link.created", ann.Create(`{"long_url":"https://example.com/","title":"bad"}`))
	r.Await(ann.changes(20)...)
	if h := ann.awaitState(hook.ID, wire.WebhookFailing); h.WaitingSince.IsZero() || !strings.Contains(h.Reason, "422") {
		s.T.Errorf("got %+v", h)
	}
	if s.node.Metric("hopring_webhook_backlog_seconds") == 0 || s.node.Metric(`hopring_webhooks{state="failing"}`) == 0 {
		s.T.Error("the metrics show no backlog")
	}
	r.Answer(nil)
	r.Await(bad)
	ann.await(hook.ID, "the backlog to end", func(h wire.Webhook) bool {
		return h.State == wire.WebhookActive && h.Delivered == 21 && h.WaitingSince.IsZero()
	})
	ann.Do("GET", wire.WebhookPath(hook.ID)+"/attempts", "").Want(200, `"number":1,"status":422`, `"number":2`)
}

// An owner's receivers earn the widest windows, and then fall silent.
func (s site) slowReceivers() {
	ann, bob := s.user(), s.user()
	var slow []*testhooks.Receiver
	for range 9 {
		r, _ := ann.receive("")
		slow = append(slow, r)
	}
	sound, _ := ann.receive("")
	bobs, _ := bob.receive("")
	var mu sync.Mutex
	var hanging, most int
	count := func(more int) int {
		mu.Lock()
		defer mu.Unlock()
		hanging += more
		most = max(most, hanging)
		return most
	}
	first, release := ann.changes(16), make(chan struct{})
	for _, r := range slow {
		r.Await(first...)
		r.Answer(func(d testhooks.Delivery, _ http.Header) int {
			count(1)
			defer count(-1)
			select {
			case <-release:
				return http.StatusOK
			case <-d.Request.Context().Done():
				return http.StatusInternalServerError
			}
		})
	}
	second := ann.changes(16)
	// The sound one may have had half of the owner's 32 spare slots when the others asked.
	testenv.Eventually(s.T, patience, "the owner's slots to fill", func() bool { return count(0) >= len(slow)+16 })
	sound.Await(ann.change())
	bobs.Await(bob.changes(5)...)
	// One that has just timed out may be counted beside its successor.
	if count(0) > 2*(len(slow)+32) {
		s.T.Errorf("one owner had %d requests in flight", count(0))
	}
	close(release)
	for _, r := range slow {
		r.Await(second...)
	}
}

func (s site) retryAfter() {
	ann := s.user()
	r, hook := ann.receive("")
	r.Answer(func(_ testhooks.Delivery, header http.Header) int {
		header.Set("Retry-After", "3600")
		return http.StatusTooManyRequests
	})
	first := ann.change()
	ann.awaitState(hook.ID, wire.WebhookFailing)
	r.Answer(nil)
	second := ann.change()
	if s.settled(); len(r.Deliveries()) != 1 {
		s.T.Errorf("%d requests came within the hour", len(r.Deliveries()))
	}
	ann.patch(hook.ID, `{"paused":false}`)
	r.Await(first, second)
}

func (s site) gone() {
	ann := s.user()
	r, hook := ann.receive("")
	r.Refuse(http.StatusGone)
	refused := ann.change()
	if h := ann.awaitState(hook.ID, wire.WebhookPaused); !strings.Contains(h.Reason, "410") {
		s.T.Errorf("got %+v", h)
	}
	testenv.Eventually(s.T, patience, "the metric", func() bool { return s.node.Metric(`hopring_webhooks{state="halted"}`) > 0 })
	r.Answer(nil)
	ann.patch(hook.ID, `{"paused":false}`)
	r.Await(refused)
}

func (s site) redirect() {
	ann, elsewhere := s.user(), testhooks.Start(s.T, "127.0.0.1")
	r, hook := ann.receive("")
	r.Answer(func(_ testhooks.Delivery, header http.Header) int {
		header.Set("Location", elsewhere.URL)
		return http.StatusTemporaryRedirect
	})
	if attempt := ann.test(hook.ID); attempt.Status != 307 || !strings.Contains(attempt.Error, "not followed") || len(elsewhere.Deliveries()) > 0 {
		s.T.Errorf("got %+v", attempt)
	}
}

func (s site) revokedKey() {
	leaked, key := s.with("")
	r, hook := leaked.receive("")
	s.Do("DELETE", "/api/v1/keys/"+key.ID, "").Want(204)
	ann, _ := s.with(fmt.Sprintf(`"owner":%q`, key.Owner))
	waiting := ann.change()
	if h := ann.awaitState(hook.ID, wire.WebhookPaused); !strings.Contains(h.Reason, "key") || len(r.Deliveries()) > 0 {
		s.T.Errorf("got %+v, after %d deliveries", h, len(r.Deliveries()))
	}
	ann.patch(hook.ID, `{"paused":false}`)
	r.Await(waiting)
}

func (s site) transferAndErase() {
	cara, _ := s.with(`"owner":"cara"`)
	dora, _ := s.with(`"owner":"dora"`)
	link := cara.Create(`{"long_url":"https://example.com/"}`)
	caras, hook := cara.receive("")
	doras, _ := dora.receive("")
	s.Do("POST", wire.OwnerPath("cara", "transfer"), `{"to":"dora"}`).Want(200)
	doras.Await(testhooks.Change("link.updated", dora.Do("PATCH", wire.LinkPath(link.Code), `{"title":"mine"}`).Want(200).Link()))
	caras.Await(cara.change())
	if slices.ContainsFunc(caras.Deliveries(), func(d testhooks.Delivery) bool { return d.Data.Title == "mine" }) {
		s.T.Error("the former owner heard of a later edit")
	}
	s.Do("POST", wire.OwnerPath("cara", "erase"), `{"confirm":"cara"}`).Want(200)
	s.Do("GET", wire.WebhookPath(hook.ID), "").Want(404)
}

func hopring(t testing.TB, status int, args []string, want ...string) (stdout string) {
	t.Helper()
	var out, complaints bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), args...)
	cmd.Stdout, cmd.Stderr = &out, &complaints
	_ = cmd.Run() // the status is checked
	all := out.String() + complaints.String()
	if cmd.ProcessState.ExitCode() != status || slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(all, part) }) {
		t.Fatalf("hopring %q: want status %d and %q, got %v:\n%s", args, status, want, cmd.ProcessState, all)
	}
	return out.String()
}

func (s site) commands() {
	ann, r := s.user(), testhooks.Start(s.T, "127.0.0.1")
	run := func(status int, command string, want ...string) string {
		s.T.Helper()
		return hopring(s.T, status, append(strings.Fields("webhooks "+command), "--server", s.URL, "--key", ann.Key), want...)
	}
	secret := run(0, "create "+r.URL+"/in --events link.created,link.broken", "never shown again")
	id := strings.Fields(strings.Split(run(0, "list", r.URL, "link.broken,link.created", "active"), "\n")[1])[0]
	if rotated := run(0, "rotate "+id); !strings.HasPrefix(secret, "whsec_") || len(rotated) != len(secret) || rotated == secret {
		s.T.Errorf("the secret went from %q to %q", secret, rotated)
	}
	run(0, "test "+id, "answered 204")
	r.Refuse(http.StatusTeapot)
	run(1, "test "+id, "answered 418")
	run(0, "attempts "+id, "webhook.test", "answered 418", "204")
	run(0, "pause "+id, "paused")
	run(0, "resume "+id, "active")
	run(2, "edit "+id, "--url or --events")
	run(0, "edit "+id+" --events all --url "+r.URL+"/new --json", `"events":[]`)
	run(0, "get "+id, r.URL+"/new")
	run(0, "delete "+id, "Deleted")
	run(1, "get "+id, "no such webhook")
}

func TestABacklogEndsWhereTheFeedDoes(t *testing.T) {
	t.Parallel()
	s := newSite(t, testnode.Start(t, append([]string{"--events-max", "10"}, allowLoopback...)...))
	r, hook := s.receive("")
	r.Answer(func(_ testhooks.Delivery, header http.Header) int {
		header.Set("Retry-After", "3600")
		return http.StatusServiceUnavailable
	})
	refused := s.change()
	s.awaitState(hook.ID, wire.WebhookFailing)
	s.patch(hook.ID, `{"paused":true}`)
	testenv.Eventually(t, patience, "the pause", func() bool { return s.node.Metric(`hopring_webhooks{state="paused"}`) == 1 })
	made := s.changes(29)
	last := s.Create(`{"long_url":"https://example.com/"}`)
	testenv.Eventually(t, patience, "the feed to have all", func() bool {
		return bytes.Contains(s.Do("GET", wire.EventsPath+"?order=newest", "").Want(200).Body, []byte(last.Code))
	})

	r.Answer(nil)
	s.patch(hook.ID, `{"paused":false}`)
	s.await(hook.ID, "the loss to show", func(h wire.Webhook) bool { return h.Delivered == 10 && h.Dropped == 1 && !h.LostAt.IsZero() })
	if want := append(made[20:], refused, testhooks.Change("link.created", last)); !slices.Equal(r.Changes(), slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q, want %q", r.Changes(), want)
	}
	if s.node.Metric("hopring_webhook_gaps_total") != 1 || s.node.Metric("hopring_webhook_dropped_total") != 1 {
		t.Error("the metrics do not show the loss")
	}

	s.Do("DELETE", wire.WebhookPath(hook.ID), "").Want(204)
	s.Do("GET", wire.EventsPath, "").Want(409, "events are off")
	r, _ = s.receive("")
	s.gotOnly(r, s.change())
}

// One webhook passes through a backup, a change of the admin key, and nodes that may not deliver.
func TestRestarts(t *testing.T) {
	t.Parallel()
	first := testnode.Start(t, allowLoopback...)
	s, r := newSite(t, first).user(), testhooks.Start(t, "127.0.0.1")
	hook := s.hook(r.URL+"/hush-hush", "")
	r.Refuse(http.StatusServiceUnavailable)
	waiting := s.changes(3)
	s.awaitState(hook.ID, wire.WebhookFailing)
	first.Stop()
	r.Answer(nil)

	backup, node := filepath.Join(t.TempDir(), "backup"), testnode.New(t)
	hopring(t, 0, []string{"store", "backup", backup, "--data-dir", first.DataDir})
	hopring(t, 0, []string{"store", "restore", backup, "--data-dir", node.DataDir})
	if data, err := os.ReadFile(backup); err != nil || !bytes.Contains(data, []byte(hook.ID)) || bytes.Contains(data, []byte("hush-hush")) {
		t.Errorf("the backup lacks the webhook, or has its URL: %v", err)
	}
	s.URL, s.node = node.URL, node
	usual, sent := slices.Clone(node.Args), len(r.Deliveries())
	restart := func(args ...string) {
		if node.Running() {
			node.Stop()
		}
		node.Args = slices.Concat(usual, args)
		node.Start()
	}

	restart()
	s.Do("POST", wire.WebhooksPath, fmt.Sprintf(`{"url":%q}`, r.URL)).Want(400, "--allow-outgoing")
	if attempt := s.test(hook.ID); !strings.Contains(attempt.Error, "--allow-outgoing") {
		t.Errorf("without the flag, got %+v", attempt)
	}
	usual = append(usual, allowLoopback...)
	restart("--read-only")
	s.Do("GET", wire.WebhookPath(hook.ID), "").Want(200, "hush-hush")
	usual = append(usual, "--admin-key", "another-admin-key-for-tests")
	restart()
	s.Do("PATCH", wire.WebhookPath(hook.ID), `{"rotate_secret":true}`).Want(409, "encrypted")
	if h := s.awaitState(hook.ID, wire.WebhookFailing); !strings.Contains(h.Reason, "encrypted") || len(r.Deliveries()) != sent {
		t.Errorf("got %+v, and %d deliveries", h, len(r.Deliveries())-sent)
	}

	restart("--cluster-secret-accept", testnode.AdminKey)
	s.patch(hook.ID, `{"paused":false}`)
	r.Await(append(waiting, s.change())...)
	restart()
	r.Await(s.change())

	restart("--admin-key", "a-third-admin-key-for-tests")
	if h := s.patch(hook.ID, fmt.Sprintf(`{"url":%q}`, r.URL)); h.Secret == "" {
		t.Errorf("got %+v", h)
	}
	r.Await(s.change())
}
