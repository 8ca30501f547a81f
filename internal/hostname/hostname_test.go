package hostname

import (
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"pgregory.net/rapid"
)

func TestParse(t *testing.T) {
	for raw, want := range map[string]string{
		" Go.Example.COM.\r\n": "go.example.com", "go": "go", "Bücher.example": "xn--bcher-kva.example", "XN--BCHER-KVA.example": "xn--bcher-kva.example",
		"例え。テスト": "xn--r8jz45g.xn--zckzah", "faß.example": "xn--fa-hia.example", "r3---sn.example": "r3---sn.example", "1.example": "1.example",
		"مثال.إختبار": "xn--mgbh0fb.xn--kgbechtv", "ｇｏ．example": "go.example",
	} {
		if got, err := Parse(raw); got != want || err != nil {
			t.Errorf("%q: got %q, %v", raw, got, err)
		}
	}
	for raw, cause := range map[string]string{
		"": "required", "https://go.example": "is a URL", "go.example/": "is a URL", "me@go.example": "is a URL", "*.example.com": "wildcard",
		"go.example:8080": "port", "192.0.2.1": "IP address", "[::1]": "IP address", "2001:db8::1": "IP address", "0x7f": "IP address",
		"a b.example": "not a host name", "a_b.example": "not a host name", "a..example": "1 to 63", ".example": "1 to 63", "-a.example": "hyphen",
		"a\x00b": "not a host name", "\xff.example": "not a host name", "xn--a.example": "not a host name", "go.example..": "1 to 63",
		strings.Repeat("a", 64) + ".example": "1 to 63", strings.Repeat("a.", 127) + "a": "longer", strings.Repeat("茶", 1000): "longer",
	} {
		if got, err := Parse(raw); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40q: got %q, %v", raw, got, err)
		}
	}
}

func TestOfHeader(t *testing.T) {
	for header, want := range map[string]string{
		"go.example": "go.example", "go.example.:8080": "go.example", "go.example:": "go.example", "bücher.example:80": "xn--bcher-kva.example",
		"127.0.0.1:8080": "", "[::1]:8080": "", "": "", ".": "", "1.example": "1.example",
	} {
		if got := OfHeader([]byte(header)); string(got) != want {
			t.Errorf("%q: got %q", header, got)
		}
	}
}

func TestBaseURL(t *testing.T) {
	for base, want := range map[string]string{"https://sho.rt/s": "https://go.example", "http://[::1]:8080": "http://go.example:8080"} {
		if got := BaseURL(base, "go.example"); got != want || BaseURL(base, "") != base {
			t.Errorf("%s: got %s", base, got)
		}
	}
}

// A name that is accepted is the one that a browser sends for it, and has no second spelling.
func checkName(t interface{ Fatalf(string, ...any) }, raw string) {
	name, err := Parse(raw)
	if err != nil {
		return
	}
	if u, err := whatwg.Parse("https://" + name + ".:8443/"); err != nil || string(OfHeader([]byte(u.Host()))) != name {
		t.Fatalf("%q is stored as %q, for which a browser has %v, %v", raw, name, u, err)
	}
	for _, spelling := range []string{name, Display(name)} {
		if again, err := Parse(spelling); again != name {
			t.Fatalf("%q is stored as %q, but %q gives %q, %v", raw, name, spelling, again, err)
		}
	}
}

func TestAStoredNameIsTheOneThatBrowsersSend(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		checkName(t, rapid.StringMatching(`([a-cA-C0-2üÜßςΣ茶яא-]{1,4}[.。]){0,3}[a-cX茶1]{1,3}\.?`).Draw(t, "name"))
	})
}

func FuzzParse(f *testing.F) {
	f.Add("Bücher.example.")
	f.Add("xn--r8jz45g.0x1")
	f.Add("0-0")
	f.Add("a.99999999999999999999z")
	f.Fuzz(func(t *testing.T, raw string) {
		checkName(t, raw)
		OfHeader([]byte(raw))
	})
}
