package validate

import (
	"slices"
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"pgregory.net/rapid"
)

const site = "https://example.com"

func destinations(t testing.TB, extraSchemes ...string) *Destinations {
	t.Helper()
	d, err := NewDestinations(append(extraSchemes, "http", "https"), "https://sho.rt", "http://127.0.0.1:8080", "https://corp.example/go")
	if err != nil {
		t.Fatal(err)
	}
	return d
}

var unchanged = []string{
	site + "/my%20file", site + "/a%2Fb//c/../d", site + "/?k=a%2fb%2bc", site + "/?red+blue", site + "/?flag#top",
	site + "/?42=x", site + "/A_(b)!", site + "/@team", site, site + "?a@b", site + `/a\b"<>{}|^'%zz`,
	"HTTPS://Example.COM:443/", "http://[::1]:9/", "http://0x7f.1:81/", "http://a_b.example./", "https://r3---sn.example/",
	"myapp://open?id=7", "myapp://me@host/", "mailto:a@example.com?body=x%0D%0Ay", "tel:+1 555 0100",
	"https://sho.rt:8443/", "https://www.sho.rt/", "https://corp.example/gold", "http://127.0.0.1:8081/",
	site + "/" + strings.Repeat("x", MaxDestination-len(site)-1),
}

var changed = map[string]string{
	"https://bücher.example/":      "https://xn--bcher-kva.example/",
	"https://faß.example:8443?ü#ü": "https://xn--fa-hia.example:8443?%C3%BC#%C3%BC",
	"https://ｅｘａｍｐｌｅ。com/A/../b":   site + "/A/../b",
	site + "/茶":                        site + "/%E8%8C%B6",
	site + "/a b?c d#e f":              site + "/a%20b?c%20d#e%20f",
	" \t" + site + "/p\r\n":            site + "/p",
	"mailto:é@example.com?subject=a b": "mailto:%C3%A9@example.com?subject=a%20b",
}

var refused = map[string]string{
	" ":                                   "required",
	"example.com/p":                       "https://example.com/p",
	"example.com:8080/p":                  "https://example.com:8080/p",
	"//example.com/p":                     "https://example.com/p",
	"localhost:3000":                      "https://localhost:3000",
	"some words":                          "not a URL",
	"ftp://example.com/":                  "--allow-scheme",
	"javascript:alert(1)":                 "never allowed",
	" JaVaScRiPt:alert(1)":                "never allowed",
	"data:text/html,x":                    "never allowed",
	"java\nscript:alert(1)":               "control character U+000A",
	site + "/a\r\nSet-Cookie: x":          "control character U+000D",
	site + "/\x00":                        "control character",
	site + "/\u0085x":                     "control character",
	site + "/\xff":                        "UTF-8",
	"https://bank.example@evil.example/":  "user name",
	"https://@evil.example/":              "user name",
	`https://bank.example\@evil.example/`: "user name",
	`https://bank.example\.evil.example/`: `has a \`,
	"https:example.com":                   "must have //",
	"https:/example.com":                  "must have //",
	"https:///example.com":                "must have a host",
	"https://":                            "must have a host",
	"https://exa mple.com/":               "not a valid host",
	"https://example.com:99999/":          "not a valid host",
	"https://[::1/":                       "not a valid host",
	"https://sho.rt/abc":                  "itself",
	"http://SHO.RT.:80":                   "itself",
	"https://ｓｈｏ.rt/":                     "itself",
	"https://sho%2Ert/":                   "itself",
	"http://localhost:8080/x":             "itself",
	"http://2130706433:8080/x":            "itself",
	"https://corp.example/a/../go/x":      "itself",
	"https://" + strings.Repeat("茶", 400): "too long",
	site + "/" + strings.Repeat("x", MaxDestination-len(site)): "8192",
	site + "/" + strings.Repeat("茶", 1000):                     "once it is percent-encoded",
}

func TestDestinations(t *testing.T) {
	d := destinations(t, "myapp", "mailto:", "TEL")
	accept := func(raw, want string) {
		if got, err := d.Check(raw); got != want || err != nil {
			t.Errorf("Check(%.80q) = %.80q, %v; want %.80q", raw, got, err, want)
		}
	}
	for _, raw := range unchanged {
		accept(raw, raw)
	}
	for raw, want := range changed {
		accept(raw, want)
	}
	for raw, cause := range refused {
		_, err := d.Check(raw)
		wantError(t, raw, err, cause)
	}
}

func TestSchemesMustBeAllowed(t *testing.T) {
	for _, raw := range []string{"myapp://open?id=7", "mailto:a@example.com?body=x%0D%0Ay"} {
		_, err := destinations(t).Check(raw)
		wantError(t, raw, err, "--allow-scheme")
	}
	for _, scheme := range []string{"JavaScript", "data", "", "a b"} {
		_, err := NewDestinations([]string{scheme})
		wantError(t, scheme, err, "--allow-scheme")
	}
}

func wantError(t *testing.T, input string, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("%.80q: error %v, want one with %q", input, err, cause)
	}
}

// checkLanding holds an accepted destination to its promise: a header can carry it, and a browser
// that is redirected to it lands where the original leads.
func checkLanding(t interface{ Fatalf(string, ...any) }, d *Destinations, raw string) (accepted bool) {
	got, err := d.Check(raw)
	if err != nil {
		return false
	}
	if got != strings.TrimSpace(got) || strings.ContainsFunc(got, func(r rune) bool { return r < ' ' || r > '~' }) {
		t.Fatalf("a header cannot carry %q", got)
	}
	if !strings.ContainsFunc(raw, func(r rune) bool { return r <= ' ' || r > '~' }) && got != raw {
		t.Fatalf("%q was changed to %q", raw, got)
	}
	direct, err := whatwg.Parse(raw)
	if err != nil {
		t.Fatalf("accepted %q, which a browser refuses: %v", raw, err)
	}
	followed, err := whatwg.ParseRef("https://sho.rt/abc", got)
	if err != nil || followed.String() != direct.String() {
		t.Fatalf("%q leads to %v, but %q to %v (%v)", raw, direct, got, followed, err)
	}
	if direct.Host() == "sho.rt" && direct.IsSpecialScheme() {
		t.Fatalf("accepted %q, which loops", raw)
	}
	if again, err := d.Check(got); again != got {
		t.Fatalf("%q is not stable: %q, %v", got, again, err)
	}
	return true
}

func TestBrowserLandsInTheSamePlace(t *testing.T) {
	d, accepted := destinations(t, "myapp", "mailto"), 0
	piece := rapid.SampledFrom([]string{"/", "//", "..", ".", "?", "#", "%", "%2e", "%2F", " ", `\`, "@", ":", "a", "茶", "é", "\u00a0", "'", `"`, "[", "+", "😀"})
	rapid.Check(t, func(t *rapid.T) {
		raw := rapid.SampledFrom([]string{"https://", " http://", "HTTPS://", "https:", "myapp://", "myapp:/", "mailto:"}).Draw(t, "start") +
			rapid.SampledFrom([]string{"example.com/", "example.com", "Bücher.example:81/", "[::1]/", "茶。example?", "sho.rt"}).Draw(t, "host") +
			strings.Join(rapid.SliceOfN(piece, 0, 12).Draw(t, "rest"), "")
		if checkLanding(t, d, raw) {
			accepted++
		}
	})
	if accepted < 10 {
		t.Errorf("only %d destinations were accepted, so little was checked", accepted)
	}
}

func FuzzDestination(f *testing.F) {
	seeds := slices.Clone(unchanged)
	for _, cases := range []map[string]string{changed, refused} {
		for raw := range cases {
			seeds = append(seeds, raw)
		}
	}
	for _, raw := range seeds {
		f.Add(raw[:min(len(raw), 100)])
	}
	d := destinations(f, "myapp", "mailto", "tel")
	f.Fuzz(func(t *testing.T, raw string) { checkLanding(t, d, raw) })
}
