package visit

import (
	"fmt"
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/language"
	"pgregory.net/rapid"
)

func TestParents(t *testing.T) {
	for path, want := range map[string]string{
		"a":                             "[]",
		"a/b/c":                         "[{a/b /c} {a /b/c}]",
		"%E8%8C%B6/%2F/":                "[{茶// /} {茶 /%2F/}]",
		"a//b/c":                        "[{a //b/c}]",
		"/a/b":                          "[]",
		"a%00b/c":                       "[]",
		strings.Repeat("x", 129) + "/a": "[]",
	} {
		if got := fmt.Sprintf("%s", Parents([]byte(path))); got != want {
			t.Errorf("%s has the parents %s, want %s", path, got, want)
		}
	}
}

var climbing = []string{
	"/..", "/../x", "/a/../../x", "/%2e%2e/x", "/.%2E", "/..%2fx", "/%252e%252e%252fx", "/..\\x", "/a%5c..%5cx", "/..;/x", "/.%09./x", "/..%20/x",
	"/%EF%BC%8E%EF%BC%8E/x", "/..%00", "/%/%2e%2e", "/%2525252525252e",
}

func TestForwardPath(t *testing.T) {
	for _, c := range [][3]string{
		{"https://example.com", "/a/b", "https://example.com/a/b"},
		{"https://example.com/docs/", "/a/", "https://example.com/docs/a/"},
		{"https://example.com/m?v=2#top/x", "/a", "https://example.com/m/a?v=2#top/x"},
		{"https://example.com?v=2", "/@evil.example", "https://example.com/@evil.example?v=2"},
		{"https://example.com/", "//evil.example", "https://example.com/evil.example"},
		{"https://example.com/", "/\\evil.example", "https://example.com/%5Cevil.example"},
		{"https://example.com/", "/a%2Fb/v1..2/.../茶 %", "https://example.com/a%2Fb/v1..2/.../%E8%8C%B6%20%"},
		{"myapp://open", "/7", "myapp://open/7"},
		{"https://example.com/kept/", "", "https://example.com/kept/"},
	} {
		if got, ok := ForwardPath([]byte(c[0]), []byte(c[1])); !ok || string(got) != c[2] {
			t.Errorf("%s and %s give %s, want %s", c[0], c[1], got, c[2])
		}
	}
	for _, rest := range climbing {
		if got, ok := ForwardPath([]byte("https://example.com/docs"), []byte(rest)); ok {
			t.Errorf("%s gives %s", rest, got)
		}
	}
	for _, hostless := range []string{"myapp:", "myapp://", "mailto:a@example.com"} {
		if got, ok := ForwardPath([]byte(hostless), []byte("/evil.example")); ok {
			t.Errorf("%s gives %s", hostless, got)
		}
	}
}

// A browser's own parser judges where a forwarded path leads.
func FuzzForwardPath(f *testing.F) {
	for _, rest := range append([]string{"/a/b", "//evil.example", "/./.", "/?a#b", "/\r\nSet-Cookie: a"}, climbing...) {
		f.Add(rest[1:])
	}
	f.Fuzz(func(t *testing.T, rest string) {
		Parents([]byte(rest))
		for _, base := range []string{"", "/docs"} {
			location, ok := ForwardPath([]byte("https://example.com"+base+"?v=2#top"), []byte("/"+rest))
			if !ok {
				continue
			}
			u, err := whatwg.Parse(string(location))
			if err != nil || u.Host() != "example.com" || !strings.HasPrefix(u.Pathname(), base+"/") || u.Search() != "?v=2" || u.Hash() != "#top" ||
				strings.ContainsFunc(string(location), func(r rune) bool { return r <= ' ' || r > '~' }) {
				t.Errorf("%q leads to %q: %v", rest, location, err)
			}
		}
	})
}

func TestLanguageAgreesWithXText(t *testing.T) {
	item := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"de", "de-AT", "pt-BR", "ja", " en"}).Draw(t, "tag") +
			rapid.SampledFrom([]string{"", ";q=0", ";q=0.001", "; q=0.5", ";q=0.55", ";q=0.9", ";q=1.000"}).Draw(t, "weight")
	})
	rapid.Check(t, func(t *rapid.T) {
		header, want := strings.Join(rapid.SliceOfN(item, 0, 6).Draw(t, "items"), ","), ""
		if tags, _, _ := language.ParseAcceptLanguage(header); len(tags) > 0 {
			want = tags[0].String()
		}
		if got := Language([]byte(header)); string(got) != want {
			t.Fatalf("%q prefers %s, want %s", header, got, want)
		}
	})
}

func FuzzLanguage(f *testing.F) {
	for _, header := range []string{"de-CH, de;q=0.9, *;q=0.5", "*, fr;q=0.1", "en;q=x,,;q=1", "a;q=1.99999999999999999999"} {
		f.Add(header)
	}
	f.Fuzz(func(t *testing.T, header string) {
		if got := string(Language([]byte(header))); !strings.Contains(header, got) || strings.ContainsAny(got, ",;") || strings.HasPrefix(got, "*") {
			t.Errorf("%q prefers %q", header, got)
		}
	})
}
