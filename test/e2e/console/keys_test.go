package console

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hopring/internal/client"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func TestKeys(t *testing.T) {
	t.Parallel()
	b, p := proxiedTab(t)
	b.run("replace", func(b tab) { b.replacing(p) })
	b.run("typed owner", tab.typingAnOwner)
	b.run("tabs agree", func(b tab) { b.agreeing(p) })
}

func (b tab) newKey(in wire.NewKey) wire.Key {
	b.Helper()
	key, err := b.node.Client().CreateKey(b.Context(), in)
	b.ok(err)
	return key
}

func (b tab) clientFor(key string) *client.Client {
	b.Helper()
	return b.clientAt(b.node.URL, key)
}

func (b tab) clientAt(address, key string) *client.Client {
	b.Helper()
	c, err := client.New(address, key)
	b.ok(err)
	return c
}

// takeSecret closes the dialog that shows a new key.
func (b tab) takeSecret(texts ...string) string {
	b.Helper()
	b.sees(append(texts, "Your new key")...)
	secret := read[string](b, `$(".secret code").textContent`)
	b.click("Done")
	return secret
}

func (b tab) reads(key, code string, want int) {
	b.Helper()
	if _, err := b.clientFor(key).Get(b.Context(), code); max(wire.StatusOf(err), http.StatusOK) != want {
		b.Errorf("reading %s: %v, want %d", code, err, want)
	}
}

func (b tab) replacing(p *proxy) {
	leaked := b.newKey(wire.NewKey{Name: "newsletter"})
	_, err := b.clientFor(leaked.Key).Create(b.Context(), wire.NewLink{LongURL: "https://example.com/", CustomAlias: new("issue")})
	b.ok(err)
	b.createAlias("other")

	b.click("API keys")
	b.click("Replace newsletter")
	b.inspect("replace-key")
	b.click("Replace key")
	fresh := b.takeSecret("The old key has been revoked")
	b.focusIs("Create key")
	b.inspect("keys-replaced")
	b.reads(fresh, "issue", http.StatusOK)
	b.reads(leaked.Key, "issue", http.StatusUnauthorized)

	mend := p.spoil("DELETE keys", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
	b.click("Replace newsletter")
	b.click("Replace key")
	b.reads(b.takeSecret("may still work"), "issue", http.StatusOK)
	mend()

	b.click("Create key")
	b.fill("Name", "second")
	b.await(`[...named("Owner").options].some((option) => option.value === a && option.text === "newsletter")`, leaked.Owner)
	b.choose("Owner", leaked.Owner)
	b.press(kb.Enter)
	b.reads(b.takeSecret(), "issue", http.StatusOK)

	b.click("newsletter")
	b.lists("issue")
	b.await(`named("Filter by owner").value === "newsletter"`)
	b.fill("Filter by owner", "admin")
	b.lists("other")
	b.fill("Filter by owner", "newsletter")
	b.lists("issue")
	b.click("go.example/issue")
	b.sees("Owner newsletter")
	b.neverSees(leaked.Owner)
}

func (b tab) typingAnOwner() {
	b.click("API keys")
	b.click("Create key")
	b.choose("Owner", " typed")
	b.fill("Owner’s id", "markting")
	b.press(kb.Enter)
	b.refused("Owner’s id", "No link or key belongs to “markting”")
	b.inspect("unknown-owner")
	b.click("Make it a new owner")
	b.takeSecret()
	b.sees("markting")
}

func (b tab) isSignedInAs(name string) {
	b.Helper()
	b.await(`settled() && $(".who .name")?.textContent === a`, name)
}

func (b tab) agreeing(p *proxy) {
	ann, bob := b.newKey(wire.NewKey{Name: "ann"}), b.newKey(wire.NewKey{Name: "bob", Role: wire.RoleAdmin})
	b.visit("#/links")
	other := b.newTab(p.URL + "/console/")
	other.isSignedInAs("admin")

	for _, key := range []wire.Key{ann, bob} {
		other.click("Sign out")
		b.sees("You signed out in another tab")
		if key.ID == ann.ID {
			other.click("Stay signed in on this device")
		}
		other.signIn(key.Key)
		b.isSignedInAs(key.Name)
		b.shorten("https://example.com/", "")
		if got := b.made().Owner; got != key.Owner {
			b.Errorf("the tab shows %s and writes as %s", key.Name, got)
		}
		b.do(chromedp.Reload())
		b.isSignedInAs(key.Name)
	}

	// A tab that was elsewhere comes back with a key that the others have given up.
	b.await(`sessionStorage.setItem("hopring-key", a), true`, ann.Key)
	b.do(chromedp.Reload())
	b.isSignedInAs("bob")

	// Replacing one's own key signs no tab out.
	other.click("API keys")
	other.click("Replace bob")
	other.click("Replace key")
	secret := other.takeSecret("The old key has been revoked")
	b.await(`sessionStorage.getItem("hopring-key") === a && localStorage.length === 0`, secret)
	b.isSignedInAs("bob")
	other.click("Sign out")
	b.signIn(testnode.AdminKey)
	other.isSignedInAs("admin")
}
