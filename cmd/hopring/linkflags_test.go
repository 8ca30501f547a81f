package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"

	"hopring/internal/wire"
)

// patchOf returns the JSON that links edit would send.
func patchOf(t *testing.T, stdin string, args ...string) (string, error) {
	cmd := new(cobra.Command)
	cmd.SetContext(t.Context())
	cmd.SetIn(strings.NewReader(stdin))
	options := addLinkFlags(cmd)
	if err := cmd.ParseFlags(args); err != nil {
		return "", err
	}
	patch, err := options.patch(cmd)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(patch)
	return string(text), err
}

func TestMistypedOptionsAreRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"--rule", "", "one whole URL"},
		{"--rule", "system=iOS example.com/ios", "one whole URL"},
		{"--rule", "system=iOS https://example.com/ country=DE", "one whole URL"},
		{"--rule", "https://example.com/", "needs a condition"},
		{"--rule", "iOS https://example.com/", `"iOS" is not a condition`},
		{"--rule", "os=iOS https://example.com/", "os: there is no such condition"},
		{"--rule", "country=DE country=AT https://example.com/", "country is given twice"},
		{"--rule", "query=a=1&a=2 https://example.com/", `"a" is given twice`},
		{"--rule", "system=iOS query= https://example.com/", "query: give parameters"},
		{"--rule", "query=a=1 -> https://example.com/", `"->" is not a condition`},
		{"--rule", "query=a=%ff https://example.com/", "not UTF-8"},
		{"--rule", "until=friday https://example.com/", "until: give a date"},
		{"--rule", "system=iOS https://example.com/\xe9", "not UTF-8"},
		{"--split", "0.5 https://example.com/", "whole number"},
		{"--split", "https://example.com/ 3", "one whole URL"},
		{"--split", "https://example.com/a https://example.com/b", "one whole URL"},
		{"--nearest", "https://example.com/", "give a latitude"},
		{"--nearest", "52,52,13,40 https://example.com/", "give a latitude"},
		{"--nearest", "178.44,-18.14 https://example.com/", "give a latitude"},
		{"--nearest", "NaN,0 https://example.com/", "give a latitude"},
		{"--max-clicks", "0", "from 1, or none"},
		{"--max-clicks", "", "from 1, or none"},
		{"--starts", "never", "or none"},
		{"--fallback", "", "or none"},
		{"--rules-file", "", "no such file"},
	} {
		if patch, err := patchOf(t, "", c[0], c[1]); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %q gave %s, %v", c[0], c[1], patch, err)
		}
	}
	if patch, err := patchOf(t, "", "--split", "https://example.com/", "--split", "none"); err == nil {
		t.Errorf("a share and none gave %s", patch)
	}
}

func TestAPrintedRuleCanBeTypedAgain(t *testing.T) {
	rule, err := parseRule("device=TV system=Windows Phone, iOS query=q=a+%26+b%3A&e from=2040-01-01T00:00:00.25+01:00 until=2040-01-31 mailto:a@example.com?subject=x=y")
	if err != nil || rule.If.Query["q"] != "a & b:" || len(rule.If.System) != 2 {
		t.Fatalf("got %+v, %v", rule, err)
	}
	again, err := parseRule(formatConditions(rule.If) + " " + rule.LongURL)
	if diff := cmp.Diff(rule, again); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestOptionFilesAsPeopleSaveThem(t *testing.T) {
	for _, c := range [][3]string{
		{"--password-file", " grüße \n", `{"password":" grüße "}`},
		{"--rules-file", "{\n\"split\": null,\n\"nearest\": [{\"long_url\": \"https://example.com/ü\", \"lat\": 0, \"lon\": 0}]}\n",
			`{"nearest":[{"long_url":"https://example.com/ü","lat":0,"lon":0}],"split":null}`},
	} {
		windows := strings.ReplaceAll(c[1], "\n", "\r\n")
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		for _, text := range []string{c[1], strings.TrimSuffix(c[1], "\n"), "\ufeff" + windows, wide} {
			if patch, err := patchOf(t, text, c[0], "-"); err != nil || patch != c[2] {
				t.Errorf("%s with %q gave %s, %v", c[0], text, patch, err)
			}
		}
	}
}

func TestABadRulesFileNamesItsPlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "expected a JSON object",
		"{}":                                  "expected a JSON object",
		`[{"weight": 1}]`:                     "expected a JSON object",
		"{\n\"split\": [\n{\"weight\": 1,}]}": "line 3: ",
		`{"split": [], "split": []}`:          "duplicate",
		"{\"split\": [{\"long_url\": \"\xe9\"}]}": "line 1: invalid UTF-8",
		`{"title": "x"}`:                                      "title: unknown field",
		`{"rules": [{"if": {"os": ["iOS"]}}]}`:                "rules/0/if/os: unknown field",
		`{"rules": [{"if": {"system": "iOS"}}]}`:              "rules/0/if/system: must be a list",
		`{"rules": [{"if": {"from": "2040-01-01"}}]}`:         "rules/0/if/from: must be an RFC 3339 time",
		`{"rules": [{}, {"if": {"country": []}}]}`:            "rules/1/if/country: is empty",
		`{"rules": [{"if": {"query": {}}}]}`:                  "rules/0/if/query: has no parameters",
		`{"split": [{"weight": 0.5}]}`:                        "split/0/weight: must be a whole number",
		`{"nearest": [{"lat": 1, "lon": 1}, {"lat": 52.52}]}`: "nearest/1: needs both",
		"{" + strings.Repeat(" ", maxOptionFile):              "larger than 1 MiB",
	} {
		if patch, err := patchOf(t, text, "--rules-file", "-"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gave %s, %v", text, patch, err)
		}
	}
}

func TestAListReadsOnlySoManyLimits(t *testing.T) {
	var page wire.LinkPage
	for i := range maxLimitReads + 3 {
		page.URLs = append(page.URLs, wire.Link{Code: fmt.Sprint(i), LongURL: "https://example.com/", MaxClicks: 1})
	}
	var reads atomic.Int64
	node := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/v1/urls" {
			_ = writeJSON(w, page)
			return
		}
		reads.Add(1)
		_ = writeJSON(w, wire.Link{LongURL: "https://example.com/", MaxClicks: 1, ClicksLeft: new(int64(0))})
	}))
	defer node.Close()
	var out, warnings strings.Builder
	cmd := newRootCommand()
	cmd.SetOut(&out)
	cmd.SetErr(&warnings)
	cmd.SetArgs([]string{"links", "list", "--limit", "0", "--server", node.URL, "--key", "k"})
	if err := cmd.ExecuteContext(t.Context()); err != nil || reads.Load() != maxLimitReads || strings.Count(out.String(), " used up ") != maxLimitReads ||
		strings.Count(out.String(), " limited ") != 3 || !strings.Contains(warnings.String(), "may be used up") {
		t.Errorf("%v after %d reads:\n%s%s", err, reads.Load(), &out, &warnings)
	}
}
