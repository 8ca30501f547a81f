package linkcheck

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// robotsExample is from section 5.1 of RFC 9309.
const robotsExample = `User-Agent: *
Disallow: *.gif$
Disallow: /example/
Allow: /publications/

User-Agent: foobot
Disallow:/
Allow:/example/page.html
Allow:/example/allowed.gif

User-Agent: barbot
User-Agent: bazbot
Disallow: /example/page.html

User-Agent: quxbot
`

func exampleFor(bot string) string { return strings.Replace(robotsExample, bot, Agent, 1) }

// The cases follow the sections of RFC 9309 that they name.
var robotsCases = []struct{ name, file, allowed, refused string }{
	{"no file", "", "/ /a", ""},
	{"2.2.1 our group hides the others", "User-agent: *\nDisallow: /\n\nUser-agent: HopRing-LinkCheck/2\nDisallow: /a", "/b", "/a /ab"},
	{"2.2.1 an empty group of ours", "User-agent: *\nDisallow: /\nUser-agent: hopring-linkcheck", "/a", ""},
	{"2.2.1 groups are merged", "User-agent: x\nUser-agent: hopring-linkcheck\nDisallow: /a\nUser-agent: y\nDisallow: /b\nUser-agent: hopring-linkcheck\nDisallow: /c", "/b", "/a /c"},
	{"2.2.1 a part of our name", "User-agent: hop\nAllow: /\nUser-agent: *\nDisallow: /", "/robots.txt", "/a"},
	{"2.2.2 the longest rule", "User-agent: *\nAllow: /a/\nDisallow: /a/b.gif\nDisallow: /", "/a/ /a/c", "/a/b.gif /b"},
	{"2.2.2 a tie", "User-agent: *\nDisallow: /a\nAllow: /a", "/a", ""},
	{"2.2.2 a rule before any group", "Disallow: /a\nUser-agent: *\nDisallow: /b\nDisallow:", "/a /B", "/b"},
	{"2.2.2 escapes", "User-agent: *\nDisallow: /ツ\nDisallow: /%62%61z\nDisallow: /a%2fb\nDisallow: /q?x=1", "/a/b /q", "/%E3%83%84 /%e3%83%84 /baz /b%61z /a%2Fb /q?x=1&y"},
	{"2.2.2 escapes in a query", "User-agent: *\nDisallow: /a?b=https://c\nDisallow: /d?e=https%3A%2F%2Ff\nDisallow: /*%2Fg", "/a?b=http://c /h?i=/g", "/a?b=https://c /a?b=https%3A%2F%2Fc /d?e=https://f /d?e=https%3a%2f%2ff /h?i=%2Fg"},
	{"2.2.3 signs", "User-agent: *\nDisallow: /*.gif$\nDisallow: /x*y\nDisallow: /star%2A\nDisallow: /cost%24", "/a.gif?b /a/xy /stars", "/a/b.gif /a.gif.gif /x/a/y/b /star* /cost$"},
	{"2.2.4 other lines", "\uFEFFuser-agent : * # all\rSitemap: /map\r\n<p>\nCrawl-delay: soon\nUser-agent: x\nDISALLOW:/a#b", "/b", "/a"},
	{"5.1 anyone", robotsExample, "/ /publications/a.gif /a.gif?b", "/example/ /example/page.html /a/b.gif"},
	{"5.1 foobot", exampleFor("foobot"), "/example/page.html /example/allowed.gif", "/ /publications/ /example/a"},
	{"5.1 barbot", exampleFor("barbot"), "/example/ /a.gif", "/example/page.html"},
	{"5.1 bazbot", exampleFor("bazbot"), "/example/ /a.gif", "/example/page.html"},
	{"5.1 quxbot", exampleFor("quxbot"), "/example/page.html /a.gif", ""},
	{"5.2", "User-Agent: *\nAllow: /example/page/\nDisallow: /example/page/disallowed.gif", "/example/page/a.gif", "/example/page/disallowed.gif"},
	{"2.5 a rule that the limit cuts", "User-agent: *\nDisallow: /a\n" + strings.Repeat("#", maxRobots-38) + "\nDisallow: /long", "/b", "/a"},
}

func TestRobots(t *testing.T) {
	for _, c := range robotsCases {
		rules := parseRobots([]byte(c.file))
		for want, paths := range map[bool]string{true: c.allowed, false: c.refused} {
			for path := range strings.FieldsSeq(paths) {
				if rules.allows(path) != want {
					t.Errorf("%s: whether %s is allowed should be %v", c.name, path, want)
				}
			}
		}
	}
	for value, want := range map[string]time.Duration{"2.5": 2500 * time.Millisecond, "-1": 0, "NaN": 0, "1e300": 1e6 * time.Second} {
		if got := parseRobots([]byte("User-agent: x\nDisallow:\nCrawl-delay: 99\nUser-agent: *\nCrawl-delay: " + value)).delay; got != want {
			t.Errorf("a Crawl-delay of %s is %v", value, got)
		}
	}
}

func TestPatternsMatchAsRegularExpressionsDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := rule{pattern: rapid.StringMatching(`[ab/*]{0,6}`).Draw(t, "pattern"), ends: rapid.Bool().Draw(t, "ends")}
		path, expression := rapid.StringMatching(`[ab/]{0,8}`).Draw(t, "path"), "^"+strings.ReplaceAll(r.pattern, "*", ".*")
		if r.ends {
			expression += "$"
		}
		if got := r.matches(path); got != regexp.MustCompile(expression).MatchString(path) {
			t.Fatalf("matches gives %v", got)
		}
	})
}

func FuzzRobots(f *testing.F) {
	for _, c := range robotsCases[:len(robotsCases)-1] {
		f.Add(c.file, "/a%2f%")
	}
	f.Fuzz(func(t *testing.T, file, path string) {
		parseRobots([]byte(file)).allows(path)
		spelled := sameSpelling("/"+path, "$*")
		if sameSpelling(spelled, "$*") != spelled {
			t.Errorf("%q has no one spelling", path)
		}
		rule := "User-agent: " + Agent + "\nDisallow: " + strings.ReplaceAll(spelled, "#", "*") + "$"
		if len(rule) < maxRobots && spelled != robotsPath && parseRobots([]byte(rule)).allows("/"+path) {
			t.Errorf("%q allows %q", rule, path)
		}
	})
}
