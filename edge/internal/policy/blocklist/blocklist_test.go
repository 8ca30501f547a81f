package blocklist

import (
	"fmt"
	"strings"
	"testing"
)

const sample = `# hosts file and plain list in one
127.0.0.1 localhost localhost.localdomain
fe80::1%lo0 localhost
0.0.0.0 0.0.0.0
0.0.0.0	evil.example  Ads.Example. # two names
bücher.example
*.wild.example
https://pasted.example/
203.0.113.9
2001:DB8::1
`

func parse(t testing.TB, text string) *List {
	list, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestBlocks(t *testing.T) {
	list := parse(t, sample)
	for want, destinations := range map[bool][]string{
		true: {
			"https://evil.example", "http://a.b.EVIL.example:8080/x", "https://evil.example./", "HTTPS://ads.example?x",
			"https://evil%2Eexample/", "https://evil。example/", `https://evil.example\@good.example/`,
			"https://good.example:1@evil.example/", "https:evil.example", "https:///evil.example", "myapp://Evil.example/x",
			"https://xn--bcher-kva.example/", "https://BÜCHER.example/", "https://a.wild.example/", "http://pasted.example/p",
			"http://203.0.113.9/", "http://0xcb.0.113.9/", "http://3405803785/", "http://[::ffff:203.0.113.9]/",
			"http://[2001:db8:0::1]:80/", "https://" + strings.Repeat("a.", 200) + "evil.example/",
		},
		false: {
			"https://notevil.example/", "https://evil.example.org/", "https://example/", "https://good.example/evil.example",
			"https://good.example#@evil.example", "https://evil.example@good.example/", "http://localhost/",
			"http://0.0.0.0/", "http://203.0.113.90/", "mailto:a@evil.example", "", "https://",
		},
	} {
		for _, destination := range destinations {
			if got := list.Blocks([]byte(destination)); got != want {
				t.Errorf("Blocks(%q) = %v", destination, got)
			}
		}
	}
}

func TestParseNamesTheLine(t *testing.T) {
	for _, bad := range []string{"a.example/path", "two words", "a.example,b.example", "||a.example^", "a.*.example", "10.0.0.0/8", "a.example:80", ".", "a\x00.example"} {
		if _, err := Parse([]byte("ok.example\n\n" + bad)); err == nil || !strings.HasPrefix(err.Error(), "line 3: ") {
			t.Errorf("%q: got %v", bad, err)
		}
	}
}

func TestBlocksAllocatesNothing(t *testing.T) {
	list := parse(t, sample)
	for _, text := range []string{"https://WWW.good.example:8443/a?b", "http://198.51.100.1/", "https://xn--bcher-kva.example"} {
		destination := []byte(text)
		if n := testing.AllocsPerRun(100, func() { list.Blocks(destination) }); n != 0 {
			t.Errorf("%s: %v allocations", text, n)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		list, err := Parse([]byte("first.example\n" + text))
		if err == nil && !list.Blocks([]byte("https://first.example/")) {
			t.Error("a later line undid the first")
		}
	})
}

func BenchmarkBlocks(b *testing.B) {
	var text strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&text, "0.0.0.0 host%d.example\n", i)
	}
	list := parse(b, text.String())
	for name, destination := range map[string][]byte{
		"plain":  []byte("https://www.good.example/some/page?id=7"),
		"parsed": []byte("https://www.good.example./some/page?id=7"),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				list.Blocks(destination)
			}
		})
	}
}
