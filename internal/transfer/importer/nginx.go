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

// maxMaps bounds the variables whose use is remembered.
const maxMaps = 1000

// A mapUse is what a configuration does with a map's value. It may stand below the map.
type mapUse struct {
	status   int
	forwards bool
	prefix   string // of the destination
	err      error
}

// A pathMap is a map of nginx's from paths to destinations. A file of bare entries has no key or value.
type pathMap struct{ key, value string }

var (
	pathKey       = regexp.MustCompile(`^(\$(http_host|host|server_name))?\$(uri|document_uri|request_uri)$`)
	ownSite       = regexp.MustCompile(`^(\$scheme|https?)://\$(host|http_host|server_name)$`)
	nginxVariable = regexp.MustCompile(`\$(\{\w+\}|\w+)`)
	passesQuery   = regexp.MustCompile(`(\$is_args|\$\{is_args\}|[?&])\$\{?(args|query_string)\}?$`)
)

// readNginx reads the maps in a configuration of nginx's, or the entries that a map includes.
func (p *pass) readNginx(t *lines.Reader) error {
	p.announceRules("an nginx map")
	p.note("A map's paths ignore case, and hopring's codes do not. Add a line for each other spelling that is in use.")
	s, bare := newScanner(t, maxRow), !nginxMap.MatchString(withoutComments(t.Peek()))
	var read []pathMap
	if bare {
		read = append(read, pathMap{})
	}
	for d := s.directive(); d.end != 0 || d.words != nil; d = s.directive() {
		var err error
		switch {
		case d.is("map", 2) && d.end == '{':
			m := pathMap{variable(d.words[1]), variable(d.words[2])}
			if err = p.readMap(s, d.line, m); pathKey.MatchString(m.key) && len(read) < maxMaps {
				read = append(read, m)
			}
		case d.words == nil:
		case bare || strings.IndexAny(d.words[0], "/~") == 0:
			err = p.mapEntry(pathMap{}, d)
		default:
			p.note("Only the maps are read. What else the configuration does, such as other redirects or limits on access, is left out.")
			p.learnUse(d)
		}
		if err != nil {
			return err
		}
	}
	if p.opts.Status == 0 && slices.ContainsFunc(read, func(m pathMap) bool { return p.uses[m.value] == mapUse{} }) {
		p.note("The file does not say how nginx redirects to a map's values, so the links get 302. --status and --forward-query change that.")
	}
	if read == nil {
		return cmp.Or(s.failure(), errors.New("found no map from $uri or $request_uri"))
	}
	return s.failure()
}

func (p *pass) readMap(s *scanner, line int, m pathMap) error {
	ofPaths := pathKey.MatchString(m.key)
	if !ofPaths {
		p.note(fmt.Sprintf("The map on line %d is skipped, as its key %.60s is not the path.", line, m.key))
	}
	for {
		d := s.directive()
		if d.end == 0 {
			return s.cutShort(line, "map")
		}
		if ofPaths && d.words != nil {
			if err := p.mapEntry(m, d); err != nil {
				return err
			}
		}
		if d.end == '}' {
			return nil
		}
	}
}

// learnUse notes a directive that sends visitors to a variable.
func (p *pass) learnUse(d directive) {
	var use mapUse
	var target string
	switch last := d.words[len(d.words)-1]; {
	case d.is("return", 2):
		target, use.status = d.words[2], number(d.words[1])
		if _, err := parseRedirect(d.words[1]); err != nil {
			use.err = fmt.Errorf("line %d returns the map's value with status %.10s, which %w", d.line, d.words[1], err)
		}
	case d.is("rewrite", 3) && (last == "permanent" || last == "redirect"):
		// A rewrite adds the visitor's query, unless its target ends in a question mark.
		var drops bool
		target, drops = strings.CutSuffix(d.words[2], "?")
		use.status, use.forwards = map[string]int{"permanent": http.StatusMovedPermanently, "redirect": http.StatusFound}[last], !drops
	case d.is("proxy_pass", 1):
		target, use.err = last, fmt.Errorf("line %d passes visits on to the map's value and hides it; a link can only redirect", d.line)
	}
	if passesQuery.MatchString(target) {
		target, use.forwards = passesQuery.ReplaceAllString(target, ""), true
	}
	for _, name := range nginxVariable.FindAllString(target, -1) {
		use := use
		use.prefix = ownSite.ReplaceAllString(strings.TrimSuffix(target, name), "")
		if use.err == nil && strings.Contains(use.prefix, "$") {
			use.err = fmt.Errorf("line %d redirects to %.60q, of which the map's value is only a part", d.line, target)
		}
		earlier, known := p.uses[variable(name)]
		if !known && len(p.uses) < maxMaps {
			p.uses[variable(name)] = use
		} else if known && earlier.err == nil && earlier != use && name == target {
			p.note(fmt.Sprintf("Line %d uses %.60s in another way than a line above it, which is the one that counts.", d.line, name))
		}
	}
}

func (p *pass) mapEntry(m pathMap, d directive) error {
	if d.end == ';' && (d.is("hostnames", 0) || d.is("volatile", 0) || d.is("default", 1) && (d.words[1] == "" || d.words[1] == "0")) {
		return nil
	}
	r := row{Position: Position{Line: d.line}, err: checkEntry(d)}
	if r.err != nil {
		return p.visit(r)
	}
	from, to, use := strings.TrimPrefix(d.words[0], `\`), passesQuery.ReplaceAllString(d.words[1], ""), p.uses[m.value]
	if r = splitShortLink(from); strings.HasSuffix(m.key, "$uri") || strings.HasSuffix(m.key, "$document_uri") {
		// These are compared once they are decoded.
		r = splitShortLink(strings.ReplaceAll(from, "%", "%25"))
	}
	r.Line, r.link.RedirectStatus = d.line, cmp.Or(use.status, p.opts.Status)
	r.link.ForwardQuery = p.forwardsByDefault(use.forwards || to != d.words[1])
	if to != "" {
		to = use.prefix + to
	}
	r.err = cmp.Or(use.err, p.route(&r, from, to))
	return p.keep(r)
}

func checkEntry(d directive) error {
	switch {
	case slices.ContainsFunc(d.words, func(word string) bool { return len(word) > maxRow }):
		return errLongRow
	case d.end != ';' || len(d.words) != 2:
		return fmt.Errorf("expected a path, a destination and a semicolon, and found %.60q", d.words)
	}
	from, template := d.words[0], nginxVariable.FindString(passesQuery.ReplaceAllString(d.words[1], ""))
	switch {
	case from == "include":
		return fmt.Errorf("%.100q is included here; import that file too", d.words[1])
	case from == "default":
		return errors.New("default is a pattern for every other path, which here answers 404")
	case strings.HasPrefix(from, "~"):
		return errPattern(from)
	case template != "":
		return errTemplate(template)
	}
	return nil
}
