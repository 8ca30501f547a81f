package importer

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"hopring/internal/transfer/exporter"
)

// A layout is a known product's file.
type layout struct {
	name     string
	escaped  bool                // cells that look like formulas have an apostrophe
	pipeTags bool                // commas are part of a tag
	own      bool                // hopring's: titles are exact, and owners mean something here
	shlink   bool                // codes may be percent-encoded, and an empty domain is the default one
	forwards bool                // the product passes a visitor's query on
	clear    bool                // a password that is a JSON string is one, whatever it looks like
	paths    bool                // the product passes the rest of a path on
	vague    map[field][]string  // headers that are too vague to count elsewhere
	spelling func(string) string // gives a code as visitors type it
	template *regexp.Regexp      // what the product fills in, in a destination
	caveats  []string            // what the file does not tell, or hopring does otherwise
}

const (
	dubCase   = "Dub's codes ignore case, and hopring's do not. Add a row for each other spelling that is in use, as Docs beside docs."
	shlinkCSV = "This file does not say which of Shlink's links have a start, an expiry, a visit limit or rules, so all are imported open. " +
		"The JSON of Shlink's API (GET /rest/v3/short-urls) says so: import that instead, or remove such rows."
	yourlsStatus  = "YOURLS redirects with 301, and these links with 302 unless --status says otherwise."
	yourlsPlugins = "YOURLS's plugins keep passwords, expiry and the like outside its table of links. " +
		"A dump of the whole database shows those of Password Protection, Expiry and Compliance; for any other, remove the rows."
)

var goTemplate = regexp.MustCompile(`\{\{.*?(\}\}|$)`)

// layouts are recognised by any one set of their headers, and the first that matches counts.
var layouts = []struct {
	headers string
	layout
}{
	{"code longurl redirectstatus", layout{name: "hopring", escaped: true, pipeTags: true, own: true, caveats: []string{exporter.NoClicks}}},
	{"shortcode longurl hasredirectrules, shortcode longurl redirectrules, shortcode longurl devicelongurlsios",
		layout{name: "Shlink's API", pipeTags: true, shlink: true, forwards: true}},
	{"shortcode longurl metavaliduntil, shortcode longurl metavalidsince, shortcode longurl metamaxvisits",
		layout{name: "Shlink's API", pipeTags: true, shlink: true, forwards: true, caveats: []string{
			"This file does not say which of Shlink's links have redirect rules, so every visitor gets the usual destination. " +
				"From Shlink 4 on, add each link's redirectRules to the file, as docs/migration.md shows.",
		}}},
	{"createdat shortcode shorturl longurl, createdat shorturl longurl title tags visits",
		layout{name: "Shlink", pipeTags: true, shlink: true, forwards: true, caveats: []string{shlinkCSV}}},
	{"longurl shortcode shorturl, longurl shortcode domain, longurl shortcode title tags",
		layout{name: "Shlink's importer", shlink: true, forwards: true, caveats: []string{shlinkCSV}}},
	// Too many other files have these two for their links to be taken as forwarding.
	{"longurl shortcode", layout{name: "Shlink's importer", shlink: true}},
	{"shortlink destinationurl", layout{name: "Dub", escaped: true, forwards: true, spelling: dubKey, caveats: []string{
		"Dub's CSV does not say which links have a password, an expiry, cloaking or other destinations by device or country, so all are imported open, " +
			"and it may lack archived links. The JSON of Dub's API (GET /links?showArchived=true) has all that: import it instead, or remove such rows.",
		dubCase,
	}}},
	{"key url shortlink, key url domain", layout{name: "Dub's API", forwards: true, clear: true, spelling: dubKey, caveats: []string{dubCase}}},
	{"keyword url", layout{name: "YOURLS", caveats: []string{yourlsStatus, yourlsPlugins}}},
	{"source target", layout{name: "a YOURLS plugin", vague: map[field][]string{code: {"source"}}, caveats: []string{yourlsStatus, yourlsPlugins}}},
	{"address target", layout{name: "Kutt"}},
	{"link customlink, bitlink longurl, link longurl custombitlinks", layout{name: "Bitly", caveats: []string{
		"Bitly's files may not say which links expire or have other destinations by device or place; remove such rows. " +
			"Bitly redirects with 301, and these links with 302 unless --status says otherwise.",
	}}},
	{"slashtag destination", layout{name: "Rebrandly", caveats: []string{
		"Rebrandly's files may not say which links have a password, an expiry or routing rules; remove such rows. " +
			"Where a row does not say how it redirects, --status and --forward-query do.",
	}}},
	{"originalurl idstring, originalurl secureshorturl, originalurl haspassword, originalurl skipqs", layout{
		name: "Short.io", forwards: true, clear: true, vague: map[field][]string{code: {"path"}, expiresAt: {"ttl"}}, caveats: []string{
			"Short.io keeps destinations by country and region outside its list of links, so every visitor gets the usual one; remove such rows.",
		}}},
	{"short long lastedit, short long created owner", layout{
		name: "golink", forwards: true, paths: true, vague: map[field][]string{code: {"short"}, longURL: {"long"}}, template: goTemplate, caveats: []string{
			"golink's names ignore case and hyphens. Here only the name as it is written works.",
		}}},
	{"short long", layout{template: goTemplate}},
}

func findLayout(folded []string) layout {
	absent := func(header string) bool { return !slices.Contains(folded, header) }
	for _, l := range layouts {
		for set := range strings.SplitSeq(l.headers, ",") {
			if !slices.ContainsFunc(strings.Fields(set), absent) {
				return l.layout
			}
		}
	}
	return layout{}
}

// dubKey undoes Punycode. The key _root stands for the domain itself.
func dubKey(key string) string {
	if key == "_root" {
		return ""
	}
	if decoded, err := idna.Punycode.ToUnicode(key); err == nil {
		return decoded
	}
	return key
}
