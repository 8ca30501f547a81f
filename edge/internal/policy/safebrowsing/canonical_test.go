package safebrowsing

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"pgregory.net/rapid"
)

func (c canonical) String() string { return c.host + c.path + c.query }

// Google publishes these at developers.google.com/safe-browsing/v4/urls-hashing and, for IPv6,
// developers.google.com/safe-browsing/reference/URLs.and.Hashing (CC BY 4.0; code samples Apache 2.0).
// The results are without their scheme, which no expression has.
var publishedForms = [][2]string{
	{"http://host/%25%32%35", "host/%25"},
	{"http://host/%25%32%35%25%32%35", "host/%25%25"},
	{"http://host/%2525252525252525", "host/%25"},
	{"http://host/asdf%25%32%35asd", "host/asdf%25asd"},
	{"http://host/%%%25%32%35asd%%", "host/%25%25%25asd%25%25"},
	{"http://www.google.com/", "www.google.com/"},
	{"http://%31%36%38%2e%31%38%38%2e%39%39%2e%32%36/%2E%73%65%63%75%72%65/%77%77%77%2E%65%62%61%79%2E%63%6F%6D/", "168.188.99.26/.secure/www.ebay.com/"},
	{
		"http://195.127.0.11/uploads/%20%20%20%20/.verify/.eBaysecure=updateuserdataxplimnbqmn-xplmvalidateinfoswqpcmlx=hgplmcx/",
		"195.127.0.11/uploads/%20%20%20%20/.verify/.eBaysecure=updateuserdataxplimnbqmn-xplmvalidateinfoswqpcmlx=hgplmcx/",
	},
	{"http://host%23.com/%257Ea%2521b%2540c%2523d%2524e%25f%255E00%252611%252A22%252833%252944_55%252B", "host%23.com/~a!b@c%23d$e%25f^00&11*22(33)44_55+"},
	{"http://3279880203/blah", "195.127.0.11/blah"},
	{"http://www.google.com/blah/..", "www.google.com/"},
	{"www.google.com/", "www.google.com/"},
	{"www.google.com", "www.google.com/"},
	{"http://www.evil.com/blah#frag", "www.evil.com/blah"},
	{"http://www.GOOgle.com/", "www.google.com/"},
	{"http://www.google.com.../", "www.google.com/"},
	{"http://www.google.com/foo\tbar\rbaz\n2", "www.google.com/foobarbaz2"},
	{"http://www.google.com/q?", "www.google.com/q?"},
	{"http://www.google.com/q?r?", "www.google.com/q?r?"},
	{"http://www.google.com/q?r?s", "www.google.com/q?r?s"},
	{"http://evil.com/foo#bar#baz", "evil.com/foo"},
	{"http://evil.com/foo;", "evil.com/foo;"},
	{"http://evil.com/foo?bar;", "evil.com/foo?bar;"},
	{"http://\x01\x80.com/", "%01%80.com/"},
	{"http://notrailingslash.com", "notrailingslash.com/"},
	{"http://www.gotaport.com:1234/", "www.gotaport.com/"},
	{"  http://www.google.com/  ", "www.google.com/"},
	{"http:// leadingspace.com/", "%20leadingspace.com/"},
	{"http://%20leadingspace.com/", "%20leadingspace.com/"},
	{"%20leadingspace.com/", "%20leadingspace.com/"},
	{"https://www.securesite.com/", "www.securesite.com/"},
	{"http://host.com/ab%23cd", "host.com/ab%23cd"},
	{"http://host.com//twoslashes?more//slashes", "host.com/twoslashes?more//slashes"},
	{"http://[2001:0db8:0000::1]/", "[2001:db8::1]/"},
	{"http://[::ffff:1.2.3.4]/", "1.2.3.4/"},
	{"http://[64:ff9b::1.2.3.4]/", "1.2.3.4/"},
}

// Each of these is a way to make a checker look at another page than the one that a browser visits.
var visitedForms = [][2]string{
	{"http://good.example%2F@bad.example/", "bad.example/"},
	{"http://good.example%3F:x@bad.example/", "bad.example/"},
	{`http://bad.example\@good.example/`, "bad.example/@good.example/"},
	{"http://bad.example#@good.example/", "bad.example/"},
	{"http://bad.example?@good.example/", "bad.example/?@good.example/"},
	{`HTTPS:\\/bad.example\a\..\b?c\d`, `bad.example/b?c\d`},
	{"http://bad.example/x%2Fy/../login", "bad.example/login"},
	{"http://bad.example/a//../login", "bad.example/a/login"},
	{"http://bad.example/x/%2E%2e/login/.", "bad.example/login/"},
	{"http://bad.example/x/%252e%252e/login", "bad.example/login"},
	{"http://bad.example/a%3Fb/../c", "bad.example/c"},
	{"http://ＢＡＤ。example/", "bad.example/"},
	{"http://b%C2%ADad.example/", "bad.example/"},
	{"http://bücher.example/ü", "xn--bcher-kva.example/%C3%BC"},
	{"http://faß.example/", "xn--fa-hia.example/"},
	{"http://..bad...example./", "bad.example/"},
	{"http://0xC0.0.01002/", "192.0.2.2/"},
	{"http://.0300.0.2.1../", "192.0.2.1/"},
	{"ftp://bad.example:21/a", "bad.example/a"},
	{"mailto:someone@bad.example", ""},
	{"http:///", ""},
}

func TestCanonicalForms(t *testing.T) {
	for _, form := range slices.Concat(publishedForms, visitedForms) {
		if got, ok := canonicalize(form[0]); ok != (form[1] != "") || ok && got.String() != form[1] {
			t.Errorf("%q gives %q, %v; want %q", form[0], got, ok, form[1])
		}
	}
}

func TestExpressions(t *testing.T) {
	for url, want := range map[string]string{
		// The first four are Google's, from the page on version 5.
		"http://a.b.com/1/2.html?param=1": "a.b.com/1/2.html?param=1 a.b.com/1/2.html a.b.com/ a.b.com/1/ b.com/1/2.html?param=1 b.com/1/2.html b.com/ b.com/1/",
		"http://a.b.c.d.e.f.com/1.html":   "a.b.c.d.e.f.com/1.html a.b.c.d.e.f.com/ c.d.e.f.com/1.html c.d.e.f.com/ d.e.f.com/1.html d.e.f.com/ e.f.com/1.html e.f.com/ f.com/1.html f.com/",
		"http://1.2.3.4/1/":               "1.2.3.4/1/ 1.2.3.4/",
		"http://example.co.uk/1":          "example.co.uk/1 example.co.uk/",

		"http://a.b.c.d.e.example.co.uk/": "a.b.c.d.e.example.co.uk/ c.d.e.example.co.uk/ d.e.example.co.uk/ e.example.co.uk/ example.co.uk/",
		"http://a.b.github.io/":           "a.b.github.io/ b.github.io/ github.io/",
		"http://co.uk/":                   "co.uk/",
		"http://intranet/?":               "intranet/? intranet/",
		"http://[2001:db8::1]/":           "[2001:db8::1]/",
		"http://b.com/1/2/3/4/5/?x/y":     "b.com/ b.com/1/ b.com/1/2/ b.com/1/2/3/ b.com/1/2/3/4/5/ b.com/1/2/3/4/5/?x/y",
	} {
		if got := slices.Sorted(slices.Values(expressions(url))); !slices.Equal(got, slices.Sorted(slices.Values(strings.Fields(want)))) {
			t.Errorf("%s gives %q, want %s", url, got, want)
		}
	}
}

func checkCanonical(t interface{ Fatalf(string, ...any) }, raw string) {
	c, ok := canonicalize(raw)
	if all := expressions(raw); len(all) > 30 || ok != slices.Contains(all, c.String()) || len(slices.Compact(slices.Sorted(slices.Values(all)))) != len(all) {
		t.Fatalf("%q has the expressions %q", raw, all)
	}
	if ok && (strings.ContainsFunc(c.String(), func(r rune) bool { return r <= ' ' || r > '~' || r == '#' }) ||
		strings.Contains(c.path, "//") || strings.Contains(c.path+"/", "/../") || strings.Contains(c.path+"/", "/./")) {
		t.Fatalf("%q gives %q", raw, c)
	}
	// The parser mends bytes that are not UTF-8, which no link has.
	visited, err := whatwg.Parse(raw)
	if err != nil || !slices.Contains(webSchemes, visited.Protocol()) || strings.Trim(visited.Hostname(), ".") == "" || raw != strings.ToValidUTF8(raw, "") {
		return
	}
	// Whatever its spelling, a URL is checked as the one in the browser's address bar.
	if same, _ := canonicalize(visited.Href(true)); same != c {
		t.Fatalf("%q gives %q, and a browser visits %q, which gives %q", raw, c, visited.Href(true), same)
	}
	host := strings.Join(strings.FieldsFunc(visited.Hostname(), func(r rune) bool { return r == '.' }), ".")
	if _, err := netip.ParseAddr(c.host); err != nil && c.host != host {
		t.Fatalf("%q has the host %q, and a browser visits %q", raw, c.host, host)
	}
}

func TestAURLIsCheckedAsABrowserVisitsIt(t *testing.T) {
	piece := rapid.SampledFrom(strings.Fields(`a B example co.uk . .. / // \ ? # @ : 80 0x7f 1 % %2e %2F %25 %5c %3f %23 %40 %20 ü 。 ß [::1] ; |`))
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.SampledFrom([]string{"http://", "https://a.example", "HTTP://a.b.example/"}).Draw(t, "start")
		checkCanonical(t, start+strings.Join(rapid.SliceOfN(piece, 0, 12).Draw(t, "pieces"), ""))
	})
}

func FuzzCanonicalize(f *testing.F) {
	for _, form := range slices.Concat(publishedForms, visitedForms) {
		f.Add(form[0])
	}
	f.Fuzz(func(t *testing.T, raw string) { checkCanonical(t, raw) })
}
