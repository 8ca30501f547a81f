package console

import (
	"net/http"

	"github.com/chromedp/chromedp/kb"
)

func (b tab) showingStates() {
	b.createJSON("s-later", `{"starts_at": "2040-01-01T00:00:00Z"}`)
	b.createJSON("s-locked", `{"password": "sesame", "max_clicks": 20, "tags": ["launch", "mail", "partners"], "expires_at": "2040-01-01T00:00:00Z",
		"rules": [{"if": {"device": ["TV"]}, "long_url": "https://example.com/tv"}], "split": [{"long_url": "https://example.com/a", "weight": 1}]}`)
	b.createJSON("s-once", `{"max_clicks": 1, "fallback_url": "https://example.com/sorry"}`)
	b.visit("#/links?code=s-once")
	b.sees("Status Active", "Clicks left 1 of 1")
	b.follow("s-once")
	b.sees("Status Used up", "Clicks left 0 of 1", "This link has had its 1 click, so visitors go to its fallback")
	b.click("Show where")
	b.sees("The link is used up, so the visitor goes to the fallback: example.com/sorry")
	b.inspect("link-used-up")

	b.visit("#/links?prefix=s-")
	b.await(`$$(".labels").map((e) => [...e.querySelectorAll(".badge")].map((e) => e.textContent).join()).join("|") === a`,
		"Starts Jan 1, 2040|Until Jan 1, 2040,20 left,1 rule · Split,Password,launch,mail,+1|Used up")
	b.inspect("links-deciding")

	b.click("go.example/s-once")
	b.click("Raise the limit")
	b.sees("0 of 1 left")
	b.fill("Most clicks", "3")
	b.press(kb.Enter)
	b.sees("Status Active", "Clicks left 2 of 3")

	b.visit("#/links?code=s-later")
	b.sees("This link does not start until Jan 1, 2040, 9:00 AM, so visitors are told that it is not open yet")
	b.await(`window.realNow = Date.now, Date.now = () => Date.parse("2040-01-01T00:00:00Z")`)
	defer b.await(`Date.now = realNow`)
	b.sees("Status Active")
}

func (b tab) previewing() {
	b.createJSON("where/to", `{"starts_at": "2020-01-01T00:00:00Z", "forward_path": true, "forward_query": true, "max_clicks": 5, "password": "sesame",
		"rules": [{"if": {"system": ["iOS"], "device": ["Tablet"]}, "long_url": "https://example.com/ipad"},
			{"if": {"country": ["DE"], "language": ["de"], "query": {"a": "b c"}}, "long_url": "https://example.com/de"}],
		"nearest": [{"long_url": "https://example.com/berlin", "lat": 52.52, "lon": 13.4}, {"long_url": "https://example.com/suva", "lat": -18.14, "lon": 178.44}]}`)
	b.visit("#/links?code=where%2Fto")
	answers := func(words ...string) {
		b.Helper()
		b.click("Show where")
		b.await(`a.every((text) => $(".verdict")?.innerText.includes(text))`, words)
	}
	answers("The link’s own destination applies. After entering the password", "Nothing is known")
	b.fill("Latitude", "-17")
	b.await(`!$(".verdict")`)
	b.press(kb.Enter)
	b.refused("Longitude", "Enter a number of degrees")
	b.fill("Longitude", "-179,5")
	answers("Place 2 is the nearest", "example.com/suva", "17° S, 179.5° W")
	b.fill("Country", "Germany")
	b.press(kb.Enter)
	b.refused("Country", "two-letter")
	b.fill("Country", "de")
	b.fill("Language", "de-AT")
	b.fill("Query", "a=b+c")
	b.fill("Path after the code", "/setup")
	answers("Rule 2 matches", "example.com/de/setup?a=b+c", "Germany · German (Austria)")
	b.inspect("link-preview")
	b.choose("System", "iOS")
	b.choose("Device", "Tablet")
	answers("Rule 1 matches", "example.com/ipad")
	b.fill("Path after the code", "../up")
	answers("The path leads outside the link, so the visitor is turned away")
	b.choose("Time, if not now", "2020-01-01T08:59")
	answers("The link has not started")
	b.has("where/to", `{"clicks_left": 5}`)
}

func (b tab) countingDestinations() {
	b.createJSON("ab", `{"rules": [{"if": {"query": {"v": "1"}}, "long_url": "https://example.com/one?utm_source=newsletter&utm_medium=email&utm_content=top"},
		{"if": {"query": {"v": "2"}}, "long_url": "https://example.com/two"}]}`)
	for _, path := range []string{"ab?v=1", "ab?v=1", "ab?v=1", "ab"} {
		b.follow(path)
	}
	b.redirects("ab?v=2", http.StatusFound, "https://example.com/two") // by a bot
	b.awaitClicks("ab", "", 4)
	b.visit("#/links?code=ab")
	b.sees("Destinations example.com/one?utm_source=newsletter&utm_medium=email&utm_content=top 3 75.0% example.com/ 1 25.0% example.com/two 0 0.0%")
	b.inspect("link-destinations")
}
