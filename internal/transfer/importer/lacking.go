package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"hopring/internal/lines"
)

// These fields are what other shorteners' links can have, and hopring's cannot.
const (
	password = firstLack + iota
	startsAt
	maxClicks
	rules
	targets
	split
	expiredURL
	cloaking
	pattern
	preview
	pixels
	archived
	fieldCount
)

// A lack refuses a row in which it is in force, since the link would not do what it did.
type lack struct {
	headers []string // as in fields
	inForce func(c *cells, header, text string) bool
	has     string
	// minor ones lead every visitor to the same place in the end, so a notice is enough.
	minor bool
}

var lacks = map[field]lack{
	password: {has: "a password", inForce: hasPassword,
		headers: []string{"password", "haspassword", "passwordprotected", "ispasswordprotected", "passwordhash", "protected", "isprotected", "passcode"}},
	startsAt: {has: "a start time that has not come", inForce: isAhead,
		headers: []string{"starts_at", "validsince", "metavalidsince", "validfrom", "activefrom", "activatesat", "startat", "startdate", "notbefore"}},
	maxClicks: {has: "a limit on its visits", inForce: isLimit,
		headers: []string{"max_clicks", "maxvisits", "metamaxvisits", "clickslimit", "clicklimit", "visitlimit", "visitslimit", "maxhits", "maxuses"}},
	rules: {has: "redirect rules", inForce: isSet,
		headers: []string{"rules", "hasredirectrules", "redirectrules", "routingrules", "dynamicrouting", "deeplinks"}},
	targets: {has: "other destinations by device or country", inForce: holdsURL,
		headers: []string{"targets", "devicelongurls", "ios", "android", "geo", "iosurl", "iphoneurl", "androidurl", "geotargeting", "devicetargeting"}},
	split: {has: "a split between destinations", inForce: isRunningSplit,
		headers: []string{"split", "spliturl", "testvariants"}},
	expiredURL: {has: "another destination for after its expiry", inForce: followsExpiry,
		headers: []string{"expired_url", "expirationurl", "expiryurl"}},
	cloaking: {has: "cloaking, which hides its destination", inForce: isSet,
		headers: []string{"cloaking", "cloak", "cloaked", "linkcloaking", "rewrite"}},
	pattern: {has: "a pattern for its code", inForce: isSet,
		headers: []string{"regex", "isregex"}},
	preview: {has: "a preview of its own for social media", inForce: isSet, minor: true,
		headers: []string{"proxy"}},
	pixels: {has: "tracking scripts", inForce: isSet, minor: true,
		headers: []string{"pixels", "scripts", "integrationfb", "integrationga", "integrationgtm", "integrationadroll"}},
	archived: {has: "been archived", inForce: isArchivedElsewhere, minor: true,
		headers: []string{"archived", "isarchived"}},
}

// refusal names the column or table that tells of the lack.
func (l lack) refusal(source string) error {
	return fmt.Errorf("the link has %s (%.60s), which hopring's links cannot have; --map %s= imports it without", l.has, source, l.headers[0])
}

func (c *cells) checkLacks() {
	for f := firstLack; f < fieldCount; f++ {
		l := lacks[f]
		i := slices.IndexFunc(c.all(f), func(i int) bool { return l.inForce(c, c.folded[i], lines.Trim(c.column(i))) })
		switch {
		case i < 0:
		case l.minor:
			c.notice("%s: the link has %s, and redirects like any other here", f, l.has)
		default:
			c.fail(l.refusal(lines.Trim(c.names[c.all(f)[i]])))
		}
	}
}

// isSet takes whatever is not plainly empty or false for true.
func isSet(_ *cells, _, text string) bool {
	set, err := parseBool(text)
	return set || err != nil && !isNull(text) && strings.Trim(text, "[]{} \t\r\n") != ""
}

// hasPassword allows for one that is spelled like nothing, as "never" is. JSON has null for that.
func hasPassword(c *cells, header, text string) bool {
	return isSet(c, header, text) || c.json && header == "password" && !slices.Contains([]string{"", "false", "0"}, text)
}

func isAhead(c *cells, _, text string) bool {
	if isNull(text) {
		return false
	}
	start, err := c.parseDate(text)
	return err != nil || start.After(c.pass.now)
}

// isLimit takes 0 for none, except in Shlink, where it lets nobody through.
func isLimit(c *cells, header, text string) bool {
	return isSet(c, header, text) || text == "0" && header == "metamaxvisits"
}

// holdsURL tells a destination from a count of visits by such a device.
func holdsURL(_ *cells, _, text string) bool { return anyScheme.MatchString(text) }

var anyScheme = regexp.MustCompile(`[a-zA-Z]:\S`)

// isRunningSplit knows that Dub keeps the variants of a test that is over.
func isRunningSplit(c *cells, header, text string) bool {
	end := c.column(slices.Index(c.folded, "testcompletedat"))
	return holdsURL(c, header, text) && (isNull(end) || isAhead(c, header, end))
}

func followsExpiry(c *cells, header, text string) bool {
	return holdsURL(c, header, text) && !c.expiry().IsZero()
}

// isArchivedElsewhere leaves out the known products, whose archived links go on redirecting.
func isArchivedElsewhere(c *cells, header, text string) bool {
	return c.name == "" && isSet(c, header, text)
}

var (
	placeholder = regexp.MustCompile(`:[A-Za-z]\w*`)
	capture     = regexp.MustCompile(`\$\{?\d\}?`)
	// In a file of no known layout, these may be a template or may be meant as they stand.
	likeTemplate = regexp.MustCompile(`\{\{ *(\.|if |with ).*?\}\}|:splat\b`)
)

// checkTemplate refuses a destination that the layout fills in, or that draws on a pattern in the code.
func (c *cells) checkTemplate(code, destination string) {
	found := drawsOn(code, destination)
	if c.template != nil {
		found = cmp.Or(c.template.FindString(destination), found)
	}
	switch {
	case c.own:
	case found != "":
		c.fail(errTemplate(found))
	case likeTemplate.MatchString(destination):
		c.notice("long_url: %.60q looks like a template, and is kept as it stands", likeTemplate.FindString(destination))
	}
}

// drawsOn returns the part of a destination that stands for what a pattern in source has matched.
func drawsOn(source, destination string) string {
	if strings.ContainsAny(source, "(*") && capture.MatchString(destination) {
		return capture.FindString(destination)
	}
	if !strings.ContainsAny(source, ":*") {
		return ""
	}
	named := placeholder.FindAllString(strings.ReplaceAll(source, "*", ":splat"), -1)
	for _, name := range placeholder.FindAllString(destination, -1) {
		if slices.Contains(named, name) {
			return name
		}
	}
	return ""
}

func errTemplate(template string) error {
	return fmt.Errorf("the destination is a template, with %.60q; a link has one fixed destination", template)
}

func errPattern(source string) error {
	return fmt.Errorf("%.100q is a pattern; a link has one fixed code", source)
}
