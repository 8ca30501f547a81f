package e2e

import (
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"hopring/internal/testkit/testclicks"
	"hopring/internal/testkit/testnode"
	"hopring/internal/wire"
)

// These are the links of a decidingRing that give the same answers for good.

const (
	inMunich, inApia, inAlert, inParis, unplaced = "198.51.100.1", "198.51.100.65", "2001:db8:1::1", "198.51.100.129", "198.51.100.200"

	onIPhone = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/17.5 Mobile/15E148 Safari/604.1"
	onTablet = "Mozilla/5.0 (Linux; Android 14; SM-X710) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0 Safari/537.36"
)

var visitorCities = map[string]testclicks.City{
	"198.51.100.0/26":   {Country: "DE", Lat: 48.14, Lon: 11.58},
	"198.51.100.64/26":  {Country: "WS", Lat: -13.83, Lon: -171.76},
	"198.51.100.128/26": {Country: "FR", Lat: 48.86, Lon: 2.35},
	"2001:db8:1::/48":   {Country: "CA", Lat: 82.5, Lon: -62.35},
}

// want takes headers as pairs of name and value.
func (r *decidingRing) want(path string, status int, location string, headers ...string) {
	r.wantOf(testnode.Request{Path: path, Headers: headers}, status, location)
}

func (r *decidingRing) wantOf(request testnode.Request, status int, location string) {
	r.wants = append(r.wants, wantedVisit{request, status, location})
}

func (r *decidingRing) makeRules() {
	r.link("ruled", `"rules":[
		{"if":{"until":"2001-01-01T00:00:00Z"},"long_url":"~past"},
		{"if":{"from":"2201-01-01T00:00:00Z"},"long_url":"~future"},
		{"if":{"country":["de"],"system":["iOS"]},"long_url":"~both"},
		{"if":{"country":["DE","AT"]},"long_url":"~country"},
		{"if":{"language":["pt-BR","ja"]},"long_url":"~language"},
		{"if":{"system":["iOS"]},"long_url":"~system"},
		{"if":{"device":["Tablet"]},"long_url":"~device"},
		{"if":{"query":{"utm_source":"mail"}},"long_url":"~query"},
		{"if":{"query":{"timed":""},"from":"2001-01-01T00:00:00Z","until":"2201-01-01T00:00:00Z"},"long_url":"~time"},
		{"if":{"country":["unknown"],"language":["fr"]},"long_url":"~unknown"}]`)
	r.want("ruled", 302, "~ruled")
	r.want("ruled", 302, "~both", "X-Forwarded-For", inMunich, "User-Agent", onIPhone)
	r.want("ruled", 302, "~country", "X-Forwarded-For", inMunich)
	r.want("ruled", 302, "~country", "X-Forwarded-For", inParis, "X-Country", "AT")
	r.want("ruled", 302, "~ruled", "X-Forwarded-For", inMunich, "X-Country", "FR")
	r.want("ruled", 302, "~language", "Accept-Language", "en;q=0.5, ja-JP")
	r.want("ruled", 302, "~ruled", "Accept-Language", "pt, ja;q=0.9")
	r.want("ruled", 302, "~system", "User-Agent", onIPhone)
	r.want("ruled", 302, "~device", "User-Agent", onTablet)
	r.want("ruled?a=1&utm_source=mail", 302, "~query")
	r.want("ruled?utm_source=mails", 302, "~ruled")
	r.want("ruled?timed", 302, "~time")
	r.want("ruled", 302, "~unknown", "X-Forwarded-For", unplaced, "Accept-Language", "fr")
	r.want("ruled", 302, "~ruled", "X-Forwarded-For", inParis, "Accept-Language", "fr")
}

// On a flat map, Apia would be closest to Honolulu, Alert to Nuuk, and the last two to Nuuk and Barneo.
func (r *decidingRing) makePlaces() {
	r.link("near", `"nearest":[
		{"long_url":"~berlin","lat":52.52,"lon":13.40}, {"long_url":"~suva","lat":-18.14,"lon":178.44},
		{"long_url":"~honolulu","lat":21.31,"lon":-157.86}, {"long_url":"~nuuk","lat":64.18,"lon":-51.72},
		{"long_url":"~barneo","lat":89.5,"lon":120}, {"long_url":"~adak","lat":51.88,"lon":-176.66}]`)
	r.want("near", 302, "~near", "X-Forwarded-For", unplaced)
	r.want("near", 302, "~berlin", "X-Forwarded-For", inMunich)
	r.want("near", 302, "~suva", "X-Forwarded-For", inApia)
	r.want("near", 302, "~barneo", "X-Forwarded-For", inAlert)
	r.want("near", 302, "~berlin", "X-Forwarded-For", inMunich, "X-Lat", "north", "X-Lon", "0")
	r.want("near", 302, "~barneo", "X-Forwarded-For", inMunich, "X-Lat", "90", "X-Lon", "-51")
	r.want("near", 302, "~adak", "X-Lat", "45", "X-Lon", "180")
}

func (r *decidingRing) makeOthers() {
	r.link("split", `"redirect_status":301,"split":[{"long_url":"~a","weight":3},{"long_url":"~b","weight":1}]`)

	r.want("first", 302, "~first")
	r.link("later", `"starts_at":"2201-01-01T00:00:00Z"`)
	r.want("later", 403, "")
	r.link("soon", `"starts_at":"2201-01-01T00:00:00Z","fallback_url":"~wait"`)
	r.want("soon", 302, "~wait")

	r.link("spent", `"max_clicks":1,"fallback_url":"~sold-out"`)
	r.check(r.nodes[1], wantedVisit{testnode.Request{Path: "spent"}, 302, "~spent"})
	r.want("spent", 302, "~sold-out")

	// Each node's first right password counts as a guess, so this has an address of its own.
	r.link("locked", `"password":"s\u00e9same & co","redirect_status":307`)
	r.want("locked", 200, "")
	r.wantOf(testnode.Request{Method: "HEAD", Path: "locked"}, 200, "")
	r.wantOf(testnode.Request{Path: "locked", Form: "password=" + url.QueryEscape("se\u0301same & co"), Headers: []string{"X-Forwarded-For", inParis}}, 303, "~locked")

	r.api.Create(spelled(`{"custom_alias":"docs","long_url":"~manual?v=2","forward_path":true}`))
	r.link("docs/exact", `"title":"It wins"`)
	r.want("docs", 302, "~manual?v=2")
	r.want("docs/setup/linux", 302, "~manual/setup/linux?v=2")
	r.want("docs/exact", 302, "~docs/exact")
	r.want("docs/a/%2e%2E/%2E%2e/admin", 400, "")
	r.want("ruled/below", 404, "")

	if added := r.api.Do("POST", wire.DomainsPath, `{"name":"go.example"}`); !added.Repeated {
		added.Want(201)
	}
	r.api.Create(spelled(`{"domain":"go.example","custom_alias":"ruled","long_url":"~brand","forward_path":true,
		"rules":[{"if":{"system":["iOS"]},"long_url":"~brand-ios"}]}`))
	r.wantOf(testnode.Request{Host: "go.example", Path: "ruled"}, 302, "~brand")
	r.wantOf(testnode.Request{Host: "go.example", Path: "ruled/below", Headers: []string{"User-Agent", onIPhone}}, 302, "~brand-ios/below")
	// The default domain's link of this code is used up.
	r.api.Create(spelled(`{"domain":"go.example","custom_alias":"spent","long_url":"~brand","max_clicks":1}`))
	r.wantOf(testnode.Request{Method: "HEAD", Host: "go.example", Path: "spent"}, 200, "")
}

// makeLargest makes a link with the longest code, the most rules and places, and not a byte to spare.
func (r *decidingRing) makeLargest() {
	code := strings.Repeat("𠀀", 128)
	var rules, places []string
	for i := range 50 {
		rules = append(rules, fmt.Sprintf(`{"if":{"query":{"rule":"%d"}},"long_url":"~rule/%[1]d"}`, i))
	}
	for i := range 100 {
		places = append(places, fmt.Sprintf(`{"long_url":"~place/%d/%s","lat":0,"lon":%[1]d}`, i, strings.Repeat("p", 40)))
	}
	padded := func(padding int) string { return "~" + strings.Repeat("x", padding) }
	body := func(padding int) string {
		return spelled(fmt.Sprintf(`{"domain":"go.example","custom_alias":%q,"long_url":%q,"rules":[%s],"nearest":[%s]}`,
			code, padded(padding), strings.Join(rules, ","), strings.Join(places, ",")))
	}
	const tooMuch = 8000
	refusal := r.api.Do("POST", "/api/v1/urls", body(tooMuch)).Want(400, "the limit is 15000")
	size, err := strconv.Atoi(regexp.MustCompile(`\d{5}`).FindString(string(refusal.Body)))
	clickCheck(r.T, err)
	most := tooMuch - (size - 15000)
	r.api.Do("POST", "/api/v1/urls", body(most+1)).Want(400, "take 15001 bytes")
	r.api.Create(body(most))

	path := url.PathEscape(code)
	r.wantOf(testnode.Request{Host: "go.example", Path: path}, 302, padded(most))
	r.wantOf(testnode.Request{Host: "go.example", Path: path + "?rule=49"}, 302, "~rule/49")
	r.wantOf(testnode.Request{Host: "go.example", Path: path, Headers: []string{"X-Lat", "1", "X-Lon", "120"}}, 302, "~place/99/"+strings.Repeat("p", 40))
}
