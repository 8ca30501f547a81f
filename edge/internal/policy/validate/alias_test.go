package validate

import (
	"net/url"
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/text/unicode/norm"
)

var goodAliases = []string{"SpringSale", "docs/setup", "v1.2", "茶", "pricing", "-", "_a_", "apis", "x/api", "हिंदी", "น้ำ", "٣", "a..b", strings.Repeat("茶", MaxAlias)}

func TestAliases(t *testing.T) {
	for _, alias := range goodAliases {
		if got, err := Alias(alias); got != alias || err != nil {
			t.Errorf("Alias(%q) = %q, %v", alias, got, err)
		}
	}
	if got, _ := Alias("cafe\u0301"); got != "caf\u00e9" {
		t.Errorf("got %+q, want NFC", got)
	}
	for cause, aliases := range map[string][]string{
		"1 to 128":        {"", strings.Repeat("a", MaxAlias+1)},
		"start or end":    {".", "/a", "a/", "a.", ".a"},
		"/../":            {"a/../b", "a//b", "a/./b"},
		"may not contain": {"a b", "a?b", "a%2Fb", "a\n", "😀", "\u0301a", "a\u200b", "\u3164", "a\ufe0f", "\xff"},
		"reserved word":   {"api", "Admin", "login", "console", "healthz", "READYZ", "metrics", "robots.txt", "favicon.ico", "api/x"},
	} {
		for _, alias := range aliases {
			_, err := Alias(alias)
			wantError(t, alias, err, cause)
		}
	}
}

// Whatever is accepted must reach the node as itself when it is typed after the short domain.
func FuzzAlias(f *testing.F) {
	for _, alias := range append(goodAliases, "a/../b", "cafe\u0301") {
		f.Add(alias)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		alias, err := Alias(raw)
		if err != nil {
			return
		}
		u, err := whatwg.Parse("https://sho.rt/" + alias)
		if err != nil {
			t.Fatal(err)
		}
		if path, _ := url.PathUnescape(u.Pathname()); norm.NFC.String(path) != "/"+alias {
			t.Fatalf("%+q arrives as %+q", alias, path)
		}
		if again, err := Alias(alias); again != alias {
			t.Fatalf("%+q is not stable: %+q, %v", alias, again, err)
		}
	})
}
