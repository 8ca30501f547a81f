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
	"hopring/store"
)

// maxPassedRules bounds the rules that later ones are compared with. Cloudflare allows a
// file 100 patterns.
const maxPassedRules = 1000

// A rule is a line of a _redirects file: from [name=value...] to [status[!]] [condition...]
type rule struct {
	from, to, status string
	conditions       []string
	// forwards is set where from ended in /* and to in /:splat, which they no longer have.
	forwards bool
}

// A passedRule takes visits before the rules below it, and either cannot be imported or forwards paths.
type passedRule struct {
	line    int
	source  string // its domain and code
	matches *regexp.Regexp
	// always is set if it takes every visit that it matches, to one path or to all below a link.
	always  bool
	refused bool
}

// redirects is a reading of the _redirects file of Netlify or Cloudflare Pages.
type redirects struct {
	*pass
	passed []passedRule
	// waiting are rules with conditions for one path, whose next line may be the rule for everyone else.
	waiting []conditional
}

type conditional struct {
	rule
	line int
}

func (p *pass) readRedirects(t *lines.Reader) error {
	p.announceRules("a _redirects file")
	d := &redirects{pass: p}
	err := eachLine(t, func(number int, line string, fault error) error {
		next := parseRule(line)
		if len(d.waiting) > 0 && (fault != nil || next.from != d.waiting[0].from || next.forwards != d.waiting[0].forwards || len(d.waiting) == maxPassedRules) {
			if err := d.settle(nil); err != nil {
				return err
			}
		}
		switch {
		case fault != nil:
			return p.visit(row{Position: Position{Line: number}, err: fault})
		case next.conditions != nil:
			d.waiting = append(d.waiting, conditional{next, number})
			return nil
		}
		r := p.fromRule(next)
		r.Line = number
		if err := d.settle(&r); err != nil {
			return err
		}
		return d.place(next, r)
	})
	if err != nil {
		return err
	}
	return d.settle(nil)
}

// settle makes the waiting rules those of a link, and refuses any that cannot be.
func (d *redirects) settle(link *row) error {
	waiting := d.waiting
	d.waiting = nil
	for _, w := range waiting {
		r := d.fromRule(w.rule)
		switch r.Line = w.line; {
		case r.err != nil:
		case link == nil || link.err != nil:
			r.err = fmt.Errorf("the rule has the condition %.60q, and a link also needs a destination for everyone else; "+
				"put a rule without a condition for %.100q right below it", w.conditions[0], w.from)
		case r.link.RedirectStatus != link.link.RedirectStatus:
			r.err = fmt.Errorf("the rule has another status than the one on line %d, and a link has one status", link.Line)
		case r.link.ForwardQuery != link.link.ForwardQuery:
			r.err = fmt.Errorf("only one of this rule and that on line %d passes the visitor's query on; --forward-query, true or false, settles it for both", link.Line)
		default:
			conditions, _ := w.when() // fromRule has checked them
			link.link.Rules = append(link.link.Rules, store.Rule{If: conditions, LongURL: r.link.LongURL})
			continue
		}
		if err := d.place(w.rule, r); err != nil {
			return err
		}
	}
	return nil
}

// place compares a rule with those above it, since there the first match wins and here the most exact.
func (d *redirects) place(rule rule, r row) error {
	source := r.domain + "/" + r.link.Code
	for _, above := range d.passed {
		switch matches := above.matches.MatchString(source); {
		case r.err != nil:
		case matches && above.always && (!rule.forwards || above.source != source):
			r.err = fmt.Errorf("the rule on line %d takes every visit to %.100q, so this one had no effect", above.line, rule.from)
		case rule.forwards && above.refused && (above.source == source && above.always || strings.HasPrefix(above.source, source+"/")):
			r.err = fmt.Errorf("the rule on line %d is refused, and this one would take its visits", above.line)
		case matches && above.refused && r.notices == nil:
			r.notices = []string{fmt.Sprintf("the rule on line %d took some or all visits to %.100q, and here this one takes them all", above.line, rule.from)}
		}
	}
	switch {
	case r.err == nil && !rule.forwards:
	case len(d.passed) == maxPassedRules:
		d.note(fmt.Sprintf("Only the first %d rules that are refused or forward paths are checked for hiding later ones.", maxPassedRules))
	default:
		if matches, err := sourceSyntax(r, rule.forwards); err == nil {
			d.passed = append(d.passed, passedRule{r.Line, source, matches, rule.conditions == nil && !isPattern(r.link.Code), r.err != nil})
		}
	}
	return d.keep(r)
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
	from, starred := strings.CutSuffix(r.from, "/*")
	if to, filled := strings.CutSuffix(r.to, "/:splat"); starred && filled && splitShortLink(from).link.Code != "" && !strings.ContainsAny(to, "?#") {
		r.from, r.to, r.forwards = from, to+"/", true
	}
	return r
}

// when returns a rule's conditions as a link has them.
func (r rule) when() (c store.Conditions, _ error) {
	for _, condition := range r.conditions {
		switch name, list, isPair := strings.Cut(condition, "="); {
		case !isPair:
			return c, fmt.Errorf("%.60q is neither a status nor a condition; a space in a URL is written %%20", condition)
		case strings.EqualFold(name, "Country") && c.Country == nil:
			c.Country = strings.Split(strings.ToUpper(list), ",")
		case strings.EqualFold(name, "Language") && c.Language == nil:
			c.Language = strings.Split(list, ",")
		default:
			return c, fmt.Errorf("the rule has the condition %.60q, and only Country and Language, once each, have an equal here", condition)
		}
	}
	return c, nil
}

var (
	statusSyntax     = regexp.MustCompile(`^\d{3}!?$`)
	startsWithScheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`)
	splat            = regexp.MustCompile(`:splat\b`)
	wildcard         = regexp.MustCompile(`/?\\\*|:[A-Za-z]\w*`)
)

func isPattern(path string) bool { return strings.Contains(path, "*") || placeholder.MatchString(path) }

// sourceSyntax matches the domains and codes that a row's source stands for.
func sourceSyntax(r row, andBelow bool) (*regexp.Regexp, error) {
	if andBelow {
		r.link.Code += "/*"
	}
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
	r.link.ForwardQuery, r.link.ForwardPath = p.forwardsByDefault(!strings.Contains(rule.to, "?")), rule.forwards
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
	}
	_, err := r.when()
	return err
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
