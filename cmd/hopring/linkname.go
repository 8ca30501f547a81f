package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"hopring/internal/client"
	"hopring/internal/hostname"
	"hopring/internal/wire"
)

// A linkName is a code and its domain, which may be empty for the default one.
type linkName struct{ code, domain string }

func (n linkName) String() string {
	if isAdded(n.domain) {
		return printable(n.code) + " on " + shownDomain(n.domain)
	}
	return printable(n.code)
}

// args names the link in a hint.
func (n linkName) args() string {
	if isAdded(n.domain) {
		return n.code + " --domain " + n.domain
	}
	return n.code
}

// shortURL undoes splitShortURL.
func (n linkName) shortURL(baseURL string) string {
	if isAdded(n.domain) {
		baseURL = hostname.BaseURL(baseURL, n.domain)
	}
	return baseURL + (&url.URL{Path: "/" + n.code}).EscapedPath()
}

// withLink calls use with the link that an argument names: a code on --domain, or a short URL of this
// installation and no other. The client is on the link's domain.
func (f *clientFlags) withLink(cmd *cobra.Command, c *client.Client, arg string, use func(*client.Client, linkName) error) error {
	if !strings.Contains(arg, "://") {
		err := use(c, linkName{arg, f.domain})
		if host, _, cut := strings.Cut(arg, "/"); cut && strings.Contains(host, ".") && wire.StatusOf(err) == http.StatusNotFound {
			return fmt.Errorf("%w; if that is a short URL and no code, start it with https://", err)
		}
		return err
	}
	me, err := c.Me(cmd.Context())
	if err != nil {
		return err
	}
	foreign := fmt.Sprintf("this server's short URLs start with %s/", me.BaseURL)
	name, ok := splitShortURL(me.BaseURL, arg)
	if !ok {
		return errors.New(foreign + ", and those of any added domain have the same port")
	}
	if f.domain != "" && !sameDomain(me.BaseURL, f.domain, name.domain) {
		return wire.Problemf(http.StatusBadRequest, "this short URL is not on --domain %s; leave the flag out, or give the code alone", shownDomain(f.domain))
	}
	if name.code, err = url.PathUnescape(name.code); err != nil {
		return err
	}
	err = use(c.On(name.domain), name)
	if p, refused := errors.AsType[*wire.Problem](err); refused && p.Status == http.StatusBadRequest && p.Field == "domain" {
		return wire.Problemf(p.Status, "%s, and it has no domain %s", foreign, shownDomain(name.domain))
	}
	return err
}

// sameDomain compares a name, which may stand for the default domain in two ways, with a namespace.
func sameDomain(baseURL, name, namespace string) bool {
	if base, err := url.Parse(baseURL); err == nil && namespace == "" {
		own, _ := hostname.Parse(base.Hostname())
		return name == hostname.Default || name == own
	}
	return name == namespace
}

// splitShortURL leaves the code escaped. Another port than the base URL's may be another installation.
func splitShortURL(baseURL, short string) (_ linkName, ok bool) {
	if code, ok := strings.CutPrefix(short, baseURL+"/"); ok {
		return linkName{code: code}, true
	}
	scheme, rest, _ := strings.Cut(short, "://")
	authority, code, hasPath := strings.Cut(rest, "/")
	site, siteErr := url.Parse(scheme + "://" + authority)
	base, baseErr := url.Parse(baseURL)
	if cmp.Or(siteErr, baseErr) != nil || !hasPath || site.Scheme != "http" && site.Scheme != "https" || site.Port() != base.Port() {
		return linkName{}, false
	}
	domain, err := hostname.Parse(site.Hostname())
	if own, _ := hostname.Parse(base.Hostname()); err == nil && domain == own {
		code, ok = strings.CutPrefix("/"+code, base.EscapedPath()+"/")
		return linkName{code: code}, ok
	}
	return linkName{code, domain}, err == nil && domain != hostname.Default
}

// A domainColumn is in a table only if a link there is on an added domain.
type domainColumn bool

func (c domainColumn) header() string { return c.text("DOMAIN") }

func (c domainColumn) cell(domain string) string { return c.text(shownDomain(domain)) }

func (c domainColumn) text(s string) string {
	if !c {
		return ""
	}
	return s + "\t"
}
