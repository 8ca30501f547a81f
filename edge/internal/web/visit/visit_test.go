package visit

import (
	"bytes"
	"net/url"
	"strings"
	"testing"

	"hopring/edge/internal/policy/validate"
)

func TestCode(t *testing.T) {
	for path, want := range map[string]string{
		"promo": "promo", "promo/": "promo", "promo.": "promo. promo", "promo)": "promo) promo", "promo).%20": "promo). promo) promo",
		"promo%E3%80%82": "promo。 promo", "promo%0A": "promo", "promo%E2%80%8B": "promo\u200b promo", "a!?!?!/": "a!?!?! a!? a! a",
		"c++": "c++", "c%2B%2B.": "c++. c++", "f%23": "f#", "100%": "100%", "100%25": "100%", "r&d": "r&d", "@me": "@me", "$": "$", "i❤️": "i❤️", "🍕/": "🍕",
		"docs/setup": "docs/setup", "docs%2Fsetup": "docs/setup", "v1.2": "v1.2", "a-_": "a-_", "SpringSale": "SpringSale",
		"%E8%8C%B6": "茶", "茶": "茶", "cafe%CC%81": "caf\u00e9",
		"": "", ".": ".", "/": "", "%ff": "", "a%00b": "", strings.Repeat("x", 513): "",
	} {
		if got := bytes.Join(Codes(nil, []byte(path)), []byte(" ")); string(got) != want {
			t.Errorf("%q gives %q, want %q", path, got, want)
		}
	}
}

func FuzzEveryAliasCanBeVisited(f *testing.F) {
	for _, seed := range []string{"promo", "docs/setup", "茶", "हिन्दी", "a%00", "c++", "wow!", "a?!?!?", "می\u200cروم", "🏴\U000e0067\U000e0062\U000e007f", "a. !"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if codes := Codes(nil, []byte(text)); len(codes) > MaxCodes || bytes.IndexByte(bytes.Join(codes, nil), 0) >= 0 {
			t.Errorf("%q gives %q, which are too many or reach into a namespace", text, codes)
		}
		if code, err := validate.ImportedCode(text, true); err == nil {
			for _, path := range []string{url.PathEscape(code), url.PathEscape(code) + "/"} {
				if got := Codes(nil, []byte(path)); len(got) == 0 || string(got[0]) != code {
					t.Errorf("%q gives %q, want %q first", path, got, code)
				}
			}
		}
		if alias, err := validate.Alias(text); err == nil {
			for _, path := range []string{text, alias + ")."} {
				if got := Codes(nil, []byte(path)); len(got) == 0 || string(got[len(got)-1]) != alias {
					t.Errorf("%q gives %q, want %q last", path, got, alias)
				}
			}
		}
	})
}

func TestForward(t *testing.T) {
	for _, c := range [][3]string{
		{"/m?id=7#!a?b", "u=1", "/m?id=7&u=1#!a?b"},
		{"/", "t=a&t=b&sales%20area=1", "/?t=a&t=b&sales%20area=1"},
		{"/?ref=mine", "ref=blog", "/?ref=mine"},
		{"/?ref=mine", "r%65f=blog&ref&x", "/?ref=mine&x"},
		{"/#top?a=1", "a=2", "/?a=2#top?a=1"},
		{"/?", "a&&b", "/?a&b"},
		{"/?a&", "b", "/?a&b"},
		{"/", "", "/"},
		{"/", "q=茶\r\n", "/?q=%E8%8C%B6%0D%0A"},
	} {
		if got := string(Forward([]byte(c[0]), []byte(c[1]))); got != c[2] {
			t.Errorf("%s with %q gives %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func FuzzForwardOnlyAddsToTheQuery(f *testing.F) {
	f.Add("a=1&id=2#x\r\n")
	f.Fuzz(func(t *testing.T, query string) {
		out := string(Forward([]byte("https://example.com/m?id=7#top"), []byte(query)))
		got, err := url.Parse(out)
		if err != nil || got.Host != "example.com" || got.Path != "/m" || got.Fragment != "top" || len(got.Query()["id"]) > 1 || strings.ContainsAny(out, " \r\n") {
			t.Errorf("%q gives %q (%v)", query, out, err)
		}
	})
}
