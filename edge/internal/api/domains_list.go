package api

import (
	"cmp"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"
	"golang.org/x/text/unicode/norm"

	"hopring/edge/internal/core/domains"
	"hopring/internal/hostname"
	"hopring/internal/wire"
)

// listDomains answers from the node's own directory, and so during an outage too.
func (s *Server) listDomains(r *Request) error {
	limit, err := r.queryInt("limit", domains.Max+1, 1, domains.Max+1)
	if err != nil {
		return err
	}
	removed := cmp.Or(r.query("removed"), "false")
	if removed != "true" && removed != "false" {
		return wire.Invalidf("removed", "must be true or false")
	}
	_ = s.cfg.Core.Sync()
	// A cursor is the namespace at which its page begins.
	from, part := r.query("cursor"), norm.NFC.String(strings.ToLower(strings.TrimSpace(r.query("q"))))
	var found []*domains.Domain
	for d := range s.cfg.Core.Domains().All() {
		shown := r.admin() && (d.State != domains.Removed || removed == "true") || d.State == domains.Active && (r.seesAll() || d.Admits(r.owner()))
		if shown && d.Namespace >= from && s.nameHas(d, part) {
			found = append(found, d)
		}
	}
	slices.SortFunc(found, func(a, b *domains.Domain) int { return strings.Compare(a.Namespace, b.Namespace) })
	list := wire.DomainList{Domains: []wire.Domain{}}
	if len(found) > limit {
		found, list.NextCursor = found[:limit], found[limit].Namespace
	}
	for _, d := range found {
		list.Domains = append(list.Domains, s.showDomain(r, d))
	}
	return r.reply(http.StatusOK, list)
}

func (s *Server) host(d *domains.Domain) string { return cmp.Or(d.Namespace, s.cfg.Host) }

func (s *Server) nameHas(d *domains.Domain, part string) bool {
	host := s.host(d)
	return strings.Contains(host, part) || strings.Contains(host, "xn--") && strings.Contains(hostname.Display(host), part)
}

func settingsOf(d *domains.Domain) wire.DomainSettings {
	return wire.DomainSettings{
		RootURL: d.RootURL, NotFoundURL: d.NotFoundURL, GoneURL: d.GoneURL, IgnoreCase: d.IgnoreCase, Owners: append([]string{}, d.Owners...),
	}
}

func (s *Server) showDomain(r *Request, d *domains.Domain) wire.Domain {
	out := wire.Domain{
		Name: d.Name(), Host: s.host(d), DisplayName: hostname.Display(s.host(d)), BaseURL: hostname.BaseURL(s.cfg.BaseURL, d.Namespace),
		State: cmp.Or(string(d.State), wire.DomainActive), DomainSettings: settingsOf(d), Files: []wire.DomainFile{},
	}
	if !r.admin() {
		out.Owners = []string{}
		return out
	}
	for _, name := range slices.Sorted(maps.Keys(d.Files)) {
		out.Files = append(out.Files, wire.DomainFile{Name: name, Bytes: d.Files[name].Bytes})
	}
	if d.State == domains.Removed {
		return out
	}
	if d.Namespace != "" {
		out.DNS = dnsRecord(d.Namespace, s.cfg.Host)
	}
	if s.Certificate != nil {
		out.Certificate = s.Certificate(out.Host)
	}
	return out
}

// dnsRecord points a name to the default domain's host, which is all that a node knows of how it is reached.
func dnsRecord(name, target string) *wire.DNSRecord {
	record := &wire.DNSRecord{Type: "CNAME", Name: name, Value: strings.Trim(target, "[]")}
	apex, _ := publicsuffix.EffectiveTLDPlusOne(name)
	switch addr, err := netip.ParseAddr(record.Value); {
	case err == nil && addr.Is4():
		record.Type = "A"
	case err == nil:
		record.Type = "AAAA"
	case name == apex:
		record.Type = "ALIAS" // the top of a zone cannot have a CNAME
	}
	return record
}
