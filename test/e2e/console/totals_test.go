package console

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/dustin/go-humanize"

	"hopring/internal/testkit/testnode"
)

func (b tab) totals(clicks map[string]int) {
	downloads := b.TempDir()
	_, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads})
	b.ok(err)
	download := func(name string, parts ...string) {
		b.Helper()
		b.click("Download CSV")
		file, err := os.ReadFile(filepath.Join(downloads, name))
		for deadline := time.Now().Add(patience); len(file) == 0 && time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
			file, err = os.ReadFile(filepath.Join(downloads, name))
		}
		b.ok(err)
		for _, part := range parts {
			if !strings.Contains(string(file), part) {
				b.Errorf("%s lacks %q:\n%s", name, part, file)
			}
		}
	}
	const zone = "Asia/Katmandu" // as Chromium spells it
	b.inZone(zone)
	defer b.inZone("")

	sales := clicks["pricing"] + clicks["spring-sale"]
	b.visit("#/links")
	b.click("sales")
	b.lists("pricing", "spring-sale")
	b.click("Total clicks")
	b.sees("Tags sales", "Links 2", "By people "+humanize.Comma(int64(sales)), "Germany", "Each begins 45 minutes after midnight")
	b.inspect("totals")
	totals, err := b.node.Client().Totals(b.Context(), url.Values{"tag": {"sales"}, "tz": {zone}})
	b.ok(err)
	b.await(`a.some((p) => named("Clicks by day").ariaValueText ===
		new Date(p.time).toLocaleDateString("en-US", {dateStyle: "medium"}) + ": " + p.clicks + " clicks")`, totals.Series)
	download("total-clicks.csv", "tag,sales,\n", "tz,Asia/Kat", "total,links,2\n", fmt.Sprintf("total,clicks,%d\n", sales))
	b.click("24 hours")
	b.await(`named("Clicks by hour")?.ariaValueMax === "23"`)
	b.click("These links")
	b.lists("pricing", "spring-sale")

	b.visit("#/links?view=totals&owner=marketing&tag=blog&tag=hiring")
	b.sees("Owner marketing", "Links 1", "By people "+humanize.Comma(int64(clicks["jobs"])))
	b.visit("#/links?view=totals&tag=" + url.QueryEscape(markup[:28]))
	b.sees(markup[:28], "Links 0", "No clicks in this period")
	b.visit("#/domains?name=default")
	b.click("Total clicks")
	b.sees("Domain default", "Links 7")

	b.visit("#/links?code=docs%2Fsetup")
	download("docs-setup-clicks.csv", "code,docs/setup,\n", fmt.Sprintf("total,clicks,%d\n", clicks["docs/setup"]))
	b.visit("#/top")
	download("top-links.csv", fmt.Sprintf(",Version 2 announcement,%d,", clicks["launch"]))

	// The first release refuses every parameter that it does not know.
	p := newProxy(b.T)
	p.leadTo(forwardTo(b.node))
	p.spoil("GET urls/launch/stats", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !r.URL.Query().Has("tz") {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"status":400,"field":"tz","detail":"tz: unknown parameter"}`)
	})
	old := b.newTab(p.URL + "/console/")
	old.inZone(zone)
	old.signIn(testnode.AdminKey)
	old.visit("#/links?code=launch")
	old.sees("By people "+humanize.Comma(int64(clicks["launch"])), "Days are in UTC, so each begins at 5:45 AM in your time zone")
}
