package importer

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

func readAll(text string, opts Options) (rows []row, err error) {
	reader, err := NewReader(opts)
	if err != nil {
		return nil, err
	}
	f, err := reader.Open(context.Background(), strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	_, err = f.read(context.Background(), func(r row) error { rows = append(rows, r); return nil }, nil)
	if err == nil && len(rows) != f.Links {
		panic(fmt.Sprintf("the first pass counted %d links, and the second %d", f.Links, len(rows)))
	}
	return rows, err
}

// show describes each link of a file on a line, or else the file's fault.
func show(text string, opts Options) string {
	rows, err := readAll(text, opts)
	if err != nil {
		return "FAULT " + err.Error()
	}
	var lines []string
	for _, r := range rows {
		l := r.link
		line := l.Code + " " + strings.TrimPrefix(l.LongURL, "https://example.com")
		add := func(given bool, format string, v any) {
			if given {
				line += " " + fmt.Sprintf(format, v)
			}
		}
		add(l.Title != "", "%q", l.Title)
		add(l.Tags != nil, "%q", l.Tags)
		add(!l.CreatedAt.IsZero(), "%s", l.CreatedAt.Format(time.RFC3339Nano))
		add(!l.ExpiresAt.IsZero(), "until %s", l.ExpiresAt.Format(time.DateOnly))
		add(l.ImportedClicks != 0, "x%d", l.ImportedClicks)
		add(l.Disabled, "%s", "off")
		add(l.Owner != "", "of %s", l.Owner)
		add(l.Deleted, "%s", "deleted")
		add(l.RedirectStatus != 0, "%d", l.RedirectStatus)
		add(l.ForwardQuery, "%s", "+query")
		add(l.Password != "", "password %q", l.Password)
		add(l.PasswordHash != "", "hash %.7s", l.PasswordHash)
		add(!l.StartsAt.IsZero(), "from %s", l.StartsAt.Format(time.RFC3339))
		add(l.MaxClicks != 0, "%s", fmt.Sprint(l.SpentClicks, " of ", l.MaxClicks))
		add(l.FallbackURL != "", "else %s", strings.TrimPrefix(l.FallbackURL, "https://example.com"))
		add(l.ForwardPath, "%s", "+path")
		for _, rule := range l.Rules {
			when, _ := json.Marshal(rule.If)
			add(true, "%s", strings.ReplaceAll(string(when), `"`, "")+strings.TrimPrefix(rule.LongURL, "https://example.com"))
		}
		add(l.Split != nil, "%s", strings.ReplaceAll(fmt.Sprint(l.Split), "https://example.com", ""))
		add(l.Nearest != nil, "%s", strings.ReplaceAll(fmt.Sprint(l.Nearest), "https://example.com", ""))
		add(r.notices != nil, "(%s)", fmt.Sprint(r.Position, ": ", strings.Join(r.notices, "; ")))
		if r.err != nil {
			line = fmt.Sprintf("%s: %v", r.Position, r.err)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func sample(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

var samples = map[string]string{
	"shlink.csv": `Ab3xK /a%2Fb?x=1&y=2 "Café, \"Zoë\"" ["print" "spring sale"] 2024-08-15T19:03:56Z x1234 +query
docs/setup /setup#top "Setup" 2023-02-01T09:00:00Z +query`,
	"shlink-domains.csv": `sale /a/sale "Sale" ["print" "spring"] 2024-08-15T19:03:56Z x1234 +query
sale /books/sale "Bücher" 2024-08-16T09:00:00Z x56 +query
Ab3xK /a/made 2024-08-17T09:00:00Z +query
Ab3xK /books/made 2024-08-18T09:00:00Z x7 +query
only /a/only 2024-08-19T09:00:00Z x1 +query`,
	"shlink-importer.csv": "sale /a,b \"Sale, final\" [\"print\" \"web\"] +query\n茶 /tea +query",
	"dub.csv":             "launch /launch \"=Launch day\" 2024-08-15T19:03:56.25Z x42 +query\nx7Yq2Lm /?q=-1 2024-03-04T00:00:00Z x7 +query",
	"yourls.csv":          "ozh /blog \"Blog\" 2026-01-02T03:04:05Z x5200\n0012 /12 2025-11-23T18:30:00Z",
	"yourls-plugin.csv":   "promo /promo x3\nv1.2 /release",
	"kutt.json":           "kt1 /kutt \"Größe\" 2024-08-15T19:03:56Z until 2099-01-01 x9\nkt2 /over 2020-01-01T00:00:00Z until 2021-01-01",
	"bitly.csv": `3xYz9Ab /spring "Spring" 2024-08-15T19:03:56Z x1500
SpringSale /spring "Spring" 2024-08-15T19:03:56Z
4aBc1De /off 2024-01-02T00:00:00Z x2 off`,
	"bitlinks.csv":  "2Qw8ErT /many\none /many\ntwo /many\n2Qw8ErU /plain",
	"rebrandly.csv": "team /@team 2024-08-15T19:03:56Z\njobs /jobs 2024-09-20T08:00:00Z",
	"links.jsonl":   "j1 /j1 \"Ünï\" [\"a,b\" \"c\"] 2024-08-15T19:03:56Z x3\nj2 /j2 2024-01-02T00:00:00Z",
	"yourls.sql": `007 /7 2025-11-23T18:30:00Z
blog /a,b;c?q=(1) "Zoë's \"blog\" \\ 茶); -- x" 2026-01-02T03:04:05Z x5200`,
	"phpmyadmin.sql":    "pma /pma \"It's here\" 2024-08-15T10:00:00Z x3\npmb /pmb",
	"phpmyadmin.json":   "pj1 /pj1 \"Größe\" 2024-08-15T12:00:00Z x12\npj2 /pj2 2024-08-16T12:00:00Z",
	"netlify_redirects": "gh /gh 301 +query\ntalks/é /t#now 302 +query\nad /?from=ad 301",
	"nginx.conf":        "na /na#top 308\nnb/c /n;b?q={1} 308",
	"nginx.map":         "ma /ma\nmb /mb +query",
	"shlink-rules.jsonl": `app /app 2024-08-15T19:03:56Z {system:[iOS]}/app/ios {language:[pt-BR],query:{from:mail}}/app/mail {country:[DE]}/app/de
seats /seats 2024-08-15T19:03:56Z x3 3 of 5
soon /soon 2024-08-15T19:03:56Z from 2099-01-01T00:00:00Z`,
	"dub.json": `get /get +query {system:[Android]}/get/android {system:[iOS]}/get/ios {country:[AT,DE]}/get/de {country:[FR]}/get/fr
plans /plans +query password "sesame"
offer /offer until 2021-01-01 +query else /over
trial /trial +query [{/trial 70} {/trial/b 30}] (…: split: it was to end at 2099-01-01T00:00:00Z, and here it goes on until it is removed)`,
	"hopring-rules.csv": `vault /vault 2024-08-15T19:03:56Z of admin 302 hash $2a$04$ from 2024-09-15T08:00:00Z 1500 of 2000 else /closed
manual /manual 2024-08-15T19:03:56Z of admin 302 +path {language:[de]}/handbuch [{/v1 3} {/v2 1}]
shop /shop 2024-08-15T19:03:56Z of admin 302 [{/suva -18.14 178.44}]
plain /plain 2024-08-15T19:03:56Z of admin 302`,
	"limits.csv": "report /report x12 password \"open sesame\"\nticket /ticket x1999 from 2024-09-15T08:00:00Z 1999 of 2000\nfree /free x7",
	"urls.txt":   " /one\n /map?at=1,2;z=3\n /three",
}

func TestLayoutsHoweverTheyAreSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		}
	}
	header := func(change func(string) string) func(string) string {
		return func(s string) string {
			first, rest, _ := strings.Cut(s, "\n")
			return change(first) + "\n" + rest
		}
	}
	ways := map[string]func(string) string{
		"clean":            func(s string) string { return s },
		"BOM":              func(s string) string { return "\ufeff" + s },
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"CR":               strings.NewReplacer("\n", "\r").Replace,
		"blank lines":      func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", "\n \n") },
		"no final newline": strings.TrimSpace,
		"csv: title":       func(s string) string { return "Links of https://s.example, by URL\nTitle;Q3\n\n" + s },
		"csv: empty cells": func(s string) string { return s + "\"\"\n" },
		"csv: capitals":    header(strings.ToUpper),
		"csv: underscores": header(strings.NewReplacer(" ", "_", "Url", " url").Replace),
		"csv: two headers": header(func(s string) string { return s + "\n" + s }),
	}
	for name, want := range samples {
		for way, save := range ways {
			if strings.HasPrefix(way, "csv") && filepath.Ext(name) != ".csv" {
				continue
			}
			if got := show(save(sample(t, name)), Options{}); !matches(got, want) {
				t.Errorf("%s, %s:\n%s\nwant:\n%s", name, way, got, want)
			}
		}
	}
}

func TestOddFiles(t *testing.T) {
	const export = `{"hopring_export":1}` + "\n" + `{"code":"a","long_url":"E/a","owner":"ann"}` + "\n"
	const end = `{"end":{"links":1,"blocks":0,"api_keys":0}}`
	const twoDomains = "Short link,Destination URL\na.example/x,E/1\nB.example/y,E/2\n"
	check(t, cases{
		"tabs":                {text: "code\turl\ttitle\na\tE/a,b\t\"Dune\" reviewed\n\t\t\n", want: `a /a,b "\"Dune\" reviewed"`},
		"padding":             {text: "sep=;\n code ; url ; title\n a ; E/a ; \" x \" \n", want: `a /a "x"`},
		"line break in cell":  {text: "code,url,title,clicks\r\na,E/a,\"x\r\ny\",1\r\nb,E/b,,many\r\n", want: "a /a \"x\\ny\" x1\nb /b (line 4: clicks: \"many\" is not…left out)"},
		"stray quote":         {text: "code,url,title\na,E/a,x\nb,E/b,\"open\nc,E/c,\"z\"\n", want: "a /a \"x\"\nline 3: a quoted cell…\nc /c \"z\""},
		"unquoted comma":      {text: "code,url\na,E/a,b\nb,E/b,\n", want: "line 2: the row has 3 cells for 2 columns…\nb /b"},
		"cut in a row":        {text: "code,url,title\na,E/a\nb,E/lo", want: "a /a\nline 3: the file ends in the middle…"},
		"totals":              {text: "date,url,clicks\nTotal,,7\n", want: "line 2: the row has no destination"},
		"huge row":            {text: "code,url\na,E/" + strings.Repeat("x", 3*maxRow) + "\nb,E/b\n", want: "line 2: the row is longer…\nb /b"},
		"one column":          {text: "URL\nE/a,b\n\"E/c\"\n", want: " /a,b\n /c"},
		"bad line in a list":  {text: "# mine\nE/a\nnonsense\nE/b", want: " /a\n nonsense\n /b"},
		"no header":           {text: "E/a,x\nE/b,y\n", want: "FAULT found no header…--map long_url=2…--format urls…"},
		"no header, a list":   {"E/a,x\nE/b,y\n", Options{Format: "urls"}, " /a,x\n /b,y"},
		"no header, numbered": {"x;E/a\ny;E/b\n", mapped("code=1,long_url=2"), "x /a\ny /b"},
		"unknown header":      {text: "Kürzel;Ziel\nx;E/a\n", want: "FAULT …\"Kürzel;Ziel\"…--map…"},
		"mapped":              {"Kürzel;Ziel;Titel\nx;E/a;T\n", mapped("code=kürzel", "Ziel=long_url", "title=3"), `x /a "T"`},
		"mapped wrongly":      {"code,url\nx,E/a\n", mapped("title=Name"), "FAULT --map title=Name: there is no such column…"},
		"no such field":       {"code,url\n", mapped("colour=red"), "FAULT --map: \"colour=red\"…long_url, code…"},
		"perhaps a code":      {text: "My Slug,url\nx,E/a\n", want: "FAULT …\"My Slug\" may be it…--map code=…"},
		"not a code":          {"My Slug,url\nx,E/a\n", mapped("code="), " /a"},
		"column twice":        {text: "code,url,URL\nx,E/a,E/b\n", want: "FAULT two columns…--map long_url=2"},
		"spreadsheet's code":  {text: "shortCode,shortUrl,longUrl\n12,s.example/0012,E/a\n1.00E+05,s.example/1e5,E/b\n", want: "0012 /a +query (…)\n1e5 /b +query (…)"},
		"escaped short link":  {text: "Short link,Destination URL\nd.example/%E8%8C%B6?x,E/a\nhttps://d.example/,E/b\n", want: "茶 /a +query\nline 3: …has no code…"},
		"foreign owner":       {text: "code,url,owner\na,E/a,ann\n", want: "a /a"},
		"--owner":             {export + end, Options{Owner: "bob"}, "a /a of bob"},
		"--domain":            {twoDomains, Options{Domain: "https://b.example/"}, "y /2 +query"},
		"--domain of none":    {twoDomains, Options{Domain: "c.example"}, "FAULT --domain: no link is on c.example; the file has a.example, b.example"},
		"--domain, custom":    {"Link,Custom Link,Long URL,Clicks\nb.example/a,c.example/x,E/a,5\n", Options{Domain: "c.example"}, "x /a x5"},
		"Latin-1":             {text: "code,url,title\na,E/a,caf\xe9\nb,E/b,\n", want: "line 2: …--encoding windows-1252\nb /b"},
		"--encoding":          {"code,url,title\na,E/a,caf\xe9\n", Options{Encoding: "latin1"}, `a /a "café"`},
		"bare UTF-16":         {text: "u\x00r\x00l\x00\n\x00", want: "FAULT …--encoding utf-16le…"},
		"workbook":            {text: "PK\x03\x04", want: "FAULT …as CSV"},
		"empty":               {text: "\n", want: "FAULT the file is empty"},

		"doubtful date":  {text: "url,date\nE/a,01/02/2024\n", want: "FAULT line 2: \"01/02/2024\" may be 1 February or 2 January…--date-order…"},
		"--date-order":   {"url,date\nE/a,01/02/2024\n", Options{DateOrder: "mdy"}, " /a 2024-01-02T00:00:00Z"},
		"doubtful year":  {text: "url,date\nE/a,24-08-15\n", want: "FAULT line 2: …year first or last…"},
		"year first":     {"url,date\nE/a,24-08-15\n", Options{DateOrder: "ymd"}, " /a 2024-08-15T00:00:00Z"},
		"a later date":   {text: "url,date\nE/a,01/02/2024\nE/b,1/13/24\n", want: " /a 2024-01-02T00:00:00Z\n /b 2024-01-13T00:00:00Z"},
		"dates disagree": {text: "url,date\nE/a,01/02/2024\nE/b,1/13/24\nE/c,13/1/24\n", want: "FAULT line 2…"},
		"--timezone":     {"url,date\nE/a,2024-07-01 12:00\nE/b,2024-07-01T12:00Z\n", Options{Timezone: "+02:00"}, " /a 2024-07-01T10:00:00Z\n /b 2024-07-01T12:00:00Z"},

		"JSON array":      {text: "[\n{\"url\":\"E/a\"},\n7,\n\"E/b\"\n]", want: " /a\nline 3 (item 2): expected an object…\n /b"},
		"JSON pages":      {text: `{"data":[{"url":"E/a"}]}` + "\n" + `{"shortUrls":{"data":[{"longUrl":"E/b","visitsSummary":{"total":4},"tags":[{"name":"t"}]}]}}`, want: " /a\n /b [\"t\"] x4"},
		"JSON page lines": {text: "{\"data\":[\r\n{\"url\":\"E/a\"},\r\n{\"url\":\"E/b\"}\r\n]}", want: " /a\n /b"},
		"JSON objects":    {text: "{\n\"url\": \"E/a\"\n}\n{\n\"url\": \"E/b\"\n}", want: " /a\n /b"},
		"JSON cut":        {text: "{\"data\":[\n{\"url\":\"E/a\"},\n{\"url\":\"E/b\"}\n", want: "FAULT line …: the JSON is broken or cut short…"},
		"JSON huge":       {text: `{"all":[` + strings.Repeat(`"E/a",`, maxRow) + `1]}`, want: "FAULT line 1: a value is longer…\"data\"…"},
		"JSON unknown":    {text: `[{"to":"E/a"}]`, want: "FAULT none of the columns [\"to\"]…--map long_url=…"},
		"JSON mapped":     {`[{"to":"E/a","n":12}]`, mapped("long_url=to", "code=n"), "12 /a"},
		"JSON, no target": {text: `[{"link":"k.example/a","target":"E/a"},{"link":"https://k.example/b"}]`, want: "a /a\nline 1 (item 2): the row has no destination"},
		"password":        {text: `[{"address":"a","target":"E/a","password":true}]`, want: "line 1 (item 1): password: the link has a password that the file does not hold…"},
		"bad JSON lines":  {text: "{\"url\":\"E/\n{\"url\":\"E/a\"}\n{\"url\":\"E/b\",\"url\":\"E/c\"}\n", want: "line 1: …not valid JSON\n /a\nline 3: …twice"},

		"export":          {text: export + end, want: "a /a of ann"},
		"export, no end":  {text: export, want: "FAULT the export is truncated…--partial…"},
		"export, cut end": {text: export + end[:20], want: "FAULT the export is truncated…"},
		"export, cut top": {text: export[:18], want: "FAULT …first line is damaged…"},
		"export, a gap":   {text: export + strings.Replace(end, "1", "2", 1), want: "FAULT the export should have 2 links…"},
		"--partial":       {export, Options{Partial: true}, "a /a of ann"},
		"newer feature":   {text: `{"hopring_export":2,"features":["new-features","walls"]}`, want: "FAULT this export has format 2 with walls, which…"},
		"newer export":    {text: `{"hopring_export":2}`, want: "FAULT this export has format 2…"},
	})
}

func mapped(flags ...string) Options { return Options{Map: flags} }

// In a case's text, E/ stands for https://example.com/. In want, … stands for any text.
type cases map[string]oneCase

type oneCase struct {
	text string
	opts Options
	want string
}

func expand(text string) string { return strings.ReplaceAll(text, "E/", "https://example.com/") }

func matches(got, want string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$").MatchString(got)
}

func check(t *testing.T, all cases) {
	t.Helper()
	for name, c := range all {
		if got := show(expand(c.text), c.opts); !matches(got, c.want) {
			t.Errorf("%s:\n%.1500s\nwant:\n%s", name, got, c.want)
		}
	}
}

func FuzzRead(f *testing.F) { fuzzFormat(f, "") }

func FuzzSQL(f *testing.F) { fuzzFormat(f, "sql") }

func FuzzJSON(f *testing.F) { fuzzFormat(f, "json") }

func FuzzRedirects(f *testing.F) { fuzzFormat(f, "redirects") }

func FuzzNginx(f *testing.F) { fuzzFormat(f, "nginx") }

func fuzzFormat(f *testing.F, format string) {
	for name := range samples {
		if _, err := readAll(sample(f, name), Options{Format: format}); err == nil {
			f.Add(sample(f, name))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		rows, _ := readAll(text, Options{Format: format})
		for i, r := range rows {
			if r.Line < 1 || i > 0 && r.Line < rows[i-1].Line {
				t.Errorf("link %d is on line %d", i, r.Line)
			}
			if r.err == nil && (!utf8.ValidString(r.link.Code+r.link.LongURL+r.link.Title+r.link.Password+r.link.FallbackURL) || strings.Contains(r.link.LongURL, "\ufffd")) {
				t.Errorf("line %d would reach the node changed", r.Line)
			}
			if _, err := json.Marshal(r.link); err != nil {
				t.Errorf("line %d would fail its whole batch: %v", r.Line, err)
			}
		}
	})
}
