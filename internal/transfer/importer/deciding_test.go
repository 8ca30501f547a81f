package importer

import (
	"strings"
	"testing"
)

func TestShlinkRules(t *testing.T) {
	link := func(rules string) string {
		return `{"shortCode":"a","longUrl":"E/a","forwardQuery":false,"hasRedirectRules":true,"redirectRules":[` + rules + `]}`
	}
	all := cases{
		"by priority": {text: link(`{"longUrl":"E/2","priority":"2","conditions":[{"type":"device","matchValue":"mobile"}]},` +
			`{"longUrl":"E/1","priority":1.0,"conditions":[{"type":"device","matchValue":"ios"}]}`), want: "a /a {system:[iOS]}/1 {system:[Android,iOS]}/2"},
		"left out on purpose": {link(`{"longUrl":"E/b","conditions":[{"type":"ip-address"}]}`), mapped("rules="), "a /a"},
	}
	// A condition is written type:key:value.
	const nobody = "a /a (…matches no visitor…)"
	for conditions, want := range map[string]string{
		"device::desktop device::macos":                  "a /a {system:[macOS]}/b",
		"query-param:x:1 valueless-query-param:y:null":   "a /a {query:{x:1,y:}}/b",
		"after-date::2030-01-01 before-date::2031-01-01": "a /a {from:2030-01-01T00:00:00Z,until:2031-01-01T00:00:00Z}/b",

		"": nobody,
		"device::ios device::android device::ios":                   nobody,
		"query-param:x:1 query-param:x:2":                           nobody,
		"geolocation-country-code::DE geolocation-country-code::AT": nobody,
		"after-date::2031-01-01 before-date::2030-01-01":            nobody,

		"device::ios ip-address::192.0.2.0/24": `…a rule by "ip-address" ("192.0.2.0/24"), which hopring's links cannot have; --map rules=…`,
		"geolocation-city-name::Suva":          `…a rule by "geolocation-city-name"…`,
		"any-value-query-param:x:":             `…a rule by "any-value-query-param" ("x")…`,
		"browser::firefox":                     `…a rule by "browser"…`,
		"device::watch":                        `…a rule by "device" ("watch")…`,
		"language::de language::en":            "…two languages…",
		"before-date::tomorrow":                `…"tomorrow" for a date…`,
	} {
		var objects []string
		for condition := range strings.FieldsSeq(conditions) {
			parts := strings.Split(condition, ":")
			objects = append(objects, `{"type":"`+parts[0]+`","matchKey":"`+parts[1]+`","matchValue":"`+parts[2]+`"}`)
		}
		all[conditions] = oneCase{text: link(`{"longUrl":"E/b","priority":1,"conditions":[` + strings.Join(objects, ",") + `]}`), want: want}
	}
	check(t, all)
}

func TestWhatStandsInForAPasswordIsRefusedAndNotShown(t *testing.T) {
	const md5 = "5ebe2294ecd0e0f08eab7690d2a6ee69"
	for _, cell := range []string{"TRUE", "WAHR", "yes", "********", "[REDACTED]", "#NAME?", "1.23457E+17", md5, "$argon2id$v=19$m=65536$c2FsdA$aGFzaA", "caf\xe9", "s3\ufffdret"} {
		if got := show("code,url,password\na,x:a,"+cell+"\n", Options{}); !strings.HasPrefix(got, "line 2: ") || strings.Contains(got, cell) {
			t.Errorf("%q: %s", cell, got)
		}
	}
	const dub = `{"domain":"d.example","key":"a","url":"E/a","password":`
	check(t, cases{
		"named as one":    {"code,url,password\na,E/a," + md5, mapped("password=password"), `a /a password "` + md5 + `"`},
		"another column":  {"code,url,PIN\na,E/a,0042\nb,E/b,\n", mapped("password=PIN"), "a /a password \"0042\"\nb /b"},
		"no bcrypt":       {text: "code,url,password_hash\na,E/a,s3cret\n", want: "…is not bcrypt's…"},
		"two":             {text: "code,url,password,passcode\na,E/a,s3cret,other\n", want: "…two passwords…"},
		"Dub's false":     {text: dub + `"false"}`, want: `a /a +query password "false"`},
		"Dub's spaces":    {text: dub + `" "}`, want: `a /a +query password " "`},
		"not Dub's false": {text: dub + `false}`, want: "a /a +query"},
		"not Dub's true":  {text: dub + `true}`, want: "…has a password…"},
	})
}

func TestAnExportedRowThatHasLostACellIsRefused(t *testing.T) {
	const header, row = "code,long_url,redirect_status,status,max_clicks,spent_clicks", "\na,E/a,302,needs password_hash max_clicks spent_clicks,5,"
	check(t, cases{
		"a column":     {text: header + row + "2", want: "line 2: status: the link needs password_hash, which the row lacks…"},
		"a cell":       {text: header + ",password_hash" + row + ",$2a$10$x", want: "line 2: status: the link needs spent_clicks…"},
		"on purpose":   {header + row + "2", mapped("password="), "a /a 302 2 of 5"},
		"all unused":   {header + row + "2", mapped("password=,spent_clicks="), "a /a 302 0 of 5"},
		"a later one":  {text: header + "\na,E/a,302,needs walls,,", want: `line 2: status: the link needs "walls"…a newer one`},
		"damaged cell": {text: "code,long_url,redirect_status,nearest\na,E/a,302,[{long\n", want: "line 2: …cannot read…"},
	})
}
