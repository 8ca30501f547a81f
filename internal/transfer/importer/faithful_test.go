package importer

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	shlinkHeader = "createdAt,domain,shortCode,shortUrl,longUrl,title,tags,visits\n"
	dubHeader    = "Short link,Destination URL\n"
)

// Each member is tried in JSON, and as a column unless it holds an object or an array.
func TestWhatClosesALinkOrChangesIt(t *testing.T) {
	const plain = "a /a"
	for member, want := range map[string]string{
		`"hasPassword":true`:                     "…hasPassword: the link has a password that the file does not hold…--map password=…",
		`"password":null,"hasPassword":true`:     "…has a password…",
		`"Password Protected":"Yes"`:             "…has a password…",
		`"password":"s3cret"`:                    `a /a password "s3cret"`,
		`"password":"s3cret","hasPassword":true`: `a /a password "s3cret"`,
		`"passcode":1234`:                        `a /a password "1234"`,
		`"settings":{"password":"s3cret"}`:       `a /a password "s3cret"`,
		`"password":{"enabled":true}`:            "…has a password…",
		`"password":["s3cret"]`:                  "…has a password…",
		`"password":"$2y$10$abc"`:                "a /a hash $2y$10$",
		`"password":null,"hasPassword":false`:    plain,
		`"user":{"password":"x","active":false}`: plain,

		`"meta":{"validSince":"2999-01-01T00:00:00+00:00"}`:    "a /a from 2999-01-01T00:00:00Z",
		`"valid_since":"2020-01-01","not_before":"2021-01-01"`: "a /a from 2021-01-01T00:00:00Z",
		`"valid_from":"soon"`:                                  `…starts_at: "soon"…`,
		`"meta":{"maxVisits":5},"visitsCount":2`:               "a /a x2 2 of 5",
		`"meta":{"maxVisits":0}`:                               "a /a 1 of 1",
		`"max_clicks":9,"max_uses":5,"clicks":7`:               "a /a x7 7 of 5",
		`"max_clicks":5,"spent_clicks":1,"clicks":7`:           "a /a x7 1 of 5",
		`"clicksLimit":1`:                                      "…does not say how many of the link's clicks are used…",
		`"clicksLimit":1,"clicks":"many"`:                      "…does not say how many…",
		`"max_clicks":1,"imported_clicks":0`:                   "…does not say how many…",
		`"max_clicks":"a few","clicks":0`:                      `…max_clicks: "a few"…`,
		`"max_clicks":1,"clicks":0,"custom_url":"b"`:           "…one limit for several codes…",
		`"max_clicks":0`:                                       plain,

		`"hasRedirectRules":true`:                               "…has redirect rules that the file does not hold…",
		`"hasRedirectRules":true,"redirectRules":[]`:            "…has redirect rules that the file does not hold…",
		`"deeplinks":[{"os":"ios"}]`:                            "…has deep links…",
		`"dynamic_routing":[{"long_url":"E/b","device":"ios"}]`: "…rules in a form that hopring cannot read…",
		`"hasRedirectRules":false,"deeplinks":[ ]`:              plain,
		`"rules":[{"if":{"device":["TV"]},"long_url":"E/b"}]`:   "a /a {device:[TV]}/b",
		`"rules":[{"if":{"device":["TV"],"role":["a"]}}]`:       `…cannot read…"role"…`,
		`"rules":[{"if":{"device":["TV"],"country":[]}}]`:       "…an empty list…",
		`"nearest":[{"long_url":"E/b","lat":1}]`:                "…without lat or lon…",

		`"deviceLongUrls":{"android":null,"ios":"myapp://x","desktop":"E/d"}`:                   "a /a {system:[iOS]}myapp://x {system:[ChromeOS,Linux,macOS,Windows]}/d",
		`"deviceLongUrls_ios":"E/i"`:                                                            "a /a {system:[iOS]}/i",
		`"ios":null,"geo":{"de":"E/de"}`:                                                        "a /a {country:[DE]}/de",
		`"geo":"{\"DE\":\"E/de\"}"`:                                                             "a /a {country:[DE]}/de",
		`"geo":{"Bavaria":"E/by"}`:                                                              "…not known as a device or a country…",
		`"ios":"E/i","iphoneURL":"E/j"`:                                                         `…two destinations for "ios"…`,
		`"androidURL":"E/b","iphoneURL":"example.com/i"`:                                        "a /a {system:[Android]}/b {system:[iOS]}example.com/i",
		`"iOS":12,"Android":30,"Geo":"DE"`:                                                      plain,
		`"geo":{},"deviceLongUrls":{"ios":null}`:                                                plain,
		`"splitURL":"E/b","splitPercent":50`:                                                    "a /a [{/a 50} {/b 50}]",
		`"splitURL":"E/b","splitPercent":10`:                                                    "…does not say for which…",
		`"splitURL":"E/b","splitURLV2":[{"url":"E/b","percent":10},{"url":"E/c","percent":20}]`: "a /a [{/a 70} {/b 10} {/c 20}]",
		`"rewrite":true`:                                                                        "…cloaking…",
		`"cloaking":true`:                                                                       "…cloaking…",
		`"regex":1`:                                                                             "…a pattern…",

		`"testVariants":[{"url":"E/b"}],"testCompletedAt":"2999-01-01T00:00:00Z"`:            "…have no percentages…",
		`"testVariants":[{"url":"E/a","percentage":66.5},{"url":"E/b","percentage":"33.5"}]`: "a /a [{/a 6650} {/b 3350}]",
		`"testVariants":[{"url":"E/b"}],"testCompletedAt":null`:                              plain,
		`"clicksLimit":2,"clicks":1,"expiredURL":"E/over"`:                                   "a /a x1 1 of 2 else /over",
		`"expiresAt":"2999-01-01","expiredUrl":"E/over","password":"s3cret"`:                 `a /a until 2999-01-01 password "s3cret" (…behind the link's password…)`,
		`"testVariants":[{"url":"E/b"}],"testCompletedAt":"2020-01-01T00:00:00Z"`:            plain,
		`"expiresAt":"2999-01-01","expiredUrl":"E/over"`:                                     "a /a until 2999-01-01 else /over",
		`"expiresAt":null,"expiredUrl":"E/over"`:                                             plain,
		`"expires_at":"2999-01-01","expiration_at":"2030-01-01"`:                             "a /a until 2030-01-01",
		`"expiredAt":"whenever"`:                                                             `…expires_at: "whenever"…`,

		`"disabled":false,"banned":true`:      "a /a off",
		`"disabledAt":"2024-01-01T00:00:00Z"`: "a /a off",
		`"is_active":0`:                       "a /a off",
		`"active":true,"disabledAt":null`:     plain,
		`"deleted_at":"2024-01-01"`:           "a /a deleted",
		`"redirectType":"308"`:                "a /a 308",
		`"status":301`:                        "a /a 301",
		`"redirectType":200`:                  "…redirect_status: …is not 301…",
		`"forwardParameters":true`:            "a /a +query",
		`"skipQS":false`:                      "a /a +query",
		`"proxy":true`:                        "a /a (…a preview…)",
		`"archived":true`:                     "a /a (…been archived…)",
	} {
		object := `{"code":"a","url":"E/a",` + member + "}"
		all := cases{member: {text: object, want: want}}
		if o, _ := parseObject([]byte(object)); !strings.ContainsAny(member, "{[") {
			all["CSV of "+member] = oneCase{text: strings.Join(o.names, ",") + "\n" + strings.Join(o.cells, ",") + "\n", want: want}
		}
		check(t, all)
	}
}

func TestProducts(t *testing.T) {
	const shortIO = `{"links":[{"originalURL":"E/p","shortURL":"https://s.example/p","hasPassword":true}]}`
	const shlink = `{"shortUrls":{"data":[{"shortCode":"a","longUrl":"E/a","meta":{"validSince":null,"validUntil":null,"maxVisits":null},"forwardQuery":%t}]}}`
	check(t, cases{
		"Short.io":            {text: shortIO, want: "line 1 (item 1): hasPassword: the link has a password…"},
		"opened on purpose":   {shortIO, mapped("password="), "p /p +query"},
		"Short.io's ttl":      {text: `{"originalURL":"E/p","path":"p","idString":"x","skipQS":true,"archived":true,"ttl":"2030-01-01T00:00:00Z"}`, want: "p /p until 2030-01-01"},
		"password like none":  {text: `{"url":"E/a","password":"never"}`, want: "…has a password…"},
		"Shlink says":         {text: fmt.Sprintf(shlink, false), want: "a /a"},
		"the row comes first": {fmt.Sprintf(shlink, true), Options{ForwardQuery: new(false)}, "a /a +query"},
		"not forwarded":       {dubHeader + "d.example/a,E/a\n", Options{ForwardQuery: new(false)}, "a /a"},
		"forwarded":           {"code,url\na,E/a\n", Options{ForwardQuery: new(true), Status: 301}, "a /a 301 +query"},
		"not quite Shlink":    {text: "short_code,long_url\na,E/a\n", want: "a /a"},
		"bad --status":        {"code,url\n", Options{Status: 200}, "FAULT --status: 200 is not…"},
		"Dub's keys":          {text: `[{"domain":"d.example","key":"xn--cl1a","url":"E/a"},{"domain":"d.example","key":"_root","url":"E/b"}]`, want: "茶 /a +query\n…has no code…"},

		"golink":           {text: `{"Short":"b","Long":"E/b/{{.Path}}","LastEdit":null}` + "\n" + `{"Short":"c","Long":"E/c","LastEdit":null}`, want: "b /b/ +query +path\nc /c +query +path"},
		"golink, a query":  {text: `{"Short":"b","Long":"E/?q={{.Path}}","LastEdit":null}`, want: "line 1: …a template, with \"{{.Path}}\"…"},
		"golink to itself": {text: `{"Short":"b","Long":"http://go/c","LastEdit":null}`, want: "b http://go/c +query (…not passed on…)"},
		"golink, no paths": {`{"Short":"c","Long":"E/c","LastEdit":null}`, mapped("forward_path="), "c /c +query"},
		"golink, mapped":   {`{"Short":"b","Long":"E/{{if .Path}}x{{end}}"}`, mapped("code=Short,long_url=Long"), "…a template…"},
		"splat":            {text: "source,target\n/b/*,E/:splat\n/u/:id,E/:id\n/(.*),E/$1\n", want: "…\":splat\"…\n…\":id\"…\n…\"$1\"…"},
		"signs as text":    {text: "code,url\na,E/wiki/:File\nb,E/$1/{{x}}\n", want: "a /wiki/:File\nb /$1/{{x}}"},
		"maybe templates":  {text: "code,url\na,E/{{.Path}}\n", want: "a /{{.Path}} (…looks like a template…)"},
	})
}

func TestNoticesOfALayout(t *testing.T) {
	for name, want := range map[string][]string{
		"dub.csv":           {"a password, an expiry", "archived", "ignore case", "GET /links", "--forward-query=false"},
		"shlink.csv":        {"a visit limit or rules", "--forward-query=false"},
		"yourls.csv":        {"plugins", "301", "--timezone"},
		"yourls.sql":        {"Skipped: yourls_log, yourls_options.", "!--timezone"},
		"bitly.csv":         {"expire"},
		"rebrandly.csv":     {"routing rules"},
		"netlify_redirects": {"--status 302"},
		"nginx.map":         {"ignore case", "--status"},
		"nginx.conf":        {"Only the maps", "!--status"},
		"links.jsonl":       {"!query"},
	} {
		reader, _ := NewReader(Options{})
		f, err := reader.Open(t.Context(), strings.NewReader(sample(t, name)))
		if err != nil {
			t.Fatal(err)
		}
		for _, part := range want {
			if text, absent := strings.CutPrefix(part, "!"); strings.Contains(strings.Join(f.Notes, "\n"), text) == absent {
				t.Errorf("%s: want %q in %q", name, part, f.Notes)
			}
		}
	}
}

func TestDamagedText(t *testing.T) {
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(expand(text))
		return strings.ReplaceAll(encoded, "~\x00", "\x00\xd8") // half of a pair
	}
	const damaged, own = "line 2: …the text is damaged…", "code,long_url,redirect_status,title\n"
	windows := Options{Encoding: "windows-1252"}
	check(t, cases{
		"in a destination": {"code,url\na,E/\x81\nb,E/\xe9\n", windows, damaged + "\nb /é"},
		"in a code":        {"code,url\n\x81,E/a\n", windows, damaged},
		"in a title":       {"code,url,title\na,E/a,\x81\n", windows, damaged},
		"in a tag":         {text: "code,url,tags\na,E/a,\"[\"\"\\ud800\"\"]\"\n", want: damaged},
		"in a short link":  {text: dubHeader + "d.example/%EF%BF%BD,E/a\n", want: damaged},
		"in a rule":        {"/a E/a\n/b E/\x81\n", windows, "a /a 301 +query\n" + damaged},
		"ignored":          {"code,url,ip\na,E/a,\x81\n", windows, "a /a"},
		"lone surrogate":   {text: utf16("code,url\na,E/~x\n"), want: damaged},
		"odd length":       {text: utf16("code,url\na,E/a") + "x", want: damaged},
		"stored that way":  {text: own + "a,E/a,302,\ufffd\n", want: "a /a \"\ufffd\" 302"},
		"saved since":      {text: utf16(own + "a,E/a,302,~x\n"), want: damaged},
	})
}

func TestCodesArriveAsTheyAre(t *testing.T) {
	for _, code := range []string{"c++", "c#", "#1", "r&d", "@me", "+1", "😀", "می\u200cخواهم", "admin", "50%", "a%41", "why?", "a.", "(a)"} {
		escaped := strings.NewReplacer("%", "%25", "#", "%23", "?", "%3F").Replace(code)
		check(t, cases{
			code:                  {text: "code,url\n" + code + ",E/a\n", want: code + " /a"},
			code + " in a link":   {text: "short_url,url\nhttps://s.example/" + escaped + ",E/a\n", want: code + " /a"},
			code + " in both":     {text: "code,short_url,url\n" + code + ",https://s.example/go/" + code + ",E/a\n", want: code + " /a"},
			code + " in a rule":   {text: "/" + escaped + " E/a?b 302\n", want: code + " /a?b 302"},
			code + " in Shlink's": {text: shlinkHeader + ",," + escaped + ",https://s.example/" + escaped + ",E/a,,,\n", want: code + " /a +query"},
		})
	}
	check(t, cases{"encoded": {text: `{"shortCode":"%E8%8C%B6","longUrl":"E/a"}`, want: "茶 /a"}})
}

func TestCodesAfterASpreadsheet(t *testing.T) {
	for cell, code := range map[string]string{
		"01-Mar": "mar1", "01. Mrz": "mar1", "3月1日": "mar1", "45352": "mar1", "Mar-24": "mar24", "02/01/2024": "1-2", "04-Mar": "3/4",
		"TRUE": "true", "WAHR": "true", "1.23457E+17": "123456789012345678", "#NAME?": "-sale", "1:00 PM": "1pm", "0.5": "50%25", "5": "+5",
	} {
		check(t, cases{cell: {text: "code,short_url,url\n" + cell + ",https://s.example/go/" + code + ",E/a\n", want: unescape(code) + " /a (…a spreadsheet's…)"}})
	}
	check(t, cases{
		"renamed": {text: "code,short_url,url\nspring,https://s.example/mar1,E/a\n", want: "spring /a (…although the short link…)"},
		"lost":    {text: "code,url\n#NAME?,E/a\n1.2E+17,E/b\n", want: "line 2: code: a spreadsheet…\nline 3: code: a spreadsheet…"},
	})
}

func TestALesserFieldDoesNotCostTheLink(t *testing.T) {
	check(t, cases{
		"long title":    {text: "url,title\nE/a," + strings.Repeat("é", 1400), want: ` /a "` + strings.Repeat("é", maxTitle) + `" (line 2: title: has 1400…)`},
		"control":       {text: "url,title\nE/a,x\x0by", want: ` /a "x y" (line 2: title:…)`},
		"clicks":        {text: "url,clicks\nE/a,#DIV/0!", want: ` /a (line 2: clicks: "#DIV/0!"…)`},
		"no date":       {text: "url,created\nE/a,#####", want: ` /a (line 2: created_at:…)`},
		"unlikely date": {text: "url,created\nE/a,2999-01-01\nE/b,1899-12-30", want: " /a (…in the future…)\n /b (…before 1970…)"},
		"long tag":      {text: "url,tags\nE/a,x|" + strings.Repeat("y", maxTag+1), want: ` /a ["x"] (line 2: tags: 1 of 2…)`},
		"many tags":     {text: "url,tags\nE/a," + strings.Join(strings.Split("abcdefghijklmnopqrstuv", ""), "|"), want: ` /a ["a" … "t"] (line 2: tags: 2 of 22…)`},
	})
}
