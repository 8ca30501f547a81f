package console

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"

	"hopring/internal/testkit/apitest"
	"hopring/internal/testkit/testenv"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

func (b tab) activityIsOff() {
	b.visit("#/activity")
	b.sees("No activity is being kept", "--events")
}

func TestActivity(t *testing.T) {
	testenv.Full(t)
	t.Parallel()
	node := testnode.Start(t, "--base-url", "https://go.example", "--events", "--events-clicks", "1s")
	admin := apitest.New(t, http.DefaultTransport, node.URL, testnode.AdminKey)
	ann := admin.As(admin.NewKey(`{"name":"<b>laptop</b>","owner":"ann"}`).Key)
	b := openTab(t, node)
	b.signIn(ann.Key)
	b.click("Activity")
	b.sees("Nothing has happened lately")

	admin.Create(`{"long_url":"https://example.com/secret","custom_alias":"not-anns"}`)
	for range 55 {
		ann.Create(`{"long_url":"https://example.com/a/rather/long/address/that/does/not/fit/on/a/phone?utm_campaign=spring"}`)
	}
	ann.Create(`{"long_url":"https://example.com/spring","custom_alias":"茶/promo"}`)
	ann.Create(`{"long_url":"https://example.com/old","custom_alias":"old"}`)
	b.sees("example.com/old", "by <b>laptop</b>")
	ann.Do(http.MethodDelete, wire.LinkPath("old"), "").Want(http.StatusNoContent)
	node.Visit("茶/promo")
	ann.Do(http.MethodPatch, wire.LinkPath("茶/promo"), `{"disabled":true}`).Want(http.StatusOK)
	b.sees("example.com/spring (disabled)", "by bots")
	b.inspect("activity")
	b.do(chromedp.Reload())
	b.click("Show more")
	b.await(`$$("tr.event").length === 60 && !named("Show more") && !document.body.innerText.includes("not-anns")`)

	b.choose("Kind of event", "link.updated")
	b.await(`$$("tr.event").length === 1`)
	b.do(chromedp.Reload())
	b.await(`$$("tr.event").length === 1`)
	b.click("go.example/茶/promo")
	b.sees("Disabled", "History")
}
