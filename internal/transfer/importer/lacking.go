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
	cloaking = firstLack + iota
	pattern
	preview
	pixels
	archived
	fieldCount
)

// A lack refuses a row in which it is in force, since the link would not do what it did.
type lack struct {
	headers []string // as in fields
	has     string
	// minor ones lead every visitor to the same place in the end, so a notice is enough.
	minor bool
}

var lacks = map[field]lack{
	cloaking: {has: "cloaking, which hides its destination", headers: []string{"cloaking", "cloak", "cloaked", "linkcloaking", "rewrite"}},
	pattern:  {has: "a pattern for its code", headers: []string{"regex", "isregex"}},
	preview:  {has: "a preview of its own for social media", minor: true, headers: []string{"proxy"}},
	pixels: {has: "tracking scripts", minor: true,
		headers: []string{"pixels", "scripts", "integrationfb", "integrationga", "integrationgtm", "integrationadroll"}},
	archived: {has: "been archived", minor: true, headers: []string{"archived", "isarchived"}},
}

func (c *cells) checkLacks() {
	for f := firstLack; f < fieldCount; f++ {
		l := lacks[f]
		i := slices.IndexFunc(c.all(f), func(i int) bool { return isSet(c.trimmed(i)) })
		switch {
		case i < 0:
		case f == archived && c.name != "": // the known products' archived links go on redirecting
		case l.minor:
			c.notice("%s: the link has %s, and redirects like any other here", f, l.has)
		default:
			c.refuse(f, c.all(f)[i], l.has+", which hopring's links cannot have")
		}
	}
}

// refuse names what a link has that cannot be carried, and the column that tells of it.
func (c *cells) refuse(f field, column int, has string) {
	c.fail(fmt.Errorf("%.60s: the link has %s; --map %s= imports it without", cmp.Or(lines.Trim(c.names[column]), f.String()), has, f))
}

// isSet takes whatever is not plainly empty or false for true.
func isSet(text string) bool {
	set, err := parseBool(text)
	return set || err != nil && !isNull(text) && strings.Trim(text, "[]{} \t\r\n") != ""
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
	return fmt.Errorf("the destination is a template, with %.60q; a link's destinations are fixed", template)
}

func errPattern(source string) error {
	return fmt.Errorf("%.100q is a pattern; a link has one fixed code", source)
}
