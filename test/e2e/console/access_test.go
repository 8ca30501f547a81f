package console

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func TestAccess(t *testing.T) {
	t.Parallel()
	b, _ := proxiedTab(t)
	b.run("changes", tab.readingChanges)
	b.run("viewer", tab.viewing)
	b.run("expired key", tab.usingAnExpiredKey)
	b.run("read-only node", tab.atAReadOnlyNode)
}

func (b tab) readingChanges() {
	b.click("Changes")
	b.sees("No changes yet")
	ops := b.clientFor(b.newKey(wire.NewKey{Name: markup, Role: wire.RoleAdmin}).Key)
	for i := range 51 {
		b.ok(ops.Do(b.Context(), http.MethodPatch, wire.DomainPath("default"), map[string]string{"gone_url": fmt.Sprint("https://example.com/", i)}, nil))
	}
	b.visit("#/changes")
	b.await(`$$("tr.change").length === 50 && $("tr.change").innerText.includes("example.com/50")`)
	b.sees(markup, "domain.edit")
	b.click("Show more")
	b.await(`$$("tr.change").length === 52 && $$("tr.change")[51].innerText.includes("key.create") && !named("Show more")`)
	b.inspect("changes")
}

// offersOnly fails if the page has a button or a field for anything else.
func (b tab) offersOnly(pattern string) {
	b.Helper()
	b.await(`settled()`)
	if others := read[[]string](b, `controls($("main")).filter((e) => !e.matches("a, [type=search], [type=radio], [role=slider]")).map(nameOf).filter((name) => !name.match(a))`, pattern); len(others) > 0 {
		b.Errorf("a viewer is offered %q", others)
	}
}

func (b tab) viewing() {
	b.createAlias("report")
	b.ok(b.node.Client().Do(b.Context(), http.MethodPatch, wire.LinkPath("report"), map[string]bool{"disabled": true}, nil))
	b.click("API keys")
	b.click("Create key")
	b.fill("Name", "dashboard")
	b.choose("Role", "viewer")
	b.choose("Expires", "720")
	b.inspect("create-viewer")
	b.click("Create key")
	b.takeSecret()
	b.sees("Viewer All", "Expires")
	b.click("Replace dashboard")
	b.sees("It expires on")
	b.click("Replace key")
	key := b.takeSecret()
	b.inspect("keys-viewer")
	if me, err := b.clientFor(key).Me(b.Context()); err != nil || me.Role != wire.RoleViewer || !me.AllOwners || time.Until(me.ExpiresAt).Round(24*time.Hour) != 720*time.Hour {
		b.Errorf("the new key is %+v, %v", me, err)
	}

	b.click("Sign out")
	b.signIn(key)
	b.visit("#/links")
	b.lists("report")
	b.sees("Views all links", "Every owner’s links")
	b.await(`$$("nav a").map(nameOf).join() === "Links,Top links,Activity,Webhooks"`)
	const reading = `^(Copy |Actions for |QR code$|Download)`
	b.offersOnly(reading)
	b.click("Actions for /report")
	b.await(`$$("[role=menuitem]").map(nameOf).join() === "QR code"`)
	b.press(kb.Escape)
	b.visit("#/links?code=report")
	b.sees("This link is disabled")
	b.offersOnly(reading)
	b.inspect("link-viewer")
	b.click("Sign out")
}

func (b tab) usingAnExpiredKey() {
	var key wire.Key
	testenv.Eventually(b, patience, "a key to be made within its life", func() bool {
		key, _ = b.node.Client().CreateKey(b.Context(), wire.NewKey{Name: "brief", ExpiresAt: new(time.Now().Add(time.Second))}) // it is tried again
		return key.Key != ""
	})
	time.Sleep(time.Until(key.ExpiresAt))
	b.fill("API key", key.Key)
	b.press(kb.Enter)
	b.sees("This key has expired")
	b.signIn(testnode.AdminKey)
	b.click("API keys")
	b.await(`$("tr.key.inactive").innerText.includes("Expired")`)
}

func (b tab) atAReadOnlyNode() {
	b.neverSees("read-only")
	b.node.Stop()
	b.node.Args = append(b.node.Args, "--read-only")
	b.node.Start()
	b.do(chromedp.Reload())
	b.sees("This node is read-only")
	b.click("Create key")
	b.click("Create key")
	b.sees("Writes are paused")
}
