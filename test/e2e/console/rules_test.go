package console

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"hopring/internal/wire"
)

func TestLinksThatDecide(t *testing.T) {
	t.Parallel()
	b, p := proxiedTab(t, "--trusted-proxies", "127.0.0.1/32", "--country-header", "X-Country", "--latitude-header", "X-Lat", "--longitude-header", "X-Lon")
	b.inZone("Asia/Tokyo")
	b.run("create", tab.creatingRules)
	b.run("edit", func(b tab) { b.editingRules(p) })
	b.run("password", func(b tab) { b.editingAPassword(p) })
	b.run("refusals", tab.refusedRules)
	b.run("expiry", func(b tab) { b.revivingRules(p) })
	b.run("places", tab.pastingPlaces)
	b.run("UTM", tab.buildingUTM)
	b.run("states", tab.showingStates)
	b.run("preview", tab.previewing)
	b.run("destinations", tab.countingDestinations)
	b.run("password page", tab.enteringAPassword)
	b.run("button page", tab.openingALimitedLink)
	b.run("other nodes", func(b tab) { b.withLesserNodes(p) })
}

// createJSON makes a link from the API's own document.
func (b tab) createJSON(alias, document string) {
	b.Helper()
	link := wire.NewLink{CustomAlias: &alias, LongURL: "https://example.com/"}
	b.ok(json.Unmarshal([]byte(document), &link))
	b.create(link)
}

func (b tab) object(document []byte) (members map[string]any) {
	b.Helper()
	b.ok(json.Unmarshal(document, &members))
	return members
}

// has compares some members of a stored link. Null stands for one that it lacks.
func (b tab) has(code, want string) {
	b.Helper()
	document, err := json.Marshal(b.stored(code))
	b.ok(err)
	for name, value := range b.object([]byte(want)) {
		if got := b.object(document)[name]; !reflect.DeepEqual(got, value) {
			b.Errorf("/%s has the %s %v, want %v", code, name, got, value)
		}
	}
}

// saves presses Save, which must send exactly this patch, or none if it is empty.
func (b tab) saves(p *proxy, want string) {
	b.Helper()
	sent := make(chan []byte, 8)
	defer p.spoil("PATCH urls", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body, _ := io.ReadAll(r.Body) // the node refuses a part
		sent <- body
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})()
	b.click("Save")
	b.await(`!$("dialog")`)
	var got []byte
	if len(sent) > 0 {
		got = <-sent
	}
	if (len(got) == 0) != (want == "") || want != "" && !reflect.DeepEqual(b.object(got), b.object([]byte(want))) {
		b.Errorf("the patch is %s, want %s", got, want)
	}
}

func (b tab) creatingRules() {
	b.visit("#/links")
	b.await(`!named("Add rules") && !named("UTM parameters")`)
	b.fill("Destination URL", "https://example.com/")
	b.fill("Alias", "all")
	b.click("More options")
	b.inspect("shorten-options")
	b.click("Add rules")
	b.focusIs("Rule 1 › Kind of condition")
	b.click("iOS")
	b.click("Android")
	for range 7 {
		b.click("Add a condition")
	}
	b.click("Mobile")
	b.fill("Countries", "de, at")
	b.fill("Languages", "pt-br")
	b.sees("Germany, Austria", "Portuguese (Brazil)")
	b.fill("Condition 7 › Parameter’s name", "from")
	b.fill("Condition 7 › Parameter’s value", "a&b, c")
	b.choose("From, in your time zone", "2040-01-01T09:00")
	b.choose("Before, in your time zone", "2040-02-01T09:00")
	b.fill("Condition 8 › Parameter’s name", "beta")
	b.await(`[...named("Condition 8 › Kind of condition").options].filter((o) => !o.disabled).map((o) => o.value).join() === "query"`)
	b.fill("Then go to", "https://example.com/all")

	b.click("Add a rule")
	b.choose("Rule 2 › Kind of condition", "device")
	b.click("Rule 2 › TV")
	b.fill("Rule 2 › Then go to", "https://example.com/tv")
	b.click("Move rule 2 up")
	b.focusIs("Move rule 1 down")

	b.click("Add split")
	b.await(`!named("Add nearest place") && named("Destination 1 › Go to").value === "https://example.com/"`)
	b.fill("Destination 1 › Weight", "3")
	b.fill("Destination 2 › Go to", "https://example.com/b")
	b.sees("75.0%", "25.0%")
	b.click("Add start time")
	b.choose("Start, in your time zone", "2039-01-01T09:00")
	b.click("Add click limit")
	b.fill("Most clicks", "1,000")
	b.click("Add password")
	b.fill("New password", " open sesame")
	b.click("Add fallback")
	b.fill("Fallback address", "https://example.com/closed")
	b.click("Pass the path after the code on to the destination")
	b.inspect("shorten-rules")
	b.click("Shorten with these options")
	b.made()
	b.has("all", `{
		"rules": [{"if": {"device": ["TV"]}, "long_url": "https://example.com/tv"}, {"long_url": "https://example.com/all", "if": {
			"system": ["Android", "iOS"], "device": ["Mobile"], "country": ["DE", "AT"], "language": ["pt-BR"],
			"query": {"from": "a&b, c", "beta": ""}, "from": "2040-01-01T00:00:00Z", "until": "2040-02-01T00:00:00Z"}}],
		"split": [{"long_url": "https://example.com/", "weight": 3}, {"long_url": "https://example.com/b", "weight": 1}],
		"starts_at": "2039-01-01T00:00:00Z", "max_clicks": 1000, "has_password": true, "fallback_url": "https://example.com/closed", "forward_path": true}`)

	// The next link inherits nothing.
	b.shorten("https://example.com/", "next")
	b.made()
	b.has("next", `{"rules": null, "split": null, "starts_at": null, "max_clicks": null, "has_password": null, "fallback_url": null, "forward_path": null}`)

	b.visit("#/links?code=all")
	b.sees("Rule 1 If the device is TV example.com/tv",
		"If the country is Germany or Austria, and the language is Portuguese (Brazil), and the system is Android or iOS, and the device is Mobile, "+
			"and the query has beta, and the query has from=a&b, c, and it is Jan 1, 2040, 9:00 AM or later, and it is before Feb 1, 2040, 9:00 AM",
		"25.0% of the other visitors example.com/b", "It closes after 1,000 clicks", "Before the start or after the last click example.com/closed")
	b.inspect("link-rules")
	b.ok(b.node.Client().Delete(b.Context(), "all"))
	b.ok(b.node.Client().Delete(b.Context(), "next"))
}

func (b tab) editingRules(p *proxy) {
	const odd = `{"long_url": "https://example.com/odd", "if": {"system": ["unknown", "Windows", "iOS"], "country": ["US", "unknown"],
		"query": {"z": " a=b ", "__proto__": "", "if": "<img src=x>", "1": "x"}, "from": "2040-01-01T00:00:30.123Z", "until": "2040-01-01T00:00:45Z"}}`
	const tv = `{"if": {"device": ["TV"]}, "long_url": "https://example.com/tv"}`
	const places = `[{"long_url": "https://example.com/p", "lat": 0.0000001, "lon": -179.12345678901234}, {"long_url": "https://example.com/q", "lat": 0, "lon": 0}]`
	b.createJSON("odd", `{"rules": [`+odd+`,`+tv+`], "nearest": `+places+`, "starts_at": "2020-01-01T00:00:59.999Z",
		"max_clicks": 1000000000000000, "fallback_url": "https://example.com/f", "forward_path": true}`)
	b.visit("#/links?code=odd")
	b.sees("if=<img src=x>")
	b.click("Edit")
	b.inspect("edit-rules")
	b.saves(p, "")
	b.click("Edit")
	b.fill("Title", "Odd")
	b.saves(p, `{"title": "Odd"}`)
	b.click("Edit")
	b.click("Move rule 1 down")
	b.saves(p, `{"rules": [`+tv+`,`+odd+`]}`)
	b.click("Edit")
	b.click("Remove rule 1")
	b.focusIs("Add a rule")
	b.click("Remove fallback")
	b.click("Add fallback") // brings it back as it was
	b.saves(p, `{"rules": [`+odd+`]}`)
	b.has("odd", `{"rules": [`+odd+`], "nearest": `+places+`, "starts_at": "2020-01-01T00:00:59.999Z"}`)

	b.click("Edit")
	_, err := b.node.Client().Edit(b.Context(), "odd", map[string]any{"fallback_url": nil}, 0)
	b.ok(err)
	b.fill("Title", "Mine")
	b.click("Save")
	b.sees("Someone else has changed this link’s fallback")
	b.click("Start again from theirs")
	b.await(`named("Add fallback")`)
	for _, name := range []string{"Remove rule 1", "Remove nearest place", "Remove start time", "Remove click limit", "Pass the path after the code on to the destination"} {
		b.click(name)
	}
	b.saves(p, `{"rules": null, "nearest": null, "starts_at": null, "max_clicks": null, "forward_path": false}`)
	b.neverSees("Where visitors go")
	b.redirects("odd", http.StatusFound, "https://example.com/")
}

func (b tab) editingAPassword(p *proxy) {
	b.createAlias("secret")
	b.visit("#/links?code=secret")
	b.click("Edit")
	b.await(`!named("Add password")`)
	b.click("Rules, limits and password")
	b.click("Add password")
	b.click("Save")
	b.refused("New password", "Enter a password")
	// Browsers fill and save only fields of that type.
	b.await(`!$("[type=password]") && named("New password").autocomplete === "off"`)
	b.fill("New password", " first ")
	b.saves(p, `{"password": " first "}`)
	b.sees("Status Active Password")
	b.click("Edit")
	b.await(`named("New password").value === ""`)
	b.saves(p, "")

	// Nothing shows whether the link has this password, so a rival's edit must not pass for it.
	b.click("Edit")
	_, err := b.node.Client().Edit(b.Context(), "secret", map[string]any{"title": "Theirs"}, 0)
	b.ok(err)
	b.fill("New password", "second")
	b.click("Save")
	b.sees("Someone else has changed this link’s title")
	b.click("Start again from theirs")
	b.fill("New password", "second")
	b.saves(p, `{"password": "second"}`)
	b.click("Edit")
	b.click("Remove password")
	b.saves(p, `{"password": null}`)
	b.redirects("secret", http.StatusFound, "https://example.com/secret")
}

func (b tab) refusedRules() {
	b.createJSON("bad", `{"expires_at": "2050-01-01T00:00:00Z", "starts_at": "2020-01-01T00:00:00Z", "fallback_url": "https://example.com/f", "max_clicks": 5,
		"rules": [{"if": {"language": ["de"], "query": {"a": "1", "b": "2"}}, "long_url": "https://example.com/1"},
			{"if": {"country": ["DE"], "system": ["iOS"], "from": "2040-01-01T00:00:00Z", "until": "2041-01-01T00:00:00Z"}, "long_url": "https://example.com/2"}],
		"nearest": [{"long_url": "https://example.com/p", "lat": 1, "lon": 2}, {"long_url": "https://example.com/q", "lat": 3, "lon": 4}]}`)
	b.visit("#/links?code=bad")
	b.click("Edit")
	b.click("Move rule 2 up")
	for _, c := range [][3]string{
		{"Rule 1 › Countries", "FR, XQ", `"XQ" is not a country's two-letter`},
		{"Rule 2 › Languages", "de, 12", "is not a language tag"},
		{"Rule 1 › Before, in your time zone", "2039-01-01T00:00", "must be later than the time from which"},
		{"Rule 2 › Condition 3 › Parameter’s name", "a", "asks for “a” twice"},
		{"Rule 2 › Then go to", "javascript:x", "runs in the visitor’s browser"},
		{"Place 2 › Latitude", "91", "The latitude must be from -90 to 90"},
		{"Place 1 › Longitude", "", "Enter a number of degrees"},
		{"Start, in your time zone", "2051-01-01T00:00", "The start must be before the link expires"},
		{"Most clicks", "0", "Enter a whole number from 1"},
		{"Fallback address", "https://go.example/", "this shortener itself"},
	} {
		before := read[string](b, `named(a).value`, c[0])
		b.choose(c[0], c[1])
		b.click("Save")
		b.refused(c[0], c[2])
		b.await(`inView($(".error")) && inView(document.activeElement)`)
		b.choose(c[0], before)
	}
	b.click("Rule 1 › iOS")
	b.click("Save")
	b.refused("Rule 1 › Android", "Tick at least one system")
	b.press(" ")
	b.fill("Place 2 › Go to", "example.com/mended")
	b.press(kb.Enter)
	b.refused("Place 2 › Go to", "must start with https://")
	b.inspect("edit-rules-refused")
	b.click("Use https://example.com/mended")
	b.sees("Link saved", "example.com/mended", "the system is Android")
}

// An expiry erases a link's other destinations, which the console still has.
func (b tab) revivingRules(p *proxy) {
	const rules = `{"rules": [{"if": {"device": ["TV"]}, "long_url": "https://example.com/tv"}]}`
	b.createJSON("brief", rules)
	b.visit("#/links?code=brief")
	b.expire("brief")
	b.click("Bring it back")
	b.choose("Expires", "720")
	b.click("Save")
	b.sees("Status Active")
	b.has("brief", rules)

	b.click("Edit")
	b.expire("brief")
	b.choose("Expires", "")
	b.click("Save")
	b.click("Save my changes anyway")
	b.await(`!$("dialog")`)
	b.has("brief", rules)

	// The server would take this patch for an expired link too, and leave it without rules.
	_, err := b.node.Client().Edit(b.Context(), "brief", map[string]any{"expires_at": time.Now().Add(9 * time.Minute).Format(time.RFC3339)}, 0)
	b.ok(err)
	b.visit("#/links?code=brief")
	b.click("Edit")
	b.fill("Destination", "https://example.com/new")
	b.choose("Expires", "")
	b.saves(p, `{"long_url": "https://example.com/new", "expires_at": null, `+rules[1:])
}

func (b tab) withLesserNodes(p *proxy) {
	b.createAlias("plain")
	b.visit("#/links")
	mend := p.spoil("GET me", rewrite(b.T, func(me *map[string]any) { delete(*me, "rules") }))
	b.do(chromedp.Reload())
	b.click("More options")
	b.await(`named("UTM parameters") && !named("Add rules")`)
	b.act("plain", "Edit")
	b.fill("Title", "Old")
	b.neverSees("Rules, limits and password")
	b.saves(p, `{"title": "Old"}`)
	mend()

	b.node.Stop()
	b.node.Args = b.node.Args[:len(b.node.Args)-6] // the headers
	b.node.Start()
	b.do(chromedp.Reload())
	b.act("plain", "Edit")
	b.click("Rules, limits and password")
	b.click("Add nearest place")
	b.sees("This server cannot tell where visitors are")
	b.press("https://example.com/p", kb.Tab, kb.Tab, "1", kb.Tab, "2", kb.Enter)
	b.refused("Add a place", "--latitude-header")
	b.click("Remove nearest place")
	b.click("Add rules")
	b.choose("Kind of condition", "country")
	b.sees("This server cannot tell countries")
	b.fill("Countries", "DE")
	b.fill("Then go to", "https://example.com/de")
	b.press(kb.Enter)
	b.refused("Countries", "--country-header")
}
