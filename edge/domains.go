package edge

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/valyala/fasthttp"

	"hopring/edge/internal/core/domains"
	"hopring/edge/internal/web/quick"
	"hopring/edge/internal/web/sitefile"
	"hopring/internal/hostname"
)

// knownDomain returns a request's domain as of the last sync. It is not sure where the host may be a
// domain that this node has yet to hear of (rule 16).
func (n *Node) knownDomain(ctx *fasthttp.RequestCtx) (_ *domains.Domain, sure bool) {
	behind := n.core.MayLackDomain(ctx.Time())
	known := n.core.Domains()
	if known.Added() == 0 && !behind {
		return known.Default, true
	}
	host, _ := quick.Target(ctx)
	name := hostname.OfHeader(host)
	d := known.ForHost(name)
	return d, !behind || d != known.Default && d.State != domains.Removed || len(name) == 0 || string(name) == n.host
}

// domain may wait for a sync. If that is too slow to tell, it answers 503 and returns nil.
func (n *Node) domain(ctx *fasthttp.RequestCtx) *domains.Domain {
	d, sure := n.knownDomain(ctx)
	if !sure {
		caughtUp := n.core.CatchUp()
		if d, sure = n.knownDomain(ctx); !caughtUp && !sure {
			pageUnavailable.write(ctx)
			return nil
		}
	}
	return d
}

// checkDomains keeps the default domain from taking a name whose links are another domain's.
func (n *Node) checkDomains() error {
	if n.core.Domains().Get(n.host) != nil {
		return fmt.Errorf("--base-url: %s was added as a domain, and its links are not the default domain's; give another name", n.host)
	}
	return nil
}

// A miss is how a domain answers a visitor who gets no link: by the first that it has of a
// destination, an uploaded page and the node's own.
type miss struct {
	destination string
	kind        *sitefile.Kind
	page        page
}

func notFound(d *domains.Domain) miss {
	if d.IgnoreCase {
		return miss{d.NotFoundURL, sitefile.NotFound, pageNoSuchLink}
	}
	return miss{d.NotFoundURL, sitefile.NotFound, pageNotFound}
}

func gone(d *domains.Domain) miss { return miss{d.GoneURL, sitefile.Gone, pageGone} }

// pageReady reports whether writeMiss would not wait.
func (n *Node) pageReady(ctx *fasthttp.RequestCtx, d *domains.Domain, m miss) bool {
	file, uploaded := d.Files[m.kind.Name]
	if !uploaded || n.landing(ctx, m.destination) != "" {
		return true
	}
	_, ready := n.core.RecallFile(file)
	return ready
}

func (n *Node) writeMiss(ctx *fasthttp.RequestCtx, d *domains.Domain, m miss) {
	if destination := n.landing(ctx, m.destination); destination != "" {
		writeFound(ctx, destination)
		return
	}
	m.page.write(ctx)
	if file, uploaded := d.Files[m.kind.Name]; uploaded {
		if data, err := n.core.File(file); err == nil {
			m.kind.Write(ctx, data)
		}
	}
}

// landing returns a domain's destination, unless that has since been blocked, or could send a visitor
// round in a loop: its host has become a domain, or it is this very request.
func (n *Node) landing(ctx *fasthttp.RequestCtx, destination string) string {
	if destination == "" || n.blocked([]byte(destination)) {
		return ""
	}
	if u, err := url.Parse(destination); err == nil {
		host := strings.ToLower(u.Host)
		added := n.core.Domains().ForHost(hostname.OfHeader([]byte(host))).Namespace != "" && n.destinations.OwnPort(u.Port())
		if added || host == string(ctx.URI().Host()) && cmp.Or(u.EscapedPath(), "/") == string(ctx.URI().PathOriginal()) {
			return ""
		}
	}
	return destination
}

func writeFound(ctx *fasthttp.RequestCtx, location string) {
	ctx.Response.Header.Set(fasthttp.HeaderLocation, location)
	ctx.Response.Header.SetCanonical(headerCacheControl, noStore)
	ctx.SetStatusCode(fasthttp.StatusFound)
}

// serveSite answers for what a domain has besides links: its root and its files.
func (n *Node) serveSite(ctx *fasthttp.RequestCtx, path []byte) {
	if n.serveChallenge(ctx, path) {
		return
	}
	d, kind := n.domain(ctx), sitefile.At(path)
	if d == nil {
		return
	}
	if kind != nil && kind != sitefile.Robots && kind != sitefile.Icon && d.Files[kind.Name].ID == "" {
		// Phones remember for days that a domain opens no app (rule 1).
		_ = n.core.Sync()
		d, _ = n.knownDomain(ctx)
	}
	switch {
	case d.State == domains.Removed:
		pageGone.write(ctx)
	case len(path) <= 1:
		n.serveRoot(ctx, d)
	case kind == nil:
		pageNotFound.write(ctx)
	case d.Files[kind.Name].ID != "":
		n.serveFile(ctx, d, kind)
	case kind == sitefile.Robots:
		// Crawlers may follow short links, so that previews and search results show the destination.
		prefix := n.prefixOf(d)
		writeText(ctx, fasthttp.StatusOK, fmt.Sprintf("User-agent: *\nDisallow: %[1]s/api/\nDisallow: %[1]s/console/\n", prefix))
	case kind == sitefile.Icon:
		ctx.Response.Header.Set("Cache-Control", "max-age=86400")
		ctx.SetStatusCode(fasthttp.StatusNoContent)
	default:
		pageNotFound.write(ctx) // never a redirect, which a phone would take for a fault
	}
}

func (n *Node) prefixOf(d *domains.Domain) string {
	if d.Namespace != "" {
		return ""
	}
	return n.prefix
}

// serveRoot keeps the node's --root-url and its console to the default domain, as another is another brand's.
func (n *Node) serveRoot(ctx *fasthttp.RequestCtx, d *domains.Domain) {
	destination := n.landing(ctx, d.RootURL)
	if d.Namespace == "" {
		if destination = cmp.Or(destination, n.cfg.RootURL); n.cfg.API.Listen == "" {
			destination = cmp.Or(destination, n.prefix+"/console/")
		}
	}
	if destination == "" {
		n.writeMiss(ctx, d, notFound(d))
	} else {
		writeFound(ctx, destination)
	}
}

func (n *Node) serveFile(ctx *fasthttp.RequestCtx, d *domains.Domain, kind *sitefile.Kind) {
	data, err := n.core.File(d.Files[kind.Name])
	if err != nil && n.core.Sync() == nil {
		// It may just have been replaced.
		if d, _ = n.knownDomain(ctx); d.Files[kind.Name].ID != "" {
			data, err = n.core.File(d.Files[kind.Name])
		}
	}
	if err != nil {
		pageUnavailable.write(ctx)
		return
	}
	kind.Write(ctx, data)
	ctx.Response.Header.Set("Cache-Control", "max-age=300")
}
