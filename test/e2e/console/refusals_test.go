package console

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"hopring/internal/testkit/testenv"
	"hopring/internal/wire"
)

// A refusal is in a person's words, in view, and has its mend at hand.
func TestRefusals(t *testing.T) {
	t.Parallel()
	blocklist := filepath.Join(t.TempDir(), "blocklist")
	if err := os.WriteFile(blocklist, []byte("blocked.example\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	b, p := proxiedTab(t, "--blocklist", blocklist)
	b.inZone("Asia/Tokyo")
	b.run("destinations", tab.refusedDestinations)
	b.run("aliases", tab.refusedAliases)
	b.run("past expiry", tab.pastExpiry)
	b.run("expired link", tab.extendingAnExpiredLink)
	b.run("on a phone", func(b tab) { b.refusedOnAPhone(p) })
	b.run("the same URL again", tab.repeatedHash)
}

func (b tab) shorten(destination, alias string) {
	b.Helper()
	b.fill("Alias", alias)
	b.fill("Destination URL", destination)
	b.press(kb.Enter)
}

// refused waits for the message beside a field.
func (b tab) refused(field, text string) {
	b.Helper()
	b.focusIs(field)
	b.await(`settled() && document.getElementById(named(a).getAttribute("aria-describedby"))?.textContent.includes(b)`, field, text)
}

// made returns the link in the banner.
func (b tab) made() wire.Link {
	b.Helper()
	b.await(`settled() && $(".created") && !named("Destination URL").value`)
	return b.stored(read[string](b, `$(".created bdi").textContent`))
}

func (b tab) refusedDestinations() {
	for typed, meant := range map[string]string{
		"htp://x": "http://x", "example.com/p": "https://example.com/p", "htps://example.com": "https://example.com",
		"ttps://example.com/a": "https://example.com/a", "https//example.com": "https://example.com", "https:/example.com": "https://example.com",
		"http;//example.com": "http://example.com", "//example.com/b": "https://example.com/b", "t.example:8080/x": "https://t.example:8080/x",
		"Look at <https://example.com/c>": "https://example.com/c",
	} {
		b.shorten(typed, "")
		b.refused("Destination URL", "must start with https://")
		b.click("Use " + meant)
		if got := b.made().LongURL; got != meant {
			b.Errorf("%s was mended to %s, want %s", typed, got, meant)
		}
	}
	for typed, words := range map[string]string{
		"https://blocked.example/":                         "An admin has blocked links to this site",
		"some words":                                       "This is not a web address",
		"https://":                                         "This is not a web address",
		"ssh://example.com":                                "may not lead to addresses that start with “ssh:”",
		"javascript:alert(1)":                              "runs in the visitor’s browser",
		"https://bank.example@evil.example/":               "a name and an @ before its site",
		"https://exa mple.com/":                            "The site’s name in this address is not valid",
		"https://go.example/":                              "this shortener itself",
		"https://example.com/\x01":                         "This address contains an invisible character",
		"https://example.com/" + strings.Repeat("x", 9000): "This address is too long",
	} {
		b.shorten(typed, "")
		b.refused("Destination URL", words)
		b.await(`!$(".mends")`)
	}
}

func (b tab) refusedAliases() {
	b.createAlias("sale")
	b.createAlias("gone-2")
	b.ok(b.node.Client().Delete(b.Context(), "gone-2"))
	for _, c := range [][3]string{
		{"sale", "“sale” is taken by a link to example.com/sale", "sale-2"},
		{"gone-2", "stays taken even after its link has expired or been deleted", "gone-3"},
		{"spring sale!", "An alias cannot have spaces", "spring-sale"},
		{"r&d", "An alias cannot have “&”", "r-d"},
		{"api/docs", "“api” is kept for the shortener’s own pages", "api-docs"},
		{"/menu/", "An alias may not start or end with", "menu"},
	} {
		b.shorten("https://example.com/new", c[0])
		b.refused("Alias", c[1])
		if c[0] == "sale" {
			b.inspect("alias-taken")
		}
		b.click("Use " + c[2])
		if got := b.made().Code; got != c[2] {
			b.Errorf("%s was mended to %s", c[0], got)
		}
	}
	b.shorten("https://example.com/new", "sale")
	b.click("Open that link")
	b.await(`$("h1").textContent === "go.example/sale"`)
}

// inTokyo is how the console writes the day and the hour of a time there.
func inTokyo(at time.Time) string {
	return at.In(time.FixedZone("", 9*3600)).Format("Jan 2, 2006, 3:")
}

func (b tab) pastExpiry() {
	b.visit("#/links")
	b.choose("Expires", "at")
	b.choose("Expiry, in your time zone", "2020-01-01T12:00")
	before := time.Now()
	b.shorten("https://example.com/", "")
	b.refused("Expiry, in your time zone", "That time has passed")
	b.await(`a.some((now) => $(".error").textContent.includes("It is now " + now))`, []string{inTokyo(before), inTokyo(time.Now())})
	b.inspect("past-expiry")
	b.click("Expire in 7 days")
	if at := b.made().ExpiresAt; at == nil || time.Until(*at).Round(time.Hour) != 7*24*time.Hour {
		b.Errorf("it expires at %v", at)
	}
}

// expire returns once the link has expired.
func (b tab) expire(code string) time.Time {
	b.Helper()
	var at time.Time
	testenv.Eventually(b, patience, "an expiry that is still ahead when it arrives", func() bool {
		at = time.Now().Add(300 * time.Millisecond)
		_, err := b.node.Client().Edit(b.Context(), code, map[string]any{"expires_at": at.Format(time.RFC3339Nano)}, 0)
		return err == nil
	})
	testenv.Eventually(b, patience, code+" to expire", func() bool { return b.stored(code).LongURL == "" })
	return at
}

func (b tab) extendingAnExpiredLink() {
	b.createAlias("over")
	at := b.expire("over")
	b.visit("#/links?code=over")
	b.sees("This link expired on " + inTokyo(at))
	b.inspect("link-expired")
	b.click("Bring it back")
	b.choose("Expires", "24")
	b.click("Save")
	b.refused("Destination", "Enter the destination again")
	b.inspect("edit-expired")
	b.choose("Expires", "at")
	b.fill("Destination", "https://example.com/back")
	b.click("Save")
	b.refused("Expiry, in your time zone", "This link expired on "+inTokyo(at))
	b.click("Never expire")
	b.sees("Status Active")
	b.keepsFocus()
	b.redirects("over", http.StatusFound, "https://example.com/back")

	// A page that has seen the destination spares the visitor from typing it.
	b.expire("over")
	b.click("Bring it back")
	b.choose("Expires", "24")
	b.click("Save")
	b.sees("Status Active")
	b.redirects("over", http.StatusFound, "https://example.com/back")
}

func (b tab) refusedOnAPhone(p *proxy) {
	b.visit("#/links")
	b.show(phone, "light")
	defer b.show(desktop, "light")
	b.click("More options")
	b.fill("Tags", strings.Repeat("x", 70))
	b.fill("Destination URL", "https://example.com/")
	b.click("Shorten")
	b.refused("Tags", "Tag 1 must have 1 to 64 characters")
	b.await(`inView($(".error")) && inView(document.activeElement)`)

	b.fill("Destination URL", "example.com")
	b.fill("Tags", "")
	b.press(kb.Enter)
	b.refused("Destination URL", "must start with")
	b.await(`inView($(".error")) && inView(document.activeElement)`)
	b.snap("phone-field-error")

	mend := p.spoil("POST urls", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	b.click("Use https://example.com")
	b.await(`document.activeElement.matches(".notice") && inView(document.activeElement)`)
	b.sees("The server did not answer")
	b.snap("phone-form-error")
	mend()
	b.click("Shorten")
	b.focusIs("Copy")
	b.await(`inView($(".created"))`)
}

func (b tab) repeatedHash() {
	again := func(title string) {
		b.visit("#/links")
		b.click("More options")
		b.choose("Kind of generated code", "hash")
		b.fill("Title", title)
		b.shorten("https://example.com/same", "")
	}
	again("First")
	code := b.made().Code
	b.neverSees("already had")
	again("First")
	b.sees("You already had a short link for this address")
	b.neverSees("not as you asked")

	_, err := b.node.Client().Edit(b.Context(), code, map[string]any{"disabled": true, "tags": []string{"old"}, "redirect_status": 301}, 0)
	b.ok(err)
	again("Second")
	b.sees("It is not as you asked", "It is disabled", "Its title is “First”", "It is tagged “old”", "It redirects with status 301")
	b.await(`document.activeElement.matches(".created")`) // where Enter does nothing
	b.inspect("existed")
	b.click("Enable it and use my options")
	b.focusIs("Copy")
	b.neverSees("not as you asked")
	link := b.stored(code)
	if got := fmt.Sprintf("%v %s %v %d", link.Disabled, link.Title, link.Tags, link.RedirectStatus); got != "false Second [] 302" {
		b.Errorf("the link is %s", got)
	}
}
