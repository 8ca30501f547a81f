package console

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// pryingPage tries each way to the key. Unlike the console, robots.txt lets itself be framed and opened.
const pryingPage = `<!doctype html><title>Prying</title><body><script>
const stored = (from) => from.localStorage.getItem("hopring-key") ?? from.sessionStorage.getItem("hopring-key");
const frame = (src) => new Promise((resolve) => {
	const element = Object.assign(document.createElement("iframe"), {src, onload: () => resolve(element.contentWindow)});
	document.body.append(element);
});
let heard;
const channel = new BroadcastChannel("/console/");
channel.onmessage = ({data}) => (heard ??= data.key);
channel.postMessage("new tab");
Promise.all([frame("/console/"), frame("/robots.txt")]).then((frames) => {
	const popups = [open("/console/"), open("/robots.txt")];
	const ways = {
		"storage": () => stored(window), "channel": () => heard,
		"console's frame": () => stored(frames[0]), "other frame": () => stored(frames[1]),
		"console's popup": () => stored(popups[0]), "other popup": () => stored(popups[1]),
	};
	window.waysTo = (key) => Object.keys(ways).filter((name) => { try { return ways[name]() === key; } catch {} });
});
</script>`

func TestAnUploadedPageCannotReadTheKey(t *testing.T) {
	t.Parallel()
	b, p := proxiedTab(t)
	b.ok(b.node.Client().Do(t.Context(), http.MethodPut, wire.DomainFilePath("default", "404.html"), []byte(pryingPage), nil))
	// The browser reports what it refuses, which here is no fault.
	prying := b.quietTab()
	titled := func(title string) (n int) {
		targets, err := chromedp.Targets(b.ctx)
		b.ok(err)
		for _, target := range targets {
			if target.Title == title {
				n++
			}
		}
		return n
	}
	popups := 0
	pry := func() {
		prying.do(chromedp.Navigate(p.URL + "/console/"))
		prying.isSignedInAs("admin")
		prying.await(`localStorage.setItem("hopring-key", a), sessionStorage.getItem("hopring-key") === a`, testnode.AdminKey)
		prying.do(chromedp.Navigate(p.URL + "/missing"))
		prying.await(`window.waysTo`)
		popups++
		testenv.Eventually(t, patience, "both popups to load, and the console's to be signed in", func() bool {
			return titled("Links · hopring") == 1+popups && titled(strings.TrimPrefix(p.URL, "http://")+"/robots.txt") == popups
		})
	}

	pry()
	if ways := read[[]string](prying, `waysTo(a)`, testnode.AdminKey); len(ways) > 0 {
		t.Errorf("the page reads the key by %q", ways)
	}

	// Without its policy, the same page finds the key wherever the console's own headers do not stop it.
	p.spoil("GET /missing", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		answer := httptest.NewRecorder()
		next.ServeHTTP(answer, r)
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // a loss fails the wait below
	})
	pry()
	prying.await(`waysTo(a).join() === "storage,channel,other frame,other popup"`, testnode.AdminKey)
}

func TestTheConsoleAtAPIListen(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	address := testnode.FreeAddr(t)
	public := testnode.Start(t, "--base-url", "https://go.example", "--api-listen", address)
	b := openTab(t, &testnode.Node{URL: "http://" + address})
	b.node = public
	b.signIn(testnode.AdminKey)
	b.click("Domains")
	b.click("Add a domain")
	b.fill("Name", brand)
	b.click("Lock earlier releases out")
	b.click("Add domain")
	b.upload("Upload 404.html", "<p>Ours")
	b.sees("404.html uploaded", "Value go.example")
	b.click("Links")
	b.choose("Domain", brand)
	b.shorten("https://example.com/", "sale")
	b.click(brand + "/sale")
	b.click("QR code")
	b.await(`$("dialog img")?.naturalWidth === 1024 && $("dialog img").alt.endsWith(a)`, "https://"+brand+"/sale")

	b.answers(brand, "/sale", http.StatusFound, "https://example.com/")
	b.answers(brand, "/missing", http.StatusNotFound, "<p>Ours")
	b.answers("go.example", "/console/", http.StatusNotFound, "")
}
