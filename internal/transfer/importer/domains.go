package importer

import (
	"cmp"
	"fmt"
	"net"
	"strings"

	"hopring/internal/hostname"
)

// maxDomains bounds the domains that are remembered of a file. An installation can have no more.
const maxDomains = 50_000 + 1

// A bond is how firmly a row belongs to its domain. That matters where the installation lacks it.
type bond uint8

const (
	// wasDefault rows were on the default domain of the file's source, and are on this one's.
	wasDefault bond = iota + 1
	// named rows go to the default domain too, unless --create-domains adds theirs.
	named
	// exported rows are hopring's own, and are refused rather than moved.
	exported
)

// domainOf returns the host of a link as a domain's name is stored, or else in lower case.
func domainOf(link string) string {
	host, _, _ := strings.Cut(withoutScheme(strings.TrimSpace(link)), "/")
	if host == "" {
		return ""
	}
	if bare, port, err := net.SplitHostPort(host); err == nil && bare != "" && strings.Trim(port, "0123456789") == "" {
		host = bare
	}
	if name, err := hostname.Parse(host); err == nil {
		return name
	}
	return fmt.Sprintf("%.*s", hostname.Max+1, strings.ToLower(strings.Trim(host, "[]")))
}

// domain weighs a row's domain cell against the host of its short link.
func (c *cells) domain(host string) (string, bond) {
	cell := ""
	if text := c.prose(domain); !isNull(text) {
		cell = domainOf(text)
	}
	switch {
	case cell == hostname.Default, cell == "" && (c.own || c.shlink && c.has(domain)):
		return host, wasDefault
	case c.own:
		return cell, exported
	}
	return cmp.Or(host, cell), named
}

// keeps reports whether --domain lets a row through.
func (r *Reader) keeps(link row) bool {
	return r.opts.Domain == "" || r.opts.Domain == cmp.Or(link.domain, hostname.Default) || r.opts.Domain == hostname.Default && link.bond == wasDefault
}

// A tally is what a file has of one domain.
type tally struct {
	name string
	// rows counts the good ones that --domain keeps, and bond is the firmest of theirs.
	rows int
	bond bond
	// defined is set if an export has the domain's own line, and --domain keeps it.
	defined, removed bool
}

// A census has a file's domains in the order in which they come.
type census struct {
	all    []*tally
	byName map[string]*tally
	// overflowed is set if there were more than maxDomains.
	overflowed bool
}

func (c *census) of(name string) *tally {
	if t := c.byName[name]; t != nil {
		return t
	}
	t := &tally{name: strings.Clone(name)} // or it would keep its whole row in memory
	if c.overflowed = len(c.all) == maxDomains; !c.overflowed {
		c.all, c.byName[t.name] = append(c.all, t), t
	}
	return t
}

func (c *census) defines(name string) bool { return c.byName[name] != nil && c.byName[name].defined }

const domainsNamed = 10

// String names the first few.
func (c *census) String() string {
	var names []string
	for _, t := range c.all[:min(len(c.all), domainsNamed)] {
		names = append(names, hostname.Display(t.name))
	}
	return strings.Join(names, ", ")
}
