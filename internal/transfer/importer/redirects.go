package importer

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"hopring/internal/lines"
)

// maxPassedRules bounds the refused rules that later ones are compared with. Cloudflare allows a
// file 100 patterns.
const maxPassedRules = 1000

// A rule is a line of a _redirects file: from [name=value...] to [status[!]] [condition...]
type rule struct {
	from, to, status string
	conditions       []string
}

// A passedRule is one that cannot be imported, but takes visits before the rules below it.
type passedRule struct {
	line    int
	matches *regexp.Regexp
	// always is set if it has neither a pattern nor a condition.
	always bool
}

// readRedirects reads the _redirects file of Netlify or Cloudflare Pages.
func (p *pass) readRedirects(t *lines.Reader) error {
	p.announceRules("a _redirects file")
	var passed []passedRule
	return eachLine(t, func(number int, line string, err error) error {
		if err != nil {
			return p.visit(row{Position: Position{Line: number}, err: err})
		}
		rule := parseRule(line)
		r := p.fromRule(rule)
		r.Line = number
		i := slices.IndexFunc(passed, func(above passedRule) bool { return above.matches.MatchString(r.domain + "/" + r.link.Code) })
		switch {
		case r.err != nil && len(passed) == maxPassedRules:
			p.note(fmt.Sprintf("Only the first %d refused rules are checked for hiding later ones.", maxPassedRules))
		case r.err != nil:
			if matches, err := sourceSyntax(r); err == nil {
				passed = append(passed, passedRule{number, matches, rule.conditions == nil && !isPattern(r.link.Code)})
			}
		case i >= 0 && passed[i].always:
			r.err = fmt.Errorf("the rule on line %d takes every visit to %.100q, so this one had no effect", passed[i].line, rule.from)
		case i >= 0:
			r.notices = []string{fmt.Sprintf("the rule on line %d took some or all visits to %.100q, and here this one takes them all", passed[i].line, rule.from)}
		}
		return p.keep(r)
	})
}

func parseRule(line string) (r rule) {
	words := strings.Fields(line)
	if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
		words = words[:comment]
	}
	for i, word := range words {
		switch {
		case i == 0:
			r.from = word
		case r.status == "" && statusSyntax.MatchString(word):
			r.status = strings.TrimSuffix(word, "!") // which puts the rule before a file of that name
		case r.to+r.status == "" && (word[0] == '/' || startsWithScheme.MatchString(word) || !strings.Contains(word, "=")):
			r.to = word
		default:
			r.conditions = append(r.conditions, word)
		}
	}
	return r
}

var (
	statusSyntax     = regexp.MustCompile(`^\d{3}!?$`)
	startsWithScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`)
	splat            = regexp.MustCompile(`:splat\b`)
	wildcard         = regexp.MustCompile(`/?\\\*|:[A-Za-z]\w*`)
)

func isPattern(path string) bool { return strings.Contains(path, "*") || placeholder.MatchString(path) }

// sourceSyntax matches the domains and codes that a row's source stands for.
func sourceSyntax(r row) (*regexp.Regexp, error) {
	path := wildcard.ReplaceAllStringFunc(regexp.QuoteMeta("/"+r.link.Code), func(part string) string {
		return cmp.Or(map[string]string{`/\*`: `(/.*)?`, `\*`: `.*`}[part], `[^/]+`)
	})
	return regexp.Compile(fmt.Sprintf("^%s%.1000s$", cmp.Or(regexp.QuoteMeta(r.domain), "[^/]*"), path))
}

func (p *pass) fromRule(rule rule) row {
	r := splitShortLink(rule.from)
	if strings.ContainsAny(rule.from, "?#") {
		r.link.Code = "" // so that it hides no rule for the bare path
	}
	if r.err = cmp.Or(rule.check(), p.route(&r, rule.from, rule.to)); r.err != nil {
		return r
	}
	if r.link.RedirectStatus = cmp.Or(number(rule.status), p.opts.Status); r.link.RedirectStatus == 0 {
		r.link.RedirectStatus = http.StatusMovedPermanently
		p.note("A rule without a status gets 301, as on Netlify. For Cloudflare Pages, give --status 302.")
	}
	// A destination's own query takes the place of the visitor's.
	r.link.ForwardQuery = p.forwardsByDefault(!strings.Contains(rule.to, "?"))
	return r
}

func (r rule) check() error {
	_, notRedirect := parseRedirect(cmp.Or(r.status, "0"))
	_, path, _ := strings.Cut(withoutScheme(r.from), "/")
	switch template := cmp.Or(drawsOn(path, r.to), splat.FindString(r.to)); {
	case isPattern(path) && template != "":
		return fmt.Errorf("%.100q is a pattern, and %w", r.from, errTemplate(template))
	case isPattern(path):
		return errPattern(r.from)
	case template != "":
		return errTemplate(template)
	case r.status == "200":
		return errors.New("status 200 is a rewrite, which shows a page and hides where it is from; a link can only redirect")
	case notRedirect != nil || r.status == "000":
		return fmt.Errorf("status %s %w", r.status, errNoRedirect)
	case r.conditions != nil && strings.Contains(r.conditions[0], "="):
		return fmt.Errorf("the rule has the condition %.60q, and a link treats all visitors alike", r.conditions[0])
	case r.conditions != nil:
		return fmt.Errorf("%.60q is neither a status nor a condition; a space in a URL is written %%20", r.conditions[0])
	}
	return nil
}

// announceRules names the layout of a file that has no columns.
func (p *pass) announceRules(layout string) {
	if p.note("Layout: " + layout + "."); len(p.mapped) > 0 {
		p.note("It has no columns, so --map does not apply; --format csv reads it as a table.")
	}
}

// route gives a row the destination of a web server's rule, if its source can be a link.
func (p *pass) route(r *row, from, to string) error {
	switch r.link.LongURL = to; {
	case !strings.HasPrefix(from, "/") && r.domain == "":
		return fmt.Errorf("%.100q is not a path, which starts with /", from)
	case strings.ContainsAny(from, "?#"):
		return fmt.Errorf("%.100q has a query or a fragment, and a link is found by its path alone", from)
	case r.link.Code == "":
		return errNoCode(from)
	case to == "":
		return errNoDestination
	case !strings.HasPrefix(to, "/") || strings.HasPrefix(to, "//"):
	case p.opts.Site == "":
		return fmt.Errorf("the destination %.100q is a path on the old site; name that, as in --site https://example.com", to)
	default:
		r.link.LongURL = p.opts.Site + to
	}
	return nil
}
