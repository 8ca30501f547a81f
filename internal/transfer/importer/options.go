package importer

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Options settle what a file leaves open. Each is a flag of the same name, and may be empty.
type Options struct {
	Format    string
	Encoding  string
	Map       []string
	Domain    string
	DateOrder string
	Timezone  string
	Owner     string
	Table     string
	Site      string
	// Status and ForwardQuery are for links whose rows do not say.
	Status       int
	ForwardQuery *bool
	// CreateDomains adds the domains that rows name and the installation lacks.
	CreateDomains bool
	// Unspent takes every click limit for unused, if the file has no column to say otherwise. No flag sets it.
	Unspent bool
	// Partial accepts an export that lacks its end, or some of its lines.
	Partial bool
}

// A Reader opens files with one set of options.
type Reader struct {
	opts     Options
	encoding encoding.Encoding
	zone     *time.Location
	mapped   mapping
}

// NewReader checks the options.
func NewReader(opts Options) (*Reader, error) {
	opts.Format, opts.DateOrder = strings.ToLower(opts.Format), strings.ToLower(opts.DateOrder)
	opts.Domain, opts.Site = domainOf(opts.Domain), strings.TrimRight(opts.Site, "/")
	r := &Reader{opts: opts}
	if opts.Format != "" && readers[opts.Format] == nil {
		return nil, fmt.Errorf("--format: %q is not one of %s", opts.Format, strings.Join(slices.Sorted(maps.Keys(readers)), ", "))
	}
	if _, err := parseRedirect(strconv.Itoa(opts.Status)); err != nil {
		return nil, fmt.Errorf("--status: %d %w", opts.Status, err)
	}
	if opts.Site != "" && (!isURL(opts.Site) || strings.ContainsAny(opts.Site, "?#")) {
		return nil, fmt.Errorf("--site: %q is not a URL such as https://example.com", opts.Site)
	}
	if !slices.Contains([]string{"", dayFirst, monthFirst, yearFirst}, opts.DateOrder) {
		return nil, fmt.Errorf("--date-order: %q is not dmy, mdy or ymd", opts.DateOrder)
	}
	var err error
	if opts.Encoding != "" {
		if r.encoding, err = htmlindex.Get(opts.Encoding); err != nil {
			return nil, fmt.Errorf("--encoding: %q is not a name such as windows-1252, shift_jis or utf-16le", opts.Encoding)
		}
	}
	if r.zone, err = time.LoadLocation(opts.Timezone); err != nil {
		offset, err := time.Parse("-07:00", opts.Timezone)
		if err != nil {
			return nil, fmt.Errorf("--timezone: %q is not a name such as Europe/Berlin, or an offset such as +02:00", opts.Timezone)
		}
		_, seconds := offset.Zone()
		r.zone = time.FixedZone(opts.Timezone, seconds)
	}
	if r.mapped, err = parseMapping(opts.Map); err != nil {
		return nil, err
	}
	return r, nil
}

// forwardsByDefault reports whether a link whose row does not say passes the visitor's query on.
func (p *pass) forwardsByDefault(usual bool) bool {
	if p.opts.ForwardQuery != nil {
		return *p.opts.ForwardQuery
	}
	if usual {
		p.note("Links pass a visitor's query on where they did before; --forward-query=false drops it.")
	}
	return usual
}
