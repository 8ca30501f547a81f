package console

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"hopring/internal/wire"
)

// What the screen says of a request is what became of it.
func TestRequests(t *testing.T) {
	t.Parallel()
	b, p := proxiedTab(t)
	b.run("double click", tab.doubleClicking)
	b.run("cancel while waiting", func(b tab) { b.cancelling(p) })
	b.run("leave while waiting", func(b tab) { b.leaving(p) })
	b.run("lost answer", func(b tab) { b.losingAnAnswer(p) })
	b.run("too many", func(b tab) { b.askingTooMuch(p) })
	b.run("shorten once", func(b tab) { b.shorteningOnce(p) })
}

func (b tab) createAlias(alias string) {
	b.Helper()
	b.create(wire.NewLink{LongURL: "https://example.com/" + alias, CustomAlias: &alias})
}

// act chooses from the menu of a link's row.
func (b tab) act(code, action string) {
	b.Helper()
	b.click("Actions for /" + code)
	b.click(action)
}

func (b tab) stored(code string) wire.Link {
	b.Helper()
	link, err := b.node.Client().Get(b.Context(), code)
	b.ok(err)
	return link
}

func (b tab) doubleClicking() {
	b.fill("Destination URL", "https://example.com/once")
	at := b.aim("Shorten")
	b.clickAt(at, 1)
	b.focusIs("Copy")
	b.clickAt(at, 2)
	b.focusIs("Copy")
	b.clickAt(at, 1) // too slow to count as a double click
	b.focusIs("Destination URL")
	code := read[string](b, `$(".created bdi")?.textContent ?? "no banner"`)
	b.lists(code)
	b.await(`!$(".error")`)

	b.act(code, "Disable")
	b.await(`$(".created").innerText.includes("It is disabled")`)
	b.act(code, "Delete")
	b.click("Delete link")
	b.sees("No links yet")
	b.await(`!$(".created")`)

	// The second click must not dismiss a secret that the first has brought.
	b.click("API keys")
	b.click("Create key")
	b.press(kb.Enter)
	b.clickAt(b.aim("Done"), 2)
	b.click("Copy the key")
	b.click("Done")
}

func (b tab) cancelling(p *proxy) {
	b.createAlias("held")
	b.visit("#/links")
	release := p.hold(b.T, "PATCH urls")
	b.act("held", "Edit")
	b.fill("Destination", "nonsense")
	b.press(kb.Enter, kb.Escape, kb.Escape, kb.Escape)
	b.clickAt(b.aim("Cancel"), 1)
	b.clickAt(b.aim("Close"), 1)
	b.sees("Edit /held", "too late to cancel")
	b.snap("waiting")
	release()
	b.sees("Edit /held", "This is not a web address")
	b.neverSees("too late")
	b.press(kb.Escape)

	release = p.hold(b.T, "DELETE urls")
	b.act("held", "Delete")
	b.click("Delete link")
	b.press(kb.Escape)
	b.sees("too late to cancel")
	release()
	b.sees("Link deleted", "No links yet")
	b.redirects("held", http.StatusGone, "")
}

func (b tab) leaving(p *proxy) {
	b.createAlias("left")
	b.visit("#/links?code=left")
	release := p.hold(b.T, "PATCH urls")
	b.click("Edit")
	b.fill("Title", strings.Repeat("x", 600))
	b.press(kb.Enter)
	b.visit("#/top")
	release()
	b.sees("“Edit /left” failed. The title has 600 characters")
	b.inspect("failed-elsewhere")
	b.click("Dismiss")

	// The list is drawn before the link is deleted, and must hear of it.
	b.visit("#/links?code=left")
	release = p.hold(b.T, "DELETE urls")
	b.click("More actions")
	b.click("Delete")
	b.click("Delete link")
	b.visit("#/links")
	b.lists("left")
	release()
	b.sees("Link deleted", "No links yet")

	release = p.hold(b.T, "POST urls")
	b.fill("Destination URL", "https://example.com/")
	b.fill("Alias", "away")
	b.press(kb.Enter)
	b.sees("Waiting for the server")
	b.visit("#/top")
	release()
	b.sees("Shortened as go.example/away")
	b.ok(b.node.Client().Delete(b.Context(), "away"))
}

func (b tab) losingAnAnswer(p *proxy) {
	b.createAlias("lost")
	b.visit("#/links")
	mend := p.spoil("PATCH urls", loseAnswer)
	b.act("lost", "Disable")
	b.sees("/lost: The server did not answer", "may or may not have been saved", "Disabled")
	b.act("lost", "Edit")
	b.fill("Title", "Saved after all")
	b.click("Save")
	b.sees("Edit /lost", "may or may not have been saved")
	mend()
	b.click("Save")
	b.sees("Link saved", "Saved after all")

	b.act("lost", "Edit")
	_, err := b.node.Client().Edit(b.Context(), "lost", map[string]any{"tags": []string{"theirs"}}, 0)
	b.ok(err)
	b.fill("Title", "Mine")
	b.click("Save")
	b.sees("Someone else has changed this link’s tags")
	b.inspect("edit-overtaken")
	b.click("Save my changes anyway")
	b.sees("Link saved", "Mine", "theirs")
}

func (b tab) askingTooMuch(p *proxy) {
	refuse := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(http.StatusTooManyRequests)
	}
	mendReads, mendWrites := p.spoil("GET urls", refuse), p.spoil("POST urls", refuse)
	b.visit("#/links")
	b.fill("Destination URL", "https://example.com/")
	b.press(kb.Enter)
	b.sees("too many requests from you or your key, so nothing was changed. It asks you to wait 2 seconds", "This page keeps trying")
	b.inspect("too-many")
	mendReads()
	mendWrites()
	b.sees("No links yet")

	most := read[int](b, `(async () => {
		const { api } = await import("./api.js"), plain = fetch;
		let now = 0, most = 0;
		window.fetch = (...call) => (most = Math.max(most, ++now), plain(...call).finally(() => now--));
		await Promise.all(Array.from({length: 20}, () => api("GET", "me")));
		window.fetch = plain;
		return most;
	})()`)
	if most != 4 {
		b.Errorf("%d calls were under way at once, want 4", most)
	}
}
